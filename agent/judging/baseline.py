"""The measurements at either end of a run."""

import re
from collections import Counter
from collections.abc import Collection
from dataclasses import replace
from posixpath import basename

from ..errors import EvaluationFailed, InputError
from ..goal.model import MUST_PASS, Guard
from ..sandbox.base import Changes
from ..text import clip
from .ahead import Ahead
from .evaluation.base import RaisedOnEveryRow, in_full, printed
from .evaluation.results import Measurement
from .findings import Baseline, Basis, Ending, TrainState
from .gate.evidence import Change
from .gate.final import measure_final
from .gate.stats import DUST
from .gate.trial import MAX_REPEATS, NOISY_RUNS, Measure, calibrate
from .gate.verdict import Noise
from .measurer import Measurer
from .stubs import is_stub

HARD_CASES = 3
COMMONEST_TAGS = 30
ROW_HINT = 'The function gets one argument: the whole row as a dict, without its labels, as in row["text"]. '
COPY_HINT = (
    "{} is hidden from the candidate, as it holds rows of the dataset. "
    "To learn from labelled rows, use `Fit`. If the file holds none, name it under `Readable`. "
)
LACKING = re.compile(r"No module named|No such file|not found|Permission denied|environ|<frozen os>")
SANDBOX_HINT = (
    "It runs in a sandbox, with no variables of yours and no files from outside the project. "
    "`Environment`, `Paths` and `Python` in the goal file grant more."
)


def train_state(train: Measurement, first: Collection[str] = ()) -> TrainState:
    """Its hard cases begin with those whose ids are in `first`."""
    failing = [case for case in train.cases if case.passed is False]
    tags = Counter(tag for case in failing for tag in case.tags)
    hardest = sorted(failing, key=lambda case: case.id not in first)[:HARD_CASES]
    return TrainState(
        metrics=train.metrics,
        cases=len(train.cases),
        failing=len(failing),
        tags=dict(tags.most_common(COMMONEST_TAGS)),
        hard_cases=tuple(replace(case, input=clip(case.input), detail=clip(case.detail)) for case in hardest),
    )


def failing_tests(measurer: Measurer, tree: Changes) -> str | None:
    """What fails among the tests that every patch must pass."""
    if paths := measurer.regression_tests(tree):
        for result in measurer.run_regression(tree, paths):
            if result.outcome != "passed":
                return f"{result.test}\n{clip(result.text)}"
    if measurer.track.tests:
        first = measurer.tester.failure_at_start() if tree == measurer.project.start else None
        outcome = first or measurer.run_project_tests(tree)
        if outcome.fault or outcome.exit_code:
            return f"`{measurer.track.tests}`\n{outcome.fault or ''}{clip(printed(outcome))}"
    return None


def measure_baseline(measurer: Measurer) -> Baseline:
    track, tree = measurer.track, measurer.project.start
    key = measurer.key(tree, "baseline")
    baseline = measurer.store.get(key, Baseline) or _measure_start(measurer)
    restore(measurer, baseline)
    if not baseline.failure:
        measurer.store.put(key, baseline)
        if failure := failing_tests(measurer, tree):
            raise InputError(
                f"Tests fail on the starting code: {failure}\n\n{_sandbox_hint(failure)}".strip()
            )
    target = track.scaled_target(baseline.metrics[track.metric]) if baseline.metrics else track.target
    return baseline.model_copy(update={"track": track.name, "target": target})


def restore(measurer: Measurer, baseline: Baseline) -> None:
    """Readies a measurer to go on from a baseline that was measured before."""
    if not baseline.failure:
        measurer.settle(baseline.seconds, baseline.noise.noisy)


def _measure_start(measurer: Measurer) -> Baseline:
    track, project, evaluator = measurer.track, measurer.project, measurer.evaluator
    failure_text, train = "", None
    try:
        train = measurer.measure(project.start, "train")
        most = min(NOISY_RUNS, track.max_repeats or NOISY_RUNS)
        ahead = Ahead([lambda n: measurer.measure(project.start, "gate", n)], measurer.width, most)
        noise, mean = calibrate(ahead.side(0), track, evaluator.held_out, evaluator.aggregate)
    except EvaluationFailed as failure:
        failure_text = in_full(failure)
        editable = {path: text for path, text in project.files.items() if path in measurer.scope.editable}
        if train or not is_stub(failure, editable):
            raise InputError(_explained(measurer, failure)) from None
        train = mean = Measurement(metrics={})
        noise = Noise(runs=0, sd=0, detectable=0)
    return Baseline(
        track=track.name,
        metrics=mean.metrics,
        target=None,
        noise=noise,
        seconds=max(mean.seconds, train.seconds),
        train=train_state(train),
        data=evaluator.card,
        basis=Basis(
            held_out=evaluator.held_out,
            labels_isolated=evaluator.labels_isolated and project.location.confined,
            seed_variance_measured="{seed}" in (track.evaluator or "") and noise.runs > 1,
        ),
        code_size=measurer.code_size(project.start),
        failure=failure_text,
    )


def _explained(measurer: Measurer, failure: EvaluationFailed) -> str:
    """The evaluator's own words, and then any advice that fits them."""
    words = in_full(failure)
    copies = [path for path in measurer.observed.copies if basename(path) in failure.output]
    hint = _sandbox_hint(failure.output) or (ROW_HINT if isinstance(failure, RaisedOnEveryRow) else "")
    if copies:  # the cause is known, so its traceback would only be in the way
        words, hint = f"{failure.reason}.", COPY_HINT.format(min(copies))
    return f"The starting code cannot be evaluated: {words}\n\n{hint}".strip()


def _sandbox_hint(output: str) -> str:
    """The sandbox adds a line of its own where it knows the cause."""
    return SANDBOX_HINT if LACKING.search(output) and "\nsandbox: " not in output else ""


class _StartFailed(Exception):
    """The starting code gives no result on the test split."""


def measure_ending(measurer: Measurer, tree: Changes, noisy: bool, most_runs: int | None = None) -> Ending:
    """Scores the starting code and `tree` on the test split."""
    start, track = measurer.project.start, measurer.track
    if most_runs and noisy:
        track = track.model_copy(update={"max_repeats": min(most_runs, track.max_repeats or most_runs)})
    key = measurer.key(start, "ending", measurer.digest(tree), noisy, track.max_repeats)
    if stored := measurer.store.get(key, Ending):
        return stored.model_copy(update={"track": track.name})
    # A standing result may be an old timing, or the lucky run that got the tree kept.
    skip = measurer.may_be_timed or (noisy and not measurer.evaluator.held_out)
    cases = 0

    def final(repeat: int, side: Changes = tree) -> Measurement:
        nonlocal cases
        measurement = measurer.measure(side, "test", repeat + skip, occasion="final")
        cases = max(cases, len(measurement.cases))
        return measurement

    def starting(repeat: int) -> Measurement:
        try:
            return final(repeat, start)
        except EvaluationFailed:
            raise _StartFailed from None

    def compared(before: Measure, after: Measure | None) -> tuple[dict[str, Change], int]:
        sides = [before, after] if after else [before]
        ahead = Ahead(sides, measurer.width if noisy else 1, track.max_repeats or MAX_REPEATS)
        return measure_final(
            ahead.side(0), after and ahead.side(1), track, noisy, measurer.evaluator.aggregate
        )

    changed, alone = measurer.digest(tree) != measurer.digest(start), False
    try:
        try:
            changes, runs = compared(starting, final if changed else None)
        except _StartFailed:
            alone = True
            changes, runs = compared(final, None)
    except EvaluationFailed as failure:
        return Ending(track=track.name, changes={}, runs=0, cases=0, failure=failure.reason, alone=alone)
    guards = track.holding_pass({name: change.before.value for name, change in changes.items()}).guards
    broken = [one.metric for one in guards if changed and _breaks(one, changes[one.metric], noisy, alone)]
    ending = Ending(
        track=track.name, changes=changes, runs=runs, cases=cases, broken_guards=tuple(broken), alone=alone
    )
    measurer.store.put(key, ending)
    return ending


def _breaks(guard: Guard, change: Change, noisy: bool, alone: bool) -> bool:
    """Whether the final tree is past what the guard allows, by more than noise can explain."""
    sign = 1 if guard.direction == "maximize" else -1
    after, delta = (
        max(sign * end for end in (one.value, *((one.low, one.high) if noisy else ())) if end is not None)
        for one in (change.after, change.delta)
    )
    dust = DUST * abs(change.after.value)
    past = guard.bound is not None and sign * guard.bound - after > dust
    if past and (
        alone or guard == MUST_PASS or -delta > dust
    ):  # code may stay past a bound that it began past
        return True
    tolerance = (guard.tolerance or 0.0) * (abs(change.before.value) if guard.relative else 1)
    return (guard.tolerance is not None or guard.bound is None) and -delta - tolerance > dust

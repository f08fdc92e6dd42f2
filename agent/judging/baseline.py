"""The measurements at either end of a run."""

from collections import Counter
from collections.abc import Collection
from dataclasses import replace

from ..errors import EvaluationFailed, InputError
from ..journal.events import BaselineMeasured, Basis, FinalMeasured, TrainState
from ..sandbox.base import Changes
from ..text import clip
from .evaluation.base import RaisedOnEveryRow, printed
from .evaluation.results import Measurement
from .gate.final import measure_final
from .gate.trial import Measure, calibrate
from .measurer import Measurer, patient, seed_for

HARD_CASES = 3
COMMONEST_TAGS = 30
ROW_HINT = 'The function gets one argument: the whole row as a dict, without its labels, as in row["text"]. '
HIDDEN_HINT = "The dataset, its copies and the scorer are hidden from Tests: leave out tests that read them. "
SANDBOX_HINT = (
    "It runs in a sandbox with no network, no variables of yours and no files from outside the project. "
    "`Network`, `Environment`, `Paths` and `Python` in the goal file grant more."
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
    """What fails among the tests that every patch must pass. Also learns how long they take."""
    if paths := measurer.regression_tests(tree):
        for result in measurer.run_regression(tree, paths):
            if result.outcome != "passed":
                return f"{result.test}\n{clip(result.text)}"
    if measurer.track.tests:
        outcome = measurer.run_project_tests(tree)
        measurer.tests_timeout = patient(outcome.seconds)
        if outcome.fault or outcome.exit_code:
            return f"`{measurer.track.tests}`\n{outcome.fault or ''}{clip(printed(outcome))}"
    return None


def measure_baseline(measurer: Measurer) -> BaselineMeasured:
    track, tree, evaluator = measurer.track, measurer.project.start, measurer.evaluator

    def gate(repeat: int) -> Measurement:
        return measurer.measure(tree, "gate", seed_for("baseline", repeat))

    try:
        noise, mean = calibrate(gate, track, evaluator.held_out)
        train = measurer.known(tree, "train")
    except EvaluationFailed as failure:
        report = f"The starting code cannot be evaluated: {failure.reason}.\n{clip(failure.output)}"
        hint = ROW_HINT if isinstance(failure, RaisedOnEveryRow) else ""
        raise InputError(f"{report.strip()}\n\n{hint}{SANDBOX_HINT}") from None
    seconds = max(mean.seconds, train.seconds)
    measurer.settle(seconds, noisy=noise.noisy)
    if failure_text := failing_tests(measurer, tree):
        hint = HIDDEN_HINT if evaluator.labels_isolated else ""
        raise InputError(f"Tests fail on the starting code: {failure_text}\n\n{hint}{SANDBOX_HINT}")
    return BaselineMeasured(
        track=track.name,
        metrics=mean.metrics,
        target=track.scaled_target(mean.metrics[track.metric]),
        noise=noise,
        seconds=seconds,
        train=train_state(train),
        data=evaluator.card,
        basis=Basis(
            held_out=evaluator.held_out,
            labels_isolated=evaluator.labels_isolated and measurer.project.location.confined,
            seed_variance_measured="{seed}" in (track.evaluator or "") and noise.runs > 1,
        ),
        evaluator_cost_usd=measurer.take_cost(),
    )


def measure_ending(measurer: Measurer, tree: Changes, noisy: bool) -> FinalMeasured:
    """Scores the starting code and `tree` afresh, on the test split."""
    start = measurer.project.start

    def on_test(side: Changes) -> Measure:
        return lambda repeat: measurer.measure(side, "test", seed_for("final", repeat))

    changed = measurer.identity(tree) != measurer.identity(start)
    changes, runs = measure_final(on_test(start), on_test(tree) if changed else None, measurer.track, noisy)
    cases = len(measurer.known(start, "test").cases)
    cost = measurer.take_cost()
    return FinalMeasured(
        track=measurer.track.name, changes=changes, runs=runs, cases=cases, evaluator_cost_usd=cost
    )

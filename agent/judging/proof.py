"""The test is red, then green; nothing else breaks; the patched code runs."""

from dataclasses import replace
from functools import partial

from ..errors import EvaluationFailed
from ..text import clip
from .attempt import RED, Attempt
from .evaluation.base import LimitExceeded, printed
from .evaluation.regression import RegressionResult
from .evaluation.results import Measurement
from .gate import screen
from .measurer import Measurer

SHOWN_FAILURES = 3


def prove(measurer: Measurer, attempt: Attempt, parent_runs: bool = True) -> Attempt:
    """Ends the attempt at the first thing that fails. A stub is the one parent that does not run."""
    for stage in (_see_red, see_green, partial(_first_run, parent_runs=parent_runs)):
        if attempt.status is None:
            attempt = stage(measurer, attempt)
    return attempt


def _report(results: list[RegressionResult]) -> str:
    return "\n\n".join(f"{result.test}\n{clip(result.text, 1500)}" for result in results[:SHOWN_FAILURES])


def _see_red(measurer: Measurer, attempt: Attempt) -> Attempt:
    path = attempt.proposal.test_path
    if not (path and attempt.proposal.test_must_fail_first):
        return attempt
    results = measurer.run_regression({**attempt.footing.parent_tree, path: attempt.tree[path]}, [path])
    failed = [result for result in results if result.outcome == "failed"]
    errors = [result for result in results if result.outcome == "error"]
    outcome = "failed, as it must" if failed else "could not run" if errors else "passed, but must fail"
    report = _report(failed or errors)
    attempt = attempt.noting(RED, f"pytest {path}", bool(failed), outcome, report)
    if failed:
        return attempt
    if errors:
        message = "The test is not red: on the unpatched code it stops at an error, which proves nothing."
        return attempt.refused(
            f"{message} It must run and fail, using only names that exist already.", report
        )
    return attempt.refused(
        "The test is not red: it already passes on the unpatched code, so it proves nothing."
    )


def see_green(measurer: Measurer, attempt: Attempt) -> Attempt:
    if refusal := measurer.refusal(attempt.tree):
        return attempt.refused(refusal)
    if paths := measurer.regression_tests(attempt.tree):
        results = measurer.run_regression(attempt.tree, paths)
        bad = [result for result in results if result.outcome != "passed"]
        outcome, report = f"{len(results) - len(bad)} passed, {len(bad)} failed", _report(bad)
        attempt = attempt.noting("Tests after the patch", "pytest tests/regression", not bad, outcome, report)
        if earlier := sorted({result.path for result in bad} - {attempt.proposal.test_path}):
            message = f"The patch breaks earlier tests: {', '.join(earlier[:10])}."
            return attempt.refused(f"{message} Fix the patch or, where a test is wrong, <amend> it.", report)
        if bad:
            return attempt.refused("The test is not green: it still fails on the patched code.", report)
    if line := measurer.track.tests:
        run = measurer.run_project_tests(attempt.tree)
        ok, output = not (run.fault or run.exit_code), clip(printed(run))
        outcome = "passed" if ok else run.fault or f"exit status {run.exit_code}"
        attempt = attempt.noting("Project tests", line, ok, outcome, "" if ok else output)
        if not ok:
            return attempt.refused(f"`{line}` fails on the patched code: {outcome}.", output)
    return attempt


def _first_run(measurer: Measurer, attempt: Attempt, parent_runs: bool) -> Attempt:
    """Evaluates once, on train, so that a crash or a loser's output can be shown to the model."""
    footing, track = attempt.footing, measurer.track
    parent = kept = Measurement(metrics={})
    if parent_runs:
        parent = measurer.measure(footing.parent_tree, "train")
        kept = measurer.measure(footing.kept_tree, "train") if footing.unproven else parent
    hopeful = partial(screen.worth_finishing, parent, track=track, aggregate=measurer.evaluator.aggregate)
    try:
        train = measurer.measure(attempt.tree, "train", worth_finishing=hopeful if parent_runs else None)
        _refuse_new_exceptions(parent, train)
    except EvaluationFailed as failure:
        return replace(crashed(measurer, attempt, failure), repairable=not isinstance(failure, LimitExceeded))
    warnings = tuple(dict.fromkeys((*attempt.warnings, *train.warnings)))
    attempt = replace(attempt, train=train, kept_train=kept, output=train.output, warnings=warnings)
    if train.partial:
        return attempt.ended(
            "revert", "It was clearly behind at the start of its evaluation, which was cut short."
        )
    gain = track.sign * (train.metrics[track.metric] - parent.metrics[track.metric]) if parent_runs else None
    return replace(attempt, train_gain=gain)


def _refuse_new_exceptions(parent: Measurement, train: Measurement) -> None:
    raised_before = {case.id for case in parent.cases if case.raised}
    if new := [case for case in train.cases if case.raised and case.id not in raised_before]:
        reason = f"the patched code raises an exception on {len(new)} train rows"
        raise EvaluationFailed(reason, f"{clip(new[0].input, 1500)}\n{new[0].detail}")


def crashed(
    measurer: Measurer, attempt: Attempt, failure: EvaluationFailed, showable: bool = True
) -> Attempt:
    """Output from held-out rows is not `showable`: it goes to the journal, and not to the model."""
    reason, output = f"The evaluation failed: {failure.reason.rstrip('.')}.", clip(failure.output)
    attempt = attempt.noting("Evaluation", measurer.track.measured_by, False, failure.reason, output)
    if showable:
        return replace(attempt.ended("crash", reason), output=output)
    return attempt.ended("crash", reason, "It failed on held-out data.")

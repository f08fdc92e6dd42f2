"""Stage 3: the test is red, then green; nothing else breaks; the patched code runs."""

from ..errors import EvaluationFailed, UnusableReply
from ..judging.evaluation.base import printed
from ..judging.evaluation.regression import Result
from ..judging.evaluation.results import Measurement
from ..judging.measurer import seed_for
from ..text import clip
from .draft import Draft

SHOWN_FAILURES = 3


def _report(results: list[Result]) -> str:
    return "\n\n".join(f"{result.test}\n{clip(result.text, 1500)}" for result in results[:SHOWN_FAILURES])


def see_red(draft: Draft) -> None:
    if not (draft.test_path and draft.brief.test_required):
        return
    path = draft.test_path
    new = {name: text for name, text in draft.tests.items() if name == path or name in draft.brief.base}
    results = draft.lab.measurer.run_regression({**draft.parent, **new}, new)
    failed = [result for result in results if result.outcome == "failed"]
    errors = [result for result in results if result.outcome == "error"]
    outcome = "failed, as it must" if failed else "could not run" if errors else "passed, but must fail"
    report = _report(failed or errors)
    draft.note("Test before the patch", f"pytest {path}", bool(failed), outcome, report)
    if errors and not failed:
        message = "The test is not red: on the unpatched code it stops at an error, which proves nothing."
        raise UnusableReply(f"{message} It must run and fail, using only names that exist already.", report)
    if not failed:
        raise UnusableReply(
            "The test is not red: it already passes on the unpatched code, so it proves nothing."
        )


def see_green(draft: Draft) -> None:
    measurer = draft.lab.measurer
    if paths := measurer.regression_tests(draft.tree):
        results = measurer.run_regression(draft.tree, paths)
        bad = [result for result in results if result.outcome != "passed"]
        outcome = f"{len(results) - len(bad)} passed, {len(bad)} failed"
        draft.note("Tests after the patch", "pytest tests/regression", not bad, outcome, _report(bad))
        if earlier := sorted({result.path for result in bad} - {draft.test_path}):
            message = f"The patch breaks earlier tests: {', '.join(earlier[:10])}."
            raise UnusableReply(
                f"{message} Fix the patch or, where a test is wrong, <amend> it.", _report(bad)
            )
        if bad:
            raise UnusableReply("The test is not green: it still fails on the patched code.", _report(bad))
    if measurer.track.tests:
        run = measurer.run_project_tests(draft.tree)
        ok, output = not (run.fault or run.exit_code), clip(printed(run))
        outcome = "passed" if ok else run.fault or f"exit status {run.exit_code}"
        draft.note("Project tests", measurer.track.tests, ok, outcome, "" if ok else output)
        if not ok:
            raise UnusableReply(f"`{measurer.track.tests}` fails on the patched code: {outcome}.", output)


def occasion(draft: Draft) -> str:
    return f"{draft.key} {draft.lab.measurer.identity(draft.tree)}"


def first_run(draft: Draft) -> None:
    """Evaluates once, on train, so that a crash can be shown to the model.

    Where train would add no cases, the gate's own first run serves, and train is run only to explain a crash.
    """
    measurer, seed = draft.lab.measurer, seed_for(occasion(draft), 0)
    if measurer.evaluator.held_out and not draft.brief.train.cases:
        try:
            measurer.measure(draft.tree, "gate", seed)
        except EvaluationFailed as failure:
            measurer.measure(draft.tree, "train", seed)
            draft.end("crash", f"The evaluation failed: {failure.reason}.", "It failed on held-out data.")
        return
    draft.train = measurer.measure(draft.tree, "train", seed)
    draft.warnings += [warning for warning in draft.train.warnings if warning not in draft.warnings]
    _refuse_new_exceptions(draft, draft.train)


def _refuse_new_exceptions(draft: Draft, train: Measurement) -> None:
    raised_before = {case.id for case in draft.brief.train.cases if case.raised}
    if new := [case for case in train.cases if case.raised and case.id not in raised_before]:
        draft.shown.add(new[0].id)
        reason = f"the patched code raises an exception on {len(new)} train rows"
        raise EvaluationFailed(reason, f"{clip(new[0].input, 1500)}\n{new[0].detail}")


def crashed(draft: Draft, failure: EvaluationFailed, showable: bool = True) -> Draft:
    """Output from held-out rows is not `showable`: it goes to the journal, and not to the model."""
    reason, output = f"The evaluation failed: {failure.reason}.", clip(failure.output)
    draft.note("Evaluation", draft.lab.track.measured_by, False, failure.reason, output)
    hint = f"{reason}\n<data>\n{clip(output, 1200)}\n</data>" if output else reason
    return draft.end("crash", reason, hint if showable else "It failed on held-out data.")

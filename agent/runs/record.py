"""An attempt as commits on the run's branch, and as lines of the record. Nothing here runs its code."""

import time
from dataclasses import replace

from ..edits.diff import unified
from ..journal.events import START, AttemptFinished, CaseResults
from ..judging.attempt import Attempt, between
from ..judging.baseline import train_state
from ..judging.evaluation.results import Case, Measurement
from ..judging.measurer import Measurer
from ..project.branch import Branch
from ..project.scope import without_tests
from ..project.trees import decoded, encoded
from ..sandbox.base import Changes
from ..text import clip, one_line, plain

LONGEST_SUBJECT, LONGEST_BODY = 100, 4000
MOST_CASES, MOST_DROPPED_CASES, LONGEST_CASE = 2_000, 100, 2_000


def event_of(measurer: Measurer, attempt: Attempt, head: str = "") -> AttemptFinished:
    footing, proposal, train = attempt.footing, attempt.proposal, attempt.train
    tree = attempt.tree if attempt.has_code else footing.kept_tree
    fixed, broken = train.flipped(attempt.kept_train) if train and attempt.kept_train else ([], [])
    is_stacked = attempt.has_code and footing.unproven
    return AttemptFinished(
        **attempt.key.model_dump(include={"track", "round", "attempt"}),
        parent=footing.parent,
        against=footing.kept,
        includes=footing.unproven,
        status=attempt.status or "keep",
        reason=attempt.reason,
        hint=clip(attempt.hint),
        label=proposal.label,
        diagnosis=proposal.diagnosis,
        summary=proposal.summary,
        notes=proposal.notes,
        diff=diff_of(measurer, footing.kept_tree, tree),
        own_diff=diff_of(measurer, footing.parent_tree, tree) if is_stacked else "",
        files=decoded(between(measurer.project, footing.kept_tree, tree).after),
        verbatim=attempt.verbatim and attempt.verdict is not None,
        fingerprint=measurer.identity(tree) if attempt.has_code else "",
        code_size=measurer.code_size(tree) if attempt.has_code else None,
        test_path=proposal.test_path,
        test=proposal.test,
        amendments=proposal.amendments,
        checks=attempt.checks,
        errors=attempt.errors,
        verdict=attempt.verdict,
        audit=attempt.audit,
        train=train_state(train, set(broken)) if train else None,
        output=clip(attempt.output, 8000),
        fixed=tuple(fixed),
        broken=tuple(broken),
        needs_decision=proposal.needs_decision,
        warnings=attempt.warnings,
        unchecked=attempt.unchecked,
        head=head,
        seconds=time.monotonic() - attempt.began,
    )


def diff_of(measurer: Measurer, old: Changes, new: Changes) -> str:
    patch = between(measurer.project, without_tests(old), without_tests(new))
    return unified(patch.before, patch.after)


def committed(branch: Branch, event: AttemptFinished) -> AttemptFinished:
    """Commits the test, then the patch, and reverts both unless the attempt is kept."""
    files = encoded(event.files)
    code = without_tests(files)
    commits = []
    if event.status != "invalid" and code:
        subject = one_line(event.summary)[:LONGEST_SUBJECT] or f"Round {event.round}"
        body = plain(f"{event.diagnosis[:LONGEST_BODY]}\n\n{event.reason[:LONGEST_BODY]}".strip())
        tests = {path: content for path, content in files.items() if path not in code}
        steps = [(tests, f"Test: {subject}"), (code, f"{subject}\n\n{body}")]
        commits = [branch.commit(changes, message) for changes, message in steps if changes]
        if event.status != "keep":
            branch.revert(commits)
    made = {"commit": commits[-1] if commits else None, "commits": tuple(commits), "head": branch.head}
    return event.model_copy(update=made)


def starting_cases(track: str, train: Measurement) -> CaseResults:
    cases = sorted(train.cases, key=lambda case: case.passed is not False)
    shown = (replace(_brief(case), input=clip(case.input, LONGEST_CASE)) for case in cases[:MOST_CASES])
    return CaseResults(track=track, candidate=START, cases=tuple(shown), left_out=len(cases[MOST_CASES:]))


def changed_cases(attempt: Attempt, event: AttemptFinished) -> CaseResults | None:
    """Those that it broke come first."""
    if not (attempt.train and attempt.kept_train):
        return None
    before = {case.id: (case.score, case.passed) for case in attempt.kept_train.cases}
    cases = [case for case in attempt.train.cases if before.get(case.id) != (case.score, case.passed)]
    cases.sort(key=lambda case: case.passed is not False)
    most = MOST_CASES if event.status == "keep" else MOST_DROPPED_CASES
    shown = tuple(map(_brief, cases[:most]))
    return (
        CaseResults(track=event.track, candidate=event.id, cases=shown, left_out=len(cases[most:]))
        if cases
        else None
    )


def _brief(case: Case) -> Case:
    return Case(case.id, case.score, case.passed, case.tags, clip(case.detail, LONGEST_CASE))

"""The gate's verdict on a proven patch, with all its unproven ancestors, against the last keep."""

from collections.abc import Callable
from dataclasses import replace
from functools import partial

from ..errors import EvaluationFailed
from ..goal.model import Track
from ..project.trees import Conflict, merge
from . import proof, timing
from .ahead import Ahead
from .attempt import Attempt, Footing, between
from .evaluation.results import Measurement
from .gate.evidence import Change, Estimate
from .gate.rule import RULE
from .gate.runs import run
from .gate.trial import MAX_REPEATS, Context, Measure, compare
from .gate.verdict import Verdict
from .measurer import Measurer

OUTSIDE_CLOCK = "Timing, seen from outside"
RECORDED_ANSWERS = "Beside the recorded answers"
IDENTICAL_STREAK = 3


def weigh(measurer: Measurer, attempt: Attempt, context: Context) -> Attempt:
    occasion = f"{attempt.key} {measurer.identity(attempt.tree)}"
    kept_runs: list[Measurement] = []
    runs: list[Measurement] = []

    trees = (attempt.footing.kept_tree, attempt.tree)
    sides: list[Measure] = [partial(measurer.measure, tree, "gate", occasion=occasion) for tree in trees]
    ahead = Ahead(sides, measurer.width if context.noise.sd else 1, context.track.max_repeats or MAX_REPEATS)

    def on_gate(side: int, seen: list[Measurement]) -> Measure:
        def measure(repeat: int) -> Measurement:
            seen.append(measurement := ahead.side(side)(repeat))
            return measurement

        return measure

    kept, candidate = on_gate(0, kept_runs), on_gate(1, runs)
    attempt = _judged(measurer, attempt, lambda: compare(kept, candidate, context))
    if attempt.status == "keep" and attempt.verdict and (attempt.verdict.noisy or measurer.may_be_timed):
        watchers = timing.watchers(measurer, attempt.footing.kept_tree, attempt.tree)
        if why := timing.contradiction(context.track, kept_runs, runs, watchers):
            return overruled(attempt.noting(OUTSIDE_CLOCK, context.track.measured_by, False, why), why, why)
    if attempt.status == "keep" and (why := _fails_recorded_answers(measurer, attempt, context)):
        return overruled(attempt.noting(RECORDED_ANSWERS, context.track.measured_by, False, why), why, why)
    streak = [*context.history[1 - IDENTICAL_STREAK :], *filter(None, [attempt.verdict])]
    if sum(one.changes[context.track.metric].delta.value == 0 for one in streak) == IDENTICAL_STREAK:
        warning = (
            f"{IDENTICAL_STREAK} patches in a row scored exactly the same as the unpatched code. "
            "`autoresearch check` shows whether the evaluator loads the editable files."
        )
        return replace(attempt, warnings=(*attempt.warnings, warning))
    return attempt


def _fails_recorded_answers(measurer: Measurer, attempt: Attempt, context: Context) -> str | None:
    """What the evaluator writes only if it is missing may be expected answers, which a patch must not set.

    It may as well be a cache of the old score, so only a failure or a newly broken bound counts.
    """
    if not (files := measurer.observed.remade - measurer.observed.own):
        return None
    try:
        now, kept = measurer.measure_beside(attempt.tree, files).metrics, context.incumbent.metrics
        guards = (guard for guard in context.track.guards if guard.metric in now.keys() & kept.keys())
        fails = any(
            one.is_past_bound(now[one.metric]) > one.is_past_bound(kept[one.metric]) for one in guards
        )
    except EvaluationFailed:
        fails = True
    names = ", ".join(sorted(files))
    return f"The evaluator rejects it beside {names}, as written for the starting code." if fails else None


def weigh_against_stub(measurer: Measurer, attempt: Attempt, track: Track) -> Attempt:
    """Any result is better than none, if it is within the guards' bounds."""

    def first_verdict() -> Verdict:
        metrics = run(partial(measurer.measure, attempt.tree, "gate"), 0, track).metrics
        figures = {name: Estimate(value=value) for name, value in metrics.items()}
        broken = tuple(guard.metric for guard in track.guards if guard.is_past_bound(metrics[guard.metric]))
        words = f"it breaks the guard on {', '.join(broken)}" if broken else "the first code that works"
        return Verdict(
            outcome="revert" if broken else "keep",
            reason=f"{words}: {track.metric} {metrics[track.metric]:.6g}",
            hint=words,
            changes={
                name: Change(before=one, after=one, delta=Estimate(value=0)) for name, one in figures.items()
            },
            broken_guards=broken,
            rule=RULE,
        )

    return _judged(measurer, attempt, first_verdict)


def _judged(measurer: Measurer, attempt: Attempt, gate: Callable[[], Verdict]) -> Attempt:
    try:
        return with_verdict(measurer, attempt, gate())
    except EvaluationFailed as failure:
        return proof.crashed(measurer, attempt, failure, showable=not measurer.evaluator.held_out)


def with_verdict(measurer: Measurer, attempt: Attempt, verdict: Verdict) -> Attempt:
    kept, unchecked = verdict.outcome == "keep", attempt.unchecked
    if not measurer.evaluator.held_out:
        unchecked += ("Whether the gain holds on other data: the evaluator has no held-out split.",)
    attempt = attempt.noting("Gate", measurer.track.measured_by, kept, verdict.reason)
    attempt = replace(attempt, verdict=verdict, unchecked=unchecked)
    return attempt.ended("keep" if kept else "revert", verdict.reason, verdict.hint)


def overruled(attempt: Attempt, reason: str, hint: str) -> Attempt:
    """The gain is not what it seems. The cause may lie in any unproven ancestor, so none is built on."""
    assert attempt.verdict
    verdict = attempt.verdict.model_copy(update={"outcome": "revert", "dead_end": True})
    return replace(attempt.ended("revert", reason, hint), verdict=verdict)


def unaudited(attempt: Attempt) -> Attempt:
    """The gate would keep it, but nothing is claimed without the audit. A later keep's audit covers it."""
    assert attempt.verdict
    reason = "It passed the gate, but no call was left for its audit."
    return replace(
        attempt.ended("revert", reason), verdict=attempt.verdict.model_copy(update={"outcome": "promising"})
    )


def moved(measurer: Measurer, attempt: Attempt, footing: Footing) -> Attempt:
    """The patch on top of one that landed first. Where both change the same lines, it competes with that."""
    project, changes, clash = measurer.project, dict(attempt.proposal.changes), ""
    for path, theirs in attempt.proposal.changes.items():
        sides = (project.read(tree, path) for tree in (attempt.footing.parent_tree, footing.parent_tree))
        try:
            changes[path] = merge(path, next(sides), next(sides), theirs)
        except Conflict:
            clash = f"Both change the same lines of {path}. "
    changes = dict(between(project, footing.parent_tree, {**footing.parent_tree, **changes}).after)
    other = attempt.with_changes(changes, footing)
    other = proof.prove(measurer, other) if other.has_code else other.refused("It adds nothing to it.")
    if other.status in ("invalid", "crash"):
        return attempt.ended(
            "revert", f"It does not fit on top of a patch that came first. {clash}{other.reason}"
        )
    return other

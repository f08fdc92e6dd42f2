"""What the final test says about the code that `apply` is about to commit."""

from dataclasses import dataclass, replace

from ..journal.events import AttemptFinished, FinalMeasured
from ..journal.outcome import RunOutcome, outcome_of
from ..journal.state import State
from ..judging.baseline import failing_tests, measure_ending, restore
from ..judging.findings import Ending
from ..judging.gate.evidence import Change
from ..judging.judge import OUTSIDE_CLOCK
from ..judging.measurer import Measurer
from ..project.project import Project
from ..sandbox.base import Changes
from ..text import estimate, number
from .choice import is_kept

HARMFUL = (RunOutcome.WORSE, RunOutcome.GUARD_BROKEN, RunOutcome.FAILS)


@dataclass(frozen=True)
class FinalWord:
    statement: str  # for the terminal and the commit message
    objection: str = ""  # why only --force goes ahead
    improved: bool = False


NO_BASELINE = FinalWord(
    "No final test has confirmed this change.",
    "The record of the baseline is damaged. `autoresearch run --resume` measures it again.",
)


def figures(metric: str, change: Change) -> str:
    before, after = number(change.before.value), number(change.after.value)
    return f"{metric} {before} to {after}, {estimate(change.delta, '+')}"


def on_record(state: State, chosen: list[AttemptFinished]) -> FinalWord | None:
    """What the run itself found out about one track's `chosen` attempts, if it tested just these."""
    track = state.tracks[chosen[-1].track]
    ids, kept = [attempt.id for attempt in chosen], [row.id for row in track.kept]
    if track.baseline is None:
        return NO_BASELINE
    if track.final is None and set(ids) <= set(kept):
        return FinalWord(
            "No final test has confirmed this change.",
            "The run has no final test yet. `autoresearch run --resume` finishes it.",
        )
    if state.damaged:
        return None
    if track.final and ids == kept:
        return _judged(state, chosen, track.final, "Final test")
    if track.unproven and ids == [*kept, track.unproven.candidate]:
        return _judged(state, chosen, track.unproven, "Final test")
    return None


def measured(project: Project, state: State, chosen: list[AttemptFinished], tree: Changes) -> FinalWord:
    """The final test of `tree` against the user's files. Results from earlier commands are reused."""
    track = state.tracks[chosen[-1].track]
    if track.baseline is None:
        return NO_BASELINE
    shown = track.baseline.data.shown_before
    measurer = Measurer(project, track.written, shows_train=False, shown_before=shown)
    measurer.executor.probe()
    restore(measurer, track.baseline)
    if failure := failing_tests(measurer, tree):
        return FinalWord("Tests fail on this change.", f"Your tests fail on the result.\n{failure}")
    ending = measure_ending(measurer, tree, track.noisy)
    title = "Measured again on this branch" if measurer.take_spending().evaluations else "Final test"
    return _judged(state, chosen, ending, title, confirmed=on_record(state, chosen) is not None)


def overruled(chosen: list[AttemptFinished]) -> FinalWord | None:
    """A shortcut scores well on the final test too, so that test cannot clear it."""
    for attempt in chosen:
        by_clock = any(check.name == OUTSIDE_CLOCK and not check.ok for check in attempt.checks)
        if by_clock or (attempt.audit and attempt.audit.verdict != "sound"):
            words = f"Round {attempt.round} was refused, whatever its score. {attempt.reason}"
            return FinalWord(words, words)
    return None


def _judged(
    state: State, chosen: list[AttemptFinished], ending: Ending, title: str, confirmed: bool = False
) -> FinalWord:
    """`confirmed` code has passed the run's own final test, and only has to stay ahead on this branch."""
    track = state.tracks[chosen[-1].track]
    final = FinalMeasured(**{name: getattr(ending, name) for name in Ending.model_fields})
    outcome = outcome_of(replace(track, kept=[track.row(attempt.id) for attempt in chosen], final=final))
    proven = all(is_kept(state, attempt) for attempt in chosen)
    change = ending.changes.get(track.written.metric)
    shown = figures(track.written.metric, change) if change else ending.failure
    whole = ", with all the rounds applied" if len(chosen) > 1 else ""
    guards = f" ({', '.join(ending.broken_guards)})" if ending.broken_guards else ""
    claim = outcome if proven or outcome in HARMFUL else "unproven"
    statement = f"{title}{whole}: {shown}. Outcome: {claim}{guards}."
    if state.damaged:
        statement += " The run's record is damaged, so a round or a decision may be missing."
    ahead = confirmed and change is not None and change.delta.value != 0
    refused = outcome in HARMFUL or (proven and not outcome.stands and not ahead)
    return FinalWord(statement, statement if refused else "", claim == RunOutcome.IMPROVED)

"""What a run may claim. The final test has the last word, here and nowhere else."""

from enum import StrEnum

from .state import AttemptRow, State, TrackState


class RunOutcome(StrEnum):
    IMPROVED = "improved"
    BETTER_FIGURE = "better figure, not proven"
    LESS_CODE = "same score with less code"
    FIRST_RESULT = "first working code"
    UNCONFIRMED = "gain not confirmed"
    WORSE = "worse on the final test"
    GUARD_BROKEN = "guard broken on the final test"
    FAILS = "fails on the final test"
    PENDING = "gain not yet confirmed"
    NOTHING_KEPT = "nothing kept"
    NOT_MEASURED = "not measured"

    @property
    def stands(self) -> bool:
        """Whether the final test bears the kept code out."""
        return self in (
            RunOutcome.IMPROVED,
            RunOutcome.BETTER_FIGURE,
            RunOutcome.LESS_CODE,
            RunOutcome.FIRST_RESULT,
        )

    @property
    def objection(self) -> str:
        """Why the kept code should not be taken on trust, where the final test says so."""
        return _OBJECTIONS.get(self, "")


_OBJECTIONS = {
    RunOutcome.UNCONFIRMED: "The final test does not confirm a gain.",
    RunOutcome.WORSE: "The final test shows that the kept code is worse than the starting code.",
    RunOutcome.GUARD_BROKEN: "The kept code breaks a guard on the final test.",
    RunOutcome.FAILS: "The kept code fails to run on the final test.",
}


def outcome_of(track: TrackState) -> RunOutcome:
    baseline, final, goal = track.baseline, track.final, track.written
    if baseline is None:
        return RunOutcome.NOT_MEASURED
    if not track.kept:
        return RunOutcome.NOTHING_KEPT
    if final is None:
        return RunOutcome.PENDING
    if final.failure:
        return RunOutcome.FAILS
    if final.broken_guards:
        return RunOutcome.GUARD_BROKEN
    if baseline.failure:
        return RunOutcome.FIRST_RESULT
    delta = final.changes[goal.metric].delta
    gains = [goal.sign * end for end in (delta.value, delta.low, delta.high) if end is not None]
    if min(gains) > 0:
        return RunOutcome.IMPROVED if len(gains) > 1 else RunOutcome.BETTER_FIGURE
    if gains[0] > 0 and not (baseline.basis.held_out or track.noisy):  # exact, but only on these cases
        return RunOutcome.BETTER_FIGURE
    shrank = (track.kept[-1].code_size or 0) < (baseline.code_size or 0)
    if goal.prefer_less_code and shrank and max(gains) >= 0:
        return RunOutcome.LESS_CODE
    return RunOutcome.WORSE if gains[0] < 0 else RunOutcome.UNCONFIRMED


def best_unproven(track: TrackState) -> AttemptRow | None:
    """The latest candidate of the search's line that breaks no guard and is not behind the kept code."""
    for row in map(track.row, reversed(track.line.sound.unproven)):
        if not row.breaks_a_guard and track.written.sign * (row.delta or 0) >= 0:
            return row
    return None


def objections(state: State) -> list[str]:
    """What the final test holds against each track."""
    named = len(state.tracks) > 1
    found = {name: outcome_of(track).objection for name, track in state.tracks.items()}
    return [f"Track {name}: {words}" if named else words for name, words in found.items() if words]


def has_improved(state: State) -> bool:
    """Some track is improved, and the final test holds nothing against any."""
    return not objections(state) and RunOutcome.IMPROVED in map(outcome_of, state.tracks.values())

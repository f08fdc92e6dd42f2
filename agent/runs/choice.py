"""Which of a run's attempts `apply` and `diff` take, and what they add up to."""

from collections.abc import Sequence
from contextlib import suppress

from ..errors import InputError
from ..journal.candidates import Candidate
from ..journal.events import AttemptFinished
from ..journal.outcome import best_unproven
from ..journal.state import AttemptRow, State, TrackState
from ..project.trees import Conflict, Patch, encoded, merge
from ..sandbox.base import Changes


def choose(state: State, rounds: Sequence[int] = (), unproven: bool = False) -> list[AttemptFinished]:
    """Oldest first. A dropped attempt comes with the keeps that it was written on, as it was measured."""
    if unproven and rounds:
        raise InputError("Give --round or --unproven, not both.")
    tracks = state.tracks.values()
    if rounds:
        named = [row for round in rounds for row in _of_round(state, round)]
    else:
        named = [row for track in tracks for row in track.kept]
    if unproven:
        if not (best := list(filter(None, map(best_unproven, tracks)))):
            raise InputError(f"Run {state.started.run} has no unproven candidate ahead of its kept code.")
        named += best
    rows = set(named)
    for row in named:
        if not is_kept(state, row):
            rows |= set(state.descent(state.tracks[row.track], row.id))
    return [state.whole(row) for row in state.attempts if row in rows]


def is_kept(state: State, attempt: AttemptRow | AttemptFinished) -> bool:
    return any(row.id == attempt.id for row in state.tracks[attempt.track].kept)


def _of_round(state: State, round: int) -> list[AttemptRow]:
    """The round's keeps, or else each track's best attempt."""
    if kept := [row for track in state.tracks.values() for row in track.kept if row.round == round]:
        return kept
    if best := [row for track in state.tracks.values() if (row := _best(track, round))]:
        return best
    raise InputError(f"Run {state.started.run} has no patch with a score in round {round}.")


def _best(track: TrackState, round: int) -> AttemptRow | None:
    scored = [row for row in track.attempts if row.round == round and row.value is not None]
    return max(scored, key=lambda row: track.written.sign * (row.value or 0), default=None)


def stack(state: State, attempts: list[AttemptFinished], applied: list[AttemptFinished]) -> list[Patch]:
    """Each attempt as a change to the run's starting files, after `applied` and the attempts before it."""
    start = encoded(state.started.files)
    tree, patches = dict(start), []
    latest: dict[str, Candidate] = {}  # by track; it is mostly what the next attempt was judged against

    def on_top(attempt: AttemptFinished) -> Changes:
        against = latest.get(attempt.track)
        if not (against and against.id == attempt.against):
            against = state.candidate(attempt.track, attempt.against)
        latest[attempt.track] = against.changed_by(attempt)
        base = {**start, **against.files}
        files = encoded(attempt.files).items()
        return {path: merge(path, base.get(path), tree.get(path), new) for path, new in files}

    for attempt in applied:
        with suppress(Conflict):
            tree |= on_top(attempt)
    for attempt in attempts:
        try:
            after = on_top(attempt)
        except Conflict as conflict:
            raise InputError(
                f"Round {attempt.round} does not fit with the other rounds chosen: it changes lines of "
                f"{conflict} that another round wrote or changed."
            ) from None
        patches.append(Patch({path: tree.get(path) for path in after}, after))
        tree |= after
    return patches


def total(patches: Sequence[Patch]) -> Patch:
    before = {path: text for patch in reversed(patches) for path, text in patch.before.items()}
    return Patch(before, {path: text for patch in patches for path, text in patch.after.items()})

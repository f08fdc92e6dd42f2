"""Whose turn it is, and when a track stops. Each attempt number of a track counts its own rounds."""

from collections.abc import Collection

from ..errors import Stopped
from ..journal.state import State
from ..judging.findings import NO_GAIN_FOUND, ONLY_ASKED
from ..models.base import Key

UNLIMITED_PLATEAU = 20  # rounds, where the goal limits neither rounds nor plateau
DRY_AFTER = 3  # attempts in a row that find no gain to send, where the goal sets no plateau


def due(state: State, busy: Collection[Key] = ()) -> list[Key]:
    """The next attempt of each track and number that has none under way, stopped or not."""
    if state.settings.parallel == 1:
        return _in_step(state)
    keys = (
        Key(track=name, round=track.played.get(number, 0) + 1, attempt=number)
        for name, track in state.tracks.items()
        for number in range(1, state.settings.parallel + 1)
    )
    return [key for key in keys if key not in busy]


def _in_step(state: State) -> list[Key]:
    """With one attempt a round, the tracks share their rounds."""
    behind = [name for name, track in state.tracks.items() if track.played.get(1, 0) < state.round]
    keys = (Key(track=name, round=state.round) for name in behind)
    rest = [key for key in keys if not stop_of(state, key)]
    return rest or [Key(track=name, round=state.round + 1) for name in state.tracks]


def unfinished(state: State) -> list[Key]:
    """Those that had begun when the run ended, unless the last round is now an earlier one."""
    keys = due(state)
    return [key for key in state.begun if key in keys and not _past_the_last(state, key)]


def going(state: State, keys: list[Key]) -> list[Key]:
    """Those that may begin. Raises Stopped if all have stopped."""
    stops = {key: stop_of(state, key) for key in keys}
    ends = {stop.stop: stop for stop in stops.values() if stop}
    if ends and all(stops.values()):
        raise ends.get("rounds") or ends.get("plateau") or ends["target"]
    return [key for key, stop in stops.items() if stop is None]


def stop_of(state: State, key: Key) -> Stopped | None:
    track, rounds = state.tracks[key.track], _last_round(state, key)
    if track.target_reached:
        return Stopped("target", "The target is reached.")
    if _past_the_last(state, key):
        return Stopped("rounds", f"Round {rounds} was the last. `--resume --rounds N` goes on to round N.")
    plateau = track.goal.plateau or (UNLIMITED_PLATEAU if rounds is None else None)
    if plateau and key.round - track.patient_since > plateau:
        return Stopped("plateau", f"The search has run dry: {plateau} rounds in a row brought no real gain.")
    recent = [row.reason for row in track.attempts[-DRY_AFTER:] if row.round > track.patient_since]
    dry = len(recent) == DRY_AFTER and set(recent) - {ONLY_ASKED} == {NO_GAIN_FOUND}
    if dry and not track.goal.plateau:
        return Stopped(
            "plateau", f"The search has run dry: {DRY_AFTER} attempts in a row found no gain to send."
        )
    return None


def _last_round(state: State, key: Key) -> int | None:
    return state.settings.rounds or state.tracks[key.track].goal.rounds


def _past_the_last(state: State, key: Key) -> bool:
    last = _last_round(state, key)
    return last is not None and key.round > last

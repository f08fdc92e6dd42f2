"""Which candidate an attempt builds on, and what it is asked for."""

from dataclasses import dataclass
from typing import Literal

from ..journal.candidates import Candidate, Line, round_of
from ..journal.state import State, TrackState
from ..judging.attempt import Footing
from ..judging.measurer import Measurer
from ..models.base import Key

MENDING_ROUNDS = 2  # given to a gain that breaks a guard

Ask = Literal["improve", "mend"]


@dataclass(frozen=True)
class Plan:
    key: Key
    parent: Candidate
    footing: Footing
    track: TrackState  # as it stood when the attempt began
    ask: Ask = "improve"


def plan(state: State, measurer: Measurer, key: Key) -> Plan:
    """An attempt starts from where the search stood when it first began, also in a resumed run."""
    outset = state.outset(key)
    line = outset.lines[key.track]
    parent = line.tip if key.attempt == 1 and _is_worth_mending(line, key.round) else line.sound
    ask: Ask = "mend" if parent.broken_guards else "improve"
    return Plan(key, parent, footing_on(parent, outset.lines, measurer), outset.track, ask)


def landing(state: State, measurer: Measurer, key: Key, written_on: Footing) -> Footing:
    """Where a patch must fit: others may have moved the search on since it began."""
    lines, opening = state.lines(), state.outset(key).lines[key.track]
    line = lines[key.track]
    parent = opening.find(written_on.parent) if line.sound.id == opening.sound.id else None
    return footing_on(parent or line.sound, lines, measurer)


def footing_on(parent: Candidate, lines: dict[str, Line], measurer: Measurer) -> Footing:
    own, kept = lines[measurer.track.name].kept, lines.values()
    everything = {path: text for line in kept for path, text in line.kept.files.items()}
    kept_tree = measurer.view(everything)
    return Footing(parent.id, {**kept_tree, **parent.files}, own.id, kept_tree, parent.unproven)


def _is_worth_mending(line: Line, round: int) -> bool:
    broken = line.tip.unproven[len(line.sound.unproven) :]
    return bool(broken) and round - round_of(broken[0]) <= MENDING_ROUNDS

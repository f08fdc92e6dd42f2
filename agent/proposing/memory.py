"""What outlasts a run: the model's notes, in a file that a person may edit, and earlier runs' attempts."""

from collections.abc import Iterable, Iterator
from contextlib import suppress
from functools import cached_property
from pathlib import Path

from ..errors import InputError
from ..goal.model import Goal
from ..journal.events import AttemptFinished, Event
from ..journal.folders import Runs
from ..journal.state import State
from ..journal.store import load_state
from ..models.base import Key
from ..project.location import Location
from ..project.scope import identifier
from ..text import plain
from .limits import LONGEST_NOTES

RUNS_READ, SHOWN_ATTEMPTS, FILED_ATTEMPTS = 5, 8, 50
SAME_GOAL = ("metric", "direction", "editable", "evaluator", "function", "dataset")


def _entry(attempt: AttemptFinished, run: str) -> str:
    return f"## Run {run}, round {attempt.round}\n\n{plain(attempt.notes)}\n\n"


class Memory:
    def __init__(self, location: Location, goal: Goal, run: str) -> None:
        self.location, self.goal, self.run = location, goal, run

    def notes_file(self, track: str) -> Path:
        parts = (self.location.goal_path.removesuffix(".md"), track)
        names = [identifier(part) for part in parts if part not in ("research", "main")]
        return self.location.journal / f"{'-'.join(['notes', *names])}.md"

    def notes(self, track: str, without: Iterable[AttemptFinished] = ()) -> str:
        """An empty file forgets. A missing one, as after `git clean`, is drawn again from the records."""
        if not self.notes_file(track).exists():
            for state in self._earlier(track):
                for row in state.tracks[track].attempts[-FILED_ATTEMPTS:]:
                    self._write(state.whole(row), state.started.run)
        text = self._read(track)
        for attempt in without:
            before, _, after = text.rpartition(_entry(attempt, self.run))
            text = before + after
        text = text.strip()
        return (
            text
            if len(text) <= LONGEST_NOTES
            else f"{text[: LONGEST_NOTES // 4]}\n…\n{text[-3 * LONGEST_NOTES // 4 :]}"
        )

    def on_event(self, event: Event) -> None:
        if isinstance(event, AttemptFinished):
            self._write(event, self.run)

    def catch_up(self, last: Event) -> None:
        """A kill can come between the journal's last event and its note."""
        if isinstance(last, AttemptFinished) and _entry(last, self.run).strip() not in self._read(last.track):
            self._write(last, self.run)

    def earlier_attempts(self, track: str) -> list[AttemptFinished]:
        rows = [(state, row) for state in self._earlier(track) for row in state.tracks[track].attempts]
        tried = [(state, row) for state, row in rows if row.status != "invalid"]
        return [state.whole(row) for state, row in tried[-SHOWN_ATTEMPTS:]]

    def all_attempts(self, state: State, key: Key) -> Iterator[tuple[str, AttemptFinished]]:
        """Each with the folder that it has in a workspace."""
        for run in [*self._earlier(key.track), state]:
            folder = "attempts" if run is state else f"earlier-runs/{run.started.run}"
            for row in run.tracks[key.track].attempts[-FILED_ATTEMPTS:]:
                yield f"{folder}/{row.id}", run.whole(row)

    def _read(self, track: str) -> str:
        file = self.notes_file(track)
        return file.read_text(encoding="utf-8-sig", errors="replace") if file.exists() else ""

    def _write(self, attempt: AttemptFinished, run: str) -> None:
        if attempt.notes:
            (file := self.notes_file(attempt.track)).parent.mkdir(exist_ok=True)
            with file.open("a", encoding="utf-8") as notes:
                notes.write(_entry(attempt, run))

    def _earlier(self, track: str) -> list[State]:
        now = self.goal.tracks[track]
        return [
            state
            for state in self._states
            if track in state.tracks
            and all(getattr(state.goal.tracks[track], key) == getattr(now, key) for key in SAME_GOAL)
        ]

    @cached_property
    def _states(self) -> list[State]:
        """The latest runs that were made here. A journal that came with a clone is someone else's."""
        states: list[State] = []
        for folders in reversed(Runs(self.location.folder).all()):
            if len(states) < RUNS_READ and folders.record != folders.pages and folders.name != self.run:
                with suppress(InputError):
                    state = load_state(folders)
                    same = state.started.goal_path == self.location.goal_path
                    states += [state] if same and state.attempts and not state.started.replay_of else []
        return states[::-1]

"""Writes the files that are drawn from a run's events: all at once, or as the run goes."""

import filecmp
import os
import shutil
import threading
import time
from collections.abc import Iterable, Iterator
from contextlib import suppress
from copy import copy
from pathlib import Path

from ..journal.folders import RECORD_FILES
from ..journal.state import State
from ..journal.store import Journal, Recording
from . import pages
from .cases import TrainCases
from .standing import Standing, standings

REST = 20  # the publisher rests this many times as long as the whole-run files took
SHORTEST_REST = 0.2
HEARTBEAT = 2.0  # seconds between the signs of life that an open page looks for


def _write(path: Path, parts: Iterable[str]) -> None:
    """A reader finds the old file or the new one, never a part."""
    partial = path.with_name(f".{path.name}.{os.getpid()}")
    try:
        with partial.open("wb") as file:
            file.writelines(map(str.encode, parts))
        if not (path.is_file() and filecmp.cmp(path, partial, shallow=False)):
            partial.replace(path)  # only then, as it makes some file systems wait for the disk
    finally:
        partial.unlink(missing_ok=True)


class _Writer:
    """Remembers what it has written, and reads whole events only for what has changed."""

    def __init__(self, folder: Path, recording: Recording) -> None:
        self.folder, self.recording = folder, recording
        self.written: dict[tuple[str, int], object] = {}
        self.kept: pages.KeptCode | None = None

    def update(self, state: State) -> float:
        """Returns the seconds spent on the files that cover the whole run."""
        if not (self.folder / "dashboard").is_dir():
            self.kept = None
        for folder in ("rounds", "dashboard"):
            (self.folder / folder).mkdir(parents=True, exist_ok=True)
        tracks = standings(state)
        for standing in tracks:
            self._update_rounds(standing)
        began = time.monotonic()
        if self.kept is None or self.kept.version != pages.KeptCode.version_of(tracks, self.recording):
            kept = pages.KeptCode(tracks, self.recording)
            self._write_all(kept.case_pages())
            self.kept = kept
        self._write_all(pages.run_files(state, self.kept, lambda suffix: self._round_texts(tracks, suffix)))
        self.beat(state)
        return time.monotonic() - began

    def beat(self, state: State) -> None:
        """Tells open pages that the run lives, and whether the other files have changed."""
        _write(self.folder / "dashboard/state.js", pages.sign_of_life(state))

    def _write_all(self, files: Iterable[tuple[str, Iterable[str]]]) -> None:
        for name, parts in files:
            _write(self.folder / name, parts)

    def _update_rounds(self, standing: Standing) -> None:
        cases, numbers = TrainCases(standing, self.recording), list(standing.rounds)
        present = set(os.listdir(self.folder / "rounds"))  # noqa: PTH208 (a Path for each is slow)
        for before, round, after in zip([None, *numbers], numbers, [*numbers[1:], None], strict=False):
            name = pages.page_name(standing.name, round)
            revision = None if after else len(standing.history.attempts)  # the newest page follows the run
            around = (before, after, revision, len(standing.rounds.get(round - 1, ())))
            version = (*around, *map(standing.status, standing.rounds[round]))
            whole = present >= {f"{name}.md", f"{name}.json", f"{name}.html"}
            if not whole or self.written.get((standing.name, round)) != version:
                self._write_all(pages.round_files(standing, cases, round, before, after))
                self.written[standing.name, round] = version

    def _round_texts(self, tracks: list[Standing], suffix: str) -> Iterator[str]:
        """Read back one at a time, so that a long run's memory does not hold them all."""
        for standing in tracks:
            for round in standing.rounds:
                name = f"rounds/{pages.page_name(standing.name, round)}.{suffix}"
                yield (self.folder / name).read_bytes().decode()


def write_all(state: State, recording: Recording) -> None:
    """Also brings back the copy of the record, which `git clean` may have removed."""
    folders = state.folders
    _Writer(folders.pages, recording).update(state)
    for name in RECORD_FILES:
        if (folders.record / name).is_file() and not (folders.pages / name).exists():
            shutil.copyfile(folders.record / name, folders.pages / name)


def _still(journal: Journal) -> State:
    """The state as it is now, so that the run can go on while its pages are drawn."""
    with journal.lock:
        state = copy(journal.state)
        state.attempts, state.notes, state.totals = (
            copy(state.attempts),
            copy(state.notes),
            copy(state.totals),
        )
        state.tracks = {name: track.snapshot() for name, track in state.tracks.items()}
    return state


class Publisher:
    """Keeps the files current from a thread, so that the run never waits."""

    def __init__(self, journal: Journal) -> None:
        self._journal = journal
        self._writer = _Writer(journal.state.folders.pages, journal.recording)
        self._stale, self._closing = threading.Event(), threading.Event()
        journal.listeners.append(lambda _event: self._stale.set())
        self._publish()
        self._thread = threading.Thread(target=self._follow, name="publisher", daemon=True)
        self._thread.start()

    def close(self) -> None:
        self._closing.set()
        self._thread.join()
        self._publish()

    def _follow(self) -> None:
        due = last_beat = time.monotonic()
        while not self._closing.wait(SHORTEST_REST):
            with suppress(OSError):  # the next event tries again, and `close` reports a lasting fault
                if self._stale.is_set() and time.monotonic() >= due:
                    due = REST * self._publish() + time.monotonic()
                elif time.monotonic() >= last_beat + HEARTBEAT:
                    last_beat = time.monotonic()
                    self._writer.beat(self._shown)

    def _publish(self) -> float:
        self._stale.clear()
        self._shown = _still(self._journal)
        return self._writer.update(self._shown)

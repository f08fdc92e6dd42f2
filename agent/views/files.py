"""Writes the files that are drawn from a run's events: all at once, or as the run goes."""

import filecmp
import os
import threading
import time
from collections.abc import Iterable, Iterator
from contextlib import suppress
from pathlib import Path
from queue import SimpleQueue

from ..journal.events import Event
from ..journal.state import State
from ..journal.store import Recording
from . import pages
from .entries import Round, rounds

REST = 10  # the publisher rests this many times as long as the whole-run files took
SHORTEST_REST = 0.2


def _write(path: Path, parts: Iterable[str]) -> None:
    """A reader finds the old file or the new one, never a part."""
    partial = path.with_name(f".{path.name}.{os.getpid()}")
    try:
        with partial.open("w", encoding="utf-8", newline="") as file:
            file.writelines(parts)
        if not (path.is_file() and filecmp.cmp(path, partial, shallow=False)):
            partial.replace(path)  # only then, as it makes some file systems wait for the disk
    finally:
        partial.unlink(missing_ok=True)


class _Writer:
    """Remembers the rounds that it has written, and writes again only those that changed."""

    def __init__(self, run_dir: Path, record: State, recording: Recording) -> None:
        self.run_dir, self.record, self.recording = run_dir, record, recording
        self.written: dict[tuple[str, int], tuple[int, bool]] = {}

    def update(self) -> float:
        """Returns the seconds spent on the files that cover the whole run."""
        for folder in ("rounds", "dashboard"):
            (self.run_dir / folder).mkdir(exist_ok=True)
        every = {track: rounds(self.record, track) for track in self.record.tracks}
        for own in every.values():
            for before, round, after in zip([None, *own], own, [*own[1:], None], strict=False):
                self._update_round(round, before, after)
        began = time.monotonic()
        for name, parts in pages.run_files(self.record, every, self._round_texts):
            _write(self.run_dir / name, parts)
        return time.monotonic() - began

    def _update_round(self, round: Round, before: Round | None, after: Round | None) -> None:
        key, state = (round.track, round.number), (len(round.entries), after is None)
        present = all(self._round_file(*key, suffix).exists() for suffix in ("md", "json"))
        if present and self.written.get(key) == state:
            return
        texts = pages.round_files(self.record, self.recording, round, before, after)
        for suffix, parts in texts.items():
            _write(self._round_file(*key, suffix), parts)
        self.written[key] = state

    def _round_file(self, track: str, round: int, suffix: str) -> Path:
        return self.run_dir / "rounds" / f"{pages.page_name(track, round)}.{suffix}"

    def _round_texts(self, suffix: str) -> Iterator[str]:
        """Read back one at a time, so that a long run's memory does not hold them all."""
        for track, history in self.record.tracks.items():
            for round in dict.fromkeys(attempt.round for attempt in history.attempts):
                yield self._round_file(track, round, suffix).read_bytes().decode()


def write_all(run_dir: Path, record: State, recording: Recording) -> None:
    _Writer(run_dir, record, recording).update()


class Publisher:
    """Keeps the files current from a thread and a record of its own, so that the run never waits."""

    def __init__(self, run_dir: Path, record: State, recording: Recording) -> None:
        self._writer = _Writer(run_dir, record, recording)
        self._writer.update()
        self._events: SimpleQueue[Event] = SimpleQueue()
        self._closing = threading.Event()
        self._thread = threading.Thread(target=self._follow, name="publisher", daemon=True)
        self._thread.start()

    def on_event(self, event: Event) -> None:
        self._events.put(event)

    def close(self) -> None:
        self._closing.set()
        self._thread.join()
        self._publish()

    def _follow(self) -> None:
        rest = SHORTEST_REST
        while not self._closing.wait(rest):
            rest = SHORTEST_REST
            if not self._events.empty():
                with suppress(OSError):  # the next event tries again, and `close` reports a lasting fault
                    rest = max(rest, REST * self._publish())

    def _publish(self) -> float:
        while not self._events.empty():
            self._events.get()
        return self._writer.update()

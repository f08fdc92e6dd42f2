"""The two append-only files of a run. A line counts once its newline is on disk."""

import fcntl
import json
import os
import threading
from collections.abc import Callable, Iterator
from functools import cache
from pathlib import Path

from pydantic import TypeAdapter, ValidationError

from ..errors import InputError
from ..models.base import Key
from ..schema import Value
from .events import FORMAT_VERSION, Event, Exchange, RunStarted
from .record import Record

EVENTS = "events.jsonl"
RECORDING = "recording.jsonl"


def _lines(path: Path) -> Iterator[tuple[int, int, bytes]]:
    """Number, offset and bytes of each whole line."""
    offset = 0
    with path.open("rb") as file:
        for number, line in enumerate(file, 1):
            if line.endswith(b"\n") and line.strip():
                yield number, offset, line
            offset += len(line)


def _damaged(path: Path, number: int, error: ValidationError) -> InputError:
    return InputError(f"{path}, line {number}, is damaged: {error.errors()[0]['msg']}.")


@cache
def _event_reader() -> TypeAdapter[Event]:
    return TypeAdapter(Event)


def _events(path: Path) -> Iterator[Event]:
    for number, _, line in _lines(path):
        try:
            if number == 1 and (version := _Versioned.model_validate_json(line).version) > FORMAT_VERSION:
                raise InputError(f"{path} has format {version}: upgrade autoresearch to read it.")
            yield _event_reader().validate_json(line)
        except ValidationError as error:
            raise _damaged(path, number, error) from None


class _Versioned(Value):
    version: int


class _Keyed(Value):
    key: Key


def load_record(run_dir: Path) -> Record:
    if not (run_dir / EVENTS).is_file():
        raise InputError(f"{run_dir} is not a run: it has no {EVENTS}.")
    events = _events(run_dir / EVENTS)
    started = next(events, None)
    if not isinstance(started, RunStarted):
        raise InputError(f"{run_dir / EVENTS} does not begin with the start of a run.")
    record = Record(started)
    for event in events:
        record.add(event)
    return record


def runs_in(journal_dir: Path) -> list[Path]:
    """Run folders, the one that started last at the end."""
    firsts = {path.parent: next(_lines(path), None) for path in journal_dir.glob(f"*/{EVENTS}")}
    starts = {run_dir: _start_time(first[2]) for run_dir, first in firsts.items() if first}
    return sorted(starts, key=starts.__getitem__)


def _start_time(line: bytes) -> str:
    try:
        return str(json.loads(line)["time"])
    except (ValueError, KeyError, TypeError):
        return ""


class Recording:
    """Requests and replies by key, read from disk when asked for."""

    def __init__(self, run_dir: Path) -> None:
        self.path = run_dir / RECORDING
        self.offsets: dict[Key, int] = {}
        for number, offset, line in _lines(self.path) if self.path.exists() else ():
            try:
                self.offsets[_Keyed.model_validate_json(line).key] = offset
            except ValidationError as error:
                raise _damaged(self.path, number, error) from None

    def get(self, key: Key) -> Exchange | None:
        if key not in self.offsets:
            return None
        with self.path.open("rb") as file:
            file.seek(self.offsets[key])
            try:
                return Exchange.model_validate_json(file.readline())
            except ValidationError:
                raise InputError(f"{self.path}: the line for {key} is damaged.") from None


class _Log:
    """One file, held by one writer, that only ever ends in a whole line."""

    def __init__(self, path: Path) -> None:
        self.file = path.open("ab", buffering=0)
        try:
            fcntl.flock(self.file, fcntl.LOCK_EX | fcntl.LOCK_NB)
        except BlockingIOError:
            self.file.close()
            raise InputError(f"Run {path.parent.name} is still going in another process.") from None
        self.size = max((offset + len(line) for _, offset, line in _lines(path)), default=0)
        self.file.truncate(self.size)

    def write(self, value: Value) -> int:
        """Returns the offset of the new line."""
        offset, line = self.size, value.model_dump_json().encode() + b"\n"
        try:
            written = 0
            while written < len(line):
                written += self.file.write(line[written:])
            os.fsync(self.file.fileno())
        except BaseException:
            self.file.truncate(offset)
            raise
        self.size += len(line)
        return offset


class Journal:
    """Writes a run's events, then tells the listeners. Safe to call from several threads."""

    def __init__(self, run_dir: Path, started: RunStarted | None = None) -> None:
        self.dir = run_dir
        self.listeners: list[Callable[[Event], None]] = []
        self._lock = threading.RLock()
        self._events = _Log(run_dir / EVENTS)
        self._exchanges = _Log(run_dir / RECORDING)
        if started:
            self._events.write(started)
        self.record = load_record(run_dir)
        self.recording = Recording(run_dir)

    @classmethod
    def create(cls, run_dir: Path, started: RunStarted) -> "Journal":
        run_dir.mkdir(parents=True, exist_ok=True)
        return cls(run_dir, started)

    def append(self, event: Event) -> None:
        with self._lock:
            self._events.write(event)
            self.record.add(event)
            for listener in self.listeners:
                listener(event)

    def add_exchange(self, exchange: Exchange) -> None:
        with self._lock:
            self.recording.offsets[exchange.key] = self._exchanges.write(exchange)

    def close(self) -> None:
        with self._lock:
            self._events.file.close()
            self._exchanges.file.close()

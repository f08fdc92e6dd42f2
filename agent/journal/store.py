"""The append-only files of a run. A line counts once its newline is on disk; a damaged one is passed over."""

import fcntl
import json
import os
import shutil
import tempfile
import threading
import weakref
from collections.abc import Callable, Iterator
from contextlib import suppress
from functools import cache, lru_cache
from pathlib import Path
from typing import IO, Any

from pydantic import TypeAdapter

from ..errors import InputError
from ..models.base import Key
from ..schema import Value
from . import migration
from .events import FORMAT_VERSION, CaseResults, Event, Exchange, RunStarted
from .folders import CASES, EVENTS, RECORD_FILES, RECORDING, RunFolders
from .state import State

DAMAGE = (ValueError, LookupError, TypeError, RecursionError)
RECENT_EVENTS = 32


def _lines(file: IO[bytes]) -> Iterator[tuple[int, int, bytes]]:
    """Number, offset and bytes of each whole line."""
    offset = file.seek(0)
    for number, line in enumerate(file, 1):
        if line.endswith(b"\n") and line.strip():
            yield number, offset, line
        offset += len(line)


@cache
def _event_reader() -> TypeAdapter[Event]:
    return TypeAdapter(Event)


def _version(file: IO[bytes], path: Path) -> int:
    for _, _, line in _lines(file):
        with suppress(*DAMAGE):
            if (version := int(json.loads(line)["version"])) > FORMAT_VERSION:
                raise InputError(f"{path} has format {version}: upgrade autoresearch to read it.")
            return version
    raise InputError(f"{path} does not begin with the start of a run.")


def _open_events(path: Path) -> IO[bytes]:
    """The events in today's format. An older record is left as it is, and read through a copy."""
    file = path.open("rb")
    if _version(file, path) == FORMAT_VERSION:
        return file
    copy, format1 = tempfile.TemporaryFile(), migration.Format1()  # noqa: SIM115
    with file:
        for _, _, line in _lines(file):
            with suppress(*DAMAGE):
                line = json.dumps(format1.event(json.loads(line))).encode() + b"\n"
            copy.write(line)
    return copy


def load_state(folders: RunFolders) -> State:
    if not (path := folders.record / EVENTS).is_file():
        raise InputError(f"{folders.pages} is not a run: it has no {EVENTS}.")
    file, lock = _open_events(path), threading.Lock()

    @lru_cache(maxsize=RECENT_EVENTS)
    def read(offset: int) -> Event:
        with lock:
            position = file.tell()  # the fold itself reads back, when a person went back
            file.seek(offset)
            line = file.readline()
            file.seek(position)
        return _event_reader().validate_json(line)

    state, damaged = None, []
    for number, offset, line in _lines(file):
        try:
            event = _event_reader().validate_json(line)
            if state:
                state.add(event, offset)
            elif isinstance(event, RunStarted):
                state = State(event, folders, read)
        except DAMAGE:
            damaged.append(f"Line {number} of {EVENTS} is damaged, and was left out.")
    if state is None:
        file.close()
        raise InputError(f"{path} does not begin with the start of a run.")
    weakref.finalize(state, file.close)
    state.notes += damaged
    state.damaged = bool(damaged)
    return state


def is_live(folders: RunFolders) -> bool:
    """Whether a process is playing this run now."""
    with (folders.record / EVENTS).open("rb") as file:
        try:
            fcntl.flock(file, fcntl.LOCK_SH | fcntl.LOCK_NB)
        except BlockingIOError:
            return True
    return False


class _Index:
    """Finds the lines of a file by key, and reads them from disk when asked."""

    def __init__(self, path: Path, key_of: Callable[[dict[str, Any]], str]) -> None:
        self.path = path
        self.offsets: dict[str, int] = {}
        with suppress(FileNotFoundError), path.open("rb") as file:
            for _, offset, line in _lines(file):
                with suppress(*DAMAGE):
                    self.offsets[key_of(json.loads(line))] = offset

    def get(self, key: str) -> Any:
        offset = self.offsets[key]  # first, as the file may not exist
        with self.path.open("rb") as file:
            file.seek(offset)
            return json.loads(file.readline())


class Recording:
    """A run's prompts and replies, and its train cases."""

    def __init__(self, folders: RunFolders) -> None:
        self.exchanges = _Index(folders.record / RECORDING, lambda line: Key(**line["key"]).model_dump_json())
        self.case_results = _Index(
            folders.record / CASES, lambda line: f"{line['track']} {line['candidate']}"
        )

    def get(self, key: Key) -> Exchange | None:
        with suppress(*DAMAGE):
            return Exchange.model_validate(migration.exchange(self.exchanges.get(key.model_dump_json())))
        return None

    def keys(self) -> Iterator[Key]:
        return map(Key.model_validate_json, self.exchanges.offsets)

    def cases(self, track: str, candidate: str) -> CaseResults | None:
        with suppress(*DAMAGE):
            return CaseResults.model_validate(self.case_results.get(f"{track} {candidate}"))
        return None


class _Log:
    """One file, held by one writer, that only ever ends in a whole line; and its copy among the pages."""

    def __init__(self, path: Path, copy: Path) -> None:
        self.path, self.copy = path, copy
        self.file = path.open("ab", buffering=0)
        with path.open("rb") as file:
            self.size = max((offset + len(line) for _, offset, line in _lines(file)), default=0)
        self.file.truncate(self.size)
        self._copied = False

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
        self.mirror(line)
        return offset

    def mirror(self, latest: bytes = b"") -> None:
        """The copy may be removed at any time. It is made again, and a fault with it loses nothing."""
        with suppress(OSError):
            if self._copied and self.copy.is_file() and self.copy.stat().st_size == self.size - len(latest):
                with self.copy.open("ab") as file:
                    file.write(latest)
                return
            self.copy.parent.mkdir(parents=True, exist_ok=True)
            # While the run is going git ignores its pages, so that a stash does not take half of them.
            (self.copy.parent / ".gitignore").write_bytes(b"*\n")
            shutil.copyfile(self.path, partial := self.copy.with_suffix(".partial"))
            partial.replace(self.copy)
            self._copied = True


class Journal:
    """Writes a run's events, folds them into its state, and tells the listeners. Safe across threads."""

    def __init__(self, folders: RunFolders, start: RunStarted | RunFolders) -> None:
        """`start` is the first event of a new run, or where a stored run was found."""
        self.listeners: list[Callable[[Event], None]] = []
        self.lock = threading.RLock()
        folders.record.mkdir(parents=True, exist_ok=True)
        self._held = (folders.record / EVENTS).open("ab")
        try:
            fcntl.flock(self._held, fcntl.LOCK_EX | fcntl.LOCK_NB)
        except BlockingIOError:
            self._held.close()
            raise InputError(f"Run {folders.name} is still going in another process.") from None
        if isinstance(start, RunFolders) and start.record != folders.record:
            _take_over(start.record, folders.record)
        self._logs = {name: _Log(folders.record / name, folders.pages / name) for name in RECORD_FILES}
        if isinstance(start, RunStarted):
            self._logs[EVENTS].write(start)
        self.state, self.recording = load_state(folders), Recording(folders)
        for log in self._logs.values():
            log.mirror()

    def append(self, event: Event) -> None:
        with self.lock:
            self.state.add(event, self._logs[EVENTS].write(event))
            for listener in self.listeners:
                listener(event)

    def add_exchange(self, exchange: Exchange) -> None:
        with self.lock:
            self.recording.exchanges.offsets[exchange.key.model_dump_json()] = self._logs[RECORDING].write(
                exchange
            )

    def add_cases(self, results: CaseResults) -> None:
        with self.lock:
            key = f"{results.track} {results.candidate}"
            self.recording.case_results.offsets[key] = self._logs[CASES].write(results)

    def close(self) -> None:
        with self.lock:
            for log in self._logs.values():
                log.mirror()
                log.file.close()
            (self.state.folders.pages / ".gitignore").unlink(missing_ok=True)
            self._held.close()


def _take_over(source: Path, record: Path) -> None:
    """A run that goes on here gets a record of its own, in today's format."""
    for name in (RECORDING, CASES):
        if (source / name).is_file():
            shutil.copyfile(source / name, record / name)
    with _open_events(source / EVENTS) as events, (record / EVENTS).open("wb") as own:
        events.seek(0)
        shutil.copyfileobj(events, own)

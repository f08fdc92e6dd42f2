"""A slot that keeps its files from one shell line to the next.

The harness touches them only while no process of the line can run, and takes nothing there on trust.
"""

import contextlib
import os
import shlex
import stat
from collections.abc import Callable, Iterator, Mapping, Sequence
from dataclasses import replace
from pathlib import Path

from ..errors import AutoresearchError, InputError
from . import outside
from .base import Changes, Job, Outcome, Serve
from .builds import Built
from .copy import Stamp, remove, write
from .layout import Content, Layout, parents
from .scheduler import MACHINE
from .slot import Slot
from .snapshot import is_outside

LARGEST_FILE, LARGEST_CHANGE = 16 << 20, 128 << 20
COMMAND = """#!/bin/sh
echo "$$ {number}" > {calls}
answer={answers}/$$
until [ -e "$answer" ]; do sleep 0.01; done
cat "$answer.text"
exit "$(cat "$answer")"
"""


class LocalWorkspace:
    def __init__(
        self,
        slot: Slot,
        job: Job,
        start: tuple[Layout, Layout],
        built: Built,
        files: Mapping[str, bytes],
        commands: Sequence[str],
        check_open: Callable[[], None],
        give_back: Callable[[Slot], None],
    ) -> None:
        self.slot, self.alone, self.commands = slot, job.alone, list(commands)
        self.built = built  # so that its files stay
        self.check_open, self.give_back = check_open, give_back
        self.hidden = slot.layouts.hidden(job.hidden)
        self.start = start
        self.files, self.desk = slot.root / "files", slot.root / "commands"
        self.contents: dict[str, tuple[Stamp, bytes | None]] = {}
        self.saved: dict[str, bytes | None] = {}  # the last known changes, to go back to from a full disk
        self.closed = False
        with MACHINE.turn(alone=False), self._open():
            self._lay_out(files)
            self._reset()
            launch = slot.launch(Job(), self.hidden)
        variables = {name: value for name, value in launch.environment.items() if name not in slot.granted}
        variables |= slot.environment | {
            "PATH": f"{self.desk}/bin:{slot.environment['PATH']}",
            "AUTORESEARCH_FILES": str(self.files),
            "PYTHONDONTWRITEBYTECODE": "1",  # Python misses an edit made within a second of the last
        }
        self.launch = replace(
            launch,
            environment=variables,
            network=False,
            readable=[*launch.readable, str(self.files), str(self.desk)],
            writable=[*launch.writable, str(self.desk / "calls")],
        )

    def run(
        self,
        line: str,
        timeout: float,
        stdin: bytes = b"",
        environment: Mapping[str, str] | None = None,
        serve: Serve | None = None,
        agent: bool = False,
    ) -> Outcome:
        if "\0" in line or len(line.encode(errors="replace")) > 120_000:
            return Outcome(126, "", "A shell line holds at most 120,000 bytes, and no NUL character.", 0.0)
        slot = self.slot
        launch = replace(self.launch, command=line.encode(errors="replace").decode(), timeout=timeout)
        with MACHINE.turn(self.alone), self._open(), contextlib.ExitStack() as cleanup:
            slot.revive()
            slot.project.make_folders(f"{slot.snapshot.prefix}/file")
            secrets: Mapping[str, str] = {}
            if agent:
                program = outside.Program(line, slot.readable.denied | slot.readable.originals(self.hidden))
                launch, secrets = cleanup.enter_context(program.granted(launch, slot.root)), program.secrets
            launch = replace(launch, environment={**launch.environment, **(environment or {})})
            calls = cleanup.enter_context(self._calls())
            listeners = {calls: lambda: self._answer(calls, serve)}
            outcome = slot.launcher.run(launch, stdin, slot.scrubber(secrets), listeners)
            self.check_open()
            if slot.launcher.limit == "disk":
                slot.tidy()
                self._reset()
                self.write(self.saved)
                return replace(outcome, fault=f"{outcome.fault}, so its files were removed")
        return slot.explained(outcome, self.hidden, network=agent)

    def write(self, changes: Changes) -> None:
        project = self.slot.project
        with self._open():
            for path, data in list(changes.items()):
                name = self.slot.layouts.name(path)
                status = self._status(name)
                if data is None and status is None:
                    continue
                project.make_folders(name)
                remove(project.root / name)
                if data is not None:
                    mode = status.st_mode if status and stat.S_ISREG(status.st_mode) else 0o644
                    write(project.root / name, Content(data, stat.S_IMODE(mode)))
            self.saved |= changes

    def read(self, path: str) -> bytes | None:
        name = self.slot.snapshot.name(path)
        with self._open():
            return None if is_outside(name) else self._read(name)

    def changed(self) -> dict[str, bytes | None]:
        project = self.slot.project
        with self._open():
            differing, missing = project.differences()
            changes: dict[str, bytes | None] = {
                name: None for name in missing if stat.S_ISREG(project.stamps[name][0])
            }
            known, self.contents, room = self.contents, {}, LARGEST_CHANGE
            # The project's own files first, then small ones: what a command built may not all fit.
            for name in sorted(differing, key=lambda name: (name not in missing, differing[name][1], name)):
                mode, size, *_ = stamp = differing[name]
                if not stat.S_ISREG(mode) or size > room or not name.isprintable() or "__pycache__/" in name:
                    continue
                data = known[name][1] if name in known and known[name][0] == stamp else self._read(name)
                self.contents[name] = (stamp, data)
                if data is None:
                    continue
                room -= size
                changes[name] = data
                if self._began_as(name, data):
                    del changes[name]
        self.saved = {self.slot.layouts.path(name): data for name, data in sorted(changes.items())}
        return dict(self.saved)

    def close(self) -> None:
        with contextlib.suppress(AutoresearchError), self._open():
            self.closed = True
            self.slot.tidy()
            remove(self.files)
            remove(self.desk)
            self.give_back(self.slot)

    @contextlib.contextmanager
    def _open(self) -> Iterator[None]:
        if self.closed:
            raise AutoresearchError("The workspace is closed.")
        with self.slot.busy:
            self.check_open()
            yield

    def _reset(self) -> None:
        self.slot.project.forget_changes()
        self.slot.project.reset(self.start[0])
        self.slot.home.reset(self.start[1])

    def _lay_out(self, files: Mapping[str, bytes]) -> None:
        for folder in (self.files, self.desk / "bin", self.desk / "calls", self.desk / "answers"):
            folder.mkdir(parents=True)
        for name, data in files.items():
            if is_outside(os.path.normpath(name)):
                raise InputError(f"{name} is outside the workspace's folder of files.")
            (self.files / name).parent.mkdir(parents=True, exist_ok=True)
            (self.files / name).write_bytes(data)
        places = {"calls": self.desk / "calls/pipe", "answers": self.desk / "answers"}
        quoted = {key: shlex.quote(str(place)) for key, place in places.items()}
        for number, name in enumerate(self.commands):
            write(self.desk / "bin" / name, Content(COMMAND.format(number=number, **quoted).encode(), 0o755))

    @contextlib.contextmanager
    def _calls(self) -> Iterator[int]:
        """The pipe through which the workspace's own commands call the harness."""
        for folder in (self.desk / "calls", self.desk / "answers"):
            remove(folder)
            folder.mkdir()
        os.mkfifo(self.desk / "calls/pipe")
        descriptor = os.open(self.desk / "calls/pipe", os.O_RDWR | os.O_NONBLOCK)
        try:
            yield descriptor
        finally:
            os.close(descriptor)

    def _answer(self, calls: int, serve: Serve | None) -> None:
        try:
            lines = os.read(calls, 4096).splitlines()
        except BlockingIOError:
            return
        names = {str(number).encode(): name for number, name in enumerate(self.commands)}
        for caller, _, number in (line.partition(b" ") for line in lines):
            if not (caller.isdigit() and len(caller) < 10 and number in names):
                continue
            with self.slot.launcher.paused() as held:
                if not held:
                    return
                with MACHINE.step_aside(self.alone):
                    code, text = serve(names[number]) if serve else (1, "This command is not available now.")
                answer = self.desk / "answers" / caller.decode()
                text += "\n" if text and not text.endswith("\n") else ""
                answer.with_suffix(".text").write_text(text, encoding="utf-8", errors="replace")
                answer.write_text(str(code % 256), encoding="utf-8")

    def _status(self, name: str) -> os.stat_result | None:
        root = self.slot.project.root
        with contextlib.suppress(OSError, ValueError):
            if all(stat.S_ISDIR((root / parent).lstat().st_mode) for parent in reversed(parents(name))):
                return (root / name).lstat()
        return None

    def _read(self, name: str) -> bytes | None:
        status = self._status(name)
        if not (status and stat.S_ISREG(status.st_mode) and status.st_size <= LARGEST_FILE):
            return None
        with contextlib.suppress(OSError):
            descriptor = os.open(self.slot.project.root / name, os.O_RDONLY | os.O_NOFOLLOW | os.O_NONBLOCK)
            with os.fdopen(descriptor, "rb") as file:
                return file.read(status.st_size)
        return None

    def _began_as(self, name: str, data: bytes) -> bool:
        source, stamp = self.slot.project.sources.get(name), self.slot.project.stamps.get(name)
        if not (stamp and stat.S_ISREG(stamp[0]) and stamp[1] == len(data)):
            return False
        if isinstance(source, Content):
            return source.data == data
        return isinstance(source, str) and Path(source).read_bytes() == data

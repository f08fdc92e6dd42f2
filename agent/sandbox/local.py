"""The executor for this machine."""

import tempfile
import threading
from collections.abc import Iterator, Mapping, Sequence
from contextlib import contextmanager
from dataclasses import replace
from functools import partial
from pathlib import Path

from ..errors import AutoresearchError
from .access import Access, granted_variables
from .base import Confinement, Grants, Job, Outcome, Workspace
from .builds import Builds
from .copy import remove
from .downloads import Downloads
from .interpreter import Interpreter
from .layout import Layouts
from .probe import probe
from .scheduler import MACHINE
from .slot import Slot
from .snapshot import Snapshot
from .workspace import LocalWorkspace


class LocalExecutor:
    width = 1

    def __init__(self, snapshot: Snapshot, grants: Grants, scratch: Path) -> None:
        self.grants = grants
        self.has_gpu = any(Path(device).exists() for device in ("/dev/nvidiactl", "/dev/kfd", "/dev/dxg"))
        self.python = Interpreter(snapshot, grants.python)
        scratch.mkdir(parents=True, exist_ok=True)
        self.access = Access(snapshot, grants, self.python, scratch.resolve())
        self.root = Path(tempfile.mkdtemp(prefix="jobs-", dir=scratch.resolve()))
        self.layouts = Layouts(snapshot)
        downloads = partial(
            Downloads, self.layouts, python=self.python.executable, granted=granted_variables(grants)
        )
        self.builds = Builds(self.layouts, self.access.home, downloads, self.root, self._slot)
        self.lock = threading.Lock()
        self.slots: list[Slot] = []
        self.idle: list[Slot] = []
        self.closed = False

    def run(self, job: Job) -> Outcome:
        built = self.builds.of(job)
        if built.outcome and built.failed:
            return built.outcome
        with self._slot(job.alone) as slot:
            outcome = slot.run(job, *self.builds.start(job, built))
        if job.watch and built.outcome:
            return replace(outcome, opened={**dict.fromkeys(built.outcome.opened, 1), **outcome.opened})
        return outcome

    def workspace(self, job: Job, files: Mapping[str, bytes], commands: Sequence[str]) -> Workspace:
        built = self.builds.of(job)
        start = self.builds.start(job, built)
        slot = self._take()
        return LocalWorkspace(slot, job, start, built, files, commands, self._check_open, self.idle.append)

    def probe(self) -> Confinement:
        with self._slot() as slot:
            return probe(slot)

    def close(self) -> None:
        with self.lock:
            self.closed = True
            slots, self.slots = self.slots, []
        for slot in slots:
            slot.launcher.stop()
        for slot in slots:
            slot.close()
        remove(self.root)

    def _take(self) -> Slot:
        with self.lock:
            self._check_open()
            if not self.idle:
                root = Path(tempfile.mkdtemp(dir=self.root))
                self.slots.append(Slot(self.python, self.grants, self.access, self.layouts, root))
                return self.slots[-1]
            self.idle[-1].revive()
            return self.idle.pop()

    @contextmanager
    def _slot(self, alone: bool = False) -> Iterator[Slot]:
        with MACHINE.turn(alone):
            slot = self._take()
            try:
                with slot.busy:
                    self._check_open()
                    yield slot
            finally:
                self.idle.append(slot)
        self._check_open()

    def _check_open(self) -> None:
        if self.closed:
            raise AutoresearchError("The executor is closed.")

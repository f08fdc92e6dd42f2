"""The executor for this machine."""

import tempfile
import threading
from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path

from ..errors import AutoresearchError
from .access import Access
from .base import Confinement, Grants, Job, Outcome
from .copy import remove
from .interpreter import Interpreter
from .probe import probe
from .slot import Slot
from .snapshot import Snapshot


def has_gpu() -> bool:
    return any(Path(device).exists() for device in ("/dev/nvidiactl", "/dev/kfd", "/dev/dxg"))


class Turns:
    """Jobs run side by side, but one that must be alone waits for the others and holds up the rest."""

    def __init__(self) -> None:
        self.door = threading.Lock()
        self.changed = threading.Condition()
        self.running = 0

    @contextmanager
    def take(self, alone: bool) -> Iterator[None]:
        if alone:
            with self.door:
                with self.changed:
                    self.changed.wait_for(lambda: not self.running)
                yield
            return
        with self.door, self.changed:
            self.running += 1
        try:
            yield
        finally:
            with self.changed:
                self.running -= 1
                self.changed.notify_all()


class LocalExecutor:
    def __init__(self, snapshot: Snapshot, grants: Grants, scratch: Path) -> None:
        self.grants = grants
        self.python = Interpreter(snapshot, grants.python)
        scratch.mkdir(parents=True, exist_ok=True)
        self.access = Access(snapshot, grants, self.python, scratch.resolve())
        self.root = Path(tempfile.mkdtemp(prefix="jobs-", dir=scratch.resolve()))
        self.turns = Turns()
        self.lock = threading.Lock()
        self.slots: list[Slot] = []
        self.idle: list[Slot] = []
        self.closed = False

    def run(self, job: Job) -> Outcome:
        with self.turns.take(job.alone), self._slot() as slot:
            outcome = slot.run(job)
        self._check_open()
        return outcome

    def probe(self) -> Confinement:
        with self.turns.take(alone=False), self._slot() as slot:
            return probe(slot)

    def close(self) -> None:
        with self.lock:
            self.closed = True
            slots, self.slots = self.slots, []
        for slot in slots:
            slot.launcher.stop()
        with self.turns.take(alone=True):
            for slot in slots:
                slot.close()
            remove(self.root)

    @contextmanager
    def _slot(self) -> Iterator[Slot]:
        with self.lock:
            self._check_open()
            if not self.idle:
                root = Path(tempfile.mkdtemp(dir=self.root))
                self.slots.append(Slot(self.python, self.grants, self.access, root))
                self.idle.append(self.slots[-1])
            slot = self.idle.pop()
            slot.revive()
        try:
            yield slot
        except BaseException:
            slot.launcher.stop()  # its job may still be running
            raise
        finally:
            self.idle.append(slot)

    def _check_open(self) -> None:
        if self.closed:
            raise AutoresearchError("The executor is closed.")

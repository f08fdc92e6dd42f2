"""Which of this process's jobs may run now on this machine."""

import threading
from collections.abc import Iterator
from contextlib import contextmanager


class Scheduler:
    """Jobs run side by side, but one that must be alone waits for the others and holds up the rest."""

    def __init__(self) -> None:
        self._door = threading.Lock()
        self._changed = threading.Condition()
        self._running: dict[int, bool] = {}  # for each thread with a turn, whether it is alone

    @contextmanager
    def turn(self, alone: bool) -> Iterator[None]:
        self._enter(alone)
        try:
            yield
        finally:
            self._leave()

    @contextmanager
    def step_aside(self, alone: bool) -> Iterator[None]:
        """Within a turn, lets other jobs have the machine for a while."""
        self._leave()
        try:
            yield
        finally:
            self._enter(alone)

    def _enter(self, alone: bool) -> None:
        with self._door, self._changed:
            self._changed.wait_for(lambda: not (self._running if alone else any(self._running.values())))
            self._running[threading.get_ident()] = alone

    def _leave(self) -> None:
        with self._changed:
            self._running.pop(threading.get_ident(), None)
            self._changed.notify_all()


MACHINE = Scheduler()
"""Every executor shares it, so that one track's jobs do not disturb another's timing."""

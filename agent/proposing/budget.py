"""What a run may spend. Each limit is checked before a call or an evaluation begins."""

import threading
import time
from collections.abc import Iterator
from contextlib import contextmanager

from ..errors import Stopped
from ..journal.events import Settings
from ..journal.state import Totals

LONGEST_GRACE, GRACE_SHARE = 120.0, 0.1  # past --max-time, for a call that is under way


class Budget:
    def __init__(self, settings: Settings, totals: Totals, seconds: float = 0.0) -> None:
        """`totals` and `seconds` are what the run has spent so far."""
        self.settings, self.totals = settings, totals
        self.evaluations = totals.evaluations
        self.reserved_evaluations = 0  # for the final test
        self._began = time.monotonic() - seconds
        self._calls_under_way = 0
        self._lock = threading.Lock()

    @property
    def deadline(self) -> float | None:
        limit = self.settings.max_seconds
        return None if limit is None else self._began + limit + min(LONGEST_GRACE, GRACE_SHARE * limit)

    @property
    def calls_left(self) -> int | None:
        limit = self.settings.max_calls
        return None if limit is None else limit - self.totals.calls - self._calls_under_way

    @property
    def evaluations_left(self) -> int | None:
        limit = self.settings.max_evals
        return None if limit is None else limit - self.evaluations - self.reserved_evaluations

    def check(self, finishing: bool = False) -> None:
        """A short call `finishing` an attempt that is paid for is held only to the number of calls."""
        settings, totals = self.settings, self.totals
        limits = {
            "--max-cost": (totals.known_cost_usd, settings.max_cost),
            "--max-tokens": (totals.input_tokens + totals.output_tokens, settings.max_tokens),
            "--max-time": (time.monotonic() - self._began, settings.max_seconds),
            "--max-calls": (totals.calls + self._calls_under_way, settings.max_calls),
        }
        for flag, (spent, limit) in limits.items():
            if limit is not None and spent >= limit and (flag == "--max-calls" or not finishing):
                raise _reached(flag)

    def check_evaluations(self) -> None:
        if self.evaluations_left is not None and self.evaluations_left <= 0:
            raise _reached("--max-evals")

    @contextmanager
    def call(self, finishing: bool) -> Iterator[None]:
        with self._lock:
            self.check(finishing)
            self._calls_under_way += 1
        try:
            yield
        finally:
            with self._lock:
                self._calls_under_way -= 1

    def spend_evaluation(self) -> None:
        with self._lock:
            self.check_evaluations()
            self.evaluations += 1


def _reached(flag: str) -> Stopped:
    return Stopped("budget", f"The {flag} limit is reached. Raise it and add --resume to go on.")

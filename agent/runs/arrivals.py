"""The attempts under way, and the order in which they land."""

from collections.abc import Iterator
from concurrent.futures import FIRST_COMPLETED, Future, wait

from ..errors import Stopped
from ..judging.attempt import Attempt
from ..models.base import Key

GRACE = 2.0  # seconds for the next one to finish, so that a small difference in speed decides nothing


class Arrivals:
    def __init__(self, in_step: bool) -> None:
        """`in_step`: each waits for all that began before it, however long they take."""
        self.in_step = in_step
        self.under_way: dict[Key, Future[Attempt]] = {}  # in the order that they began
        self._late: set[Future[Attempt]] = set()  # these have had their grace

    def take(self, timeout: float | None) -> Iterator[Attempt]:
        """Waits for one to finish. Gives it and those that finish about then, in the order they began."""
        if not wait(self.under_way.values(), timeout, FIRST_COMPLETED).done:
            return
        while key := self._next():
            future = self.under_way.pop(key)
            self._late.discard(future)
            yield future.result()

    def _next(self) -> Key | None:
        while self.under_way:
            done = {key: future.exception() for key, future in self.under_way.items() if future.done()}
            if self.in_step:
                return next(iter(self.under_way))
            awaited = {future for key, future in self.under_way.items() if key not in done}
            if any(done.values()):  # the run is ending. Out of budget, what is paid for still lands
                line = sorted(self.under_way, key=lambda key: _is_out_of_budget(done.get(key)))
                timeout = None
            else:
                line = [key for key, one in self.under_way.items() if key in done or one not in self._late]
                awaited, timeout = awaited - self._late, GRACE
            if not line or line[0] in done:
                return next(iter(line), None)
            if not wait(awaited, timeout, FIRST_COMPLETED).done:
                self._late |= awaited
        return None


def _is_out_of_budget(error: BaseException | None) -> bool:
    return isinstance(error, Stopped) and error.stop == "budget"

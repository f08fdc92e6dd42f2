"""Lets a cluster run several repeats at once, for a gate that asks for them one after another."""

from concurrent.futures import ThreadPoolExecutor

from .evaluation.results import Measurement
from .gate.trial import Measure


class Ahead:
    """The gate gets the same results in the same order as on one machine, and may leave the last unread."""

    def __init__(self, sides: list[Measure], width: int, most: int) -> None:
        """`width` repeats run at once, and none from `most` on unless it is asked for."""
        self._sides, self._width, self._most = sides, width, most
        self._results: dict[int, dict[int, Measurement | Exception]] = {}

    def side(self, number: int) -> Measure:
        return lambda repeat: self._result(number, repeat)

    def _result(self, side: int, repeat: int) -> Measurement:
        if self._width == 1 or repeat == 0:  # a tree's standing result, which is mostly known
            return self._sides[side](repeat)
        if repeat not in self._results:
            batch = [repeat, *range(repeat + 1, min(repeat + self._width, self._most))]
            pool = ThreadPoolExecutor(len(batch))
            try:
                self._results |= zip(batch, pool.map(self._run, batch), strict=True)
            finally:
                pool.shutdown(wait=False)  # after an interrupt, closing the executor ends the jobs
        result = self._results[repeat][side]
        if isinstance(result, Exception):
            raise result
        return result

    def _run(self, repeat: int) -> dict[int, Measurement | Exception]:
        """The sides take turns to go first, as in the gate."""
        results: dict[int, Measurement | Exception] = {}
        for side in sorted(range(len(self._sides)), reverse=bool(repeat % 2)):
            try:
                results[side] = self._sides[side](repeat)
            except Exception as error:  # it counts only if the gate comes to this repeat
                results[side] = error
        return results

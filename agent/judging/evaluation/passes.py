"""Timed passes over a split, and how other work on the machine is kept out of their figures."""

from collections.abc import Callable
from dataclasses import dataclass, replace
from typing import NamedTuple

from ...sandbox.base import Outcome

MOST_PASSES = 5
PATIENCE = 3.0  # seconds of passes, past which no other begins: in a long pass the stalls even out
DISTURBED = 0.05  # share of the rows' time
HANDOVER = 30e-6  # seconds that a row may wait on a quiet machine, as the clock and the worker take turns


class Lap(NamedTuple):
    seconds: float  # by the wall clock
    waited: float  # of those, for a CPU that something else had; sleep and I/O are not counted


@dataclass(frozen=True)
class Timing:
    """One pass over a split, in the split's order."""

    laps: tuple[Lap, ...]  # the import, then each row
    answers: list[str]  # JSON with a `value` or an `error`
    outcome: Outcome

    @property
    def load_seconds(self) -> float:
        return self.laps[0].seconds

    @property
    def seconds(self) -> list[float]:
        return [lap.seconds for lap in self.laps[1:]]

    @property
    def is_disturbed(self) -> bool:
        waited = sum(max(lap.waited - HANDOVER, 0.0) for lap in self.laps[1:])
        return waited > DISTURBED * sum(self.seconds)


def undisturbed(one_pass: Callable[[], Timing]) -> tuple[list[Timing], Timing]:
    """Repeats a disturbed pass. Gives every pass, and a timing of each row's least disturbed lap.

    Nothing is subtracted, so every figure is the whole time of a real call. A lap is never chosen for being
    short, which would flatter code whose time is random. `one_pass` must keep the rows' order, so that what
    only the first call pays stays with one row.
    """
    passes = [timing := one_pass()]
    while (
        timing.is_disturbed
        and len(passes) < MOST_PASSES
        and sum(one.outcome.seconds for one in passes) < PATIENCE
    ):
        passes.append(again := one_pass())
        pairs = zip(timing.laps, again.laps, strict=True)
        timing = replace(timing, laps=tuple(min(pair, key=lambda lap: lap.waited) for pair in pairs))
    return passes, timing

"""All that the rule looks at: summaries small enough to store with every verdict."""

import math

from pydantic import Field

from ...goal.model import Guard
from ...schema import Value
from .stats import mean, varies


class Estimate(Value):
    """A figure and its 95% interval. There is no interval where nothing varies, or too little was run."""

    value: float
    low: float | None = None
    high: float | None = None


class Change(Value):
    """One metric, before and after. `delta` is after minus before, whatever the direction."""

    before: Estimate
    after: Estimate
    delta: Estimate


class Prior(Value):
    """What earlier runs say about the parent's value of one metric."""

    incumbent: float  # its value when it was kept
    level: float  # where its latest runs lie
    variance: float = 0.0  # from run to run
    df: int = 0  # degrees of freedom behind `variance`
    drift: float = 0.0  # variance of the true level around `level`
    paired: float | None = None  # variance of a pair's difference, where sharing a seed cancels most noise


class Series(Value):
    """One metric's runs. Runs with the same index share a seed."""

    prior: Prior
    before: tuple[float, ...]  # empty where the parent was not run
    after: tuple[float, ...]

    @property
    def noisy(self) -> bool:
        return self.prior.variance > 0 or varies(self.after) or varies((self.prior.incumbent, *self.before))

    @property
    def parent(self) -> float:
        return mean(self.before) if self.before else self.prior.level

    @property
    def candidate(self) -> float:
        return mean(self.after)

    @property
    def differences(self) -> list[float]:
        return [after - before for before, after in zip(self.before, self.after, strict=False)]


class Tally(Value):
    """The paired cases. With repeats, a case is better or worse only if every pair of runs agrees."""

    better: int
    worse: int
    net: float  # the sum of the cases' gains
    squares: float  # the sum of their squares

    @property
    def z(self) -> float:
        """The net gain in standard deviations, were each case's change as likely to go the other way."""
        return self.net / math.sqrt(self.squares) if self.squares else 0.0


class Evidence(Value):
    metric: str
    sign: int
    min_delta: float
    max_repeats: int
    guards: tuple[Guard, ...]
    best: dict[str, float]
    held_out: bool
    series: dict[str, Series]  # the metric and each guard
    tally: Tally | None  # None where the cases say nothing about the metric
    noisy: bool
    coarse: bool  # the result could repeat by chance
    stale: bool  # the parent has not been run for several attempts
    attempts: int
    keeps: int
    pooled: int
    luck: float  # the share of small gains that small losses mirror
    changes: dict[str, Change] = Field(default_factory=dict)  # the rule only passes these on

    @property
    def main(self) -> Series:
        return self.series[self.metric]

    @property
    def repeats(self) -> int:
        return len(self.main.after)

    @property
    def gain(self) -> float:
        return self.sign * (self.main.candidate - self.main.parent)

"""All that the rule looks at: summaries small enough to store with every verdict."""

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
    """What earlier runs say about the kept code's value of one metric."""

    incumbent: float  # its value when it was kept
    level: float  # where its latest runs lie
    runs: int = 1  # behind `level`
    variance: float = 0.0  # from run to run
    df: int = 0  # degrees of freedom behind `variance`


class Series(Value):
    """One metric's runs. Runs with the same index share a seed."""

    prior: Prior
    before: tuple[float, ...]
    after: tuple[float, ...]
    fresh_only: bool = False  # the first pair is from memory, and the machine may have changed since

    @property
    def noisy(self) -> bool:
        return self.prior.variance > 0 or varies(self.after) or varies(self.before)

    @property
    def start(self) -> int:
        """The first pair that counts."""
        return int(self.fresh_only and self.noisy and len(self.before) > 1)

    @property
    def kept(self) -> float:
        return mean(self.before[self.start :])

    @property
    def candidate(self) -> float:
        return mean(self.after[self.start :])

    @property
    def differences(self) -> list[float]:
        return [after - before for before, after in zip(self.before, self.after, strict=False)][self.start :]


class Tally(Value):
    """The paired cases, each averaged over the runs."""

    better: int
    worse: int
    error: float  # the standard error of the gain, were the changes a mere reshuffle
    count: int = 0
    one_sided: bool  # the losses are next to nothing beside the gains


class ParentStanding(Value):
    """How the unproven candidate that this one was written on compared with the last keep."""

    gain: float
    error: float
    broke_guard: bool


class Evidence(Value):
    metric: str
    sign: int
    min_delta: float
    max_repeats: int
    guards: tuple[Guard, ...]
    best: dict[str, float]
    held_out: bool
    series: dict[str, Series]  # the metric and each guard
    tally: Tally | None  # None where the metric does not follow from the cases
    vanished: int  # cases that the candidate's run left out
    noisy: bool
    case_noise: float | None  # a run's variance, where the cases vary each on their own
    coarse: bool  # the result could repeat by chance
    stale: bool  # the kept code has not been run for several attempts
    tries: int  # earlier attempts since the last gain that came near the kept code
    trims: int  # keeps for less code since the last gain
    ancestors: int
    line: ParentStanding | None
    train_gain: float | None
    smaller: bool
    changes: dict[str, Change] = Field(default_factory=dict)  # the rule only passes these on

    @property
    def main(self) -> Series:
        return self.series[self.metric]

    @property
    def repeats(self) -> int:
        return len(self.main.after)

    @property
    def gain(self) -> float:
        return self.sign * (self.main.candidate - self.main.kept)

    @property
    def case_z(self) -> float:
        """The gain in standard errors across cases."""
        return self.gain / self.tally.error if self.tally and self.tally.error else 0.0

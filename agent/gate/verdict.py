"""What the gate concludes, as the journal stores it."""

from typing import Literal

from agent.schema import Value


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


class Noise(Value):
    """How much the unpatched code's score varies from run to run."""

    runs: int
    sd: float  # 0 for a repeatable evaluator
    detectable: float  # the smallest gain that the gate would usually keep


class Verdict(Value):
    outcome: Literal["keep", "revert", "inconclusive"]  # inconclusive: reverted, but worth pooling
    reason: str  # for people, with figures
    hint: str  # for the model: the kind of verdict, with no figure from the gate split
    changes: dict[str, Change]  # the goal's metric and each guard, on the gate split
    broken_guards: tuple[str, ...] = ()
    better: int = 0  # cases, among those that the decision used
    worse: int = 0
    runs: int = 1  # evaluations spent, both sides together
    noisy: bool = False  # repeats of one tree disagreed

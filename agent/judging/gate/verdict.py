"""What the gate concludes, as the journal stores it."""

from typing import Literal

from pydantic import Field

from ...schema import Value
from .evidence import Change, Evidence


class Noise(Value):
    """How much the unpatched code's score varies from run to run."""

    runs: int
    sd: float  # 0 for a repeatable evaluator
    detectable: float  # the smallest gain that the gate would usually keep
    means: dict[str, float] = Field(default_factory=dict)  # of the metric and each guard, where it varies
    variances: dict[str, float] = Field(default_factory=dict)
    by_case: bool = False  # the noise comes from a minority of cases that each vary on their own

    @property
    def noisy(self) -> bool:
        """Whether the metric or any guard varies."""
        return self.sd > 0 or bool(self.variances)


class Verdict(Value):
    outcome: Literal["keep", "promising", "revert"]  # promising: not kept, but worth building on
    reason: str  # for people, with figures
    hint: str  # for the model: the kind of verdict, with no figure from the gate split
    changes: dict[str, Change]  # the goal's metric and each guard, on the gate split
    broken_guards: tuple[str, ...] = ()
    better: int = 0  # cases, among those that the decision used
    worse: int = 0
    runs: int = 1  # runs looked at, both sides together, less the kept code's first
    noisy: bool = False  # repeats of one tree disagreed
    proven: bool = False  # the gain is beyond chance, and not only a better figure
    dead_end: bool = False  # the unproven line is given up: the next attempt starts from the last keep
    rule: int = 1  # the version of the rule that gave it
    evidence: Evidence | None = None  # `decide(evidence)` gives this verdict again

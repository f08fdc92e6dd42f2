"""What one run of an evaluator gives."""

from dataclasses import dataclass, field
from typing import Any, Literal

from ...schema import Value

Split = Literal["train", "gate", "test"]
SPLITS: tuple[Split, ...] = ("train", "gate", "test")


@dataclass(slots=True)
class Case:
    """Not a Value: a measurement holds one for each row, so it must be small and quick to make."""

    id: str
    score: float
    passed: bool | None = None  # None where the score is a quantity with no pass mark
    tags: tuple[str, ...] = ()
    detail: str = ""
    values: dict[str, float] = field(default_factory=dict)  # its share of each metric that is a mean
    split: Split = "train"
    input: str = ""  # what the candidate was given; train only
    raised: bool = False  # the candidate raised an exception on this row
    label: Any = None  # the right answer and the candidate's, for a metric that is not a mean
    prediction: Any = None


class Measurement(Value):
    metrics: dict[str, float]
    cases: tuple[Case, ...] = ()
    seconds: float = 0.0  # of the whole job, by the harness's clock
    cpu_seconds: float = 0.0
    rows: int = 0  # of a dataset, that the candidate was called on
    partial: bool = False  # stopped after its first rows or stages, as not worth finishing
    output: str = ""  # what the evaluator printed besides its result, bounded
    warnings: tuple[str, ...] = ()

    def flipped(self, before: "Measurement") -> tuple[list[str], list[str]]:
        """The ids of the cases that this one fixes, and of those that it breaks."""
        passed = {case.id: case.passed for case in before.cases}
        fixed = [case.id for case in self.cases if case.passed and passed.get(case.id) is False]
        return fixed, [case.id for case in self.cases if case.passed is False and passed.get(case.id)]


class DataCard(Value):
    sizes: dict[str, int] = {}  # by split
    fields: dict[str, str] = {}  # name to JSON type
    labels: tuple[str, ...] = ()
    sample: dict[str, Any] | None = None  # a train row
    notes: tuple[str, ...] = ()  # what was done to the rows so that the held-out ones count as evidence
    shown_before: tuple[str, ...] = ()  # keys of held-out rows left out because an earlier run showed them

"""What one run of an evaluator gives."""

from typing import Any, Literal

from agent.schema import Value

Split = Literal["train", "gate", "test"]


class Case(Value):
    id: str
    score: float
    passed: bool | None = None  # None where the score is a quantity with no pass mark
    tags: tuple[str, ...] = ()
    detail: str = ""
    values: dict[str, float] = {}  # this case's share of each metric that is a mean over cases
    split: Split = "train"
    input: str = ""  # what the candidate was given; train only
    raised: bool = False  # the candidate raised an exception on this row


class Measurement(Value):
    metrics: dict[str, float]
    cases: tuple[Case, ...] = ()
    seconds: float = 0.0
    output: str = ""  # what the evaluator printed besides its result, bounded
    warnings: tuple[str, ...] = ()


class DataCard(Value):
    sizes: dict[str, int] = {}  # by split
    fields: dict[str, str] = {}  # name to JSON type
    labels: tuple[str, ...] = ()
    sample: dict[str, Any] | None = None  # a train row

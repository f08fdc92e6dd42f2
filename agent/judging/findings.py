"""What the judge's side reports, as the journal stores it. Reading these needs none of the judging code."""

from typing import Literal

from ..schema import Value
from .evaluation.results import Case, DataCard
from .gate.evidence import Change
from .gate.verdict import Noise

Status = Literal["keep", "revert", "crash", "invalid", "rejected"]
NO_GAIN_FOUND = "The model tried its ideas, and found no gain to send."  # the reason of such an attempt
ONLY_ASKED = "The model asked for a person's decision, and sent no patch."  # likewise


class Check(Value):
    """Something that was run for an attempt."""

    name: str
    command: str
    ok: bool  # it came out as required: for the test before the patch, that is a failure
    result: str
    output: str = ""


class Amendment(Value):
    test: str
    old: str
    new: str
    reason: str


class Spending(Value):
    """What real evaluations took. A stored result takes nothing."""

    evaluations: int = 0
    rows: int = 0
    cost_usd: float = 0.0  # as the evaluator reports it


class TrainState(Value):
    """How a tree does on the train split."""

    metrics: dict[str, float]
    cases: int = 0
    failing: int = 0
    tags: dict[str, int] = {}  # among failing cases
    hard_cases: tuple[Case, ...] = ()  # a few that fail


class Basis(Value):
    """What a track's figures rest on."""

    held_out: bool
    labels_isolated: bool
    seed_variance_measured: bool


class Baseline(Value):
    track: str
    metrics: dict[str, float]  # on the gate split; empty for a stub
    target: float | None  # on the metric's own scale
    noise: Noise
    seconds: float  # for one evaluation
    train: TrainState
    data: DataCard
    basis: Basis
    code_size: int = 0
    failure: str = ""  # the error of starting code that is only a stub


class Ending(Value):
    """Baseline and final tree, measured afresh: on the test split where there is one."""

    track: str
    changes: dict[str, Change]  # every metric; empty with a `failure`
    runs: int  # for each side
    cases: int
    broken_guards: tuple[str, ...] = ()
    failure: str = ""  # why the final tree gave no result
    alone: bool = False  # the starting code gave no result, so both sides of `changes` are the final tree

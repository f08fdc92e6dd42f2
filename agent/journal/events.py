"""The lines of `events.jsonl` and `recording.jsonl`. Every other file of a run is drawn from them."""

from datetime import UTC, datetime
from typing import Annotated, Literal

from pydantic import Field

from ..goal.model import Goal
from ..judging.evaluation.results import Case, DataCard
from ..judging.gate.evidence import Change
from ..judging.gate.verdict import Noise, Verdict
from ..models.base import Key, Reply, Request, Usage
from ..sandbox.base import Confinement
from ..schema import Value

FORMAT_VERSION = 1

Status = Literal["keep", "revert", "crash", "invalid", "rejected"]
Stop = Literal["target", "rounds", "budget", "plateau", "review", "interrupted", "error"]


class Settings(Value):
    """The choices of a run that its replay or continuation needs."""

    model: str | None = None
    effort: str | None = None
    repair_effort: str | None = None
    rounds: int | None = None  # overrides the goal's
    parallel: int = 1
    tracks: tuple[str, ...] = ()  # empty is all
    review: Literal["off", "patches", "strict"] = "off"
    max_cost: float | None = None
    max_seconds: float | None = None
    max_tokens: int | None = None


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


class BaseEvent(Value):
    time: datetime = Field(default_factory=lambda: datetime.now(UTC))


class RunStarted(BaseEvent):
    type: Literal["run_started"] = "run_started"
    version: int = FORMAT_VERSION
    run: str
    branch: str
    commit: str  # where the branch starts
    settings: Settings
    goal_path: str
    goal_text: str
    goal: Goal
    files: dict[str, str]  # the editable files' starting text
    inputs: dict[str, str]  # SHA-256 of the evaluator's files and data
    uncommitted: tuple[str, ...] = ()
    sandbox: Confinement
    replay_of: str | None = None


class RunResumed(BaseEvent):
    type: Literal["run_resumed"] = "run_resumed"
    settings: Settings
    branch: str | None = None  # a new one, where a person has taken over the old


class GoalEdited(BaseEvent):
    type: Literal["goal_edited"] = "goal_edited"
    round: int  # the first that it applies to
    goal_text: str
    goal: Goal


class BaselineMeasured(BaseEvent):
    type: Literal["baseline_measured"] = "baseline_measured"
    track: str
    metrics: dict[str, float]  # on the gate split
    target: float | None  # on the metric's own scale
    noise: Noise
    seconds: float  # for one evaluation
    train: TrainState
    data: DataCard
    basis: Basis
    evaluator_cost_usd: float = 0.0


class ModelCalled(BaseEvent):
    type: Literal["model_called"] = "model_called"
    key: Key
    usage: Usage
    seconds: float
    finish: str
    truncated: bool


class Reviewed(BaseEvent):
    type: Literal["reviewed"] = "reviewed"
    key: Key
    decision: Literal["accept", "accept_all", "reject", "edit"]
    reason: str = ""
    files: dict[str, str] = {}  # after an edit


class AttemptFinished(BaseEvent):
    type: Literal["attempt_finished"] = "attempt_finished"
    track: str
    round: int
    attempt: int = 1
    status: Status
    reason: str  # for people
    hint: str = ""  # what the model is told about it later
    label: str = ""
    diagnosis: str = ""
    summary: str = ""
    diff: str = ""
    fingerprint: str = ""  # of the patched tree
    files: dict[str, str | None] = {}  # changed files, tests included, where they were kept or pooled
    test_path: str | None = None
    test: str = ""
    amendments: tuple[Amendment, ...] = ()
    checks: tuple[Check, ...] = ()
    errors: tuple[str, ...] = ()  # what was sent back to the model, in order
    verdict: Verdict | None = None
    pooled: tuple[tuple[int, int], ...] = ()  # round and attempt of earlier small gains kept with this one
    train: TrainState | None = None  # of the patched tree, where it was evaluated
    fixed: tuple[str, ...] = ()  # ids of train cases
    broken: tuple[str, ...] = ()
    shown: tuple[str, ...] = ()  # ids of train cases that the model saw for the first time
    findings: str = ""  # what the model's analysis of the train cases printed
    needs_decision: str = ""
    warnings: tuple[str, ...] = ()
    unchecked: tuple[str, ...] = ()  # what could not be checked
    commit: str | None = None  # the patch's
    commits: tuple[str, ...] = ()  # all of the attempt's, test first, without reverts
    head: str  # the branch afterwards
    seconds: float = 0.0
    evaluator_cost_usd: float = 0.0


class FinalMeasured(BaseEvent):
    """Baseline and final tree, measured afresh: on the test split where there is one."""

    type: Literal["final_measured"] = "final_measured"
    track: str
    changes: dict[str, Change]  # every metric
    runs: int  # for each side
    cases: int
    evaluator_cost_usd: float = 0.0


class Noted(BaseEvent):
    type: Literal["noted"] = "noted"
    text: str


class RunStopped(BaseEvent):
    type: Literal["run_stopped"] = "run_stopped"
    stop: Stop
    reason: str


Event = Annotated[
    RunStarted
    | RunResumed
    | GoalEdited
    | BaselineMeasured
    | ModelCalled
    | Reviewed
    | AttemptFinished
    | FinalMeasured
    | Noted
    | RunStopped,
    Field(discriminator="type"),
]


class Exchange(Value):
    """A line of `recording.jsonl`."""

    key: Key
    request: Request
    reply: Reply

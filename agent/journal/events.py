"""The lines of a run's record. Every other file of a run is drawn from them."""

from datetime import UTC, datetime
from typing import Annotated, Literal

from pydantic import Field

from ..errors import Stop
from ..goal.model import Goal
from ..judging.audit import Audit
from ..judging.evaluation.results import Case
from ..judging.findings import Amendment, Baseline, Check, Ending, Spending, Status, TrainState
from ..judging.gate.verdict import Verdict
from ..models.base import Key, Reply, Usage
from ..sandbox.base import Confinement
from ..schema import Value

FORMAT_VERSION = 2
START = "0"  # the id of the starting code; any other candidate's is ROUND.ATTEMPT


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
    max_calls: int | None = None
    max_evals: int | None = None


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
    own_prompts: str = ""  # SHA-256 of the user's own prompt templates, if there are any
    uncommitted: tuple[str, ...] = ()
    sandbox: Confinement
    replay_of: str | None = None


class RunResumed(BaseEvent):
    type: Literal["run_resumed"] = "run_resumed"
    settings: Settings
    branch: str | None = None  # a new one, where a person has taken over the old


class Rewound(BaseEvent):
    """A person went back to the code as it stood after `round`."""

    type: Literal["rewound"] = "rewound"
    round: int
    head: str
    given_up: tuple[Key, ...] = ()  # unfinished attempts whose replies were for the code that was left


class GoalEdited(BaseEvent):
    type: Literal["goal_edited"] = "goal_edited"
    round: int  # the first that it applies to
    goal_text: str
    goal: Goal


class BaselineMeasured(BaseEvent, Baseline):
    type: Literal["baseline_measured"] = "baseline_measured"
    spending: Spending = Spending()


class AttemptsBegun(BaseEvent):
    """These start from where the search stands at this line. Only a run with `parallel` above 1 has it."""

    type: Literal["attempts_begun"] = "attempts_begun"
    keys: tuple[Key, ...]


class ModelCalled(BaseEvent):
    type: Literal["model_called"] = "model_called"
    key: Key
    usage: Usage
    seconds: float
    finish: str
    truncated: bool


class ShellLine(Value):
    """A command of the model's, and what came back."""

    command: str
    output: str
    exit_code: int = 0
    seconds: float = 0.0


class StepTaken(BaseEvent):
    """The edits and commands of one reply, in the attempt's workspace."""

    type: Literal["step_taken"] = "step_taken"
    key: Key
    commands: tuple[ShellLine, ...] = ()
    files: dict[str, str | None] = {}  # the text files that it changed; None is a deleted one


class Reviewed(BaseEvent):
    type: Literal["reviewed"] = "reviewed"
    key: Key
    decision: Literal["accept", "accept_all", "reject", "edit"]
    reason: str = ""
    files: dict[str, str] = {}  # after an edit


class AttemptFinished(BaseEvent):
    """A candidate and its verdict."""

    type: Literal["attempt_finished"] = "attempt_finished"
    track: str
    round: int
    attempt: int = 1
    parent: str = START  # the candidate that it builds on
    against: str = START  # the last keep: `diff`, `files` and the verdict are relative to it
    includes: tuple[str, ...] = ()  # the unproven candidates that it holds, oldest first
    status: Status
    reason: str  # for people
    hint: str = ""  # what the model is told about it later
    label: str = ""
    diagnosis: str = ""
    summary: str = ""
    notes: str = ""
    diff: str = ""
    own_diff: str = ""  # against its parent, where that is unproven
    files: dict[str, str | None] = {}  # the changed files, tests included
    verbatim: bool = False  # the replies alone, applied to the parent, give these files
    fingerprint: str = ""  # of the patched tree
    code_size: int | None = None  # bytes of editable code
    test_path: str | None = None
    test: str = ""
    amendments: tuple[Amendment, ...] = ()
    checks: tuple[Check, ...] = ()
    errors: tuple[str, ...] = ()  # what was sent back to the model, in order
    verdict: Verdict | None = None
    audit: Audit | None = None
    train: TrainState | None = None  # of the patched tree, where it was evaluated
    output: str = ""  # what the evaluator printed on train
    fixed: tuple[str, ...] = ()  # ids of train cases, against the last keep
    broken: tuple[str, ...] = ()
    needs_decision: str = ""
    warnings: tuple[str, ...] = ()
    unchecked: tuple[str, ...] = ()  # what could not be checked
    commit: str | None = None  # the patch's
    commits: tuple[str, ...] = ()  # all of the attempt's, test first, without reverts
    head: str  # the branch afterwards
    seconds: float = 0.0
    spending: Spending = Spending()

    @property
    def id(self) -> str:
        return f"{self.round}.{self.attempt}"

    @property
    def key(self) -> Key:
        return Key(track=self.track, round=self.round, attempt=self.attempt)

    @property
    def promising(self) -> bool:
        """Reverted on the branch, but worth building on."""
        return self.status == "revert" and self.verdict is not None and self.verdict.outcome == "promising"


class FinalMeasured(BaseEvent, Ending):
    """The starting code and the kept code, measured afresh: on the test split where there is one."""

    type: Literal["final_measured"] = "final_measured"
    spending: Spending = Spending()


class UnprovenMeasured(BaseEvent, Ending):
    """The same for the best candidate that the gate did not keep. No claim rests on it."""

    type: Literal["unproven_measured"] = "unproven_measured"
    candidate: str
    spending: Spending = Spending()


class Noted(BaseEvent):
    type: Literal["noted"] = "noted"
    text: str


class RunStopped(BaseEvent):
    type: Literal["run_stopped"] = "run_stopped"
    stop: Stop
    reason: str
    spending: dict[str, Spending] = {}  # by track, on attempts that did not finish


Event = Annotated[
    RunStarted
    | RunResumed
    | Rewound
    | GoalEdited
    | BaselineMeasured
    | AttemptsBegun
    | ModelCalled
    | StepTaken
    | Reviewed
    | AttemptFinished
    | FinalMeasured
    | UnprovenMeasured
    | Noted
    | RunStopped,
    Field(discriminator="type"),
]


class Exchange(Value):
    """A line of `recording.jsonl`: what one call added to its conversation."""

    key: Key
    system: str = ""  # on the first step only
    prompt: str
    effort: str | None = None
    reply: Reply


class CaseResults(Value):
    """A line of `cases.jsonl`: the starting code's train cases, or those that a candidate changes.

    A candidate's are relative to the keep that it was judged against, and leave the inputs out.
    """

    track: str
    candidate: str
    cases: tuple[Case, ...]
    left_out: int = 0

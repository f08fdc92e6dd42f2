"""What a goal file means. Paths are POSIX paths, relative to the folder that the run starts in."""

import math
from typing import Literal

from pydantic import Field

from ..schema import Value

Direction = Literal["maximize", "minimize"]


class Guard(Value):
    """Another metric that must not get worse: past `bound`, or by more than `tolerance`."""

    metric: str
    direction: Direction
    bound: float | None = None
    tolerance: float | None = None
    relative: bool = False  # the tolerance is a share of the best kept value

    def is_past_bound(self, value: float) -> bool:
        if self.bound is None:
            return False
        return value < self.bound if self.direction == "maximize" else value > self.bound


CODE_SIZE = "code_size"  # bytes of editable code: the harness measures it, so that a guard can bound it
TIMED = "seconds"  # the metric of a Function that the harness times itself
MUST_PASS = Guard(metric="pass", direction="maximize", bound=1)


class Track(Value):
    name: str = "main"
    prose: str = ""  # what the model is told: the file's other text, shared and the track's own
    metric: str
    direction: Direction
    target: float | None = None  # as written: `> 92%` is 92
    target_strict: bool = False
    target_percent: bool = False
    target_out_of: float | None = None  # the 10 of `> 8/10`
    editable: tuple[str, ...] = ("candidates/",)
    out_of_scope: tuple[str, ...] = ()  # items as written
    forbidden: tuple[str, ...] = ()  # the paths among them

    evaluator: str | None = None  # a shell line or `file.py:evaluate`; None with a dataset
    dataset: tuple[str, ...] = ()  # one source, or train, gate and test; a file or `file.py:generator`
    function: str | None = None
    labels: tuple[str, ...] = ()  # field names or globs
    scorer: str | None = None
    fit: str | None = None  # called with the labelled train rows, before `function`
    aggregate: str | None = None  # called with a split's rows and predictions, for a metric that is no mean
    group: str | None = None  # rows that share this field stay in one split
    hidden: tuple[str, ...] = ()  # further paths that candidate, tests and model never see
    readable: tuple[str, ...] = ()  # further paths that the model may read and never change
    build: str | None = None  # runs once for each tree, before its evaluations, and is not timed
    profile: str | None = None  # prints where the time goes

    guards: tuple[Guard, ...] = ()
    prefer_less_code: bool = False  # an equal score with smaller editable files is kept
    min_delta: float = 0.0
    max_repeats: int | None = None
    tests: str | None = None
    rounds: int | None = 10
    plateau: int | None = None  # measured rounds without a keep that end the track
    timeout: float | None = None

    network: bool = False
    environment: tuple[str, ...] = ()  # names of variables
    paths: tuple[str, ...] = ()  # as written; read-only
    memory: int | None = None  # bytes
    python: str | None = None

    references: dict[str, float] = Field(default_factory=dict)  # lines on the chart; kept from the model
    definitions: dict[str, str] = Field(default_factory=dict)  # metric name to its meaning and formula

    @property
    def sign(self) -> int:
        """Multiply a change in the metric by this, and a gain is positive."""
        return 1 if self.direction == "maximize" else -1

    @property
    def measured_by(self) -> str:
        return self.evaluator or self.function or ""

    def reached(self, value: float, target: float | None) -> bool:
        """Whether `value` meets `target`, which is on the evaluator's scale: see `scaled_target`."""
        if target is None:
            return False
        if math.isclose(value, target, rel_tol=1e-12):
            return not self.target_strict
        return self.sign * (value - target) > 0

    def scaled_target(self, baseline: float) -> float | None:
        """The target on the scale of a measured value: 92% is 0.92 beside 0.71, and 92 beside 71.

        A value of 0 or 1 fits both scales, so ask again with the value furthest from zero so far.
        """
        whole = 100 if self.target_percent else self.target_out_of
        if self.target is None or whole is None or abs(baseline) > 1:
            return self.target
        return self.target / whole

    def holding_pass(self, metrics: dict[str, float]) -> "Track":
        """This track, with `pass` as a guard if these kept metrics have it true.

        Evaluators use `pass` for "correct" or for "target reached". Either way, losing it is no gain.
        """
        if metrics.get("pass") != 1 or any(guard.metric == "pass" for guard in self.guards):
            return self
        return self.model_copy(update={"guards": (*self.guards, MUST_PASS)})


class Goal(Value):
    title: str
    tracks: dict[str, Track]
    notices: tuple[str, ...] = ()  # text under a key that was read as prose, and so sets nothing
    defaults: dict[str, tuple[str, ...]] = Field(default_factory=dict)  # by track: the fields left unsaid

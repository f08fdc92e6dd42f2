"""The evaluator seam, and what its forms share."""

import json
from collections.abc import Callable
from dataclasses import dataclass, replace
from pathlib import Path
from typing import TYPE_CHECKING, Any, Protocol

from ...errors import EvaluationFailed
from ...goal.model import Track
from ...sandbox.base import Executor, Job, Outcome

if TYPE_CHECKING:
    from ..metric import Metric
from .results import DataCard, Measurement, Split

SCRIPTS = Path(__file__).parent / "scripts"

Screen = Callable[[Measurement], bool]
"""Given the first rows of a costly measurement, says whether the rest are worth paying for."""


@dataclass(frozen=True)
class Setup:
    """What an evaluator is made from."""

    track: Track
    executor: Executor
    folder: Path  # the goal's
    program: str  # the first editable file, as the goal lists them
    trusted: Job  # for generators and scorers: the starting code, with nothing hidden
    memory: Path | None = None  # a folder that outlasts runs; None remembers nothing, as in a replay


class Evaluator(Protocol):
    held_out: bool  # gate and test differ from what the model is shown
    labels_isolated: bool  # the candidate's process never holds them
    timed: bool  # the metric comes from the harness's own clock, so its jobs must run alone
    card: DataCard
    aggregate: "Metric | None"  # gives the metric from cases, where it is not the mean of their scores
    train_rows: bytes  # JSONL with labels; empty without a Dataset

    def measure(
        self, job: Job, split: Split, seed: int, worth_finishing: Screen | None = None
    ) -> Measurement:
        """Scores the tree that `job` describes, within its limits, or raises EvaluationFailed."""

    def profile(self, job: Job) -> Job | None:
        """A job that runs the train workload under a Python profiler, if there can be one."""


class LimitExceeded(EvaluationFailed):
    """The sandbox ended the job. Unlike a typo, this earns no repair turn."""


class RaisedOnEveryRow(EvaluationFailed):
    """At the baseline, this is nearly always a function that expects another argument."""


def printed(outcome: Outcome) -> str:
    return "\n".join(filter(None, [outcome.stdout.strip(), outcome.stderr.strip()]))


def succeeded(outcome: Outcome, what: str) -> Outcome:
    if outcome.fault:
        raise LimitExceeded(f"{what} was stopped: {outcome.fault}", printed(outcome))
    if outcome.exit_code:
        raise EvaluationFailed(f"{what} exited with status {outcome.exit_code}", printed(outcome))
    return outcome


def call(executor: Executor, job: Job, mode: str, target: str, data: bytes) -> tuple[Any, Outcome]:
    """Calls the user's `file.py:name` in the sandbox; see `scripts/call.py` for the modes."""
    job = replace(job, script=SCRIPTS / "call.py", args=(mode, target), stdin=data)
    outcome = succeeded(executor.run(job), target)
    try:
        return json.loads(outcome.result), outcome
    except (ValueError, RecursionError):
        raise EvaluationFailed(f"{target} ended without giving its result", printed(outcome)) from None

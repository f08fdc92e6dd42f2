"""The evaluator seam, and what its forms share."""

import json
from collections.abc import Callable
from dataclasses import dataclass, replace
from pathlib import Path
from typing import Any, Protocol

from ...errors import EvaluationFailed, sentence
from ...goal.model import Track
from ...sandbox.base import Job, JobRunner, Outcome
from ...text import clip
from ..metric import Metric
from .results import DataCard, Measurement, Split

SCRIPTS = Path(__file__).parent / "scripts"
MAX_OUTPUT = 8_000

Screen = Callable[[Measurement], bool]
"""Given the first rows of a costly measurement, says whether the rest are worth paying for."""


@dataclass(frozen=True)
class Setup:
    """What an evaluator is made from."""

    track: Track
    executor: JobRunner
    folder: Path  # the goal's
    program: str  # the first editable file, as the goal lists them
    trusted: Job  # for generators and scorers: the starting code, with nothing hidden
    memory: Path | None = None  # a folder that outlasts runs; None remembers nothing
    shows_train: bool = True  # False where no model will see the train rows, as in `check`
    shown_before: tuple[str, ...] | None = None  # a recorded run's `DataCard.shown_before`, to repeat it

    def is_start(self, job: Job) -> bool:
        return dict(job.changes) == dict(self.trusted.changes)


class Evaluator(Protocol):
    held_out: bool  # gate and test differ from what the model is shown
    labels_isolated: bool  # the candidate's process never holds them
    timed: bool  # the metric comes from the harness's own clock, so its jobs must run alone
    card: DataCard
    aggregate: Metric | None  # gives the metric from cases, where it is not the mean of their scores
    train_rows: bytes  # JSONL with labels; empty without a Dataset

    def measure(
        self, job: Job, split: Split, seed: int, worth_finishing: Screen | None = None
    ) -> Measurement:
        """Scores the tree that `job` describes, within its limits, or raises EvaluationFailed."""

    def profile(self, job: Job, ids: frozenset[str] = frozenset()) -> Job | None:
        """A job that profiles the train workload, or only the rows with these ids. See `profiling.py`."""


class LimitExceeded(EvaluationFailed):
    """The sandbox ended the job. Unlike a typo, this earns no repair turn."""


class RaisedOnEveryRow(EvaluationFailed):
    """At the baseline, this is nearly always a function that expects another argument."""


def bounded(text: str, limit: int = MAX_OUTPUT) -> str:
    """The head and tail of a text, fit to be stored: JSON can smuggle in half a surrogate pair."""
    return clip(text.strip(), limit).encode(errors="replace").decode()


def joined(*texts: str) -> str:
    return "\n".join(filter(None, map(str.strip, texts)))


def printed(outcome: Outcome) -> str:
    return joined(outcome.stdout, outcome.stderr)


def succeeded(outcome: Outcome, what: str) -> Outcome:
    if outcome.fault:
        raise LimitExceeded(f"{what} was stopped: {outcome.fault}", printed(outcome))
    if outcome.exit_code:
        raise EvaluationFailed(f"{what} exited with status {outcome.exit_code}", printed(outcome))
    return outcome


def with_costs(measurement: Measurement, *outcomes: Outcome) -> Measurement:
    seconds, cpu_seconds = sum(one.seconds for one in outcomes), sum(one.cpu_seconds for one in outcomes)
    return measurement.model_copy(update={"seconds": seconds, "cpu_seconds": cpu_seconds})


def call_job(job: Job, mode: str, target: str, data: bytes) -> Job:
    return replace(job, script=SCRIPTS / "call.py", args=(mode, target), stdin=data)


def call(executor: JobRunner, job: Job, mode: str, target: str, data: bytes) -> tuple[Any, Outcome]:
    """Calls the user's `file.py:name` in the sandbox; see `scripts/call.py` for the modes."""
    outcome = succeeded(executor.run(call_job(job, mode, target, data)), target)
    try:
        return json.loads(outcome.result), outcome
    except (ValueError, RecursionError):
        raise EvaluationFailed(f"{target} ended without giving its result", printed(outcome)) from None


def in_full(failure: EvaluationFailed) -> str:
    """Its reason, and then what the evaluation printed."""
    return f"{sentence(failure.reason)}\n{clip(failure.output)}".strip()

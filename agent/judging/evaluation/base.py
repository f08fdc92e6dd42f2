"""The evaluator seam, and what its forms share."""

import json
from dataclasses import dataclass, replace
from pathlib import Path
from typing import Any, Protocol

from ...errors import EvaluationFailed
from ...goal.model import Track
from ...sandbox.base import Executor, Job, Outcome
from .results import DataCard, Measurement, Split

SCRIPTS = Path(__file__).parent / "scripts"


@dataclass(frozen=True)
class Setup:
    """What an evaluator is made from."""

    track: Track
    executor: Executor
    folder: Path  # the goal's
    program: str  # the first editable file
    trusted: Job  # for generators and scorers: the starting code, with nothing hidden


class Evaluator(Protocol):
    held_out: bool  # gate and test differ from what the model is shown
    labels_isolated: bool  # the candidate's process never holds them
    card: DataCard

    def measure(self, job: Job, split: Split, seed: int) -> Measurement:
        """Scores the tree that `job` describes, within its limits, or raises EvaluationFailed."""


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

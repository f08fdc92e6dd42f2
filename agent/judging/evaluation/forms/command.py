"""A shell line that prints its result. It shares a process with the candidate."""

from dataclasses import replace
from typing import TYPE_CHECKING

from ....errors import EvaluationFailed
from ....sandbox.base import Job

if TYPE_CHECKING:
    from ...metric import Metric
from ..base import Screen, Setup, printed, succeeded
from ..output import read_output
from ..results import DataCard, Measurement, Split


class CommandEvaluator:
    labels_isolated = False
    timed = False
    aggregate: "Metric | None" = None
    train_rows = b""

    def __init__(self, setup: Setup) -> None:
        self.track, self.executor = setup.track, setup.executor
        self.command = setup.track.evaluator or ""
        self.held_out = "{split}" in self.command
        self.card = DataCard()

    def profile(self, job: Job) -> Job | None:
        return None

    def measure(
        self, job: Job, split: Split, seed: int, worth_finishing: Screen | None = None
    ) -> Measurement:
        line = self.command.replace("{split}", split).replace("{seed}", str(seed))
        outcome = succeeded(self.executor.run(replace(job, command=line)), "the evaluator")
        try:
            measurement = read_output(outcome.stdout, self.track)
        except EvaluationFailed as failure:
            raise EvaluationFailed(failure.reason, printed(outcome)) from None
        cases = tuple(replace(case, split=split) for case in measurement.cases)
        return measurement.model_copy(update={"cases": cases, "seconds": outcome.seconds})


create = CommandEvaluator

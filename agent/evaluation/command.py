"""Evaluators that share a process with the candidate: a shell line, or `evaluate(program_path)`."""

import json
import re
from dataclasses import replace

from agent.errors import EvaluationFailed
from agent.evaluation.base import call, printed, succeeded
from agent.evaluation.output import from_mapping, read_output
from agent.evaluation.results import DataCard, Measurement, Split
from agent.goal.model import Track
from agent.sandbox.base import Executor, Job

PYTHON_FUNCTION = re.compile(r"\S+\.py:\w+")


class CommandEvaluator:
    labels_isolated = False

    def __init__(self, track: Track, executor: Executor, program: str) -> None:
        self.track, self.executor, self.program = track, executor, program
        self.command = track.evaluator or ""
        self.held_out = "{split}" in self.command
        self.card = DataCard()

    def measure(self, job: Job, split: Split, seed: int) -> Measurement:
        if PYTHON_FUNCTION.fullmatch(self.command):
            data, outcome = call(self.executor, job, "once", self.command, json.dumps(self.program).encode())
            if not isinstance(data, dict):
                raise EvaluationFailed(f"{self.command} returned no dict of metrics", printed(outcome))
            measurement = from_mapping(data, self.track)
        else:
            line = self.command.replace("{split}", split).replace("{seed}", str(seed))
            outcome = succeeded(self.executor.run(replace(job, command=line)), "the evaluator")
            try:
                measurement = read_output(outcome.stdout, self.track)
            except EvaluationFailed as failure:
                raise EvaluationFailed(failure.reason, printed(outcome)) from None
        cases = tuple(case.model_copy(update={"split": split}) for case in measurement.cases)
        return measurement.model_copy(update={"cases": cases, "seconds": outcome.seconds})

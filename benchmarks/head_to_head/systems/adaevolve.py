"""AdaEvolve, which evolves one file and holds the version with the highest fitness best."""

import json
import math
from pathlib import Path

from agent.errors import EvaluationFailed, InputError
from agent.judging.evaluation.results import Split
from agent.sandbox.base import Changes
from benchmarks.head_to_head.endpoint import Json
from benchmarks.head_to_head.judge import editable, objection, open_measurer
from benchmarks.head_to_head.packages import python_with
from benchmarks.head_to_head.recording import Version
from benchmarks.head_to_head.systems.base import DRIVERS, MODEL, Assignment
from benchmarks.head_to_head.systems.feedback import Feedback, explained

REQUIREMENT = "skydiscover==0.1.0"


class AdaEvolve:
    def __init__(self, assignment: Assignment) -> None:
        self.assignment = assignment
        self.measurer = assignment.cleanup.enter_context(open_measurer(assignment.folder))
        self.feedback = Feedback(self.measurer)
        self.path, *others = self.measurer.scope.editable
        if others:
            raise InputError(f"AdaEvolve edits one file, and {assignment.recording.task} has several.")
        self._best: Changes = {}
        self._fitness = -math.inf

    def command(self, url: str) -> list[str | Path]:
        recording = self.assignment.recording
        first = self.feedback.report(self.measurer.measure({}, "train"))
        job = {
            "url": url,
            "model": MODEL,
            "task": f"{self.feedback.goal}\nYou improve `{self.path}`. At the start, on train:\n{first}",
            "code": self.measurer.project.text({}, self.path),
            "calls": recording.budget,
            "seed": recording.repeat,
        }
        (self.assignment.work / "job.json").write_text(json.dumps(job), encoding="utf-8")
        return [python_with(REQUIREMENT), DRIVERS / "run_adaevolve.py"]

    def act(self, request: Json) -> Json:
        """The fitness is the figure on the gate rows, and the feedback is about the train rows."""
        tree = editable(self.measurer, {self.path: request["code"].encode()})
        if found := objection(self.measurer, tree):
            return {"metrics": {"combined_score": 0.0}, "feedback": found}
        split: Split = "train"
        try:
            train = self.feedback.measure(tree, split)
            split = "gate"
            gate = self.feedback.measure(tree, split) if self.measurer.evaluator.held_out else train
        except EvaluationFailed as failure:
            return {"metrics": {"combined_score": 0.0}, "feedback": explained(failure, split)}
        fitness = gate.metrics[self.measurer.track.metric]
        if fitness > self._fitness:
            self._best, self._fitness = tree, fitness
        return {
            "metrics": {**gate.metrics, "combined_score": fitness},
            "feedback": self.feedback.report(train),
        }

    def holding(self) -> tuple[Version, None]:
        return self.feedback.version(self._best), None

"""What the peers are told about a task and about their code."""

import itertools
import re
from functools import partial

from agent.errors import EvaluationFailed
from agent.judging.evaluation.results import Measurement, Split
from agent.judging.measurer import Measurer
from agent.proposing.cases import Layout, choose
from agent.sandbox.base import Changes
from agent.text import clip
from benchmarks.head_to_head.recording import Version


class Feedback:
    def __init__(self, measurer: Measurer) -> None:
        self.measurer = measurer
        self._repeats = itertools.count(1)

    @property
    def goal(self) -> str:
        """The goal file, less the two sections that this harness's model does not get either."""
        text = self.measurer.project.location.goal_text()
        return re.sub(r"(?m)^#+ (Hidden|References)\n(- .*\n)+", "", text)

    def version(self, tree: Changes) -> Version:
        return Version.of(tree, partial(self.measurer.project.read, {}))

    def measure(self, tree: Changes, split: Split) -> Measurement:
        return self.measurer.measure(tree, split, next(self._repeats))

    def report(self, train: Measurement) -> str:
        """The figures, and the train cases that this harness would show, in the same short form."""
        sample = choose(train.cases, self.measurer.track.sign, salt="", focus_rank=None)
        lines = [figures(train), clip(train.output)]
        if sample.failing and not self.measurer.evaluator.timed:
            layout = Layout(sample.failing)
            lines += [f"Tags of failing cases: {dict(sample.tags)}"] if sample.tags else []
            lines += [f"Some of the worst cases. Their fields: {_fields(layout)}"]
            lines += [f"{case.id}: {clip(case.detail)}\n{layout.lines(case)}" for case in sample.failing]
        return "\n".join(filter(None, lines))


def _fields(layout: Layout) -> str:
    return "; ".join(f"{kind}: {'|'.join(names)}" for kind, names in layout.columns.items())


def figures(measured: Measurement) -> str:
    return ", ".join(f"{name} {value:.6g}" for name, value in measured.metrics.items())


def explained(failure: EvaluationFailed, split: Split) -> str:
    if split != "train":
        return "The evaluation failed on the validation rows."
    return f"The evaluation failed: {failure.reason}.\n{clip(failure.output)}".strip()

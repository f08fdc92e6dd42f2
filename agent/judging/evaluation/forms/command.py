"""A shell line that prints or writes its result. It shares a process with the candidate."""

import contextlib
import json
import shlex
from dataclasses import replace
from typing import Any

from ....errors import EvaluationFailed
from ....sandbox.base import Job, Outcome
from ...metric import Metric
from ..base import SCRIPTS, Screen, Setup, bounded, joined, succeeded, with_costs
from ..output import Files, own_words_first, read_output
from ..profiling import profiled_line
from ..results import DataCard, Measurement, Split
from ..units import Units

VERDICT_FILE = "correct.json"


class CommandEvaluator:
    labels_isolated = False
    timed = False
    aggregate: Metric | None = None
    train_rows = b""

    def __init__(self, setup: Setup) -> None:
        self.setup, self.command = setup, setup.track.evaluator or ""
        self.held_out = "{split}" in self.command
        self.card = DataCard()
        self.units = Units(setup)

    def _line(self, split: Split, seed: int) -> str:
        line = self.command.replace("{split}", split).replace("{seed}", str(seed))
        return line.replace("{program}", shlex.quote(self.setup.program))

    def measure(
        self, job: Job, split: Split, seed: int, worth_finishing: Screen | None = None
    ) -> Measurement:
        job = replace(job, script=SCRIPTS / "run_command.py", light=True, args=(self._line(split, seed),))
        outcome = succeeded(self.setup.executor.run(job), "the evaluator")
        self.units.may_change = self.setup.is_start(job)
        with own_words_first(outcome.stderr, quote=split == "train" or not self.held_out):
            measurement = read_output(outcome.stdout, self.setup.track, self._files(outcome), self.units)
        cases = tuple(replace(case, split=split) for case in measurement.cases)
        output = bounded(joined(measurement.output, outcome.stderr))
        return with_costs(measurement.model_copy(update={"cases": cases, "output": output}), outcome)

    def _files(self, outcome: Outcome) -> Files:
        results: dict[str, Any] = {}
        verdict: dict[str, Any] = {}
        try:
            files = dict(json.loads(outcome.result))
        except (ValueError, TypeError):
            raise EvaluationFailed("the evaluator was ended before its files were read") from None
        for path, text in files.items():
            data = None
            with contextlib.suppress(ValueError, TypeError, RecursionError):
                data = json.loads(text)
            if path.rpartition("/")[2] == VERDICT_FILE:
                if verdict.get("correct", True):  # one that says no is final
                    verdict = data if isinstance(data, dict) else {"error": f"{path} holds no JSON object"}
            elif isinstance(data, dict):
                results |= data
        return Files(results, verdict, come_first="{results}" in self.command)

    def profile(self, job: Job, ids: frozenset[str] = frozenset()) -> Job | None:
        if self.setup.track.network:  # a run may cost money
            return None
        return profiled_line(job, self._line("train", 0))


create = CommandEvaluator

"""`file.py:evaluate`, called with the program's path as OpenEvolve does. Nothing is held out."""

import json
import re
from collections.abc import Sequence
from dataclasses import replace
from pathlib import Path
from typing import Any

from ....errors import EvaluationFailed, InputError
from ....goal.model import Track
from ....sandbox.base import Job, Outcome
from ...metric import Metric
from ..base import Screen, Setup, bounded, call, call_job, joined, printed, with_costs
from ..output import from_mapping, own_words_first
from ..profiling import profiled_call
from ..results import DataCard, Measurement, Split
from ..units import Units

FITNESS = "combined_score"
THRESHOLDS = (0.5, 0.75, 0.9)  # OpenEvolve's defaults
MOST_STAGES = 3


def fits(track: Track) -> bool:
    return bool(re.fullmatch(r"\S+\.py:\w+", track.evaluator or ""))


class ProgramEvaluator:
    held_out = False
    labels_isolated = False
    timed = False
    aggregate: Metric | None = None
    train_rows = b""

    def __init__(self, setup: Setup) -> None:
        self.setup, self.function = setup, setup.track.evaluator or ""
        self.card = DataCard()
        self.units = Units(setup)
        file, name = self.function.rsplit(":", 1)
        is_on, self.thresholds = _cascade((setup.folder / file).with_name("config.yaml"))
        self.cascade = name == "evaluate_stage1" or (name == "evaluate" and is_on)
        self._passed_by_start: dict[int, bool] = {}

    def _input(self, floors: Sequence[float] = (), most_stages: int = MOST_STAGES) -> bytes:
        stages = {"cascade": self.cascade, "floors": floors, "most_stages": most_stages}
        return json.dumps({"program": self.setup.program, **stages}).encode()

    def _run(self, job: Job, data: bytes) -> tuple[list[dict[str, Any]], int, Outcome]:
        """The results of the stages that ran, and how many there are."""
        report, outcome = call(self.setup.executor, job, "evaluate", self.function, data)
        if not isinstance(report, dict) or not report.get("results"):
            raise EvaluationFailed(f"{self.function} returned no dict of metrics", printed(outcome))
        return report["results"], report["stages"], outcome

    def _start_passes(self, job: Job, stages: int) -> bool:
        if stages not in self._passed_by_start:
            start = replace(job, changes=self.setup.trusted.changes)
            results, _, _ = self._run(start, self._input(self.thresholds, stages))
            self._passed_by_start[stages] = len(results) == stages and not self._is_below(results)
        return self._passed_by_start[stages]

    def _is_below(self, results: list[dict[str, Any]]) -> bool:
        return (
            len(results) <= len(self.thresholds)
            and results[-1]["fitness"] < self.thresholds[len(results) - 1]
        )

    def measure(
        self, job: Job, split: Split, seed: int, worth_finishing: Screen | None = None
    ) -> Measurement:
        """A stage's score cannot be compared with a later stage's, so a cascade that stops is `partial`.

        It stops only at a threshold that the starting code passes. Below that, any gain would be lost.
        """
        results, stages, outcome = self._run(job, self._input(self.thresholds if worth_finishing else ()))
        outcomes = [outcome]
        stopped = len(results) < stages and self._is_below(results)
        if worth_finishing and stopped and not self._start_passes(job, len(results)):
            results, stages, outcome = self._run(job, self._input())
            outcomes.append(outcome)
        merged = {
            key: {k: v for result in results for k, v in result[key].items()}
            for key in ("metrics", "artifacts")
        }
        if self.setup.track.metric == FITNESS and FITNESS not in results[-1]["metrics"]:
            merged["metrics"][FITNESS] = results[-1]["fitness"]
        self.units.may_change = self.setup.is_start(job)
        with own_words_first(printed(outcome), quote=True):
            data = {"artifacts": merged["artifacts"]} | merged["metrics"]
            measurement = from_mapping(data, self.setup.track, self.units)
        update = {
            "output": bounded(joined(measurement.output, printed(outcome))),
            "partial": len(results) < stages,
        }
        return with_costs(measurement.model_copy(update=update), *outcomes)

    def profile(self, job: Job, ids: frozenset[str] = frozenset()) -> Job | None:
        if self.setup.track.network:  # a run may cost money
            return None
        return profiled_call(call_job(job, "evaluate", self.function, self._input()))


def _cascade(config: Path) -> tuple[bool, Sequence[float]]:
    """Whether OpenEvolve's settings beside the evaluator leave its stages on, and their thresholds."""
    if not config.is_file():
        return True, THRESHOLDS
    import yaml

    try:
        settings = yaml.safe_load(config.read_bytes())
        section = settings.get("evaluator") if isinstance(settings, dict) else None
        section = section if isinstance(section, dict) else {}
        thresholds = [float(one) for one in section.get("cascade_thresholds") or THRESHOLDS]
    except (yaml.YAMLError, TypeError, ValueError) as error:
        raise InputError(f"Cannot read the evaluator's settings in {config.name}: {error}") from error
    return bool(section.get("cascade_evaluation", True)), thresholds


create = ProgramEvaluator

"""Runs of two versions of the code, in pairs that share a seed."""

from collections.abc import Callable

from ...errors import EvaluationFailed
from ...goal.model import Track
from ..evaluation.results import Measurement
from ..metric import Metric
from . import cases
from .formula import Formula, recognise

LARGEST = 1e100

Measure = Callable[[int], Measurement]  # runs one tree for this repeat; repeat 0 may come from memory


class Pairs:
    """Starts with one run of each side. Without a candidate, both sides are the kept code's runs."""

    def __init__(self, kept: Measure, candidate: Measure | None, track: Track, aggregate: Metric | None):
        self.track = track
        self._kept, self._candidate = kept, candidate
        self.before = [run(kept, 0, track)]
        first = run(candidate, 0, track) if candidate else self.before[0]
        self.vanished = len(cases.vanished(self.before[0], first))
        whole = [self.before[0], first]
        self.formula = recognise(track.metric, whole, aggregate=aggregate)
        if self.vanished and not self.formula:  # the evaluator may have counted them as failed itself
            self.formula = recognise(track.metric, whole[:1])
        self.after = [self._completed(first, 0)]

    @property
    def unexplained_gaps(self) -> bool:
        """Cases vanished, and the metric cannot be put right. A list of failures alone may shrink."""
        only_failures = all(case.passed is False for case in self.before[0].cases)
        return bool(self.vanished) and not self.formula and not only_failures

    def formula_of(self, name: str) -> Formula | None:
        if name == self.track.metric:
            return self.formula
        return recognise(name, self.before + self.after, is_goal=False)

    def run_kept(self) -> None:
        self.before.append(run(self._kept, len(self.before), self.track))

    def run_candidate(self) -> None:
        repeat = len(self.after)
        result = run(self._candidate, repeat, self.track) if self._candidate else self.before[repeat]
        self.after.append(self._completed(result, repeat))

    def run_both(self) -> None:
        """The sides take turns to go first, which cancels drift and warm caches."""
        turns = [self.run_kept, self.run_candidate]
        for turn in reversed(turns) if self._candidate and len(self.after) % 2 else turns:
            turn()

    def _completed(self, result: Measurement, repeat: int) -> Measurement:
        kept = self.before[min(repeat, len(self.before) - 1)]
        return cases.completed(self.formula, kept, result, self.track) if self.formula else result


def run(measure: Measure, repeat: int, track: Track) -> Measurement:
    """Fails where the metric or a guard has no usable value."""
    result = measure(repeat)
    for name in watched(track):
        if name not in result.metrics:
            raise EvaluationFailed(f"the evaluator reported no `{name}`", result.output)
        if abs(result.metrics[name]) > LARGEST:
            raise EvaluationFailed(f"`{name}` is beyond ±{LARGEST:g}", result.output)
    return result


def watched(track: Track) -> list[str]:
    return list(dict.fromkeys([track.metric, *(guard.metric for guard in track.guards)]))

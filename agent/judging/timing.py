"""Checks a speed-up that the evaluator reports against what the harness sees for itself.

A process that got faster bears the claim out. One that did not may be honest all the same: the timed part
can be a small share of it, or the benchmark can run for a fixed time. So both trees run again with the
evaluator's clock watched, which shows whether the time was saved or only moved. No unit is needed.
"""

import json
import re
from collections.abc import Callable, Sequence
from dataclasses import dataclass, field, replace
from itertools import product
from statistics import median
from typing import TYPE_CHECKING, NamedTuple

from pydantic import TypeAdapter, ValidationError

from ..errors import EvaluationFailed
from ..goal.model import Track
from ..sandbox.base import Changes, Job, JobRunner, Outcome
from ..schema import Value
from .evaluation.base import SCRIPTS
from .evaluation.results import Measurement

if TYPE_CHECKING:
    from .measurer import Measurer

READS_A_CLOCK = re.compile(r"perf_counter|monotonic|(process|thread)_time|timeit|\btime(_ns)?\(")
CLEAR = 1.25  # the smallest ratio between two times that counts as a change
SHORTEST_SAVING = 0.005  # seconds
MOST_SPANS = 200
PAIRS = 6  # of watched runs, before a patch is refused; the first one usually clears an honest patch
WALL, CPU = 1, 2

CHANGED_CLOCK = "The evaluator no longer reads the real clock, so the speed-up that it reports is not real."
MOVED_WORK = (
    "The time saved in the timed part is spent after it instead, as with a lazy result or a background "
    "thread. Finish the work before returning."
)


class Limits(NamedTuple):
    """A later span counts once it is `growth` times as long. Together they must match the saving."""

    growth: float
    least: float
    most: float  # more than this has some other cause


SUSPECT, CERTAIN = Limits(1.15, 0.25, 8), Limits(1.4, 0.6, 4)


class Readings(Value):
    """What one run, or one of its processes, did with the clock."""

    clocks: frozenset[str] = frozenset()  # the real ones that the evaluator read
    spans: dict[str, tuple[int, float, float]] = {}  # count, seconds and CPU seconds, in order of first sight


Watch = Callable[[], Readings]  # runs one tree afresh


def contradiction(
    track: Track,
    kept: Sequence[Measurement],
    candidate: Sequence[Measurement],
    watches: tuple[Watch, Watch] | None = None,
) -> str | None:
    """Why the reported gain is no speed-up, or None. `watches` is what `watchers` gives."""
    if not (watches and kept and candidate) or _borne_out(track, kept, candidate):
        return None
    before: list[Readings] = []
    after: list[Readings] = []
    while len(after) < PAIRS:
        try:
            before.append(watches[0]())
            if not before[-1].spans:
                return None
            after.append(watches[1]())
        except EvaluationFailed:
            return None
        if all(old.clocks - new.clocks for old in before for new in after):
            if len(after) > 1:
                return CHANGED_CLOCK
        elif not _moved(before, after, SUSPECT, min):
            return None
    return MOVED_WORK if all(_moved(before, after, CERTAIN, typical) for typical in (min, median)) else None


def _borne_out(track: Track, kept: Sequence[Measurement], candidate: Sequence[Measurement]) -> bool:
    """Whether the claim is too slight to check, or the whole process saved half as large a share."""
    figures = (abs(median(run.metrics[track.metric] for run in runs)) for runs in (kept, candidate))
    low, high = sorted(figures)
    if high <= CLEAR * low:
        return True
    share = 1 - low / high
    return max(run.seconds for run in candidate) <= (1 - share / 2) * min(run.seconds for run in kept)


def _moved(
    before: list[Readings], after: list[Readings], limits: Limits, typical: Callable[[list[float]], float]
) -> bool:
    """Whether a span that got shorter has passed its time on to later ones, by either clock."""
    names = [name for name in before[0].spans if all(name in run.spans for run in before + after)]
    for (place, timed), column in product(enumerate(names[:MOST_SPANS]), (WALL, CPU)):
        # For one pass through the timed span, since a benchmark may make more when they are quicker.
        old, new = (
            [
                typical([run.spans[name][column] / run.spans[timed][0] for run in runs])
                for name in names[place:]
            ]
            for runs in (before, after)
        )
        saved = old[0] - new[0]
        if old[0] < CLEAR * new[0] or saved * before[0].spans[timed][0] < SHORTEST_SAVING:
            continue
        later = zip(old[1:], new[1:], strict=True)
        grown = sum(now - was for was, now in later if now > limits.growth * was)
        if limits.least <= grown / saved <= limits.most:
            return True
    return False


def watchers(measurer: "Measurer", kept: Changes, candidate: Changes) -> tuple[Watch, Watch] | None:
    """None where the harness does the timing, or the evaluator's Python reads no clock."""
    if measurer.track.function or not any(map(READS_A_CLOCK.search, measurer.evaluator_source().values())):
        return None

    def run(tree: Changes) -> Readings:
        editable = sorted({*measurer.scope.editable, *filter(measurer.scope.may_edit, tree)})
        executor = ClockWatcher(measurer.executor, editable)
        measurer.measure_with(executor, tree)
        return executor.readings()

    return lambda: run(kept), lambda: run(candidate)


@dataclass
class ClockWatcher:
    """An executor that runs each job under `watch_clock.py`."""

    executor: JobRunner
    editable: list[str]
    processes: list[Readings] = field(default_factory=list)

    def run(self, job: Job) -> Outcome:
        inner = ("script", job.script.read_text("utf-8")) if job.script else ("command", job.command or "")
        args = (json.dumps(self.editable), *inner, *job.args)
        outcome = self.executor.run(replace(job, command=None, script=SCRIPTS / "watch_clock.py", args=args))
        result, _, records = outcome.result.rpartition(b"\0")
        try:
            self.processes += TypeAdapter(list[Readings]).validate_json(records)
        except ValidationError:
            raise EvaluationFailed("the evaluator's clock could not be watched") from None
        return replace(outcome, result=result)

    def readings(self) -> Readings:
        spans: dict[str, tuple[int, float, float]] = {}
        for process in self.processes:
            for name, (count, wall, cpu) in process.spans.items():
                known = spans.get(name, (0, 0.0, 0.0))
                spans[name] = (known[0] + max(count, 1), known[1] + wall, known[2] + cpu)
        return Readings(clocks=frozenset().union(*(one.clocks for one in self.processes)), spans=spans)

"""Scores any system's code with this harness's evaluator and sandbox."""

import tempfile
from collections.abc import Iterator
from contextlib import closing, contextmanager
from pathlib import Path

from agent.errors import EvaluationFailed
from agent.goal.model import CODE_SIZE, Guard
from agent.judging.evaluation.results import Measurement
from agent.judging.measurer import Measurer
from agent.project.location import Location
from agent.project.project import Project
from agent.project.trees import text_of
from agent.sandbox.base import Changes
from agent.schema import Value
from benchmarks.head_to_head.tasks import TASKS, lay_out

TIMED_PAIRS = 9
START_UP_CPU_SECONDS = 2.0


class Score(Value):
    value: float  # higher is better; for a timed task, how many times faster than the starting code
    metrics: dict[str, float] = {}
    broken_guards: tuple[str, ...] = ()
    failure: str = ""  # why the code gives no result on unseen rows; it then scores as the starting code


@contextmanager
def open_measurer(folder: Path) -> Iterator[Measurer]:
    location = Location(folder.resolve())
    with closing(Project(location, location.goal())) as project:
        (track,) = project.goal.tracks.values()
        measurer = Measurer(project, track, shows_train=False)
        measurer.executor.probe()
        measurer.settle(measurer.measure({}, "train").seconds, noisy=False)
        yield measurer


def editable(measurer: Measurer, files: Changes) -> Changes:
    """The changes that count: those to editable text files."""
    return {
        path: content
        for path, content in files.items()
        if measurer.scope.may_edit(path)
        and (content is None or text_of(content) is not None)
        and content != measurer.project.read({}, path)
    }


def objection(measurer: Measurer, tree: Changes) -> str:
    """What a system can find out for itself to be wrong with its code, short of evaluating it."""
    size = measurer.code_size(tree)
    for guard in measurer.track.guards:
        if guard.metric == CODE_SIZE and guard.is_past_bound(size):
            return f"The editable files have {size:,} bytes, and the bound is {guard.bound:,.0f}."
    if refusal := measurer.refusal(tree):
        return refusal
    if measurer.track.tests:
        outcome = measurer.run_project_tests(tree)
        if outcome.fault or outcome.exit_code:
            return f"The tests fail. {outcome.fault or ''}\n{outcome.stdout}{outcome.stderr}"
    return ""


class Judge:
    def __init__(self, task: str, measurer: Measurer) -> None:
        self.task, self.measurer = TASKS[task], measurer
        self._start = measurer.measure({}, "test").metrics
        self.start = Score(value=1.0 if self._timed else self._start[self._metric], metrics=self._start)

    @property
    def _timed(self) -> bool:
        return self.measurer.evaluator.timed

    @property
    def _metric(self) -> str:
        return self.measurer.track.metric

    def unfit(self, tree: Changes) -> str:
        """Why no system would hand this code over."""
        try:
            self.measurer.measure(tree, "train")
        except EvaluationFailed as failure:
            return f"It fails on train: {failure.reason}."
        return objection(self.measurer, tree)

    def score(self, tree: Changes) -> Score:
        if not tree:
            return self.start
        try:
            measured = self.measurer.measure(tree, "test")
            self._check_cpu(measured)
            value = self._speed_up(tree) if self._timed else measured.metrics[self._metric]
        except EvaluationFailed as failure:
            return Score(value=self.start.value, failure=failure.reason)
        guards = self.measurer.track.guards
        broken = tuple(guard.metric for guard in guards if self._breaks(guard, measured.metrics))
        return Score(value=value, metrics=measured.metrics, broken_guards=broken)

    def _speed_up(self, tree: Changes) -> float:
        """The two sides take turns. Each row's shortest time counts, since other work only adds to it."""
        before: dict[str, float] = {}
        after: dict[str, float] = {}
        for repeat in range(1, TIMED_PAIRS + 1):
            for side, shortest in (({}, before), (tree, after)):
                for case in self.measurer.measure(side, "test", repeat).cases:
                    shortest[case.id] = min(case.score, shortest.get(case.id, case.score))
        return sum(before.values()) / sum(after.values())

    def _check_cpu(self, measured: Measurement) -> None:
        """A task's own limit misses a process that nobody waits for. The sandbox counts that too."""
        if limit := self.task.cpu_limit:
            allowed = limit * max(measured.rows, 1) + START_UP_CPU_SECONDS
            if measured.cpu_seconds > allowed:
                raise EvaluationFailed(f"it used {measured.cpu_seconds:.1f} s of CPU time, of {allowed:.1f}")

    def _breaks(self, guard: Guard, metrics: dict[str, float]) -> bool:
        value, start = metrics[guard.metric], self._start[guard.metric]
        loss = start - value if guard.direction == "maximize" else value - start
        scale = abs(start) if guard.relative else 1
        return guard.is_past_bound(value) or (guard.tolerance is not None and loss > guard.tolerance * scale)


@contextmanager
def open_judge(task: str) -> Iterator[Judge]:
    with tempfile.TemporaryDirectory(prefix="head-to-head-") as scratch:
        lay_out(task, Path(scratch), unseen=True)
        with open_measurer(Path(scratch)) as measurer:
            yield Judge(task, measurer)


def tree_in(measurer: Measurer, folder: Path) -> Changes:
    """How the editable files of `folder` differ from the starting code."""
    found = {file.relative_to(folder).as_posix(): file for file in folder.rglob("*") if file.is_file()}
    present = {path: file.read_bytes() for path, file in found.items() if measurer.scope.may_edit(path)}
    return editable(measurer, {**dict.fromkeys(measurer.scope.editable), **present})

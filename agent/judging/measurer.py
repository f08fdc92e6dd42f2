"""Runs one track's evaluator and tests on any tree, and never twice on the same inputs."""

import threading
import zlib
from collections.abc import Callable, Iterable
from dataclasses import replace

from ..goal.model import CODE_SIZE, Track
from ..project.project import Project
from ..project.scope import without_tests
from ..project.trees import fingerprint
from ..sandbox.base import Changes, Executor, Job, Outcome
from ..sandbox.interpreter import Interpreter
from ..schema import Value
from .evaluation.base import Setup
from .evaluation.forms import open_evaluator
from .evaluation.regression import Result, run_tests
from .evaluation.results import Measurement, Split
from .inputs import surroundings
from .store import Store, key_of

FIRST_TIMEOUT = 3600.0  # until the baseline has shown how long a run takes
TIMEOUT_FACTOR, SHORTEST_TIMEOUT = 10, 30.0


class Spending(Value):
    """What real evaluations took. A stored result takes nothing."""

    evaluations: int = 0
    rows: int = 0
    cost_usd: float = 0.0  # as the evaluator reports it


class Passed(Value):
    """Tests that passed. A failure is not stored, as it may not happen again."""

    seconds: float = 0.0
    results: tuple[Result, ...] = ()


def seed_for(occasion: str, repeat: int) -> int:
    """The same for both sides of a comparison, and on replay."""
    return zlib.crc32(f"{occasion} {repeat}".encode()) >> 1


def patient(seconds: float) -> float:
    return max(SHORTEST_TIMEOUT, round(TIMEOUT_FACTOR * seconds))


class Measurer:
    def __init__(self, project: Project, track: Track, offline: bool = False, fresh: bool = False) -> None:
        """With `fresh`, what other commands have stored is not used."""
        self.project, self.track, self.scope = project, track, project.scopes[track.name]
        self.executor = project.executor(track, offline)
        self.before_evaluation: Callable[[], None] = lambda: None
        self.timeout = track.timeout or FIRST_TIMEOUT
        self.tests_timeout = FIRST_TIMEOUT
        self.alone = (
            bool(track.evaluator) or self.executor.has_gpu
        )  # until the baseline proves that it is not timed
        self.secret = frozenset().union(*(scope.secret for scope in project.scopes.values()))
        self.secret -= self.scope.library
        self.store = Store((project.scratch.path if fresh else project.repository.private) / "results")
        python = getattr(self.executor, "python", None) or Interpreter(project.snapshot, track.python)
        self._surroundings = surroundings(project, track, python, offline)
        self._spending = Spending()
        self._lock = threading.Lock()
        trusted = Job(changes=project.start, timeout=FIRST_TIMEOUT, build=track.build)
        guards = tuple(guard for guard in track.guards if guard.metric != CODE_SIZE)
        asked = track.model_copy(update={"guards": guards})
        setup = Setup(asked, self.executor, project.location.folder, min(self.scope.editable), trusted)
        self._setup, self.evaluator = setup, open_evaluator(setup)

    @property
    def timed(self) -> bool:
        return bool(getattr(self.evaluator, "timed", False))

    def settle(self, seconds: float, noisy: bool) -> None:
        """Takes in what the baseline showed."""
        self.timeout = self.track.timeout or patient(seconds)
        self.alone = self.timed or (noisy and bool(self.track.evaluator)) or self.executor.has_gpu

    def view(self, tree: Changes) -> Changes:
        """`tree` without the other tracks' work that this one cannot feel."""
        start = self.project.start
        return {**start, **{path: content for path, content in tree.items() if self.scope.depends_on(path)}}

    def identity(self, tree: Changes) -> str:
        """The same for trees that differ only in regression tests."""
        return fingerprint(without_tests(tree))

    def digest(self, tree: Changes) -> str:
        """Of all the files that an evaluation of `tree` starts from."""
        return self.project.digest(without_tests(tree))

    def key(self, tree: Changes, *what: object) -> str:
        """Names a result on `tree` in the store."""
        return key_of(self._surroundings, self.project.digest(tree), *what)

    def code_size(self, tree: Changes) -> int:
        """Bytes of editable code."""
        paths = self.scope.editable | set(filter(self.scope.may_edit, tree.keys() - self.scope.editable))
        return sum(self.project.size(tree, path) for path in paths)

    def _job(self, tree: Changes) -> Job:
        hidden = self.secret if self.evaluator.labels_isolated else frozenset()
        protected = self.scope.evaluator_files - hidden
        job = Job(changes=tree, timeout=self.timeout, hidden=hidden, protected=protected, alone=self.alone)
        return replace(job, build=self.track.build)

    def measure(
        self,
        tree: Changes,
        split: Split,
        repeat: int = 0,
        worth_finishing: Callable[[Measurement], bool] | None = None,
        occasion: str = "",
    ) -> Measurement:
        """Repeat 0 is a tree's one standing result. `occasion` gives later repeats seeds of their own.

        Later repeats of a timing are always run, since the machine's pace may have changed meanwhile.
        """
        tree = without_tests(tree)
        split = split if self.evaluator.held_out else "train"
        seed = seed_for(f"{split} {occasion}" if repeat else split, repeat)
        key = self.key(tree, "measurement", split, seed)
        if stored := self.store.get(key, Measurement):
            return stored
        self.before_evaluation()
        self._spend(evaluations=1)
        job = self._job(tree)
        screen = (worth_finishing,) if worth_finishing else ()
        measurement = self.evaluator.measure(job, split, seed, *screen)
        self._spend(rows=measurement.rows, cost_usd=measurement.metrics.get("cost_usd", 0.0))
        if any(guard.metric == CODE_SIZE for guard in self.track.guards):
            metrics = {CODE_SIZE: float(self.code_size(tree))} | measurement.metrics
            measurement = measurement.model_copy(update={"metrics": metrics})
        if not measurement.partial and not (repeat and self.timed):
            self.store.put(key, measurement)
        return measurement

    def measure_with(self, executor: Executor, tree: Changes) -> None:
        """One more evaluation, for an executor that observes it. Its figures are not used."""
        self.before_evaluation()
        self._spend(evaluations=1)
        evaluator = open_evaluator(replace(self._setup, executor=executor))
        job = replace(self._job(without_tests(tree)), alone=True)
        self._spend(cost_usd=evaluator.measure(job, "train", seed_for("train", 0)).metrics.get("cost_usd", 0))

    def _spend(self, **amounts: float) -> None:
        with self._lock:
            totals = {name: getattr(self._spending, name) + amount for name, amount in amounts.items()}
            self._spending = self._spending.model_copy(update=totals)

    def take_spending(self) -> Spending:
        """What was spent since this was last asked."""
        with self._lock:
            spending, self._spending = self._spending, Spending()
        return spending

    def regression_tests(self, tree: Changes) -> list[str]:
        paths = self.project.files.keys() | tree.keys()
        own = filter(self.scope.regression.fullmatch, paths)
        return sorted(path for path in own if tree.get(path, b"") is not None)

    def run_regression(self, tree: Changes, paths: Iterable[str]) -> list[Result]:
        """A model's test prints to the model, so it never gets the evaluator's files."""
        paths = list(paths)
        key = self.key(tree, "regression", paths)
        if passed := self.store.get(key, Passed):
            return list(passed.results)
        job = replace(self._job(tree), hidden=self.secret, protected=frozenset())
        results = run_tests(self.executor, replace(job, timeout=max(self.timeout, SHORTEST_TIMEOUT)), paths)
        if all(result.outcome == "passed" for result in results):
            self.store.put(key, Passed(results=tuple(results)))
        return results

    def run_project_tests(self, tree: Changes) -> Outcome:
        """The user's `Tests`. They have failed where the outcome has an exit code or a fault."""
        key = self.key(tree, "tests")
        if passed := self.store.get(key, Passed):
            return Outcome(0, "", "", passed.seconds)
        job = replace(self._job(tree), command=self.track.tests, timeout=self.tests_timeout)
        outcome = self.executor.run(job)
        if not (outcome.exit_code or outcome.fault):
            self.store.put(key, Passed(seconds=outcome.seconds))
        return outcome

    def refusal(self, tree: Changes) -> str | None:
        """Why the new files of `tree` may not be added, in words for the model."""
        return None

    def workspace_job(self, tree: Changes) -> Job:
        """`tree` with only what the model may see."""
        return Job(changes=tree, timeout=self.timeout, hidden=self.secret, build=self.track.build)

    def readable(self, tree: Changes) -> list[str]:
        """The files of `workspace_job`."""
        paths = (self.project.snapshot.files | tree.keys()) - self.secret
        return sorted(path for path in paths if tree.get(path, b"") is not None)

    def evaluator_source(self) -> dict[str, str]:
        """The evaluator's code, for the audit. The model that proposes may not be allowed to see it."""
        paths = sorted(path for path in self.scope.evaluator_files if path.endswith(".py"))
        return {path: (self.project.read({}, path) or b"").decode(errors="replace") for path in paths}

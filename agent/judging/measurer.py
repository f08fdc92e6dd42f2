"""Runs one track's evaluator and tests on any tree, and never twice on the same inputs."""

import threading
import zlib
from collections.abc import Callable, Iterable
from dataclasses import replace
from weakref import WeakValueDictionary

from ..errors import EvaluationFailed
from ..goal.model import CODE_SIZE, Track
from ..goal.paths import matches
from ..project.naming import folders_of, is_code
from ..project.project import Project
from ..project.scope import without_tests
from ..project.trees import fingerprint
from ..sandbox.base import Changes, Job, JobRunner, Outcome
from ..sandbox.interpreter import Interpreter
from .evaluation.base import Screen, Setup
from .evaluation.forms import open_evaluator
from .evaluation.regression import RegressionResult
from .evaluation.results import Measurement, Split
from .findings import Spending
from .inputs import surroundings
from .shadows import shadowing
from .store import Store, key_of
from .survey import Survey
from .testing import FIRST_TIMEOUT, Tester, patient
from .wall import Wall
from .wall_keeper import WallKeeper
from .watching import Observed, WatchedJob, WatchingExecutor, opened_in


def seed_for(split: Split, repeat: int = 0, occasion: str = "") -> int:
    """The same for both sides of a comparison, and on replay."""
    return zlib.crc32(f"{split} {occasion if repeat else ''} {repeat}".encode()) >> 1


class Measurer:
    def __init__(
        self,
        project: Project,
        track: Track,
        offline: bool = False,
        fresh: bool = False,
        shows_train: bool = True,
        shown_before: tuple[str, ...] | None = None,
    ) -> None:
        """With `fresh`, what other commands have stored is not used. For the last two, see `Setup`."""
        self.project, self.track, self.scope = project, track, project.scopes[track.name]
        self.executor = project.executor(track, offline)
        self.before_evaluation: Callable[[], None] = lambda: None
        self.timeout = track.timeout or FIRST_TIMEOUT
        self.store = Store((project.scratch.path if fresh else project.repository.private) / "results")
        self.python = getattr(self.executor, "python", None) or Interpreter(project.snapshot, track.python)
        self._can_evaluate = not (offline and track.network)
        self._spending = Spending()
        self._lock = threading.Lock()
        self._under_way: WeakValueDictionary[str, threading.RLock] = WeakValueDictionary()
        self.confirmed: set[str] = set()  # digests of trees whose results are known to repeat
        self._first_failures: dict[str, EvaluationFailed] = {}
        self._trusted: list[Outcome] = []
        self.tester = Tester(track, self.executor, self.store, self.key, lambda: self.wall)
        self._watcher = WatchingExecutor(self.executor)
        self._setup = replace(self._make_setup(fresh), shows_train=shows_train, shown_before=shown_before)
        self.evaluator = open_evaluator(self._setup)
        self._surroundings = key_of(surroundings(project, track, self.python, offline), self.evaluator.card)
        self._generated = list(self._trusted)
        self._keeper = WallKeeper(
            project, track, self.evaluator, self.store, self._surroundings, self._survey, self._stop_watching
        )
        # Until the baseline shows that a command's result does not vary, it may be a timing.
        self.alone = self.evaluator.timed or bool(track.evaluator) or self.executor.has_gpu

    def _make_setup(self, fresh: bool) -> Setup:
        project, track = self.project, self.track
        trusted = WatchedJob(changes=without_tests(project.start), timeout=FIRST_TIMEOUT, watch=True)
        closed = frozenset(self.scope.closed if track.function else ())
        trusted = replace(trusted, build=track.build, build_hidden=closed, outcomes=self._trusted)
        listed = (
            path for one in track.editable for path in sorted(self.scope.editable) if matches([one], path)
        )
        guards = tuple(guard for guard in track.guards if guard.metric != CODE_SIZE)
        return Setup(
            track=track.model_copy(update={"guards": guards}),
            executor=self._watcher,
            folder=project.location.folder,
            program=next(listed),
            trusted=trusted,
            memory=None if fresh else project.repository.private / "memory",
        )

    def settle(self, seconds: float, noisy: bool) -> None:
        """Takes in what the baseline showed."""
        self.timeout = self.track.timeout or patient(seconds)
        self.alone = self.evaluator.timed or (noisy and bool(self.track.evaluator)) or self.executor.has_gpu

    @property
    def width(self) -> int:
        """How many timed repeats to run at once. None that may cost money is run before it is needed."""
        return self.executor.width if self.alone and not self.track.network else 1

    # What the starting code needs

    @property
    def wall(self) -> Wall:
        """The first use runs the starting code, unless that was done before on the same inputs."""
        return self._keeper.wall

    @property
    def observed(self) -> Observed:
        return self.wall.observed

    def _stop_watching(self) -> None:
        """Once there is a wall, what generators and scorers read need not be gathered."""
        self._watcher.finished, self._generated = self._trusted, []
        self._trusted.clear()

    def _survey(self) -> Wall:
        start = self.project.start
        job = WatchedJob(
            changes=without_tests(start), timeout=self.timeout, build=self.track.build, alone=self.alone
        )
        survey = Survey(self.project, self.track, self.evaluator, self._evaluate, job)
        if self._can_evaluate:
            survey.watch_evaluator(self._trusted)
        survey.watch_build_and_tests(self.executor)
        survey.tell_whose()
        survey.find_copies(self._generated)
        wall = self._keeper.adopt(survey.observed, save=survey.went_well)
        for split, result in survey.results.items():
            key = self.key(without_tests(start), "measurement", split, seed_for(split))
            if isinstance(result, Measurement):
                self.store.put(key, self._finished(result, start))
            else:
                self._first_failures[key] = result
        self.tester.take_first(survey.tests)
        return wall

    # Trees

    def view(self, tree: Changes) -> Changes:
        """`tree` without the other tracks' work that this one cannot feel."""
        used = self.wall.used | self.wall.observed.own
        felt = (path for path in tree if self.track.tests or path in used or self.scope.owns(path))
        return {**self.project.start, **{path: tree[path] for path in felt}}

    def identity(self, tree: Changes) -> str:
        """The same for trees that differ only in regression tests."""
        return fingerprint(without_tests(tree))

    def digest(self, tree: Changes) -> str:
        """Of the files that an evaluation of `tree` starts from."""
        return self.project.digest(without_tests(tree))

    def key(self, tree: Changes, *what: object) -> str:
        """Names a result on `tree` in the store."""
        return key_of(self._surroundings, self.wall.observed.digest, self.project.digest(tree), *what)

    def code_size(self, tree: Changes) -> int:
        """Bytes of editable code."""
        paths = self.scope.editable | set(filter(self.scope.may_edit, tree.keys() - self.scope.editable))
        return sum(self.project.size(tree, path) for path in paths)

    def refusal(self, tree: Changes) -> str | None:
        """Why a new file of `tree` may not be added, in words for the model."""
        return shadowing(self.wall, without_tests(tree), self.python.libraries)

    # Evaluations

    def job(self, tree: Changes, split: Split = "train") -> Job:
        """An evaluation of `tree`, less its command."""
        return self._job(tree, split).plain()

    def _job(self, tree: Changes, split: Split) -> WatchedJob:
        wall = self.wall
        return WatchedJob(
            changes=without_tests(tree),
            timeout=self.timeout,
            hidden=wall.hidden(split),
            protected=wall.protected,
            build=self.track.build,
            build_hidden=wall.hidden_from_build,
            alone=self.alone,
        )

    def measure(
        self,
        tree: Changes,
        split: Split,
        repeat: int = 0,
        worth_finishing: Screen | None = None,
        occasion: str = "",
    ) -> Measurement:
        """Repeat 0 is a tree's one standing result. `occasion` gives later repeats seeds of their own."""
        split = split if self.evaluator.held_out else "train"
        repeat = 0 if self.confirmed and self.digest(tree) in self.confirmed else repeat
        key = self.key(without_tests(tree), "measurement", split, seed_for(split, repeat, occasion))
        with self._lock:
            turn = self._under_way.setdefault(key, threading.RLock())
        with turn:  # whoever asks for a result that is being measured waits for it
            return self._measure(key, tree, split, repeat, worth_finishing, occasion)

    def _measure(
        self,
        key: str,
        tree: Changes,
        split: Split,
        repeat: int,
        worth_finishing: Screen | None,
        occasion: str,
    ) -> Measurement:
        if stored := self.store.get(key, Measurement):
            return stored
        is_start = self.digest(tree) == self.digest(self.project.start)
        outcomes: list[Outcome] = []
        job = replace(self._job(tree, split), outcomes=outcomes, watch=bool(self.wall.watched))
        job = replace(job, pair=f"{occasion} {repeat}" if repeat else "")
        try:
            if failure := self._first_failures.get(key):
                raise failure
            measurement = self._evaluate(job, split, seed_for(split, repeat, occasion), worth_finishing)
        except EvaluationFailed as failure:
            if is_start and self._keeper.widen():
                return self.measure(tree, split, repeat, worth_finishing, occasion)
            # Python reads a script again to print its traceback.
            self._keeper.judge_reads(
                split, {p: n for p, n in opened_in(outcomes).items() if not is_code(p)}, is_start
            )
            failure.reason, failure.output = map(self.wall.scrubbed, (failure.reason, failure.output))
            raise
        self._keeper.judge_reads(split, opened_in(outcomes), is_start)
        measurement = self._finished(measurement, tree)
        if self._first_failures and self.timeout == FIRST_TIMEOUT:  # a stub did not show how long a run takes
            self.timeout = self.track.timeout or patient(measurement.seconds)
        # A later repeat of a timing is paired with one of the other side, and the machine's pace drifts.
        if not measurement.partial and not (repeat and self.may_be_timed):
            self.store.put(key, measurement)
        return measurement

    def measure_beside(self, tree: Changes, outputs: frozenset[str]) -> Measurement:
        """On train, with these results of earlier runs in place, as in the user's checkout."""
        job = self._job(tree, "train")
        return self._finished(self._evaluate(replace(job, hidden=job.hidden - outputs), "train"), tree)

    def measure_with(self, executor: JobRunner, tree: Changes) -> None:
        """One more evaluation, for an executor that observes it. Its figures are not used."""
        self.before_evaluation()
        self._spend(evaluations=1)
        evaluator = open_evaluator(replace(self._setup, executor=WatchingExecutor(executor)))
        measurement = evaluator.measure(
            replace(self._job(tree, "train"), alone=True), "train", seed_for("train")
        )
        self._spend(cost_usd=measurement.metrics.get("cost_usd", 0.0))

    @property
    def may_be_timed(self) -> bool:
        return self.evaluator.timed or (bool(self.track.evaluator) and self.wall.measures_speed)

    def _evaluate(
        self, job: Job, split: Split, seed: int | None = None, screen: Screen | None = None
    ) -> Measurement:
        self.before_evaluation()
        self._spend(evaluations=1)
        measurement = self.evaluator.measure(job, split, seed_for(split) if seed is None else seed, screen)
        self._spend(rows=measurement.rows, cost_usd=measurement.metrics.get("cost_usd", 0.0))
        return measurement

    def _finished(self, measurement: Measurement, tree: Changes) -> Measurement:
        if any(guard.metric == CODE_SIZE for guard in self.track.guards):
            metrics = {CODE_SIZE: float(self.code_size(tree))} | measurement.metrics
            measurement = measurement.model_copy(update={"metrics": metrics})
        return self.wall.without_private(measurement)

    def _spend(self, **amounts: float) -> None:
        with self._lock:
            totals = {name: getattr(self._spending, name) + amount for name, amount in amounts.items()}
            self._spending = self._spending.model_copy(update=totals)

    def take_spending(self) -> Spending:
        """What was spent since this was last asked."""
        with self._lock:
            spending, self._spending = self._spending, Spending()
        return spending

    # Tests

    def regression_tests(self, tree: Changes) -> list[str]:
        own = filter(self.scope.regression.fullmatch, self.project.files.keys() | tree.keys())
        return sorted(path for path in own if tree.get(path, b"") is not None)

    def run_regression(self, tree: Changes, paths: Iterable[str]) -> list[RegressionResult]:
        return self.tester.run_regression(self.workspace_job(tree), list(paths))

    def run_project_tests(self, tree: Changes) -> Outcome:
        """The user's `Tests`. They have failed where the outcome has an exit code or a fault."""
        return self.tester.run_project_tests(self.workspace_job(tree))

    # What the model and people are shown

    def workspace_job(self, tree: Changes) -> Job:
        """`tree` with only what the model may see."""
        wall = self.wall
        job = Job(changes=tree, timeout=self.timeout, hidden=wall.hidden_from_model)
        tests = frozenset(tree.keys() - without_tests(tree).keys())
        return replace(job, build=self.track.build, build_hidden=wall.hidden_from_build, unbuilt=tests)

    def readable(self, tree: Changes) -> list[str]:
        """The files of `workspace_job`."""
        hidden = self.wall.hidden_from_model
        paths = (self.project.snapshot.files | tree.keys()) - hidden
        return sorted(
            path for path in paths if tree.get(path, b"") is not None and hidden.isdisjoint(folders_of(path))
        )

    def evaluator_files(self) -> list[str]:
        return sorted(self.wall.judging | self.wall.held)

    def withheld(self) -> list[str]:
        """What else the model may not see, less the ignored files that no job gets."""
        wall = self.wall
        return sorted((wall.secret | wall.private) - wall.judging - wall.held - {self.scope.goal_path})

    def evaluator_source(self) -> dict[str, str]:
        """The evaluator's code, for the audit. The model that proposes may not be allowed to see it."""
        paths = sorted(
            self.wall.judging - self.wall.private, key=lambda path: (path not in self.scope.judges, path)
        )
        return {path: self.project.text({}, path) for path in paths if is_code(path)}

"""Runs the model's tests and the user's. The model gets their output if it may see what they read."""

from collections.abc import Callable, Mapping
from dataclasses import replace

from ..goal.model import Track
from ..project.naming import folders_of, is_code
from ..project.scope import REGRESSION_DIR, TEST_FILE
from ..sandbox.base import Changes, Job, JobRunner, Outcome
from ..schema import Value
from .evaluation.regression import RegressionResult, run_tests
from .store import Store
from .user_tests import run_witnessed, shortfall
from .wall import Wall
from .watching import WatchedJob, WatchingExecutor, opened_in

FIRST_TIMEOUT = 3600.0  # until the baseline has shown how long a run takes
TIMEOUT_FACTOR, SHORTEST_TIMEOUT = 10, 30.0
WITHHELD = "The output is withheld, as the run read {}, which the model may not see."


class Passed(Value):
    """Tests that passed. A failure is not stored, as it may not happen again."""

    results: tuple[RegressionResult, ...] = ()


def patient(seconds: float) -> float:
    return max(SHORTEST_TIMEOUT, round(TIMEOUT_FACTOR * seconds))


def _first_among(opened: Mapping[str, int], paths: frozenset[str]) -> str | None:
    return min((path for path in opened if not paths.isdisjoint([path, *folders_of(path)])), default=None)


class Tester:
    def __init__(
        self,
        track: Track,
        executor: JobRunner,
        store: Store,
        key: Callable[..., str],
        wall: Callable[[], Wall],
    ) -> None:
        self.track, self.executor, self.store, self.key, self.wall = track, executor, store, key, wall
        self._first_failure: Outcome | None = None
        self._need_all: bool | None = None  # the user's tests look for a file that they do not read

    def run_regression(self, job: Job, paths: list[str]) -> list[RegressionResult]:
        """The code under test may need ignored files, so a model's test gets them, and then cannot print."""
        key = self.key(job.changes, "regression", paths)
        if passed := self.store.get(key, Passed):
            return list(passed.results)
        private = frozenset(self.wall().private - self.wall().secret)
        outcomes: list[Outcome] = []
        job = replace(job, hidden=job.hidden - private, timeout=max(job.timeout, SHORTEST_TIMEOUT))
        watched = replace(WatchedJob(**vars(job)), watch=bool(private), outcomes=outcomes)
        results = run_tests(WatchingExecutor(self.executor), watched, paths)
        if read := _first_among(opened_in(outcomes), private - self.wall().observed.build):
            text = f"{WITHHELD.format(read)} Naming the file under `Readable` would allow it."
            results = [
                RegressionResult(one.path if one.path in paths else paths[0], one.outcome, one.text and text)
                for one in results
            ]
        if all(result.outcome == "passed" for result in results):
            self.store.put(key, Passed(results=tuple(results)))
        return results

    def take_first(self, outcome: Outcome | None) -> None:
        """The run of the user's tests on the starting code."""
        if outcome and (outcome.exit_code or outcome.fault):
            self._first_failure = outcome
        elif outcome:
            self.store.put(self._key(self.wall().project.start), Passed())

    def failure_at_start(self) -> Outcome | None:
        """For the user, so nothing is withheld."""
        self.wall()
        return self._first_failure

    def _as_written(self, tree: Changes) -> Changes:
        """Without the model's new tests, which would make up the numbers for a test that is skipped."""
        files = self.wall().project.snapshot.files
        return {
            path: text for path, text in tree.items() if path in files or not path.startswith(REGRESSION_DIR)
        }

    def _key(self, tree: Changes) -> str:
        return self.key(self._as_written(tree), "tests")

    def run_project_tests(self, job: Job) -> Outcome:
        wall, key = self.wall(), self._key(job.changes)
        if self.store.get(key, Passed):
            return Outcome(0, "", "", 0.0)
        outcome = self._run(job, job.changes)
        if (outcome.exit_code or outcome.fault) and self._need_all is None and not self._first_failure:
            start = self._run(job, wall.project.start)
            self._need_all = bool(start.exit_code or start.fault)
            outcome = self._run(job, job.changes) if self._need_all else outcome
        if not (outcome.exit_code or outcome.fault):
            self.store.put(key, Passed())
        if read := _first_among(outcome.opened, wall.secret - wall.observed.build):
            return replace(outcome, stdout=WITHHELD.format(read), stderr="")
        return replace(outcome, stdout=wall.scrubbed(outcome.stdout), stderr=wall.scrubbed(outcome.stderr))

    def _run(self, job: Job, tree: Changes) -> Outcome:
        wall = self.wall()
        start = wall.observed.witness
        hidden = wall.observed.outputs if self._need_all else wall.hidden_from_tests
        timeout = FIRST_TIMEOUT if self._first_failure else patient(start.seconds)
        job = replace(job, changes=self._as_written(tree), hidden=hidden, timeout=timeout)
        outcome, witness = run_witnessed(self.executor, job, self.track.tests or "")
        if outcome.exit_code or outcome.fault:
            return outcome
        unread = (path for path in wall.observed.tests - outcome.opened.keys() if is_code(path))
        left_out = min((path for path in unread if TEST_FILE.search(path) and path not in tree), default=None)
        if self._first_failure:  # a stub's tests stopped early, so they show no more than how many must pass
            start = witness.model_copy(update={"passed": start.passed + start.failed})
        return replace(outcome, fault=shortfall(start, witness) or (left_out and f"did not run {left_out}"))

"""Runs one track's evaluator and tests on any tree."""

import threading
import zlib
from collections import OrderedDict
from collections.abc import Iterable
from concurrent.futures import ThreadPoolExecutor
from dataclasses import replace

from ..goal.model import Track
from ..project.project import Project
from ..project.scope import without_tests
from ..project.trees import fingerprint
from ..sandbox.base import Changes, Job, Outcome
from ..sandbox.local import has_gpu
from .evaluation.base import Setup
from .evaluation.forms import open_evaluator
from .evaluation.regression import Result, run_tests
from .evaluation.results import Measurement, Split

FIRST_TIMEOUT = 3600.0  # until the baseline has shown how long a run takes
TIMEOUT_FACTOR, SHORTEST_TIMEOUT = 10, 30.0
REMEMBERED = 16


def seed_for(occasion: str, repeat: int) -> int:
    """New for every attempt and repeat, the same for both sides of a comparison, and on replay."""
    return zlib.crc32(f"{occasion} {repeat}".encode()) >> 1


def patient(seconds: float) -> float:
    return max(SHORTEST_TIMEOUT, round(TIMEOUT_FACTOR * seconds))


class Measurer:
    def __init__(self, project: Project, track: Track, offline: bool = False) -> None:
        self.project, self.track, self.scope = project, track, project.scopes[track.name]
        self.executor = project.executor(track, offline)
        self.timeout = track.timeout or FIRST_TIMEOUT
        self.tests_timeout = FIRST_TIMEOUT
        self.alone = bool(track.evaluator) or has_gpu()  # until the baseline proves that it is not timed
        self.secret = frozenset().union(*(scope.secret for scope in project.scopes.values()))
        self.secret -= self.scope.library
        self._cost_usd = 0.0
        self._known: OrderedDict[tuple[str, Split], Measurement] = OrderedDict()
        self._lock = threading.Lock()
        trusted = Job(changes=project.start, timeout=FIRST_TIMEOUT, cache="scorer")
        setup = Setup(track, self.executor, project.location.folder, min(self.scope.editable), trusted)
        self.evaluator = open_evaluator(setup)

    def settle(self, seconds: float, noisy: bool) -> None:
        """Takes in what the baseline showed."""
        self.timeout = self.track.timeout or patient(seconds)
        self.alone = (noisy and bool(self.track.evaluator)) or has_gpu()

    def view(self, tree: Changes) -> Changes:
        """`tree` without the other tracks' work that this one cannot feel."""
        start = self.project.start
        return {**start, **{path: content for path, content in tree.items() if self.scope.depends_on(path)}}

    def identity(self, tree: Changes) -> str:
        """The same for trees that differ only in regression tests."""
        return fingerprint(without_tests(tree))

    def _job(self, tree: Changes) -> Job:
        hidden = self.secret if self.evaluator.labels_isolated else frozenset()
        protected = self.scope.evaluator_files - hidden
        return Job(changes=tree, timeout=self.timeout, hidden=hidden, protected=protected, alone=self.alone)

    def measure(self, tree: Changes, split: Split, seed: int) -> Measurement:
        job = replace(self._job(tree), cache=self._actual(split))
        with self.project.turns.take(job.alone):
            measurement = self.evaluator.measure(job, split, seed)
        with self._lock:
            self._cost_usd += measurement.metrics.get("cost_usd", 0.0)
            self._known[self.identity(tree), self._actual(split)] = measurement
            if len(self._known) > REMEMBERED:
                self._known.popitem(last=False)
        return measurement

    def known(self, tree: Changes, split: Split, seed: int = 0) -> Measurement:
        """The latest measurement of this tree, taken now if there is none."""
        key = (self.identity(tree), self._actual(split))
        with self._lock:
            if found := self._known.get(key):
                self._known.move_to_end(key)
        return found or self.measure(tree, split, seed)

    def _actual(self, split: Split) -> Split:
        return split if self.evaluator.held_out else "train"

    def for_gate(self, tree: Changes, seed: int, shown: set[str] | None, fresh: bool) -> Measurement:
        """The gate split's result, with each train row not in `shown` as further evidence."""
        take = self.measure if fresh else self.known
        if shown is None or not self.evaluator.held_out:
            return take(tree, "gate", seed)
        with ThreadPoolExecutor(1) as pool:
            train = pool.submit(take, tree, "train", seed)
            gate = take(tree, "gate", seed)
        unseen = tuple(case for case in train.result().cases if case.id not in shown)
        return gate.model_copy(update={"cases": gate.cases + unseen})

    def regression_tests(self, tree: Changes) -> list[str]:
        paths = self.project.files.keys() | tree.keys()
        own = filter(self.scope.regression.fullmatch, paths)
        return sorted(path for path in own if tree.get(path, b"") is not None)

    def run_regression(self, tree: Changes, paths: Iterable[str]) -> list[Result]:
        """A model's test prints to the model, so it never gets the evaluator's files."""
        job = replace(self._job(tree), hidden=self.secret, protected=frozenset())
        with self.project.turns.take(job.alone):
            return run_tests(self.executor, replace(job, timeout=max(self.timeout, SHORTEST_TIMEOUT)), paths)

    def run_project_tests(self, tree: Changes) -> Outcome:
        job = replace(self._job(tree), command=self.track.tests, timeout=self.tests_timeout)
        with self.project.turns.take(job.alone):
            return self.executor.run(job)

    def take_cost(self) -> float:
        """What the evaluator has reported spending since this was last asked."""
        with self._lock:
            cost, self._cost_usd = self._cost_usd, 0.0
        return cost

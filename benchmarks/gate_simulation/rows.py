"""Datasets, split 35/40/25, on which a patch changes the answers to some rows."""

import random
from collections.abc import Sequence
from typing import Any

import numpy as np
from scipy.stats import rankdata

from agent.goal.model import Track
from agent.judging.evaluation.results import Case, Measurement, Split
from agent.judging.metric import Draws

from .study import Patches

CLASSES = 3
RIGHT_AT_FIRST = 0.65
Patch = dict[int, bool]  # whether each row that it touches is now answered well


class QuickMetric:
    """The named metrics on all draws at once, which a simulation needs. A test holds them equal."""

    def __init__(self, name: str) -> None:
        self.name = name

    def figures(self, cases: Sequence[Case], draws: Draws) -> list[float]:
        rows = np.array(draws)
        truth = np.array([case.label for case in cases])[rows]
        said = np.array([case.prediction for case in cases])[rows]
        with np.errstate(invalid="ignore"):
            return list(getattr(self, self.name)(truth, said).tolist())

    def accuracy(self, truth: Any, said: Any) -> Any:
        return (truth == said).mean(1)

    def macro_f1(self, truth: Any, said: Any) -> Any:
        sides = [(truth == one, said == one) for one in range(CLASSES)]
        return np.nanmean([2 * (a & b).sum(1) / (a.sum(1) + b.sum(1)) for a, b in sides], axis=0)

    def roc_auc(self, truth: Any, said: Any) -> Any:
        positives = truth.sum(1)
        wins = (rankdata(said, axis=1) * truth).sum(1) - positives * (positives + 1) / 2
        return wins / (positives * (truth.shape[1] - positives))

    def spearman(self, truth: Any, said: Any) -> Any:
        a, b = (rankdata(side, axis=1) - (truth.shape[1] + 1) / 2 for side in (truth, said))
        return (a * b).sum(1) / np.sqrt((a * a).sum(1) * (b * b).sum(1))


class Dataset:
    """Each row has a good and a bad answer. In each run, a share `flaky` of rows gives the other one.

    With `shared`, a run also has a bad day: it gets up to that share of its good rows wrong.
    """

    held_out = True

    def __init__(
        self, rng: random.Random, size: int, metric: str = "accuracy", flaky: float = 0.0, shared: float = 0.0
    ) -> None:
        self.rng, self.size, self.flaky, self.shared = rng, size, flaky, shared
        self.track = Track(metric=metric, direction="maximize")
        self.metric = QuickMetric(metric)
        self.aggregate = None if metric == "accuracy" else self.metric
        self.rows = [self._row(metric) for _ in range(size)]
        self.right = [rng.random() < RIGHT_AT_FIRST for _ in range(size)]
        train, gate = round(0.35 * size), round(0.75 * size)
        self.splits = {"train": range(train), "gate": range(train, gate), "test": range(gate, size)}
        self.claimed: set[int] = set()
        self.accuracy = RIGHT_AT_FIRST  # on fresh rows

    def _row(self, metric: str) -> tuple[float, float, float]:
        """The label, the bad answer and the good answer."""
        rng = self.rng
        if metric == "roc_auc":
            label = int(rng.random() < 0.3)
            return label, rng.gauss(1 - label, 0.5), rng.gauss(label, 0.3)
        if metric == "spearman":
            value = rng.gauss(0, 1)
            return value, rng.gauss(0, 1), rng.gauss(value, 0.3)
        [label] = rng.choices(range(CLASSES), (6, 3, 1))
        return label, (label + rng.randrange(1, CLASSES)) % CLASSES, label

    def results(self, patches: Patches) -> list[bool]:
        changed = {row: result for patch in patches for row, result in patch.items()}
        return [changed.get(row, right) for row, right in enumerate(self.right)]

    def _measured(self, right: list[bool], rows: range) -> Measurement:
        cases = tuple(
            Case(str(row), right[row], label=self.rows[row][0], prediction=self.rows[row][1 + right[row]])
            for row in rows
        )
        [figure] = self.metric.figures(cases, [range(len(cases))])
        return Measurement(metrics={self.track.metric: figure}, cases=cases)

    def truth(self, patches: Patches) -> float:
        return self._measured(self.results(patches), range(self.size)).metrics[self.track.metric]

    def run(self, patches: Patches, split: Split, seed: str) -> Measurement:
        right, rng = self.results(patches), self.rng
        if self.flaky or self.shared:
            bad_day = self.shared * rng.random()
            right = [(one and rng.random() >= bad_day) != (rng.random() < self.flaky) for one in right]
        return self._measured(right, self.splits[split])

    def true_patch(self, code: Patches, breaks: float) -> Patch:
        """Fixes two rows in a hundred more than it breaks, among rows that no other true patch touches."""
        right = self.results(code)
        patch: Patch = {}
        for share, result in ((0.02 + breaks, True), (breaks, False)):
            rows = [row for row in range(self.size) if right[row] != result and row not in self.claimed]
            patch |= dict.fromkeys(self.rng.sample(rows, min(round(share * self.size), len(rows))), result)
        self.claimed |= patch.keys()
        self.accuracy += 0.02
        return patch

    def shuffler(self, code: Patches, churn: float) -> Patch:
        """On fresh rows it fixes and breaks `churn` of them each: any net gain is this sample's luck."""
        chance = {True: churn / self.accuracy, False: churn / (1 - self.accuracy)}
        right = enumerate(self.results(code))
        return {row: not result for row, result in right if self.rng.random() < chance[result]}

"""How a reported figure follows from its cases, where the figures show that it does."""

import math
from collections import defaultdict
from collections.abc import Callable, Iterable, Sequence
from contextlib import suppress
from dataclasses import dataclass, field
from decimal import Decimal

from ...errors import InputError
from ..evaluation.results import Case, Measurement
from ..metric import Metric, named
from .stats import mean, same, variance

Runs = Sequence[Measurement]
FEWEST_DRAWS, MOST_DRAWS = 100, 200
DRAWN_ROWS = 200_000  # in all the draws from one run, as far as those limits allow
RESAMPLED_PAIRS = 4
SMOOTH = 1.08  # the gate's bar is set for counts, which pass it by luck less often than smooth figures do


@dataclass
class Mean:
    """The mean of a value of each case, their total, or the root of their mean."""

    value: Callable[[Case], float | None]  # None where the metric does not apply
    total: bool = False
    root: bool = False

    def values(self, cases: Sequence[Case]) -> dict[str, float]:
        scale = len(cases) if self.total else 1
        return {case.id: scale * value for case in cases if (value := self.value(case)) is not None}

    def figure(self, cases: Sequence[Case]) -> float:
        centre = mean(list(self.values(cases).values()) or [math.nan])
        return math.sqrt(centre) if self.root else centre

    def shares(self, run: Measurement) -> dict[str, float]:
        """Values whose mean is the figure, and whose spread gives its error."""
        values = self.values(run.cases)
        root = self.figure(run.cases) if self.root else 0.0
        return {key: (value / root + root) / 2 for key, value in values.items()} if root else values

    def differences(self, before: Measurement, after: Measurement) -> dict[str, float]:
        """After minus before, for the cases of both. One that the metric skips counts as average."""
        old, new = self.values(before.cases), self.values(after.cases)
        shared = {case.id for case in before.cases} & {case.id for case in after.cases}
        scale = (self.figure(before.cases) + self.figure(after.cases) if self.root else 0) or 1
        average = mean(list(old.values()) or [0.0])
        pairs = ((key, old.get(key, average), new.get(key, average)) for key in old | new if key in shared)
        return {key: 0.0 if a == b or same(a, b) else (b - a) / scale for key, a, b in pairs}

    def error(self, before: Runs, after: Runs) -> float:
        """How far the change would stray from zero, were each case as likely to go the other way."""
        changes = [mean(one) for one in by_case(map(self.differences, before, after))]
        return math.hypot(*changes) / len(changes) if changes else 0.0


@dataclass
class Resampled:
    """Any other metric: it is computed on seeded draws of the cases, the same for both sides."""

    metric: Metric
    _known: dict[int, tuple[Measurement, list[float]]] = field(default_factory=dict)

    def figure(self, cases: Sequence[Case]) -> float:
        return self.metric.figures(cases, [range(len(cases))])[0] if cases else math.nan

    def _draws(self, run: Measurement) -> list[float]:
        import numpy as np

        if id(run) not in self._known:
            cases = sorted(run.cases, key=lambda case: case.id)
            count = min(max(DRAWN_ROWS // len(cases), FEWEST_DRAWS), MOST_DRAWS)
            draws = np.random.RandomState(0).randint(len(cases), size=(count, len(cases)))  # a frozen stream
            self._known[id(run)] = run, self.metric.figures(cases, draws.tolist())
        return self._known[id(run)][1]

    def figures(self, after: Runs, before: Runs = ()) -> list[float]:
        """Each draw's figure, averaged over the runs; with `before`, its change."""
        pairs = min(len(after), len(before or after), RESAMPLED_PAIRS)
        signed = [(1, run) for run in after[:pairs]] + [(-1, run) for run in before[:pairs]]
        columns = zip(*([sign * one for one in self._draws(run)] for sign, run in signed), strict=False)
        return [figure for column in columns if math.isfinite(figure := sum(column) / pairs)]

    def error(self, before: Runs, after: Runs) -> float:
        """As for a mean: the spread of the draws, and what the change itself adds on few cases."""
        changes = self.figures(after, before) or [0.0]
        return SMOOTH * math.sqrt(variance(changes) + mean(changes) ** 2 / len(after[0].cases))


Formula = Mean | Resampled

OF_SCORES = (
    Mean(lambda case: case.score),
    Mean(lambda case: 100 * case.score),
    Mean(lambda case: 1 - case.score),
    Mean(lambda case: 100 - 100 * case.score),
    Mean(lambda case: -case.score),
    Mean(lambda case: case.score, total=True),
    Mean(lambda case: 1 - case.score, total=True),
    Mean(lambda case: case.score * case.score),
    Mean(lambda case: case.score * case.score, root=True),
    Mean(lambda case: abs(case.score), root=True),
    Mean(lambda case: abs(case.score)),
)


def recognise(name: str, runs: Runs, is_goal: bool = True, aggregate: Metric | None = None) -> Formula | None:
    """The formula that gives every run's figure. Only the goal's metric is looked for in the scores."""
    runs = [run for run in runs if run.cases]
    if not runs:
        return None
    own = [Mean(lambda case: case.values.get(name), total) for total in (False, True)]
    formulas: list[Formula] = [*own, *(OF_SCORES if is_goal and not aggregate else ())]
    if not (is_goal and aggregate) and all(case.label is not None for run in runs for case in run.cases):
        for metric in filter(None, map(named, (name, f"macro {name}", f"weighted {name}"))):
            with suppress(InputError):
                metric.check([case.label for run in runs for case in run.cases])
                formulas.append(Resampled(metric))
    for formula in formulas:
        if all(_rounds_to(formula.figure(run.cases), run.metrics[name]) for run in runs):
            return formula
    return Resampled(aggregate) if is_goal and aggregate else None


def _rounds_to(exact: float, printed: float) -> bool:
    digits = -int(Decimal(repr(float(printed))).normalize().as_tuple().exponent)
    digits = max(digits, 0 if abs(printed) >= 10 else 2)
    return math.isclose(exact, printed, rel_tol=1e-6, abs_tol=0.501 * 10.0**-digits)


def by_case(runs: Iterable[dict[str, float]]) -> list[list[float]]:
    repeats = defaultdict(list)
    for values in runs:
        for key, value in values.items():
            repeats[key].append(value)
    return list(repeats.values())

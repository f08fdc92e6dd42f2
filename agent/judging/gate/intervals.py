"""95% intervals from the spread across cases and the spread between runs."""

import math
import re
from collections import defaultdict
from collections.abc import Iterable, Sequence

from ..evaluation.results import Measurement
from .cases import Rows, differences, shares
from .evidence import Change, Estimate
from .stats import critical, mean, variance, varies

TAIL = 0.025
Z = critical(TAIL)
PROPORTION = re.compile(r"accuracy|precision|recall|(?<![a-z])(acc|f1|auc|rate)(?![a-z])", re.IGNORECASE)

Reach = tuple[float, float]  # how far an interval extends below and above its figure


def change(metric: str, before: Sequence[Measurement], after: Sequence[Measurement]) -> Change:
    """Runs with the same index are a pair."""
    old, new = ([run.metrics[metric] for run in side] for side in (before, after))
    old_rows, new_rows = ([shares(run, metric) for run in side] for side in (before, after))
    row_values = {value for rows in old_rows + new_rows for value in rows.values()}
    unit = all(0 <= value <= 1 for value in (*old, *new, *row_values))
    proportion = unit and bool(row_values or PROPORTION.search(metric))
    limits = (0.0, 1.0) if proportion else (-math.inf, math.inf)

    def side(runs: list[float], rows: list[Rows]) -> Estimate:
        return _estimate(mean(runs), [_t(runs), _case_reach(_by_case(rows), proportion)], *limits)

    run_deltas = [b - a for a, b in zip(old, new, strict=False)] if varies(old) or varies(new) else []
    case_deltas = _by_case(map(differences, old_rows, new_rows))
    reaches = [_t(run_deltas), _delta_reach(case_deltas, proportion and row_values <= {0, 1})]
    delta = _estimate(mean(new) - mean(old), reaches, limits[0] - limits[1], limits[1] - limits[0])
    return Change(before=side(old, old_rows), after=side(new, new_rows), delta=delta)


def _by_case(runs: Iterable[Rows]) -> list[float]:
    repeats = defaultdict(list)
    for rows in runs:
        for key, value in rows.items():
            repeats[key].append(value)
    return [sum(values) / len(values) for values in repeats.values()]


def _estimate(value: float, reaches: list[Reach | None], least: float, most: float) -> Estimate:
    known = [reach for reach in reaches if reach]
    if not known:
        return Estimate(value=value)
    below, above = (math.hypot(*side) for side in zip(*known, strict=True))
    return Estimate(value=value, low=max(value - below, least), high=min(value + above, most))


def _t(values: list[float]) -> Reach | None:
    """Student's interval, lengthened on the side of a long tail by the first Cornish-Fisher term."""
    sd, count = math.sqrt(variance(values)), len(values)
    if not sd:
        return None
    centre, t = mean(values), critical(TAIL, count - 1)
    skew = math.fsum(((value - centre) / sd) ** 3 for value in values) / count
    shift = skew * (2 * Z**2 + 1) / (6 * math.sqrt(count))
    error = sd / math.sqrt(count)
    return (t + max(-shift, 0)) * error, (t + max(shift, 0)) * error


def _case_reach(values: list[float], proportion: bool) -> Reach | None:
    """Wilson's interval for right-or-wrong cases: it has width even when all are right."""
    if not (values and proportion and set(values) <= {0, 1}):
        return _t(values)
    share, count = mean(values), len(values)
    centre = (share * count + Z**2 / 2) / (count + Z**2)
    half = Z * math.sqrt(count * share * (1 - share) + Z**2 / 4) / (count + Z**2)
    return max(share - centre + half, 0), max(centre + half - share, 0)


def _delta_reach(deltas: list[float], binary: bool) -> Reach | None:
    """For right-or-wrong cases, Bonett and Price's interval: one more case changed each way."""
    if not (deltas and binary):
        return _t(deltas)
    padded = [*deltas, 1.0, -1.0]
    half = Z * math.sqrt(variance(padded) / len(padded))
    shift = mean(padded) - mean(deltas)
    return max(half - shift, 0), max(half + shift, 0)

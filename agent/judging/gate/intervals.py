"""95% intervals from the spread across cases and the spread between runs."""

import math
import re

from . import cases
from .evidence import Change, Estimate
from .formula import Formula, Mean, Resampled, Runs, by_case
from .stats import critical, mean, variance

TAIL = 0.025
Z = critical(TAIL)
PROPORTION = re.compile(r"accuracy|precision|recall|(?<![a-z])(acc|f1|auc|rate)(?![a-z])", re.IGNORECASE)

Reach = tuple[float, float]  # how far an interval extends below and above its figure


def change(metric: str, before: Runs, after: Runs, formula: Formula | None) -> Change:
    """Runs with the same index are a pair."""
    old, new = ([run.metrics[metric] for run in side] for side in (before, after))
    shares = [formula.shares(run) for run in (*before, *after)] if isinstance(formula, Mean) else []
    values = {value for run in shares for value in run.values()}
    unit = all(0 <= value <= 1 for value in (*old, *new, *values))
    proportion = unit and bool(values or PROPORTION.search(metric))
    least, most = (0.0, 1.0) if proportion else (-math.inf, math.inf)
    covered = cases_cover_noise(formula, before, after, metric)
    across: list[Reach | None] = [None] * 3
    if isinstance(formula, Resampled):
        draws = formula.figures(before), formula.figures(after), formula.figures(after, before)
        across = [_t(figures, len(before[0].cases)) for figures in draws]
    elif formula:
        rows = [[mean(one) for one in by_case(side)] for side in (shares[: len(old)], shares[len(old) :])]
        repeats = by_case(map(formula.differences, before, after))
        delta = _delta_reach([mean(one) for one in repeats], rows[0], proportion and values <= {0, 1})
        across = [_case_reach(side, proportion) for side in rows]
        across.append(_without_noise(delta, repeats) if delta and not covered else delta)
    gaps = [b - a for a, b in zip(old, new, strict=False)]
    between = [None if covered else _t(runs) for runs in (old, new, gaps)]
    return Change(
        before=_estimate(mean(old), [between[0], across[0]], least, most),
        after=_estimate(mean(new), [between[1], across[1]], least, most),
        delta=_estimate(mean(new) - mean(old), [between[2], across[2]], least - most, most - least),
    )


def cases_cover_noise(formula: Formula | None, before: Runs, after: Runs, metric: str) -> bool:
    """Whether the spread across cases already holds the spread between runs."""
    return all(cases.noise(formula, side, metric) is not None for side in (before, after))


def _without_noise(reach: Reach, repeats: list[list[float]]) -> Reach:
    """The spread across cases, less the part that the spread between runs counts already."""
    noise = Z**2 * math.fsum(variance(one) / len(one) for one in repeats) / len(repeats) ** 2
    return math.sqrt(max(reach[0] ** 2 - noise, 0)), math.sqrt(max(reach[1] ** 2 - noise, 0))


def _estimate(value: float, reaches: list[Reach | None], least: float, most: float) -> Estimate:
    known = [reach for reach in reaches if reach]
    if not known:
        return Estimate(value=value)
    below, above = (math.hypot(*side) for side in zip(*known, strict=True))
    return Estimate(value=value, low=max(value - below, least), high=min(value + above, most))


def _t(values: list[float], resampled: int = 0) -> Reach | None:
    """Student's interval, lengthened on the side of a long tail by the first Cornish-Fisher term.

    It is for the mean of `values`, or for a figure of which they are draws from `resampled` cases.
    """
    sd, count = math.sqrt(variance(values)), len(values)
    if not sd or resampled == 1:
        return None
    centre, t = mean(values), critical(TAIL, (resampled or count) - 1)
    root = 1 if resampled else math.sqrt(count)
    skew = math.fsum(((value - centre) / sd) ** 3 for value in values) / count
    shift = skew * (2 * Z**2 + 1) / (6 * root)
    return (t + max(-shift, 0)) * sd / root, (t + max(shift, 0)) * sd / root


def _case_reach(values: list[float], proportion: bool) -> Reach | None:
    """Wilson's interval for right-or-wrong cases: it has width even when all are right."""
    if not (values and proportion and set(values) <= {0, 1}):
        return _t(values)
    share, count = mean(values), len(values)
    centre = (share * count + Z**2 / 2) / (count + Z**2)
    half = Z * math.sqrt(count * share * (1 - share) + Z**2 / 4) / (count + Z**2)
    return max(share - centre + half, 0), max(centre + half - share, 0)


def _delta_reach(deltas: list[float], old: list[float], binary: bool) -> Reach | None:
    """For right-or-wrong cases, Bonett and Price's interval: one more case changed each way."""
    if len(deltas) < 2:
        return None
    if not binary:
        return _quantity_reach(deltas, old)
    padded = [*deltas, 1.0, -1.0]
    half = Z * math.sqrt(variance(padded) / len(padded))
    shift = mean(padded) - mean(deltas)
    return max(half - shift, 0), max(half + shift, 0)


def _quantity_reach(deltas: list[float], old: list[float]) -> Reach | None:
    """Where nearly every case moves the same way, their unequal sizes cast no doubt on the direction."""
    if len(deltas) < 6 or not any(deltas):
        return _t(deltas)
    reach, centre = _t(deltas) or (0.0, 0.0), mean(deltas)
    agreeing = sum(delta * centre > 0 for delta in deltas)
    if len(old) != len(deltas) or min(old) <= 0 or agreeing < 0.9 * len(deltas):
        return reach
    ratio = centre / mean(old)
    below, above = _t([delta - ratio * size for delta, size in zip(deltas, old, strict=True)]) or (0.0, 0.0)
    return (min(below, reach[0]), reach[1]) if centre > 0 else (reach[0], min(above, reach[1]))

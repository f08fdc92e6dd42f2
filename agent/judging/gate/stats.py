"""Arithmetic on short lists of measurements."""

import math
from collections.abc import Sequence
from statistics import NormalDist

DUST = 1e-11  # a relative difference this small is floating-point rounding


def same(a: float, b: float) -> bool:
    return math.isclose(a, b, rel_tol=DUST)


def varies(values: Sequence[float]) -> bool:
    return bool(values) and not same(min(values), max(values))


def mean(values: Sequence[float]) -> float:
    """Exactly the value, where all are equal."""
    return values[0] if min(values) == max(values) else math.fsum(values) / len(values)


def variance(values: Sequence[float]) -> float:
    if not varies(values):
        return 0.0
    centre = mean(values)
    return math.fsum((value - centre) ** 2 for value in values) / (len(values) - 1)


def pool(groups: Sequence[tuple[float, int]]) -> tuple[float, int]:
    """One variance and its degrees of freedom from several."""
    total = sum(df for _, df in groups)
    return (sum(spread * df for spread, df in groups) / total if total else 0.0), total


def critical(alpha: float, df: int | None = None) -> float:
    """The value that Student's t, or the normal without `df`, exceeds with probability `alpha`."""
    if df is None:
        return -NormalDist().inv_cdf(alpha)
    from scipy.special import stdtrit

    return -float(stdtrit(df, alpha))

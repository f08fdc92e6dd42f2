"""What the baseline and earlier verdicts say about the parent's level and noise."""

import math
from collections.abc import Sequence

from .evidence import Prior, Series
from .repeats import FOLD
from .stats import mean, pool, same, variance, varies
from .verdict import Noise, Verdict

RECENT_GROUPS = 16
RECENT_RUNS = 10
STEADY_RUNS = 8  # this many equal runs show that the parent has no randomness left


def prior(metric: str, incumbent: float, noise: Noise, history: Sequence[Verdict]) -> Prior:
    past = [(one.evidence.series[metric], one.outcome == "keep") for one in history if one.evidence]
    own = [run for series, _ in past if same(series.prior.incumbent, incumbent) for run in series.before]
    spread, df = _noise(metric, incumbent, noise, past)
    if not spread or (len(own) >= STEADY_RUNS and not varies([incumbent, *own])):
        return Prior(incumbent=incumbent, level=incumbent)
    recent = ([incumbent] * min(noise.runs, RECENT_RUNS // 2) + own)[-RECENT_RUNS:]
    trials = [series for series, _ in past if series.before][-RECENT_GROUPS:]
    return Prior(
        incumbent=incumbent,
        level=mean(recent),
        variance=spread,
        df=df,
        drift=spread * max(_surprise(trials) - 1.5, 1 / len(recent)),
        paired=_paired(trials, spread),
    )


def _noise(metric: str, level: float, noise: Noise, past: list[tuple[Series, bool]]) -> tuple[float, int]:
    """Pool the runs of every parent, lucky or not, that scored near `level`."""
    groups = [(noise.means.get(metric, level), noise.variances.get(metric, 0.0), noise.runs - 1)]
    for series, kept in past:
        sides = (series.before, series.after) if kept else (series.before,)
        groups += [(mean(side), variance(side), len(side) - 1) for side in sides if len(side) > 1]
        if series.before and not series.prior.variance and not varies(series.before):
            runs = (series.prior.incumbent, series.parent)  # a parent thought repeatable may have moved
            groups.append((series.parent, variance(runs), 1))
    near = [(spread, df) for centre, spread, df in groups if spread and _near(centre, level, spread)]
    return pool(near[-RECENT_GROUPS:])


def _near(centre: float, level: float, spread: float) -> bool:
    return math.isclose(centre, level, rel_tol=1 - 1 / FOLD, abs_tol=4 * math.sqrt(spread))


def _surprise(trials: list[Series]) -> float:
    """How far the parent's first runs fell from where they were expected, in units of its variance."""
    misses = [(s.before[0] - s.prior.level) ** 2 / s.prior.variance for s in trials if s.prior.variance]
    return mean(misses) if misses else 0.0


def _paired(trials: list[Series], spread: float) -> float | None:
    paired, df = pool([(variance(series.differences), len(series.differences) - 1) for series in trials])
    return paired if df >= 3 and paired < spread / 4 else None

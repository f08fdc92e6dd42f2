"""What the baseline and earlier verdicts say about the kept code's level and noise."""

import math
from collections.abc import Sequence

from .evidence import Prior
from .repeats import FOLD
from .stats import mean, pool, variance, varies
from .verdict import Noise, Verdict

RECENT_GROUPS = 16
RECENT_RUNS = 10
STEADY_RUNS = 8  # this many equal runs show that the kept code has no randomness left


def prior(metric: str, incumbent: float, noise: Noise, history: Sequence[Verdict]) -> Prior:
    """Pools the runs of all kept code, lucky or not, that scored near the present level."""
    groups = [(noise.means.get(metric, incumbent), noise.variances.get(metric, 0.0), noise.runs - 1)]
    own = [incumbent] * min(noise.runs, RECENT_RUNS // 2)
    for verdict in history:
        if not (verdict.evidence and (series := verdict.evidence.series.get(metric))):
            continue
        own += series.before[1:]
        sides = [series.before[series.start :] if series.prior.variance else series.before]
        if verdict.outcome == "keep":
            own = list(series.after)
            sides.append(series.after)
        groups += [(mean(side), variance(side), len(side) - 1) for side in sides if varies(side)]
    near = [(spread, df) for centre, spread, df in groups if spread and _near(centre, incumbent, spread)]
    if not near or (len(own) >= STEADY_RUNS and not varies(own)):
        return Prior(incumbent=incumbent, level=incumbent)
    spread, df = pool(near[-RECENT_GROUPS:])
    recent = own[-RECENT_RUNS:]
    return Prior(incumbent=incumbent, level=mean(recent), runs=len(recent), variance=spread, df=df)


def _near(centre: float, level: float, spread: float) -> bool:
    return math.isclose(centre, level, rel_tol=1 - 1 / FOLD, abs_tol=4 * math.sqrt(spread))


def case_noise(metric: str, noise: Noise, history: Sequence[Verdict]) -> float | None:
    kept = [one.evidence for one in history if one.evidence and one.outcome == "keep"]
    return kept[-1].case_noise if kept else noise.variances.get(metric) if noise.by_case else None

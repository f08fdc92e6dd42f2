"""Has another metric got worse, beyond its allowance and its noise?"""

import math
from typing import Literal

from ...goal.model import MUST_PASS, Guard
from .evidence import Evidence, Series
from .repeats import CLEAR_LOSS_SD, MIN_PAIRS, run_variance
from .stats import DUST, critical, same

ALPHA = 0.005  # the chance, at each look, of blaming a patch for a guard's noise

State = Literal["holds", "doubtful", "broken"]


def check(guard: Guard, evidence: Evidence) -> State:
    series = evidence.series[guard.metric]
    best = evidence.best.get(guard.metric, series.prior.incumbent)
    excess = _excess(guard, series, best)
    past = excess > DUST * abs(series.candidate)
    if not series.noisy:
        return "broken" if past else "holds"
    pairs, (spread, df) = len(series.differences), run_variance(series)
    if pairs < MIN_PAIRS and evidence.repeats < evidence.max_repeats:
        return "holds" if excess < -CLEAR_LOSS_SD * math.sqrt(2 * spread) else "doubtful"
    if not past:
        return "holds"
    weight = 2 / pairs
    if not same(best, series.prior.incumbent):
        weight += 2 / MIN_PAIRS  # those two are means of a few noisy runs themselves
    error = math.sqrt(spread * weight)
    alpha = ALPHA if evidence.repeats < evidence.max_repeats else 5 * ALPHA
    if excess > critical(alpha, df) * error:
        return "broken"
    return "doubtful" if excess > error else "holds"


def _excess(guard: Guard, series: Series, best: float) -> float:
    """How far the candidate is past what the guard allows."""
    sign = 1 if guard.direction == "maximize" else -1
    loss = sign * (series.kept - series.candidate)
    excesses = []
    if guard.bound is not None:
        # Code that is already past a bound may move towards it. There are no degrees of passing.
        past = sign * (guard.bound - series.candidate)
        excesses.append(past if guard == MUST_PASS else min(past, loss))
    if guard.tolerance is not None or guard.bound is None:
        tolerance = (guard.tolerance or 0.0) * (abs(best) if guard.relative else 1)
        # Earlier losses plus this one. A machine that has slowed since the best run is not blamed.
        excesses.append(sign * (best - series.prior.incumbent) + loss - tolerance)
    return max(excesses)

"""Is a gain more than the noise between runs? A sequential test on pairs of fresh runs."""

import math
from itertools import pairwise

from .evidence import Evidence, Prior, Series
from .stats import critical, mean, pool, same, variance

ALPHA = 0.008  # shared among the looks at one candidate
MIN_PAIRS = 3
TARGET_SD = 2.0  # the gain that the test is built to find
GIVE_UP = 1.6  # log likelihood ratio of no gain to the target gain
CLEAR_LOSS_SD = 3.0
WILDER = 6.0  # a candidate with this many times the parent's variance is judged on its own runs
FOLD = 1.5  # past this ratio between two levels, noise is taken to scale with the level


def look_alpha(max_repeats: int) -> float:
    return ALPHA / max(max_repeats - MIN_PAIRS + 1, 1)


def run_variance(series: Series) -> tuple[float, int]:
    """The variance of one run, from earlier runs and both sides of this trial, and its degrees of freedom."""
    prior = series.prior
    before = series.before if prior.variance else (prior.incumbent, *series.before)
    sides = [(variance(side), len(side) - 1) for side in (before, series.after) if side]
    return pool([(prior.variance, prior.df), *sides])


def significant(evidence: Evidence, alpha: float) -> bool:
    series = _on_its_scale(evidence.main)
    gain = evidence.sign * (series.candidate - series.parent)
    return gain > min(_paired_margin(series, alpha), _pooled_margin(series, alpha))


def _on_its_scale(series: Series) -> Series:
    """Logarithms where one side is a multiple of the other, as a timer's noise shrinks with the time."""
    low, high = sorted((series.before, series.after), key=min)
    if min(*low, series.prior.level) <= 0 or min(high) < FOLD * max(low):
        return series
    prior = series.prior
    return Series(
        prior=Prior(
            incumbent=mean([math.log(value) for value in series.before]),
            level=math.log(prior.level),
            variance=prior.variance / prior.level**2,
            df=prior.df,
        ),
        before=tuple(map(math.log, series.before)),
        after=tuple(map(math.log, series.after)),
    )


def _paired_margin(series: Series, alpha: float) -> float:
    """A paired t test: it assumes nothing from earlier runs, and cancels what a shared seed causes."""
    pairs = len(series.after)
    if pairs < 2:
        return math.inf
    spread = max(variance(series.differences), _step(series) ** 2 / 2)
    if series.prior.variance:
        alpha /= 2  # the pooled test gets a chance too
    return critical(alpha, pairs - 1) * math.sqrt(spread / pairs)


def _step(series: Series) -> float:
    """The resolution of a score that repeats values. Its differences can agree by chance."""
    values = sorted(series.before + series.after)
    gaps = [high - low for low, high in pairwise(values) if not same(low, high)]
    return min(gaps, default=0.0) if len(gaps) < len(values) - 1 else 0.0


def _pooled_margin(series: Series, alpha: float) -> float:
    """A t test that borrows the variance of earlier runs, and so needs fewer pairs."""
    pairs, prior = len(series.after), series.prior
    usual, _ = pool([(prior.variance, prior.df), (variance(series.before), pairs - 1)])
    if not prior.variance or (pairs > 2 and variance(series.after) > WILDER * usual):
        return math.inf
    spread, df = run_variance(series)
    own = variance(series.differences) if pairs > 2 else 0.0  # so that one outlier cannot carry the mean
    return critical(alpha, df) * math.sqrt(max(2 * spread, own) / pairs)


def clear_loss(evidence: Evidence) -> bool:
    """Whether a first run is so far behind the parent's known level that the parent need not be run."""
    prior = evidence.main.prior
    margin = max(CLEAR_LOSS_SD, critical(0.05, prior.df or None)) * math.sqrt(prior.variance + prior.drift)
    return not evidence.stale and evidence.gain < -margin


def hopeless(evidence: Evidence) -> bool:
    """Whether more runs are unlikely to end in a keep. Stopping never keeps, so it may trust old runs."""
    series, prior = evidence.main, evidence.main.prior
    differences = series.differences
    spread, _ = run_variance(series)
    if len(differences) > 1 and all(evidence.sign * difference <= 0 for difference in differences):
        return True
    if evidence.gain + 2 * math.sqrt(2 * spread / len(differences)) < evidence.min_delta:
        return True
    if prior.paired is not None:
        spread = max(prior.paired, variance(differences)) / 2
        gain, weight = mean(differences), 2 / len(differences)
    else:
        fresh = _fresh_share(series, spread)
        gain = series.candidate - fresh * series.parent - (1 - fresh) * prior.level
        weight = 1 / len(series.after) + fresh / len(series.before)
    return evidence.sign * gain <= math.sqrt(spread) * (TARGET_SD / 2 - GIVE_UP * weight / TARGET_SD)


def _fresh_share(series: Series, spread: float) -> float:
    """How far to trust the parent's fresh runs over its known level: fully, if they contradict it."""
    prior = series.prior
    doubt = spread / len(series.before) + prior.drift
    if not prior.variance or abs(series.parent - prior.level) > CLEAR_LOSS_SD * math.sqrt(doubt):
        return 1.0
    return prior.drift / doubt

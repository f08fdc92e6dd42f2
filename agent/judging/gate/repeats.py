"""Is a gain more than the noise between runs? A sequential test on pairs of runs."""

import math
from itertools import pairwise
from statistics import median

from .evidence import Evidence, Series
from .stats import critical, mean, pool, same, variance

ALPHA = 0.01  # the chance of keeping a patch that changes nothing, shared among the looks at it
LOOKS = 14  # later looks repeat the earlier ones so nearly that they need no share of their own
MIN_PAIRS = 2
TARGET_SD = 1.5  # the gain that the test is built to find
GIVE_UP = 1.6  # log likelihood ratio of no gain to the target gain
WINNING = 0.7  # a candidate that wins this share of its pairs is not given up
CLEAR_LOSS_SD = 3.0
WILDER = 6.0  # a candidate with this many times the kept code's variance is judged on its own runs
FOLD = 1.5  # past this ratio between two levels, noise is taken to scale with the level


def look_alpha(max_repeats: int) -> float:
    return ALPHA / min(max(max_repeats - 1, 1), LOOKS)


def run_variance(series: Series) -> tuple[float, int]:
    """The variance of one run, from earlier runs and both sides of this trial, and its degrees of freedom."""
    prior = series.prior
    before = series.before[series.start :] if prior.variance else series.before
    sides = [(variance(side), len(side) - 1) for side in (before, series.after) if side]
    return pool([(prior.variance, prior.df), *sides])


def error(evidence: Evidence) -> float:
    """The standard error that the noise between runs gives the gain."""
    spread = max(run_variance(evidence.main)[0], evidence.case_noise or 0.0)
    return math.sqrt(2 * spread / len(evidence.main.differences))


def significant(evidence: Evidence) -> bool:
    """The level is divided among the patches of the line, since a false keep would bring in them all."""
    share, gains = 1 + evidence.ancestors, [evidence.sign * one for one in evidence.main.differences]
    if evidence.case_noise is not None:
        standard = max(error(evidence), math.sqrt(variance(gains) / len(gains)))
        return evidence.gain > critical(ALPHA / 2 / share, max(run_variance(evidence.main)[1], 1)) * standard
    if len(gains) < MIN_PAIRS or evidence.gain <= 0:
        return False
    alpha = look_alpha(evidence.max_repeats) / share
    series = _on_its_scale(evidence.main)
    gain = evidence.sign * (series.candidate - series.kept)
    margin = min(_paired_margin(series, alpha), _pooled_margin(series, alpha))
    return gain > margin or _clipped_z(gains) > critical(2 * alpha)


def _clipped_z(gains: list[float]) -> float:
    """With no pair counting for more than the middle one, a few wild runs cannot hide a steady gain."""
    limit = median(map(abs, gains))
    clipped = [max(-limit, min(gain, limit)) for gain in gains]
    return sum(clipped) / math.hypot(*clipped) if limit else 0.0


def _on_its_scale(series: Series) -> Series:
    """Logarithms where one side is a multiple of the other, as a timer's noise shrinks with the time."""
    low, high = sorted((series.before, series.after), key=min)
    if min(*low, series.prior.level) <= 0 or min(high) < FOLD * max(low):
        return series
    prior = series.prior.model_copy(update={"variance": series.prior.variance / series.prior.level**2})
    before, after = (tuple(map(math.log, side)) for side in (series.before, series.after))
    return series.model_copy(update={"prior": prior, "before": before, "after": after})


def _paired_margin(series: Series, alpha: float) -> float:
    """A paired t test: it assumes nothing from earlier runs, and cancels what a shared seed causes."""
    pairs = len(series.differences)
    spread = max(variance(series.differences), _step(series) ** 2 / 2)
    return critical(alpha / 2, pairs - 1) * math.sqrt(spread / pairs)


def _step(series: Series) -> float:
    """The resolution of a score that repeats values. Its differences can agree by chance."""
    values = sorted(series.before + series.after)
    gaps = [high - low for low, high in pairwise(values) if not same(low, high)]
    return min(gaps, default=0.0) if len(gaps) < len(values) - 1 else 0.0


def _pooled_margin(series: Series, alpha: float) -> float:
    """A t test that borrows the variance of earlier runs, and so needs fewer pairs."""
    pairs, prior = len(series.differences), series.prior
    before = series.before[series.start :]
    usual, _ = pool([(prior.variance, prior.df), (variance(before), len(before) - 1)])
    spread, df = run_variance(series)
    if len(series.after) > 2 and variance(series.after) > WILDER * usual:
        spread, df = (variance(series.after) + usual) / 2, len(series.after) - 1
    own = variance(series.differences)  # so that one outlier cannot carry the mean
    return critical(alpha, df) * math.sqrt(max(2 * spread, own, _step(series) ** 2 / 2) / pairs)


def clear_loss(evidence: Evidence) -> bool:
    """Whether a first run is so far behind the kept code's known level that no more are needed."""
    series, prior = evidence.main, evidence.main.prior
    margin = max(CLEAR_LOSS_SD, critical(0.05, prior.df or None)) * math.sqrt(prior.variance)
    behind = evidence.sign * (prior.level - series.after[0])
    return not evidence.stale and evidence.gain < 0 and behind > margin * math.sqrt(1 + 1 / prior.runs)


def hopeless(evidence: Evidence) -> bool:
    """Whether more runs are unlikely to end in a keep. Stopping never keeps, so it may trust old runs."""
    series, prior = evidence.main, evidence.main.prior
    gains = [evidence.sign * one for one in series.differences]
    spread, _ = run_variance(series)
    if (len(gains) > 2 and max(gains) <= 0) or evidence.gain + 2 * error(evidence) < evidence.min_delta:
        return True
    wins = [evidence.sign * (new - old) > 0 for old, new in zip(series.before, series.after, strict=True)]
    if mean(wins) > WINNING or (len(gains) > 1 and min(gains) > 0):
        return False
    moved = abs(series.kept - prior.level) > CLEAR_LOSS_SD * math.sqrt(spread / len(gains))
    old = 0 if moved or not prior.variance else prior.runs
    level = (old * prior.level + len(gains) * series.kept) / (old + len(gains))
    after = series.after if old else series.after[series.start :]
    weight = 1 / len(after) + 1 / (old + len(gains))
    gain = evidence.sign * (mean(after) - level)
    return gain <= math.sqrt(spread) * (TARGET_SD / 2 - GIVE_UP * weight / TARGET_SD)

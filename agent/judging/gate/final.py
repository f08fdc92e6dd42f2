"""The figures that a run reports: measured afresh, so that no lucky run is among them."""

import math

from ...goal.model import Track
from ..metric import Metric
from .evidence import Change, Estimate
from .intervals import cases_cover_noise, change
from .runs import Measure, Pairs
from .stats import critical, mean, variance

FEWEST_PAIRS, USUAL_PAIRS, MOST_PAIRS = 3, 10, 20
CLEAR, CLEAR_LATER = 0.001, 0.005  # far stricter than the interval, so that stopping does not bend it


def measure_final(
    baseline: Measure, final: Measure | None, track: Track, noisy: bool, aggregate: Metric | None = None
) -> tuple[dict[str, Change], int]:
    """Every metric's change, and the runs made of each side. `final` is None where nothing was kept."""
    pairs = Pairs(baseline, final, track, aggregate)
    most = min(MOST_PAIRS if final else FEWEST_PAIRS, track.max_repeats or MOST_PAIRS) if noisy else 1
    while len(pairs.after) < most and not _clear(pairs):
        pairs.run_both()
    runs = pairs.before + pairs.after
    names = [name for name in runs[0].metrics if all(name in run.metrics for run in runs)]
    changes = {name: change(name, pairs.before, pairs.after, pairs.formula_of(name)) for name in names}
    if final is None or track.max_repeats == 1 or pairs.unexplained_gaps:
        changes = {
            name: one.model_copy(update={"delta": Estimate(value=one.delta.value)})
            for name, one in changes.items()
        }
    return changes, len(pairs.after)


def _clear(pairs: Pairs) -> bool:
    track, count = pairs.track, len(pairs.after)
    if cases_cover_noise(pairs.formula, pairs.before, pairs.after, track.metric):
        return True
    if count < FEWEST_PAIRS:
        return False
    gains = [
        track.sign * (new.metrics[track.metric] - old.metrics[track.metric])
        for old, new in zip(pairs.before, pairs.after, strict=True)
    ]
    gain, error = mean(gains), math.sqrt(variance(gains) / count)
    if count < USUAL_PAIRS:
        return abs(gain) >= critical(CLEAR, count - 1) * error
    return not 0 < gain < critical(CLEAR_LATER, count - 1) * error

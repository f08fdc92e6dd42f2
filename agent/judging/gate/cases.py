"""Is a gain more than a reshuffle of which cases fail?"""

import math
from collections import defaultdict
from collections.abc import Sequence

from ...goal.model import Track
from ..evaluation.results import Measurement
from .evidence import Evidence, Tally
from .stats import critical, mean, same

ALPHA = 0.025  # the chance of keeping a reshuffle, early in a run
ALPHA_FLOOR = 0.002
FREE_ATTEMPTS = 10  # at the full ALPHA: this many at the start, and as many again for each keep
POOL_Z = 0.8  # a gain this large is worth pooling
POOL_BIAS = 1.3  # the z that a reshuffle brings to the pool by having been picked for it

Rows = dict[tuple[str, str], float]


def shares(run: Measurement, metric: str) -> Rows:
    """Each case's value of `metric`; empty unless the metric is a mean over cases."""
    return {(case.split, case.id): case.values[metric] for case in run.cases if metric in case.values}


def merits(run: Measurement, track: Track) -> Rows:
    """Each case's result, signed so that higher is better."""
    values = shares(run, track.metric)
    if values:
        return {key: track.sign * value for key, value in values.items()}
    return {(case.split, case.id): case.score for case in run.cases}


def differences(before: Rows, after: Rows) -> Rows:
    """After minus before. Where a metric does not apply to a case, the case counts as average."""
    if not before or not after:
        return {}
    average = mean(list(before.values()))
    pairs = ((key, before.get(key, average), after.get(key, average)) for key in before | after)
    return {key: 0.0 if old == new or same(old, new) else new - old for key, old, new in pairs}


def tally(before: Sequence[Measurement], after: Sequence[Measurement], track: Track) -> Tally | None:
    gains = defaultdict(list)
    for parent, candidate in zip(before, after, strict=False):
        old, new = ({(case.split, case.id) for case in run.cases} for run in (parent, candidate))
        for key, gain in differences(merits(parent, track), merits(candidate, track)).items():
            if gain and key in old and key in new:
                gains[key].append(gain)
    if not gains:
        return None
    pairs = min(len(before), len(after))
    means = [math.fsum(changes) / pairs for changes in gains.values()]
    steady = [changes for changes in gains.values() if len(changes) == pairs]
    return Tally(
        better=sum(min(changes) > 0 for changes in steady),
        worse=sum(max(changes) < 0 for changes in steady),
        net=math.fsum(means),
        squares=math.fsum(gain**2 for gain in means),
    )


def convincing(evidence: Evidence) -> bool:
    cases = evidence.tally
    if cases is None or (cases.worse == 0 and not evidence.held_out):
        return True
    allowance = FREE_ATTEMPTS * (evidence.keeps + 1) / max(evidence.attempts, 1)
    alpha = max(ALPHA * min(allowance, 1), ALPHA_FLOOR)
    z = cases.z
    if cases.worse == 0 and not evidence.main.noisy:
        # A reshuffle seldom breaks nothing, so the sign alone counts, at an easier level.
        z, alpha = math.sqrt(cases.better), 2 * alpha
    selection = POOL_BIAS * evidence.luck * math.sqrt(evidence.pooled) if evidence.pooled > 1 else 0.0
    return z - selection >= critical(alpha)


def luck(earlier: Sequence[Evidence]) -> float:
    """Reshuffles give small losses as often as small gains, so losses tell how many gains are luck."""
    scores = [one.tally.z for one in earlier if one.tally and one.pooled == 1]
    gains = sum(z >= POOL_Z for z in scores)
    losses = sum(-critical(ALPHA_FLOOR) < z <= -POOL_Z for z in scores)
    return min((losses + 0.5) / (gains + 0.5), 1.0)

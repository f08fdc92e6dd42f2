"""Whether the kept code does worse on held-out rows than its train score lets the model believe."""

import math

from ..journal.state import TrackState
from ..judging.evaluation.results import Measurement

ONE_SIDED = 1.645 / 1.96  # turns the margin of a 95% interval into that of a one-sided test at 5%


def is_overfitted(own: TrackState, train: Measurement) -> bool:
    """`train` is the kept code's. The answer changes only with a keep, so it says little of the gate's rows.

    The gate's margin is widened by what it would be on as few rows as train has.
    """
    verdict, metric = own.line.kept.verdict, own.goal.metric
    sizes = own.baseline.data.sizes if own.baseline else {}
    if not (verdict and sizes.get("train") and sizes.get("gate") and metric in train.metrics):
        return False
    gate = verdict.changes[metric].after
    if gate.low is None or gate.high is None:
        return False
    margin = (gate.high - gate.low) / 2 * math.sqrt(1 + sizes["gate"] / sizes["train"])
    return own.goal.sign * (train.metrics[metric] - gate.value) > ONE_SIDED * margin

"""Is a candidate so bad on its first rows that the others need not be paid for?"""

from ...goal.model import Track
from ..evaluation.results import Measurement
from ..metric import Metric
from . import cases

CLEAR_LOSS = 2.5  # standard errors


def worth_finishing(
    parent_train: Measurement, first_rows: Measurement, track: Track, aggregate: Metric | None = None
) -> bool:
    tally = cases.tally([parent_train], [first_rows], track)
    return tally is None or tally.z > -CLEAR_LOSS

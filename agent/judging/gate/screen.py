"""Is a candidate so bad on its first rows that the others need not be paid for?"""

from ...goal.model import Track
from ..evaluation.results import Measurement
from ..metric import Metric
from .formula import recognise

CLEAR_LOSS = 2.5  # standard errors


def worth_finishing(
    parent_train: Measurement, first_rows: Measurement, track: Track, aggregate: Metric | None = None
) -> bool:
    """False only where the candidate is clearly behind its parent on the rows that both have run."""
    ids = {case.id for case in parent_train.cases} & {case.id for case in first_rows.cases}
    runs = [run for run in (parent_train, first_rows) if track.metric in run.metrics]
    formula = recognise(track.metric, runs, aggregate=aggregate)
    if not (ids and formula):
        return True
    old, new = (
        Measurement(metrics={}, cases=tuple(case for case in run.cases if case.id in ids))
        for run in (parent_train, first_rows)
    )
    loss = track.sign * (formula.figure(old.cases) - formula.figure(new.cases))
    return not (loss > 0 and loss > CLEAR_LOSS * formula.error([old], [new]))

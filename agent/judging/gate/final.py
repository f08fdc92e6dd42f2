"""The figures that a run reports: measured afresh, so that no lucky run is among them."""

from ...goal.model import Track
from ..evaluation.results import Measurement
from ..metric import Metric
from .evidence import Change, Estimate
from .intervals import change
from .trial import Measure, checked, run_pair

FINAL_RUNS = 10


def measure_final(
    baseline: Measure, final: Measure | None, track: Track, noisy: bool, aggregate: Metric | None = None
) -> tuple[dict[str, Change], int]:
    """Every metric's change, and the runs made of each side. `final` is None where nothing was kept."""
    runs = min(FINAL_RUNS, track.max_repeats or FINAL_RUNS) if noisy else 1
    baseline = checked(baseline, track)
    before: list[Measurement] = []
    after: list[Measurement] = []
    if final is None:
        before = after = [baseline(repeat) for repeat in range(runs)]
    else:
        for _ in range(runs):
            run_pair(baseline, checked(final, track), before, after)
    names = [name for name in before[0].metrics if all(name in run.metrics for run in before + after)]
    changes = {name: change(name, before, after) for name in names}
    if final is None:
        changes = {name: one.model_copy(update={"delta": Estimate(value=0)}) for name, one in changes.items()}
    return changes, runs

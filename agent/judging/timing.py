"""Checks a speed-up that the evaluator reports against what the harness saw from outside."""

import re
from collections.abc import Sequence
from statistics import median

from ..goal.model import Track
from ..text import number
from .evaluation.results import Measurement

UNITS = {
    "s|secs?|seconds?": 1.0,
    "ms|msecs?|millis|milliseconds?": 1e-3,
    "us|µs|usecs?|micros|microseconds?": 1e-6,
    "ns|nanos|nanoseconds?": 1e-9,
}
LARGE_GAIN = 3  # times faster
VISIBLE_SHARE = 0.1  # of the process; a smaller saving can be lost in its noise


def contradiction(track: Track, kept: Sequence[Measurement], candidate: Sequence[Measurement]) -> str | None:
    """Why the reported speed-up cannot be real, or None."""
    words = re.split(r"[\W_]+", track.metric.lower())
    unit = next((size for names, size in UNITS.items() for word in words if re.fullmatch(names, word)), None)
    if track.function or track.direction != "minimize" or not (unit and kept and candidate):
        return None
    before, after = (unit * median(run.metrics[track.metric] for run in runs) for runs in (kept, candidate))
    old, new = (min(run.cpu_seconds or run.seconds for run in runs) for runs in (kept, candidate))
    waited = min(run.seconds for run in kept) - min(run.seconds for run in candidate)
    claimed = before - after
    if before < LARGE_GAIN * after or not VISIBLE_SHARE * old <= claimed <= old:
        return None
    if abs(old - new) > claimed or waited > claimed:
        return None
    return (
        f"The evaluator reports {number(claimed)} s saved, but its process did as much work as before. "
        "The work has moved out of the timed part, or the clock has changed."
    )

"""Whether a metric's name says that it is about time."""

import re

TIME = re.compile(
    r"(?<![a-z])(\w*seconds?|secs?|[mun]?s|minutes|(run|wall)?time|latency|duration|elapsed)(?![a-z])"
)
SPEED = re.compile(
    r"(?<![a-z])([mnuµ]?s|[a-z]*sec(ond)?s?|[a-z]*time|latency|duration|elapsed|speed(up)?|throughput"
    r"|[qrf]ps|ops|cpu|cycles|instructions|[a-z]?flops)(?![a-z])"
)


def names_a_time(metric: str) -> bool:
    return bool(TIME.search(metric.lower()))


def names_a_speed(metric: str) -> bool:
    """A time, a rate or a count of work: anything that a benchmark reports."""
    return bool(SPEED.search(metric.lower()))

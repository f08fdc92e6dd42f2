"""Figures with a unit, such as `1.25x` or `41 ms`."""

import re
from typing import Any

from ...errors import EvaluationFailed
from .base import Setup
from .memory import TrackRecords, short_hash

_DIGITS = r"[-+]?(?:\d+(?:\.\d*)?|\.\d+)(?:e[-+]?\d+)?"
_REMARK = r"(?:\s+\(.*\)|\s*(?:±|\+/-).*)?"
NUMBER = re.compile(rf"({_DIGITS}|[-+]?(?:nan|inf|infinity))\s?%?{_REMARK}", re.I)
_WITH_UNIT = re.compile(rf"({_DIGITS})\s?((?:[^\W\d]|[×/])+(?: [^\W\d]+)?){_REMARK}", re.I)

_PREFIXES = {"n": 1e-9, "u": 1e-6, "µ": 1e-6, "μ": 1e-6, "m": 1e-3, "": 1.0, "k": 1e3, "K": 1e3, "M": 1e6}
_PREFIXES |= {"G": 1e9, "T": 1e12, "Ki": 2.0**10, "Mi": 2.0**20, "Gi": 2.0**30, "Ti": 2.0**40}
_WORDS = {
    word: size
    for words, size in {
        "sec secs second seconds": (1.0, "s"),
        "msec millisecond milliseconds": (1e-3, "s"),
        "usec microsecond microseconds": (1e-6, "s"),
        "nsec nanosecond nanoseconds": (1e-9, "s"),
        "min mins minute minutes": (60.0, "s"),
        "h hour hours": (3600.0, "s"),
        "byte bytes": (1.0, "B"),
        "x X × times": (1.0, "x"),
    }.items()
    for word in words.split()
}


class Units:
    """A metric stays in the unit that it first came in, so that `1.2 s` is never less than `950 ms`."""

    def __init__(self, setup: Setup | None = None) -> None:
        self._memory = TrackRecords(setup) if setup else None
        self._name = f"units-{short_hash(setup.track.measured_by)}" if setup else ""
        self._known: dict[str, str] = self._memory.read(self._name) if self._memory else {}
        self.may_change = False  # the starting code is being measured, so a new unit is the user's doing

    def plain(self, name: str, raw: Any) -> Any:
        """The number that `raw` stands for, or `raw` itself if it has no unit."""
        if not isinstance(raw, str) or NUMBER.fullmatch(raw.strip()):
            return raw
        if not (match := _WITH_UNIT.fullmatch(raw.strip())):
            return raw
        value, unit = float(match[1]), match[2]
        if name in self._known and (ratio := _ratio(unit, self._known[name])):
            return value * ratio
        if name in self._known and not self.may_change:
            raise EvaluationFailed(f"The evaluator gave {name} in another unit than {self._known[name]}.")
        self._known[name] = unit
        if self._memory:
            self._memory.write(self._name, self._known)
        return value


def _ratio(unit: str, other: str) -> float | None:
    """How many of `other` make one `unit`, if they measure the same thing."""
    sizes = _readings(other)
    return next((size / sizes[base] for base, size in _readings(unit).items() if base in sizes), None)


def _readings(unit: str) -> dict[str, float]:
    """Each base unit that this may be a multiple of, with the factor."""
    top, slash, bottom = unit.partition("/")
    if top in _WORDS:
        return {_WORDS[top][1] + slash + bottom: _WORDS[top][0]}
    return {unit.removeprefix(prefix): size for prefix, size in _PREFIXES.items() if unit.startswith(prefix)}

"""How evaluators say that a solution is invalid, while they still give it a score."""

import re
from collections.abc import Mapping
from typing import Any

from ...goal.model import Track

# What OpenEvolve's and ShinkaEvolve's evaluators call it. A goal's guard covers any other name.
_FLAG = re.compile(
    r"(?:\w+\.)?(?:(?:is|all|solution)_)?(valid|validity|correct|correctness|feasible|runs_successfully)",
    re.I,
)
_REJECTION = re.compile(
    r"^\W*(?:incorrect|invalid) (?:solution|result|output|answer)s?\s*(?:[:!.].*)?$", re.I | re.M
)


def is_flag(name: str) -> bool:
    return bool(_FLAG.fullmatch(name)) and not name.startswith("artifacts.")


def objection(numbers: Mapping[str, float | None], raw: Mapping[str, Any], track: Track) -> str | None:
    """The flag that is false, in words. Flags that the goal names are left to the gate."""
    named = {track.metric, *(guard.metric for guard in track.guards)}
    for name, value in numbers.items():
        if value == 0 and is_flag(name) and name not in named:
            # `correct: 0` may count right answers. Then cases, or a score of 0, say the same.
            is_count = "correct" in name.lower() and str(raw[name]).lower() != "false"
            if not (is_count and ("cases" in raw or (track.sign > 0 and numbers.get(track.metric) == 0))):
                return f"{name}: {raw[name]}"
    return None


def rejecting_line(text: str) -> str | None:
    """Evaluators written for weco print such a line, and then the score of the wrong solution."""
    found = _REJECTION.search(text)
    return found[0].strip() if found else None

"""The study's seed, and what the two tracks share about rows and splits."""

from random import Random
from typing import Any

# Seeds 1 to 99 are for development: calibration and tuning use those, and figures come from this one.
SEED = 4660

SPLITS = ("train", "gate", "test")

Row = dict[str, Any]


def random_source(track: str, split: str, seed: int) -> Random:
    if split not in SPLITS:
        raise ValueError(f"unknown split {split!r}: use one of {', '.join(SPLITS)}")
    return Random(f"{seed}/{track}/{split}")


def first_number(split: str) -> int:
    """Where a split's numbering of readers or episodes starts, so that no two splits share an id."""
    return SPLITS.index(split) * 10_000


def unit(value: float) -> float:
    """The value held between 0 and 1, to two places."""
    return round(min(1.0, max(0.0, value)) * 100) / 100

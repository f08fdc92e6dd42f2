"""A summary of a dataset's train rows, field by field."""

import json
from collections import Counter, defaultdict
from collections.abc import Iterator
from functools import lru_cache
from itertools import islice
from statistics import median
from typing import Any

ROWS_READ, MOST_FIELDS, FEW_VALUES, DEEPEST = 2_000, 60, 12, 4


@lru_cache(maxsize=4)
def describe_fields(train_rows: bytes) -> list[str]:
    columns: defaultdict[str, list[Any]] = defaultdict(list)
    for line in train_rows.split(b"\n", ROWS_READ)[:ROWS_READ]:
        for name, value in _leaves(json.loads(line or b"{}"), "", DEEPEST):
            columns[name].append(value)
    return [f"{name[:80]}: {_describe(values)}" for name, values in islice(columns.items(), MOST_FIELDS)]


def _leaves(row: dict[str, Any], prefix: str, depth: int) -> Iterator[tuple[str, Any]]:
    for name, value in row.items():
        if isinstance(value, dict) and depth:
            yield from _leaves(value, f"{prefix}{name}.", depth - 1)
            continue
        yield prefix + name, value
        for item in value if isinstance(value, list) and depth else ():
            if not isinstance(item, dict):
                break
            yield from _leaves(item, f"{prefix}{name}[].", depth - 1)


def _describe(values: list[Any]) -> str:
    present = [value for value in values if value is not None]
    nulls = f"; {len(values) - len(present)} null" if len(present) < len(values) else ""
    if all(isinstance(value, list | dict) for value in present):
        return f"list of {_spread([len(value) for value in present or [()]])} items{nulls}"
    counts = Counter(value if isinstance(value, str | int | float) else "…" for value in present)
    if len(counts) <= FEW_VALUES and all(len(str(value)) <= 40 for value in counts):
        return (
            ", ".join(f"{json.dumps(value, ensure_ascii=False)} ×{n}" for value, n in counts.most_common())
            + nulls
        )
    if all(isinstance(value, int | float) for value in present):
        return f"number, {_spread(present)}{nulls}"
    lengths = _spread([len(str(value)) for value in present])
    return f"text of {lengths} characters, {len(counts)} different{nulls}"


def _spread(numbers: list[Any]) -> str:
    return f"{min(numbers):.6g} to {max(numbers):.6g} (median {median(numbers):.6g})"

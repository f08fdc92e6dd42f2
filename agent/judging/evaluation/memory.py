"""What an evaluator keeps between runs: digests of the train rows that a model has seen, and units."""

import hashlib
import json
from collections.abc import Mapping, Sequence
from typing import Any

from ...atomic import write_whole
from .base import Setup
from .bookkeeping import FEWEST_DISTINCT, Table
from .datasets import folded

Columns = Mapping[str, Sequence[str]]


def short_hash(text: str) -> str:
    return hashlib.blake2b(text.encode(), digest_size=8).hexdigest()


class TrackRecords:
    """One track's JSON files, by name."""

    def __init__(self, setup: Setup) -> None:
        self.folder = setup.memory and setup.memory / f"track-{short_hash(setup.track.name)}"

    def names(self, prefix: str) -> list[str]:
        return sorted(path.stem for path in self.folder.glob(f"{prefix}*.json")) if self.folder else []

    def read(self, name: str) -> dict[str, Any]:
        path = self.folder and self.folder / f"{name}.json"
        return dict(json.loads(path.read_bytes())) if path and path.exists() else {}

    def write(self, name: str, data: Mapping[str, Any]) -> None:
        if self.folder:
            self.folder.mkdir(parents=True, exist_ok=True)
            write_whole(self.folder / f"{name}.json", json.dumps(data).encode())


def shown_earlier(setup: Setup, table: Table, fields: Sequence[str], train: Sequence[int]) -> set[int]:
    """The rows of `table` that were train rows of another split. Remembers these `train` rows in turn."""
    memory = TrackRecords(setup)
    if not memory.folder:
        return set()
    now = {folded(field): list(map(short_hash, table.columns[field])) for field in fields}
    own = {field: [column[row] for row in train] for field, column in now.items()}
    name, names = f"shown-{short_hash(json.dumps(own))}", memory.names("shown-")
    if setup.shows_train and name not in names:
        memory.write(name, own)
    return set().union(*(_found(now, memory.read(other)) for other in names if other != name))


def _found(now: Columns, then: Columns) -> set[int]:
    """Compares by the fields that both have, so that adding, changing or renaming one hides nothing."""
    shared = {field: old for field in now if (old := _counterpart(field, now, then))}
    unchanged = {field: old for field, old in shared.items() if _holds_most(now[field], then[old])}
    distinct = len(set(zip(*then.values(), strict=True)))
    found: set[int] = set()
    for fields in (shared, unchanged):
        seen = set(zip(*(then[old] for old in fields.values()), strict=True))
        tells_rows_apart = len(seen) >= max(0.9 * distinct, FEWEST_DISTINCT / 2)
        if len(fields) == len(now) or tells_rows_apart:
            keys = zip(*(now[field] for field in fields), strict=True)
            found.update(row for row, key in enumerate(keys) if key in seen)
    return found


def _counterpart(field: str, now: Columns, then: Columns) -> str | None:
    """The field of this name, or one that is gone and had these values, nearly one for each row."""
    if field in then:
        return field
    gone = (old for old, column in then.items() if old not in now and len(set(column)) > len(column) / 2)
    return next((old for old in gone if _holds_most(now[field], then[old])), None)


def _holds_most(column: Sequence[str], earlier: Sequence[str]) -> bool:
    values = set(earlier)
    return len(values.intersection(column)) > len(values) / 2

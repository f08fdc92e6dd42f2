"""Chooses the train cases that a prompt shows, and writes them in few tokens."""

import json
import zlib
from collections import Counter
from collections.abc import Iterable, Iterator, Sequence
from dataclasses import dataclass
from itertools import chain, zip_longest
from typing import Any

from ..judging.evaluation.results import Case
from ..text import clip

CHARACTERS = 14_000  # for the failing cases of one prompt
FEWEST, MOST = 12, 60
SLOWEST_SHOWN = 3  # the profile says more than slow inputs do
PASSING_SHARE = 3  # one passing case for so many failing ones
LONGEST_CASE = 2_500


@dataclass(frozen=True)
class Sample:
    tags: list[tuple[str, int]]
    focus: str | None
    failing: list[Case]
    passing: list[Case]


def choose(
    cases: Sequence[Case], sign: int, salt: str, focus_rank: int | None, timed: bool = False
) -> Sample:
    """Varied failures from every cluster. A focus gets every other place."""

    def order(case: Case) -> int:
        return zlib.crc32(f"{salt} {case.id}".encode())

    failing = sorted((case for case in cases if case.passed is False), key=order)
    passing = sorted((case for case in cases if case.passed), key=order)
    if not failing and not passing:
        failing = sorted(cases, key=lambda case: sign * case.score)
    tags = Counter(tag for case in failing for tag in case.tags).most_common()
    tags.sort(key=lambda counted: (-counted[1], counted[0]))
    clusters = [[case for case in failing if tag in case.tags] for tag, _ in tags[:MOST]]
    # One from each cluster, then as they come, so that large clusters get their share.
    ranked: Iterable[Case] = chain((cluster[0] for cluster in clusters[:FEWEST]), failing)
    focus = None
    if focus_rank is not None and clusters:
        focus = tags[focus_rank % len(clusters)][0]
        ranked = filter(None, chain.from_iterable(zip_longest(clusters[focus_rank % len(clusters)], ranked)))
    shown = list(_within_budget(ranked, SLOWEST_SHOWN if timed else MOST))
    shown.sort(key=lambda case: case.tags)
    return Sample(tags, focus, shown, passing[: max(2, len(shown) // PASSING_SHARE)])


def _within_budget(cases: Iterable[Case], most: int) -> Iterator[Case]:
    seen: set[str] = set()
    left = CHARACTERS
    for case in cases:
        if left <= 0 or len(seen) == most:
            return
        if case.id not in seen:
            seen.add(case.id)
            left -= len(Layout([case]).lines(case)) + min(len(case.detail), LONGEST_CASE)
            yield case


def as_jsonl(cases: Iterable[Case]) -> bytes:
    """For the workspace: every train case with its result."""
    names = ("id", "score", "passed", "tags", "detail", "label", "prediction")
    lines = ({name: getattr(case, name) for name in names} | {"row": _row(case)} for case in cases)
    return "".join(json.dumps(line) + "\n" for line in lines).encode()


def _row(case: Case) -> dict[str, Any]:
    return dict(json.loads(case.input or "{}"))


def _flat(value: dict[str, Any], prefix: str = "") -> dict[str, Any]:
    flat: dict[str, Any] = {}
    for name, item in value.items():
        flat |= _flat(item, f"{prefix}{name}.") if item and isinstance(item, dict) else {prefix + name: item}
    return flat


def _is_table(value: Any) -> bool:
    return isinstance(value, list) and bool(value) and all(isinstance(item, dict) for item in value)


def _records(case: Case) -> Iterator[tuple[str, dict[str, Any]]]:
    """The row's own fields, then one record for each item of a list of objects."""
    fields = _flat(_row(case))
    said: tuple[object, ...] = ([], case.id)  # a list with no lines below is empty, and the id heads the case
    yield "row", {name: value for name, value in fields.items() if not _is_table(value) and value not in said}
    for name, value in fields.items():
        yield from ((name, _flat(item)) for item in (value if _is_table(value) else ()))


class Layout:
    """Writes rows as bare values under one legend, since field names are most of a row's JSON."""

    def __init__(self, cases: Iterable[Case]) -> None:
        self.columns: dict[str, dict[str, None]] = {}
        for kind, record in chain.from_iterable(map(_records, cases)):
            if record:
                self.columns.setdefault(kind, {}).update(dict.fromkeys(record))

    def lines(self, case: Case) -> str:
        lines = []
        for kind, record in _records(case):
            cells = (_cell(record[name]) if name in record else "-" for name in self.columns.get(kind, ()))
            lines += [f"{kind}: {'|'.join(cells)}"] if record else []
        return clip("\n".join(lines), LONGEST_CASE)


def _cell(value: Any) -> str:
    return json.dumps(value, ensure_ascii=False, separators=(",", ":"))

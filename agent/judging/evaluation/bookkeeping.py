"""Fields that say where a row came from rather than what it is, found from the values themselves."""

import math
import re
from collections import Counter
from collections.abc import Iterable, Iterator, Sequence
from functools import cached_property
from itertools import groupby, pairwise
from typing import Any

from .datasets import Row, fields_of, matching, normal_text

FEWEST_DISTINCT = 20  # fields with fewer combinations than this describe kinds of row, not rows
SHORTEST_CONTENT = 16  # characters in a row, on average
MOST_COPIES = 8  # of a row, on average; a value that comes more often is a category
SURE = 4.5  # standard errors
LAGS = (1, 2, 3)
SORTED_RUNS = 0.05  # a sorted file turns the other way at fewer of its rows than this

_TOKEN = re.compile(r"\S{0,200}|(?:\w{3},? )*[\d/.:,+ t-]+(?:\w{3} [\d:+ -]+)?(?:[ap]m|z|utc|gmt)?")
_SERIAL = re.compile(r"[0-9a-f]{8,}|\d+")
_DECIMAL = re.compile(r"-?\d{0,8}\.\d+(e[-+]?\d+)?")  # a measured quantity; a timestamp has more digits


class Table:
    """The rows of one or more sources, as columns of normalised text."""

    def __init__(self, sources: Sequence[Sequence[Row]], labels: Sequence[str]) -> None:
        self.rows = [row for rows in sources for row in rows]
        self.labels = labels
        self.inputs = [field for field in fields_of(self.rows) if field not in labels]
        self.columns = {field: self._column(field) for field in [*self.inputs, *labels]}
        self.spans: list[range] = []
        for rows in sources:
            start = self.spans[-1].stop if self.spans else 0
            self.spans.append(range(start, start + len(rows)))
        self.ids = matching(self.inputs, ["id", "*_id"])

    def _column(self, field: str) -> list[str]:
        return ["" if row.get(field) is None else normal_text(row[field]) for row in self.rows]

    def keys(self, fields: Sequence[str]) -> list[str]:
        columns = [self.columns[field] for field in fields]
        return list(map("\0".join, zip(*columns, strict=True))) if columns else [""] * len(self.rows)

    def without(self, fields: Iterable[str]) -> list[str]:
        dropped = set(fields)
        return [field for field in self.inputs if field not in dropped]

    @cached_property
    def tokens(self) -> list[str]:
        """Fields that hold one word, number or time, rather than prose or a structure."""
        return [
            field
            for field in self.inputs
            if all(map(_TOKEN.fullmatch, set(self.columns[field])))
            and not any(isinstance(row.get(field), list | dict) for row in self.rows)
        ]

    @cached_property
    def serials(self) -> list[str]:
        """Fields with another value in each row of a source: counters, hashes, file names and times."""
        return [field for field in self.inputs if self._is_serial(field)]

    def _is_serial(self, field: str) -> bool:
        column = self.columns[field]
        if any(len(set(column[span.start : span.stop])) < len(span) for span in self.spans):
            return False
        if field in self.ids:
            return True
        return field in self.tokens and all(map(_SERIAL.search, column)) and not _are_decimals(column)

    def content_fields(self) -> list[str]:
        """The fields that make a row what it is. Rows that agree in them are one row."""
        fields = self.without(field for field in self.serials if field in self.ids)
        fields = fields if len(set(self.keys(fields))) >= FEWEST_DISTINCT else self.inputs
        known = self.keys(fields)
        counters = [field for field in self.serials if self._is_bookkeeping(field, self.spans[0])]
        guesses = [self.tokens + self.ids] if self.labels else []
        for dropped in [*guesses, counters]:
            rest = [field for field in fields if field not in dropped]
            if rest != fields and self._are_copies(self.keys(rest), known):
                return rest
        return next(([field] for field in fields if self._is_whole_row(field, known)), fields)

    def _is_whole_row(self, field: str, known: list[str]) -> bool:
        """Whether this text comes a few times over, always with its label, whatever stands beside it."""
        column, labels = self.columns[field], self.keys(self.labels)
        distinct = set(column)
        if field in self.ids or len(distinct) < max(FEWEST_DISTINCT, len(column) / MOST_COPIES):
            return False
        if sum(map(len, distinct)) < SHORTEST_CONTENT / 2 * len(distinct) or _are_decimals(column):
            return False
        expected_conflicts = (len(set(known)) - len(distinct)) * (1 - _chance(labels))
        return expected_conflicts >= 10 and len(set(zip(column, labels, strict=True))) == len(distinct)

    def _are_copies(self, keys: list[str], known: list[str]) -> bool:
        """Whether rows that newly share one of `keys` are the same row, as their labels would show."""
        if len(set(keys)) < FEWEST_DISTINCT or sum(map(len, keys)) < SHORTEST_CONTENT * len(keys):
            return False
        first: dict[str, int] = {}
        pairs = [(first.setdefault(key, row), row) for row, key in enumerate(keys)]
        pairs = [(one, other) for one, other in pairs if known[one] != known[other]]
        labels = self.keys(self.labels)
        conflicts = sum(labels[one] != labels[other] for one, other in pairs)
        return bool(pairs) and conflicts <= len(pairs) * (1 - _chance(labels)) / 2

    def leaking_fields(self) -> list[str]:
        """Bookkeeping from which the label can be told, such as the row numbers of a sorted file."""
        nearly_unique = [
            field
            for field in self.inputs
            if field in self.serials or len(set(self.columns[field])) > 0.9 * len(self.rows)
        ]
        leaking = [
            field
            for field in nearly_unique
            if any(self._is_bookkeeping(field, span) and self._tells(field, span) for span in self.spans)
        ]
        leaking = list(dict.fromkeys([*leaking, *self._sorted_with_labels()]))
        rest = self.without(leaking)
        if rest and len(set(self.keys(rest))) < FEWEST_DISTINCT:  # then these fields are the real input
            return [field for field in leaking if field in self.ids]
        return leaking if rest else []

    def _sorted_with_labels(self) -> Iterator[str]:
        """In a source that is sorted by label, the fields that rise with it, such as a page or a date."""
        labels = self.keys(self.labels)
        for span in self.spans:
            classes = [label for label, _ in groupby(labels[span.start : span.stop])]
            if not 1 < len(classes) == len(set(classes)) <= len(span) / FEWEST_DISTINCT:
                continue
            for field in self.tokens:
                values = [value for value, _ in groupby(self.columns[field][span.start : span.stop])]
                counts = len(values) > 1 and all(map(_SERIAL.search, values)) and not _are_decimals(values)
                if counts and all(_padded(one) < _padded(other) for one, other in pairwise(values)):
                    yield field

    def _is_bookkeeping(self, field: str, span: range) -> bool:
        """An id, a number that counts or follows the rows, or text in a few patterns around a serial."""
        values = self.columns[field][span.start : span.stop]
        if field in self.ids:
            return True
        if field not in self.tokens or _are_decimals(values) or not all(map(_SERIAL.search, values)):
            return False
        if all(re.fullmatch(r"\d{1,15}(\.\d+)?", value) for value in values):
            numbers = list(map(float, values))
            follows_rows = numbers in (sorted(numbers), sorted(numbers, reverse=True))
            return follows_rows or max(numbers) - min(numbers) < 2 * len(self.rows)
        patterns = {re.sub(r"[0-9a-f]+", "#", value) for value in values}
        return len(patterns) <= max(len(values) / 10, FEWEST_DISTINCT)

    def _tells(self, field: str, span: range) -> bool:
        """Whether rows that are neighbours by `field` share a label more, or less, often than by chance."""
        column = self.columns[field]
        orders = [
            sorted(span, key=lambda row: (_SERIAL.sub("#", column[row]), _padded(column[row]))),
            sorted(span, key=lambda row: _padded(" ".join(re.findall(r"\d+", column[row])))),
            sorted(span, key=lambda row: column[row][::-1]),  # odd and even numbers
        ]
        # One owner's rows, such as a user's, are expected to be alike.
        owners = [self.columns[name] for name in self.ids if name != field]
        owners = [owner for owner in owners if len(set(owner)) >= FEWEST_DISTINCT / 2]
        for label in (label for label in self.labels if not self._is_trend(field, label, orders[1])):
            classes = dict(zip(span, _classes(self.columns[label][span.start : span.stop]), strict=True))
            chance = _chance(list(classes.values()))
            for order in (order[::lag] for order in orders for lag in LAGS):
                pairs = [(a, b) for a, b in pairwise(order) if all(own[a] != own[b] for own in owners)]
                same = sum(classes[a] == classes[b] for a, b in pairs)
                if abs(same - chance * len(pairs)) > SURE * math.sqrt(len(pairs) * chance * (1 - chance)) + 1:
                    return True
        return False

    def _is_trend(self, field: str, label: str, order: list[int]) -> bool:
        """Whether a quantity moves with a day or a year, rather than the rows having been sorted by it."""
        try:
            values = [float(self.columns[label][row]) for row in order]
        except ValueError:
            return False
        if field in self.ids or len(set(values)) <= FEWEST_DISTINCT:
            return False
        rises = [one < other for one, other in pairwise(values) if one != other]
        return min(sum(rises), len(rises) - sum(rises)) > SORTED_RUNS * len(rises)


def _are_decimals(values: Sequence[str]) -> bool:
    return any(map(_DECIMAL.fullmatch, values))


def _padded(text: str) -> str:
    """Sorts 9 before 10."""
    return re.sub(r"\d+", lambda digits: digits[0].zfill(20), text)


def _chance(labels: Sequence[Any]) -> float:
    """That two rows picked at random share a label."""
    counts = Counter(labels).values()
    return sum(count * (count - 1) for count in counts) / max(1, len(labels) * (len(labels) - 1))


def _classes(labels: Sequence[str]) -> Sequence[Any]:
    """Quantities are put in four classes of equal size."""
    try:
        ranked = sorted(set(labels), key=float)
    except ValueError:
        return labels
    quarters = {label: 4 * rank // len(ranked) for rank, label in enumerate(ranked)}
    return [quarters[label] for label in labels] if len(ranked) > FEWEST_DISTINCT else labels

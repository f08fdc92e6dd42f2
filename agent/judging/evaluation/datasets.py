"""Labelled rows: read from a file, named, and split."""

import csv
import hashlib
import io
import json
import re
import unicodedata
from collections import Counter
from collections.abc import Iterable, Iterator, Mapping, Sequence
from decimal import Decimal, InvalidOperation
from fnmatch import fnmatchcase
from functools import lru_cache
from itertools import islice, zip_longest
from pathlib import Path
from typing import Any

from ...errors import InputError
from ...goal.reader import read_text
from .results import Split

Row = dict[str, Any]

MAX_BYTES = 200_000_000
MAX_ROWS = 1_000_000
SEPARATORS = ",\t;|"
HEADER_WITHIN = 30  # lines
SHARES: dict[Split, int] = {"train": 35, "gate": 40, "test": 25}

_STRAIGHT_QUOTES = str.maketrans("‘’“”", "''\"\"")
_CONTENT = re.compile(r"\S")

_sorted_json = json.JSONEncoder(sort_keys=True).encode
as_json = json.JSONEncoder(ensure_ascii=False, separators=(",", ":")).encode


def read_rows(path: Path, name: str, labels: Sequence[str]) -> list[Row]:
    """The rows of a JSONL, JSON, CSV or TSV file. `labels` help to find a table's header."""
    suffix = path.suffix.lower()
    if suffix not in (".jsonl", ".ndjson", ".json", ".csv", ".tsv", ".txt"):
        raise InputError(f"{name} is not a kind of dataset that can be read. Save it as .csv or .jsonl.")
    text = read_text(path, name, MAX_BYTES)
    found = _json_rows(text, name) if "json" in suffix else _table_rows(text, name, labels)
    rows = list(islice(found, MAX_ROWS + 1))
    if not rows:
        raise InputError(f"{name} has no rows.")
    if len(rows) > MAX_ROWS:
        raise InputError(f"{name} has more than {MAX_ROWS:,} rows. Use a sample of them.")
    return _trimmed(storable(rows, text), labels) if "json" in suffix else rows


def storable(rows: list[Row], source: str) -> list[Row]:
    """JSON can spell half of a surrogate pair, as a cut-off emoji has. It becomes U+FFFD."""
    if not re.search(r"\\u[dD][89a-fA-F]", source):
        return rows
    return list(json.loads(re.sub("[\ud800-\udfff]", "\ufffd", as_json(rows))))


def _trimmed(rows: list[Row], labels: Sequence[str]) -> list[Row]:
    """Labels lose the spaces around them, as in a table, unless they are free text whose layout counts."""
    for field in matching(fields_of(rows), labels):
        texts = [row[field] for row in rows if isinstance(row.get(field), str)]
        padded = [text for text in texts if text != text.strip()]
        is_free_text = len(set(texts)) > len(texts) / 2
        if is_free_text and (len(padded) > len(texts) / 2 or any("\n" in text for text in texts)):
            continue
        for row in rows if padded else ():
            if isinstance(row.get(field), str):
                row[field] = row[field].strip()
    return rows


def _json_rows(text: str, name: str) -> Iterator[Row]:
    try:
        for start, row in _json_values(text):
            if not isinstance(row, dict):
                line = text.count("\n", 0, start) + 1
                raise InputError(f'{name}, line {line}: each row must be an object, such as {{"text": "…"}}.')
            yield row
    except json.JSONDecodeError as error:
        raise InputError(f"{name}, line {error.lineno}: this is not valid JSON ({error.msg}).") from error
    except (ValueError, RecursionError, MemoryError) as error:
        raise InputError(f"{name} holds a value that is too long or too deeply nested.") from error


def _json_values(text: str) -> Iterator[tuple[int, Any]]:
    """Values that follow one another, with their offsets. An array gives its items, one at a time."""
    decoder, end, in_array = json.JSONDecoder(), 0, False
    while (start := _past_space(text, end)) < len(text) or in_array:
        if not in_array and text[start] == "[":
            end = _past_space(text, start + 1)
            in_array = not text.startswith("]", end)
            end += not in_array
            continue
        value, end = decoder.raw_decode(text, start)
        yield start, value
        if in_array:
            end = _past_space(text, end)
            if not text.startswith((",", "]"), end):
                raise json.JSONDecodeError("Expecting ',' or ']'", text, end)
            in_array, end = text[end] == ",", end + 1


def _past_space(text: str, start: int) -> int:
    content = _CONTENT.search(text, start)
    return content.start() if content else len(text)


def _table_rows(text: str, name: str, labels: Sequence[str]) -> Iterator[Row]:
    csv.field_size_limit(MAX_BYTES)
    separator, skipped, header = _find_header(text, name, labels)
    if repeated := [field for field, count in Counter(header).items() if field and count > 1]:
        raise InputError(f"{name}, line {skipped}: two columns are named '{repeated[0]}'. Rename one.")
    label_columns = matching(header, labels)
    lines = islice(io.StringIO(text), skipped, None)
    reader = csv.reader(lines, delimiter=separator, skipinitialspace=True, strict=True)
    line = skipped + 1
    try:
        for cells in reader:
            stripped = [cell.strip() for cell in cells]
            if any(stripped[len(header) :]):
                raise csv.Error(f"{len(cells)} cells under a header of {len(header)}")
            if any(stripped) and stripped != header:
                row = {field: cell for field, cell in zip_longest(header, cells, fillvalue="") if field}
                yield row | {field: row[field].strip() for field in label_columns}
            line = skipped + reader.line_num + 1
    except csv.Error as error:
        advice = (
            f"Put a cell that holds {separator!r} or a quote in double quotes, and double its own quotes."
        )
        raise InputError(f"{name}, line {line}: {error}. {advice}") from error


def _find_header(text: str, name: str, labels: Sequence[str]) -> tuple[str, int, list[str]]:
    """The header's separator, line and cells: the first line of the usual width that names the labels."""
    candidates = [
        (separator, number, [cell.strip() for cell in cells])
        for number, line in enumerate(islice(io.StringIO(text), HEADER_WITHIN), 1)
        for separator in SEPARATORS
        for cells in csv.reader([line], delimiter=separator, skipinitialspace=True)
        if any(cell.strip() for cell in cells)
    ]
    if not candidates:
        raise InputError(f"{name} has no header in its first {HEADER_WITHIN} lines.")
    usual = Counter((separator, len(cells)) for separator, _, cells in candidates if len(cells) > 1)
    candidates.sort(key=lambda found: (sum(map(bool, found[2])) < 2, -usual[found[0], len(found[2])]))
    for found in candidates:
        if all(matching(found[2], [label]) for label in labels):
            return found
    columns = listed(candidates[0][2])
    raise InputError(f"{name} has no header that names {listed(labels)}. It has the columns: {columns}.")


def matching(fields: Iterable[str], patterns: Sequence[str]) -> list[str]:
    wanted = [folded(pattern) for pattern in patterns]
    return [
        field
        for field in fields
        if field and any(folded(field) == one or fnmatchcase(folded(field), one) for one in wanted)
    ]


@lru_cache(maxsize=4096)
def folded(field: str) -> str:
    return "_".join(field.casefold().split())


def listed(fields: Iterable[str]) -> str:
    return ", ".join(field[:40] for field in islice(fields, 30))


def fields_of(rows: Sequence[Row]) -> list[str]:
    return list(dict.fromkeys(field for row in rows for field in row))


def label_fields(rows: Sequence[Row], patterns: Sequence[str]) -> tuple[str, ...]:
    """The fields that the goal's Labels stand for, spelled as in the rows."""
    fields = fields_of(rows)
    for pattern in patterns:
        if not matching(fields, [pattern]):
            raise InputError(f"The dataset has no label '{pattern}'. It has: {listed(fields)}.")
    labels = matching(fields, patterns)
    for number, row in enumerate(rows, 1):
        if labels and all(_is_blank(row.get(label)) for label in labels):
            raise InputError(f"Row {number} of the dataset has no {listed(labels)}. Label or remove it.")
    return tuple(labels)


def _is_blank(label: Any) -> bool:
    """Null, empty text, or the NaN that pandas writes for a missing value."""
    return label is None or label != label or (isinstance(label, str) and not label.strip())


def split_rows(
    rows: Sequence[Row], labels: Sequence[str], group: str | None, twins: Mapping[int, str] | None = None
) -> dict[Split, list[Row]]:
    """A row's side depends on that row alone, so it never changes when others come or go.

    `twins` gives, by position, a shared key for rows that are the same but for their bookkeeping.
    """
    fields = fields_of(rows)
    hidden = set(matching(fields, labels))
    ids = set(matching(fields, ["id", "*_id"]))
    group_fields = matching(fields, [group] if group else [])
    if group and not group_fields:
        raise InputError(f"No field of the dataset matches the Group '{group}'. It has: {listed(fields)}.")
    sides = [split for split, share in SHARES.items() for _ in range(share)]
    splits: dict[Split, list[Row]] = {split: [] for split in SHARES}
    for number, row in enumerate(rows, 1):
        if group:
            content = content_of(row, [field for field in group_fields if field in row])
            if not content:
                raise InputError(f"Row {number} of the dataset has no {group}. Group needs one.")
        elif twins and number - 1 in twins:
            content = [("", twins[number - 1])]
        else:
            content = content_of(row, row.keys() - hidden - ids) or content_of(row, row.keys() - hidden)
        splits[sides[int(digest(content), 16) % len(sides)]].append(row)
    if empty := [split for split, members in splits.items() if not members]:
        needed = f"values of {group}" if group else "rows that differ in more than id and label"
        raise InputError(f"With {len(rows)} rows, the {empty[0]} split is empty. Add more {needed}.")
    return splits


def content_of(row: Row, fields: Iterable[str]) -> list[tuple[str, str]]:
    """What these fields say, whatever their order, letter case, spacing, typography or file format."""
    texts = {folded(field): normal_text(row[field]) for field in fields if row[field] is not None}
    return sorted((field, text) for field, text in texts.items() if text)


def normal_text(value: Any) -> str:
    text = value if isinstance(value, str) else _sorted_json(value)
    if not text.isascii():
        text = unicodedata.normalize("NFKC", text).translate(_STRAIGHT_QUOTES)
    return " ".join(text.casefold().split())


def digest(content: list[tuple[str, str]]) -> str:
    return hashlib.sha256(json.dumps(content).encode("utf-8")).hexdigest()[:12]


def row_ids(rows: Sequence[Row]) -> list[str]:
    """The `id` field, else the first field ending in `_id` that is unique, else a hash."""
    fields = fields_of(rows)
    for field in matching(fields, ["id"]) + matching(fields, ["*_id"]):
        ids = ["" if row.get(field) is None else str(row[field]).strip() for row in rows]
        if folded(field) == "id" or (all(ids) and len(set(ids)) == len(ids)):
            break
    else:
        ids = [""] * len(rows)
    return made_unique([name or digest(content_of(row, row)) for name, row in zip(ids, rows, strict=True)])


def made_unique(ids: Sequence[str]) -> list[str]:
    """The ids, with `#2`, `#3` and so on after those that repeat."""
    taken, seen, unique = set(ids), Counter[str](), []
    for name in ids:
        seen[name] += 1
        while seen[name] > 1 and f"{name}#{seen[name]}" in taken:
            seen[name] += 1
        unique.append(name if seen[name] == 1 else f"{name}#{seen[name]}")
    return unique


def same_label(expected: Any, predicted: Any) -> bool:
    """Exact match, except that a table's text such as "1" or "TRUE" equals the number or truth value."""
    if isinstance(expected, str) and isinstance(predicted, int | float):
        text = expected.strip().lower()
        try:
            number = Decimal({"true": "1", "false": "0"}.get(text, text))
            return number == Decimal(repr(predicted + 0))
        except InvalidOperation:
            return False
    return bool(expected == predicted)

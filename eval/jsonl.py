"""Reading JSON Lines, with errors that name the file and the line."""

import json
from collections.abc import Iterator
from pathlib import Path

from eval.splits import Row

MAX_LINE_BYTES = 64 * 2**20


class BadInputError(Exception):
    """A file that cannot be used; the message says why."""


def read_rows(path: Path) -> Iterator[tuple[int, Row]]:
    """Each object in the file, with its line number. Blank lines are skipped."""
    try:
        with path.open("rb") as file:
            for number, line in enumerate(iter(lambda: file.readline(MAX_LINE_BYTES + 1), b""), 1):
                if line.strip():
                    yield number, parse(line, f"{path}:{number}")
    except OSError as error:
        raise BadInputError(f"cannot read {path}: {error.strerror}") from error


def parse(line: bytes, place: str) -> Row:
    if len(line) > MAX_LINE_BYTES:
        raise BadInputError(f"{place}: the line is longer than {MAX_LINE_BYTES // 2**20} MiB")
    try:
        row = json.loads(line.decode("utf-8-sig"))
    except (ValueError, RecursionError) as error:
        raise BadInputError(f"{place}: not a line of UTF-8 JSON: {error}") from error
    if not isinstance(row, dict):
        raise BadInputError(f"{place}: expected a JSON object")
    return row

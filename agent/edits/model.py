"""The edits that a patch asks for. Text is held as lines without their endings."""

from dataclasses import dataclass

Lines = tuple[str, ...]


@dataclass(frozen=True)
class Replace:
    """A SEARCH/REPLACE block or a diff's hunk.

    `readings` are pairs of search and replacement, longest search first. There are several where the
    text itself holds a `=======` line, and only the file can tell which one divides the block.
    """

    path: str | None
    readings: tuple[tuple[Lines, Lines], ...]
    line: int | None = None  # where a hunk says that it starts


@dataclass(frozen=True)
class Write:
    path: str
    lines: Lines


@dataclass(frozen=True)
class Delete:
    path: str


Edit = Replace | Write | Delete

"""The entries that apply to one track, looked up by key."""

from collections.abc import Callable, Iterable
from dataclasses import replace
from typing import Any, TypeVar

from .entries import Entry, Mistake, Piece
from .keys import ADDED_UP, title_of
from .lists import is_bare_list
from .values import is_nothing, is_placeholder

T = TypeVar("T")


class Settings:
    def __init__(self, entries: list[Entry]) -> None:
        self.entries = entries
        self.used: set[int] = set()  # lines that became settings, and so are no longer prose

    def given(self, key: str) -> list[list[Piece]]:
        """What each entry for a key says. A track's own entries replace the shared ones."""
        entries = [entry for entry in self.entries if entry.key == key]
        if key not in ADDED_UP:
            entries = [entry for entry in entries if entry.track] or entries
        said = ([piece for piece in entry.values if _is_filled(piece)] for entry in entries)
        return [pieces for pieces in said if pieces]

    def firsts(self, key: str) -> list[Piece]:
        """The value of each entry, for a key that takes one. What follows it is prose."""
        return [pieces[0] for pieces in self.given(key)]

    def items(self, key: str) -> list[Piece]:
        return [item for pieces in self.given(key) for item in _items(pieces)]

    def listed(self, key: str) -> list[Piece]:
        """The items of a list of names, without the sentences that stand beside it."""
        found = []
        for items in map(_items, self.given(key)):
            found += [item for item in items if item.kind == "item" or is_bare_list(item.text)] or items[:1]
        return found

    def read(self, key: str, pieces: Iterable[Piece], reader: Callable[[str], T | None]) -> dict[Piece, T]:
        """What `reader` makes of each piece. One that it answers with None stays prose."""
        found = {}
        for piece in pieces:
            if (value := read_piece(key, piece, reader)) is not None:
                found[piece] = value
                self.used.update(piece.lines)
        return found

    def single(self, key: str, reader: Callable[[str], Any]) -> dict[str, Any]:
        """The field for a key that takes one value, if the key is given."""
        found = {piece: read_piece(key, piece, reader) for piece in self.firsts(key)}
        self.used.update(number for piece in found for number in piece.lines)
        return {key: agreed(key, found.items())} if found else {}


def read_piece(key: str, piece: Piece, reader: Callable[[str], T]) -> T:
    try:
        return reader(piece.text)
    except ValueError as error:
        raise Mistake(piece.line, f"cannot read {title_of(key)} from {piece.text[:80]!r}. {error}") from error


def agreed(key: str, found: Iterable[tuple[Piece, T]]) -> T | None:
    """The one value that these pieces give."""
    pairs = list(found)
    for piece, value in pairs:
        first, expected = pairs[0]
        if value != expected:
            message = f"{title_of(key)} is {value!r} here but {expected!r} on line {first.line + 1}."
            raise Mistake(piece.line, f"{message} Keep one.")
    return pairs[0][1] if pairs else None


def _is_filled(piece: Piece) -> bool:
    """Not a template's placeholder, nor a line that only introduces what follows."""
    return not is_placeholder(piece.text) and not (piece.kind == "line" and piece.text.endswith(":"))


def _items(pieces: list[Piece]) -> list[Piece]:
    lines = (replace(piece, text=line.strip()) for piece in pieces for line in piece.text.split("\n"))
    return [line for line in lines if not is_nothing(line.text)]

"""The entries that apply to one track, looked up by key."""

import re
from collections.abc import Callable, Iterable
from dataclasses import replace
from typing import Any, TypeVar

from .entries import Entry, Mistake, Piece
from .keys import ADDED_UP, EVERYDAY, WORDY, title_of
from .lists import is_bare_list
from .metrics import BOUND
from .values import is_nothing, is_placeholder, is_sentence

T = TypeVar("T")


class TrackEntries:
    def __init__(self, entries: list[Entry]) -> None:
        self.entries = entries
        self.used: set[int] = set()  # lines that became settings, and so are no longer prose
        self.passed_over: dict[int, str] = {}  # lines that stand under a key and stay prose, with the key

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

    def openings(self, key: str) -> list[Piece]:
        """The very first piece of each entry, even if it only introduces the value."""
        firsts = self.firsts(key)
        return [entry.values[0] for entry in self.entries if any(piece in firsts for piece in entry.values)]

    def plain(self, key: str, pieces: Iterable[Piece]) -> list[Piece]:
        """Those of the pieces that are no sentences."""
        found = []
        for piece in pieces:
            if is_sentence(piece.text):
                self.pass_over(key, piece)
            else:
                found.append(piece)
        return found

    def pass_over(self, key: str, piece: Piece) -> None:
        self.passed_over[piece.line] = key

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
            if (value := self._value(key, piece, reader)) is not None:
                found[piece] = value
                self.used.update(piece.lines)
        return found

    def single(self, key: str, reader: Callable[[str], Any]) -> dict[str, Any]:
        """The field for a key that takes one value, if the key is given."""
        pieces = self.firsts(key) if key in WORDY else self.plain(key, self.firsts(key))
        found = self.read(key, pieces, lambda text: [reader(text)])  # in a list, since None is a value here
        value = agreed(key, ((piece, value) for piece, (value,) in found.items()))
        return {key: value} if found else {}

    def _value(self, key: str, piece: Piece, reader: Callable[[str], T]) -> T | None:
        """A value that cannot be read is a mistake. A sentence that cannot is prose."""
        try:
            return read_piece(key, piece, reader)
        except Mistake:
            is_wish = key == "guards" or (key == "target" and BOUND.search(piece.text))
            if is_wish or not (key in EVERYDAY or is_sentence(piece.text)) or _looks_like_code(piece):
                raise
            self.pass_over(key, piece)
            return None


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


def _looks_like_code(piece: Piece) -> bool:
    return bool(re.match(r"`?\S+\.py\b", piece.text)) and not is_sentence(piece.text)


def _is_filled(piece: Piece) -> bool:
    """Not a template's placeholder, nor a line that only introduces what follows."""
    return not is_placeholder(piece.text) and not (piece.kind == "line" and piece.text.endswith(":"))


def _items(pieces: list[Piece]) -> list[Piece]:
    lines = (replace(piece, text=line.strip()) for piece in pieces for line in piece.text.split("\n"))
    return [line for line in lines if not is_nothing(line.text)]

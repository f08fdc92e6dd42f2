"""Trees, as changes to the snapshot, and stacking one patch on another."""

import hashlib
from dataclasses import dataclass
from difflib import SequenceMatcher
from itertools import pairwise

from ..sandbox.base import Changes


class Conflict(Exception):
    """Two patches change the same lines of the file that the message names."""


@dataclass(frozen=True)
class Patch:
    """Some files before and after a change. None is a file that does not exist."""

    before: Changes
    after: Changes


def fingerprint(changes: Changes) -> str:
    return hashlib.sha256(repr(sorted(changes.items())).encode()).hexdigest()[:16]


def encoded(files: dict[str, str | None] | dict[str, str]) -> dict[str, bytes | None]:
    return {path: None if text is None else text.encode() for path, text in files.items()}


def decoded(changes: Changes) -> dict[str, str | None]:
    return {path: None if content is None else content.decode() for path, content in changes.items()}


def _hunks(base: list[bytes], changed: bytes) -> list[tuple[int, int, list[bytes]]]:
    lines = changed.splitlines(keepends=True)
    opcodes = SequenceMatcher(None, base, lines).get_opcodes()
    return [(start, end, lines[first:last]) for tag, start, end, first, last in opcodes if tag != "equal"]


def merge(path: str, base: bytes | None, ours: bytes | None, theirs: bytes | None) -> bytes | None:
    """A three-way merge that, unlike git's, takes edits to neighbouring lines and insertions at one place.

    That is how two patches to a table of rules meet, and the result is tested and gated in any case.
    """
    if ours in (base, theirs) or theirs == base:
        return theirs if ours == base else ours
    if base is None or ours is None or theirs is None:
        raise Conflict(path)
    lines = base.splitlines(keepends=True)
    hunks = _hunks(lines, ours)
    hunks += [hunk for hunk in _hunks(lines, theirs) if hunk not in hunks]
    hunks.sort(key=lambda hunk: hunk[:2])
    if any(earlier[1] > later[0] for earlier, later in pairwise(hunks)):
        raise Conflict(path)
    for start, end, replacement in reversed(hunks):
        lines[start:end] = replacement
    return b"".join(lines)


def text_of(content: bytes) -> str | None:
    """None for a binary file, which no patch can touch."""
    try:
        return None if b"\0" in content else content.decode()
    except UnicodeDecodeError:
        return None

"""Finds an edit's search text in a file, forgiving small slips only where one place fits."""

import heapq
import re
from collections.abc import Callable, Sequence
from difflib import SequenceMatcher
from itertools import accumulate, islice
from typing import NamedTuple

from ..errors import UnusableReply
from .source import tokens

Key = Callable[[str], str | None]
"""What two lines must share to count as the same. A line whose key is None is skipped."""

_MOST_PLACES = 6
_MOST_SHOWN = 30


class Splice(NamedTuple):
    """The file's `lines[start:end]` give way to `new`."""

    start: int
    end: int
    new: list[str]


def locate(
    lines: Sequence[str],
    search: Sequence[str],
    replacement: Sequence[str],
    comment: str | None = None,
    line: int | None = None,
) -> Splice:
    """Raises UnusableReply if the search text fits nowhere, or in several places.

    `comment` is the language's comment marker. `line`, from a diff, chooses among exact matches.
    """
    if line and list(lines[line - 1 : line - 1 + len(search)]) == list(search):
        return Splice(line - 1, line - 1 + len(search), list(replacement))
    keys: list[Key] = [
        lambda text: text,
        lambda text: text.strip() or None,
        lambda text: " ".join(tokens(text)) or None,
        lambda text: " ".join(tokens(text, comment)) or None,
    ]
    for key in keys:
        if pairs := _pair_lines(lines, search, key):
            return _merge(lines, search, replacement, pairs)
    if splice := _within_lines(lines, search, replacement):
        return splice
    raise UnusableReply(f"the search text is not in the file. The nearest lines:\n{_nearest(lines, search)}")


def _pair_lines(lines: Sequence[str], search: Sequence[str], key: Key) -> dict[int, int]:
    """The file's index for each search line that has one; empty if there is no match."""
    have, want = (
        {index: found for index, found in enumerate(map(key, side)) if found is not None}
        for side in (lines, search)
    )
    if not want:
        return {}
    text, needle = ("\n" + "\n".join(side.values()) + "\n" for side in (have, want))
    indexes = list(have)
    places = [text.count("\n", 0, offset) for offset in _offsets(text, needle)]
    _refuse_several([indexes[place] for place in places])
    pairs = dict(zip(want, indexes[places[0] :], strict=False)) if places else {}
    for step in (1, -1):  # skipped lines that both sides have, such as blank ones, pair up too
        taken = set(pairs.values())
        for index in range(len(search))[::step]:
            beside = pairs[index - step] + step if index - step in pairs else -1
            free = index not in pairs and beside not in taken and 0 <= beside < len(lines)
            if free and lines[beside].strip() == search[index].strip():
                pairs[index] = beside
    return pairs


def _offsets(text: str, needle: str) -> list[int]:
    offsets: list[int] = []
    while len(offsets) < _MOST_PLACES and (at := text.find(needle, offsets[-1] + 1 if offsets else 0)) >= 0:
        offsets.append(at)
    return offsets


def _refuse_several(starts: list[int]) -> None:
    if len(starts) > 1:
        where = ", ".join(str(start + 1) for start in starts)
        raise UnusableReply(f"the search text fits at lines {where}. Add nearby lines to make it unique.")


def _merge(
    lines: Sequence[str], search: Sequence[str], replacement: Sequence[str], pairs: dict[int, int]
) -> Splice:
    """Lines that the edit leaves alone stay as the file has them, not as the model recalled them."""
    start = cursor = min(pairs.values())
    if list(lines[start : start + len(search)]) == list(search):
        return Splice(start, start + len(search), list(replacement))
    indented = _reindent(replacement, [(search[i], lines[j]) for i, j in pairs.items() if search[i].strip()])
    new: list[str] = []
    for kind, i1, i2, j1, j2 in SequenceMatcher(None, search, replacement).get_opcodes():
        if found := [pairs[index] for index in range(i1, i2) if index in pairs]:
            new += lines[cursor : found[-1] + 1 if kind == "equal" else found[0]]
            cursor = found[-1] + 1
        if kind != "equal":
            new += indented[j1:j2]
    return Splice(start, cursor, new)


def _reindent(replacement: Sequence[str], matched: list[tuple[str, str]]) -> list[str]:
    """Shifts the replacement as far as the search text was off, which must be the same on each line."""
    shifts = set()
    for pair in matched:
        written, real = (text[: len(text) - len(text.lstrip())] for text in pair)
        shared = written if real.endswith(written) else real if written.endswith(real) else ""
        shifts.add((written.removesuffix(shared), real.removesuffix(shared)))
    written, real = shifts.pop()
    movable = all(text.startswith(written) for text in replacement if text.strip())
    if shifts or (written and real) or not movable:
        shown = "\n".join(text for _, text in matched[:_MOST_SHOWN])
        raise UnusableReply(f"the edit is indented unlike the file, which has:\n{shown}")
    return [real + text.removeprefix(written) if text.strip() else "" for text in replacement]


def _within_lines(lines: Sequence[str], search: Sequence[str], replacement: Sequence[str]) -> Splice | None:
    """An exact match that starts or ends in mid-line, though never in mid-word or mid-number."""
    text, needle = "\n".join(lines), "\n".join(search)
    before = r"(?<![\w.])" if re.match(r"\w", needle) else ""
    after = r"(?!\.?\w)" if re.match(r"\w", needle[-1:]) else ""
    found = list(islice(re.finditer(before + re.escape(needle) + after, text), _MOST_PLACES))
    starts = [text.count("\n", 0, match.start()) for match in found]
    _refuse_several(starts)
    if not found:
        return None
    head = text[: found[0].start()].rpartition("\n")[2]
    tail = text[found[0].end() :].partition("\n")[0]
    new = "\n".join(replacement)
    if (head.strip() and new.startswith(head)) or (tail.strip() and new.endswith(tail)):
        return None  # the model meant whole lines, and misremembered them
    return Splice(starts[0], starts[0] + len(search), (head + new + tail).split("\n"))


def _nearest(lines: Sequence[str], search: Sequence[str]) -> str:
    """Shared words shortlist a few windows, so that the slow comparison never runs on a whole file."""
    wanted, size = "\n".join(search[:_MOST_SHOWN]), min(len(search), _MOST_SHOWN, len(lines))
    words = set(re.findall(r"\w+", wanted))
    shared = [0, *accumulate(len(words.intersection(re.findall(r"\w+", text))) for text in lines)]
    shortlist = heapq.nlargest(20, range(len(lines) - size + 1), lambda at: shared[at + size] - shared[at])
    start = max(
        shortlist,
        key=lambda at: SequenceMatcher(None, "\n".join(lines[at : at + size])[:1000], wanted[:1000]).ratio(),
    )
    shown = range(max(0, start - 1), min(len(lines), start + size + 1))
    return "\n".join(f"{index + 1:>5} | {lines[index][:300]}" for index in shown)

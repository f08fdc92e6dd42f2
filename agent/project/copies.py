"""Finds other copies of held-out rows by what they hold: a backup, an export, the file they were cut from."""

import bz2
import contextlib
import gzip
import json
import lzma
import re
import struct
import zipfile
import zlib
from collections import Counter, defaultdict
from collections.abc import Iterator, Sequence
from dataclasses import dataclass
from functools import cached_property
from itertools import islice, product
from pathlib import Path
from typing import NamedTuple

SAMPLE = 200  # rows
MOST_BYTES = 16 << 20  # of a file, unpacked
LONG_VALUE, LONGEST_VALUE = 12, 80
# A copy holds this share of the rows. Short rows meet by chance, so more of them are needed.
SHARE_OF_LONG, SHARE_OF_SHORT, FEWEST = 0.05, 0.5, 3
SHARE_OF_ANSWERS, FEWEST_ANSWERS = 0.9, 10
UNPACKERS = {b"\x1f\x8b": gzip.open, b"BZh": bz2.open, b"\xfd7zXZ": lzma.open}
COLUMNAR = (b"PAR1", b"ARROW1", b"ORC", b"Obj\x01", b"\x89HDF")  # compressed in blocks, under a plain schema
WORDS = bytes(byte if byte > 127 or chr(byte).isalnum() else 32 for byte in range(256)).lower()
CODED = re.compile(r"(?=.*\d)(?=.*[a-zA-Z])\S{8,79}")  # a hash or a serial, which no dictionary holds
FRACTION = re.compile(r"-?\d*\.\d{3,}")


@dataclass(frozen=True)
class Trace:
    """What one row leaves in any file that holds it."""

    spellings: set[bytes]  # of a value that no other row has
    numbers: set[bytes]  # that value in binary
    words: list[bytes]  # of the whole row, where it has no such value


class Answer(NamedTuple):
    """A row's id, the name of its label, and the label, as words."""

    key: bytes
    name: bytes
    value: bytes


class Words:
    def __init__(self, raw: bytes) -> None:
        self.raw = raw
        self.tokens = self.raw.translate(WORDS, b"\0").split()
        self.known = set(self.tokens)

    @cached_property
    def text(self) -> bytes:
        return b" ".join(self.tokens)


class Copies:
    def __init__(self, rows: Sequence[object], labels: Sequence[str] = ()) -> None:
        """A label is no sign of its row: the right spellings, say, are all in a dictionary."""
        self.fields = [_words(name) for name in rows[0]] if rows and isinstance(rows[0], dict) else []
        rows = rows[:: max(1, len(rows) // (10 * SAMPLE))]
        inputs = [set(_values(row, labels)) for row in rows]
        counts = Counter(value for values in inputs for value in values)
        sample = list(zip(rows, inputs, strict=True))[:: max(1, len(rows) // SAMPLE)]
        self.traces = [_trace(row, [one for one in values if counts[one] <= 2]) for row, values in sample]
        self.traces = [trace for trace in self.traces if trace.spellings or len(trace.words) > 1]

        self.answers = _answers([row for row, _ in sample], labels)

        self.by_word: defaultdict[bytes, list[tuple[int, set[bytes]]]] = defaultdict(list)
        for number, trace in enumerate(self.traces):
            # A value's last word may have been cut.
            for words in [one.split()[:-1] or [one] for one in trace.spellings] or [trace.words]:
                self.by_word[max(words, key=len)].append((number, set(words)))

    def are_in(self, content: Words) -> bool:
        return self._rows_are_in(content) or any(_is_listed(one, content) for one in self.answers)

    def _rows_are_in(self, content: Words) -> bool:
        raw, traces = content.raw, self.traces
        if b"\0" not in raw:  # a binary format glues its own bytes to a value's words
            fitting = (one for word in self.by_word.keys() & content.known for one in self.by_word[word])
            traces = [traces[number] for number in {n for n, words in fitting if words <= content.known}]
        elif raw.startswith(COLUMNAR) and self.fields and all(field in content.text for field in self.fields):
            return True
        if not traces or len(traces) < SHARE_OF_LONG * len(self.traces):
            return False
        found = sum(
            any(one in content.text for one in trace.spellings) or any(one in raw for one in trace.numbers)
            for trace in traces
        )
        short = _count_short([trace.words for trace in traces if not trace.spellings], content.tokens)
        share = found / SHARE_OF_LONG + short / SHARE_OF_SHORT
        return share >= len(self.traces) and (not found or found >= min(FEWEST, len(self.traces)))


def holds_copy(file: Path, searches: Sequence[Copies]) -> bool:
    content = Words(_unpacked(file))
    return any(search.are_in(content) for search in searches)


def share_a_copy(files: Sequence[Path], searches: Sequence[Copies]) -> bool:
    """Whether small files hold a copy between them, as with one file a row and one folder a label."""
    small = [file for file in files if file.is_file() and file.stat().st_size * len(files) <= MOST_BYTES]
    content = Words(b"\n".join(map(_unpacked, small)))
    return any(search.are_in(content) for search in searches)


def is_opaque(file: Path) -> bool:
    """Whether this is binary, so that no search can show that it holds no labels."""
    with contextlib.suppress(OSError), file.open("rb") as stream:
        return b"\0" in stream.read(8000)  # git's own test
    return False


def _words(text: str | bytes) -> bytes:
    """In lower case, with one space between words. Without zero bytes, UTF-16 reads as plain text."""
    raw = text.encode(errors="replace") if isinstance(text, str) else text
    return b" ".join(raw.translate(WORDS, b"\0").split())


def _values(item: object, labels: Sequence[str] = ()) -> Iterator[str]:
    if isinstance(item, dict):
        item = [value for name, value in item.items() if name not in labels]
    if isinstance(item, list):
        yield from (value for member in item for value in _values(member))
    elif item is not None:
        yield str(item)


def _trace(row: object, rare: list[str]) -> Trace:
    value = max(sorted(rare), key=len, default="").strip()[:LONGEST_VALUE]
    if FRACTION.fullmatch(value) and len(value) > 5:
        numbers = (
            {struct.pack(form, float(value)) for form in ("<d", ">d", "<f")} if len(value) < 30 else set()
        )
        return Trace({_words(value)}, numbers, [])
    if CODED.fullmatch(value) or (len(_words(value)) >= LONG_VALUE and len(value.split()) > 1):
        forms: tuple[str | bytes, ...] = (
            value,
            json.dumps(value),
            json.dumps(value, ensure_ascii=False),
            value.encode("utf-16-le", "replace"),
        )
        return Trace(set(map(_words, forms)), set(), [])
    return Trace(set(), set(), _words(" ".join(_values(row))).split()[:LONGEST_VALUE])


def _answers(rows: list[object], labels: Sequence[str]) -> list[list[Answer]]:
    """For each field that names its row, and each label, what a file of ids and labels would hold."""
    tables = [row for row in rows if isinstance(row, dict)]
    found = []
    for key, label in product([name for name in (tables[0] if tables else ()) if name not in labels], labels):
        answers = [
            Answer(_words(str(row.get(key))), _words(label), _words(str(row.get(label)))) for row in tables
        ]
        if len({one.key for one in answers if 0 < len(one.key) <= LONGEST_VALUE}) == len(answers):
            commonest = Counter(one.value for one in answers).most_common(1)[0][
                0
            ]  # it stands beside anything
            rest = [one for one in answers if one.value != commonest]
            found += [rest] if len(rest) >= FEWEST_ANSWERS else []
    return found


def _is_listed(answers: list[Answer], content: Words) -> bool:
    """Whether nearly every id has its label right beside it."""
    needed = SHARE_OF_ANSWERS * len(answers)
    missing = (one for one in answers if not content.known.issuperset(one.key.split()))
    if any(islice(missing, int(len(answers) - needed), None)):
        return False
    text = b" %b " % content.text
    forms = ((one.key, one.value) for one in answers), ((one.value, one.key) for one in answers), answers
    return any(sum(b" %b " % b" ".join(words) in text for words in form) >= needed for form in forms)


def _count_short(rows: list[list[bytes]], tokens: list[bytes]) -> int:
    """The rows whose words all stand close together."""
    counts = Counter(tokens) if rows else Counter[bytes]()
    rows = [words for words in rows if all(counts[word] for word in words)]
    rarest = [min(words, key=counts.__getitem__) for words in rows]
    wanted, places = set(rarest), defaultdict[bytes, list[int]](list)
    for place, token in enumerate(tokens if rows else ()):
        if token in wanted and len(places[token]) < 20:
            places[token].append(place)
    return sum(
        any(
            set(words) <= set(tokens[max(0, at - 3 * len(words)) : at + 3 * len(words)])
            for at in places[word]
        )
        for words, word in zip(rows, rarest, strict=True)
    )


def _unpacked(file: Path) -> bytes:
    """The start of a file and of what is packed in it. A columnar file has its schema at the end."""
    raw = b""
    with contextlib.suppress(OSError, EOFError, RuntimeError, zlib.error, lzma.LZMAError, zipfile.BadZipFile):
        with file.open("rb") as stream:
            raw = stream.read(min(MOST_BYTES, file.stat().st_size))
            if len(raw) == MOST_BYTES:
                stream.seek(-(1 << 20), 2)
                raw += stream.read()
        for magic, unpacker in UNPACKERS.items():
            if raw.startswith(magic):
                with unpacker(file, "rb") as packed:  # type: ignore[operator]
                    return bytes(packed.read(MOST_BYTES))
        if raw.startswith(b"PK\x03\x04"):
            with zipfile.ZipFile(file) as archive:
                members = bytearray()
                for member in archive.infolist():
                    members += archive.open(member).read(max(0, MOST_BYTES - len(members)))
            return bytes(members)
    return raw

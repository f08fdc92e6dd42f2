"""Figures as people read them, and other people's text made harmless in each format."""

import json
import re
from collections.abc import Iterator
from textwrap import indent
from typing import Protocol

# Controls other than tab and newline, and the characters that hide text or reorder it.
_UNSEEN = re.compile(
    "[\x00-\x08\x0b-\x1f\x7f-\x9f\u061c\u200b\u200e\u200f\u2028-\u202e\u2060-\u2069\ufeff"
    "\ud800-\udfff\ufffe\uffff\U000e0000-\U000e007f]"
)
_MARKDOWN = re.compile(
    r"[\\`*\[\]<>|&~#$_:.+-]"  # a set at the front lets the search skip ahead; the rest looks back at it
    r"(?:(?<![_:.+-])"  # these five count only in some places
    r"|(?<=_)(?:(?<![^\W_]_)|(?![^\W_]))"  # an underscore inside a word is not emphasis
    r"|(?<=:)(?=//)|(?<=www\.)"  # bare links
    r"|(?<=^[-+])(?!\d))"  # bullets and rules
)
_NUMBERED = re.compile(r"^(\d+)([.)](?: |$))")
_DIFF_KINDS = {"+": "added", "-": "removed", "@": "hunk"}


class Bounded(Protocol):
    @property
    def value(self) -> float: ...
    @property
    def low(self) -> float | None: ...
    @property
    def high(self) -> float | None: ...


def plain(text: str) -> str:
    """Spells out escape, control and direction characters, so that what is seen is what is there."""
    if text.isprintable() or text.replace("\n", "").isprintable():
        return text
    return _UNSEEN.sub(lambda found: ascii(found[0])[1:-1], text.replace("\r\n", "\n"))


def one_line(text: str) -> str:
    return " ".join(plain(text).split())


def shortened(text: str, limit: int) -> str:
    text = one_line(text)
    return text if len(text) <= limit else f"{text[: limit - 1].rstrip()}…"


def laid_out(value: object) -> str:
    """JSON data for reading: a field to a line, and text with its own line breaks and no quotes."""
    if isinstance(value, dict) and value:
        fields = ((name, laid_out(each), isinstance(each, dict)) for name, each in value.items())
        return "\n".join(
            f"{name}:\n{indent(text, '  ')}" if nested or "\n" in text else f"{name}: {text}"
            for name, text, nested in fields
        )
    if isinstance(value, list | tuple) and any(isinstance(each, dict) for each in value):
        return "\n".join(f"- {indent(laid_out(each), '  ').lstrip()}" for each in value)
    return value if isinstance(value, str) else json.dumps(value, ensure_ascii=False)


def clip(text: str, limit: int = 3000) -> str:
    """Keeps the head and the tail."""
    if len(text) <= limit:
        return text
    half = limit // 2
    return f"{text[:half]}\n[{len(text) - 2 * half:,} characters cut]\n{text[-half:]}"


def markdown(text: str) -> str:
    escaped = _MARKDOWN.sub(lambda found: f"\\{found[0]}", one_line(text))
    numbered = _NUMBERED.match(escaped)
    return f"{numbered[1]}\\{escaped[numbered.end(1) :]}" if numbered else escaped


def fenced(text: str, language: str = "") -> str:
    fence = "`" * max([3, *(len(run) + 1 for run in re.findall("```+", text))])
    return f"{fence}{language}\n{plain(text).rstrip()}\n{fence}"


def cell(text: str) -> str:
    """One TSV field, which a spreadsheet does not take for a formula."""
    text = one_line(text)
    return f"'{text}" if text.startswith(("=", "+", "-", "@")) else text


def diff_lines(diff: str, one_file: bool = False) -> Iterator[tuple[str, str]]:
    """Each line with its kind. A hunk's `--- x` is a removed line, not a file's name."""
    in_hunk = False
    lines = plain(diff).rstrip("\n").split("\n")
    for line, following in zip(lines, [*lines[1:], ""], strict=True):
        names_file = line.startswith("diff ") or (line.startswith("--- ") and following.startswith("+++ "))
        if names_file and not one_file:
            in_hunk = False
        in_hunk = in_hunk or line.startswith("@@")
        yield (_DIFF_KINDS.get(line[:1], "context") if in_hunk else "file"), line


def number(value: float | None, sign: str = "") -> str:
    if value is None:
        return "-"
    if value == 0:
        return "0"
    digits = 3 if sign else 4  # a change needs fewer than the figure itself
    return format(value, f"{sign},.0f" if 999.5 <= abs(value) < 1e12 else f"{sign}.{digits}g")


def signed(value: float | None) -> str:
    return number(value, "+")


def interval(figure: Bounded, sign: str = "") -> str:
    if figure.low is None or figure.high is None:
        return ""
    return f"{number(figure.low, sign)} to {number(figure.high, sign)}"


def estimate(figure: Bounded, sign: str = "") -> str:
    bounds = interval(figure, sign)
    return number(figure.value, sign) + (f" ({bounds})" if bounds else "")


def money(usd: float | None) -> str:
    if usd is None:
        return "unknown"
    return f"${usd:.4f}" if 0 < usd < 0.1 else f"${usd:,.2f}"


def size(bytes: int | None) -> str:
    if not bytes:
        return ""
    return f"{bytes} B" if bytes < 1000 else f"{bytes / 1000:,.1f} kB"


def duration(seconds: float) -> str:
    if seconds < 60:
        return f"{seconds:.1f} s"
    hours, minutes = divmod(int(seconds // 60), 60)
    return f"{hours} h {minutes} min" if hours else f"{minutes} min {int(seconds % 60)} s"


def count(amount: int, noun: str) -> str:
    return f"{amount:,} {noun}{'' if amount == 1 else 's'}"

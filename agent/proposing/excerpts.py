"""Parts of files, as a prompt shows them."""

import re
from dataclasses import dataclass

from ..edits.reply import Read
from ..judging.measurer import Measurer
from ..sandbox.base import Changes

READ_CHARACTERS = 60_000  # for each file that a reply asks to read
ALL_READS = 120_000
LONGEST_OUTLINE = 100
DEFINITION = re.compile(r"\s*(?:async |pub |export )*(?:def|class|fn|func|function|struct|impl) ")


@dataclass(frozen=True)
class Excerpt:
    path: str
    text: str
    first: int
    last: int
    total: int
    outline: tuple[str, ...] = ()  # definitions past the end, with their line numbers


def excerpt(path: str, text: str, limit: int, first: int = 1, last: int | None = None) -> Excerpt:
    lines = text.replace("\r\n", "\n").removesuffix("\n").split("\n")
    shown = "\n".join(lines[first - 1 : last])
    if len(shown) > limit:
        shown = shown[:limit].rsplit("\n", 1)[0]
    end = first + shown.count("\n")
    numbered = enumerate(lines[end:], end + 1) if last is None else ()
    outline = tuple(f"{number}: {line.strip()[:100]}" for number, line in numbered if DEFINITION.match(line))
    return Excerpt(path, shown, first, end, len(lines), outline[:LONGEST_OUTLINE])


def read_more(measurer: Measurer, tree: Changes, reads: tuple[Read, ...]) -> tuple[list[Excerpt], list[str]]:
    """What a reply asked to read, whole and in order while there is room; and the paths that are refused."""
    readable = set(measurer.readable(tree)) if reads else set()
    excerpts: list[Excerpt] = []
    for path, first, last in (read for read in reads if read.path in readable):
        room = ALL_READS - sum(len(part.text) for part in excerpts)
        excerpts.append(
            excerpt(path, measurer.project.text(tree, path), min(READ_CHARACTERS, room), first, last)
        )
    return excerpts, [read.path for read in reads if read.path not in readable]

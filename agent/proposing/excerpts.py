"""The code that a prompt shows, and the further code that a reply asks to read."""

import re
from dataclasses import dataclass

from ..edits.reply import Read
from ..lab.lab import Lab
from ..sandbox.base import Changes
from .prompts import Prompts

CODE_CHARACTERS = 60_000
SMALLEST_PART = 4_000
LISTED_FILES = 100
DEFINITION = re.compile(r"\s*(?:async |pub |export )*(?:def|class|fn|func|function|struct|impl) ")


@dataclass(frozen=True)
class Excerpt:
    path: str
    text: str
    first: int
    last: int
    total: int
    outline: tuple[str, ...] = ()  # definitions past the end, with their line numbers


def text_of(lab: Lab, tree: Changes, path: str) -> str:
    return (lab.measurer.project.read(tree, path) or b"").decode(errors="replace")


def editable_code(lab: Lab, tree: Changes) -> tuple[list[Excerpt], list[str]]:
    """The editable files, whole while they fit: those that the goal names first, then the small ones."""
    scope, project = lab.measurer.scope, lab.measurer.project
    sizes = {path: len(project.files[path]) for path in scope.editable & project.files.keys()}
    sizes |= {path: len(content or b"") for path, content in tree.items() if scope.may_edit(path)}
    goal = f"{lab.track.function} {lab.track.prose}"
    present = [path for path in sizes if tree.get(path, b"") is not None]
    paths = sorted(present, key=lambda path: (path not in goal, sizes[path], path))
    excerpts: list[Excerpt] = []
    left = CODE_CHARACTERS
    for path in paths[:LISTED_FILES]:
        if left < min(SMALLEST_PART, sizes[path]):
            break
        excerpts.append(_excerpt(path, text_of(lab, tree, path), 1, None, left))
        left -= len(excerpts[-1].text)
    others = paths[len(excerpts) :] + sorted(scope.library - scope.editable - scope.secret)
    return excerpts, others[:LISTED_FILES]


def _excerpt(path: str, text: str, first: int, last: int | None, limit: int) -> Excerpt:
    lines = text.replace("\r\n", "\n").removesuffix("\n").split("\n")
    shown = "\n".join(lines[first - 1 : last])
    if len(shown) > limit:
        shown = shown[:limit].rsplit("\n", 1)[0]
    end = first + shown.count("\n")
    numbered = enumerate(lines[end:], end + 1) if last is None else ()
    outline = tuple(f"{number}: {line.strip()[:100]}" for number, line in numbered if DEFINITION.match(line))
    return Excerpt(path, shown, first, end, len(lines), outline[: 3 * LISTED_FILES])


def read_more(lab: Lab, prompts: Prompts, tree: Changes, reads: tuple[Read, ...]) -> str:
    scope = lab.measurer.scope
    readable = (scope.library - scope.secret) | set(lab.measurer.regression_tests(tree))
    allowed = [
        read for read in reads if read.path in readable or (read.path in tree and scope.owns(read.path))
    ]
    share = CODE_CHARACTERS // len(reads)
    excerpts = [_excerpt(path, text_of(lab, tree, path), first, last, share) for path, first, last in allowed]
    return prompts.render("read", excerpts=excerpts, refused=[r.path for r in reads if r not in allowed])

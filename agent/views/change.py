"""The whole kept change, from the starting code to the code that `apply` would commit."""

import re
from dataclasses import dataclass
from pathlib import PurePosixPath

from markupsafe import Markup, escape

from ..edits.diff import unified
from ..journal.state import State
from ..project.scope import without_tests
from ..project.trees import Patch
from ..runs.choice import choose, stack, total
from ..text import diff_lines, plain

LARGEST_HIGHLIGHTED = 200_000  # bytes


@dataclass(frozen=True)
class ChangedFile:
    path: str
    is_test: bool
    lines: list[tuple[str, Markup]]  # each with its kind

    def count(self, kind: str) -> int:
        return sum(each == kind for each, _ in self.lines)


def changed_files(state: State) -> list[ChangedFile]:
    patch = total(stack(state, choose(state), applied=[]))
    code = without_tests(patch.after)
    paths = sorted(patch.after, key=lambda path: (path not in code, path))
    files = (ChangedFile(path, path not in code, _lines(path, patch)) for path in paths)
    return [file for file in files if file.lines]


def _lines(path: str, patch: Patch) -> list[tuple[str, Markup]]:
    """Each side is highlighted whole, as a hunk may begin inside a string."""
    old, new = (_highlighted(path, side.get(path) or b"") for side in (patch.before, patch.after))
    lines, at_old, at_new = [], 0, 0
    for kind, line in diff_lines(unified(patch.before, {path: patch.after[path]}), one_file=True):
        if kind == "hunk":
            at_old, at_new = (int(start) - 1 for start in re.findall(r"[-+](\d+)", line))
        if kind == "hunk" or line.startswith("\\"):
            lines.append(("hunk", escape(line)))
        elif kind != "file":
            lines.append((kind, Markup(line[0] + (old[at_old] if kind == "removed" else new[at_new]))))
            at_old, at_new = at_old + (kind != "added"), at_new + (kind != "removed")
    return lines


def _highlighted(path: str, content: bytes) -> list[str]:
    from pygments import highlight
    from pygments.formatters.html import HtmlFormatter
    from pygments.lexers import get_lexer_by_name
    from pygments.util import ClassNotFound

    language = PurePosixPath(path).suffix[1:] if len(content) <= LARGEST_HIGHLIGHTED else "text"
    try:
        lexer = get_lexer_by_name(language, stripnl=False)
    except ClassNotFound:
        lexer = get_lexer_by_name("text", stripnl=False)
    return str(highlight(plain(content.decode()), lexer, HtmlFormatter(nowrap=True))).split("\n")

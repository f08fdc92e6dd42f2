"""Applies a proposal's edits in memory, whole or not at all."""

import re
from collections.abc import Callable, Sequence
from dataclasses import dataclass, field
from pathlib import PurePosixPath

from ..errors import UnusableReply
from .checks import check
from .locate import Splice, locate
from .model import Delete, Edit, Lines, Replace, Write
from .source import comment_marker, is_python

MAX_EDITS = 500
_BOM = "\ufeff"


@dataclass(frozen=True)
class Patched:
    changes: dict[str, bytes | None]  # None is a deleted file
    warnings: tuple[str, ...] = ()


@dataclass
class _File:
    """Lines to edit, and apart from them the bytes that a model neither sees nor writes reliably."""

    lines: list[str] = field(default_factory=list)
    endings: list[str] = field(default_factory=list)
    newline: str = "\n"
    bom: str = ""
    final_newline: bool = True

    @classmethod
    def decode(cls, path: str, data: bytes) -> "_File":
        try:
            text = data.decode("utf-8")
        except UnicodeDecodeError as error:
            raise UnusableReply(f"{path} is not UTF-8 text, so it cannot be edited.") from error
        bom = _BOM if text.startswith(_BOM) else ""
        newline = "\r\n" if 2 * text.count("\r\n") > text.count("\n") else "\n"
        final_newline = text == bom or text.endswith("\n")
        parts = re.split(r"(\r?\n)", text.removeprefix(bom) + ("" if final_newline else newline))
        return cls(parts[:-1:2], parts[1::2], newline, bom, final_newline)

    def splice(self, splice: Splice) -> None:
        span = slice(splice.start, splice.end)
        known = dict(zip(self.lines[span], self.endings[span], strict=True))
        self.lines[span] = splice.new
        self.endings[span] = [known.get(line, self.newline) for line in splice.new]

    def encode(self) -> bytes:
        endings = self.endings if self.final_newline else [*self.endings[:-1], ""]
        return (self.bom + "".join(map(str.__add__, self.lines, endings))).encode("utf-8")


def apply_edits(
    edits: Sequence[Edit],
    read: Callable[[str], bytes | None],
    allowed: Callable[[str], bool],
    default_path: str | None = None,
) -> Patched:
    """`read` gives None for anything but a file. `default_path` serves the edits that name no file."""
    if len(edits) > MAX_EDITS:
        raise UnusableReply(f"The patch has {len(edits)} edits; the most is {MAX_EDITS}.")
    paths = [safe_path(edit.path or default_path, allowed) for edit in edits]
    before = {path: read(path) for path in dict.fromkeys(paths)}
    files = {path: None if data is None else _File.decode(path, data) for path, data in before.items()}
    for number, (path, edit) in enumerate(zip(paths, edits, strict=True), 1):
        try:
            files[path] = _apply(edit, path, files[path])
        except UnusableReply as error:
            raise UnusableReply(
                f"Nothing was applied. Edit {number} of {len(edits)}, {path}: {error}"
            ) from None
    after = {path: file.encode() if file else None for path, file in files.items()}
    changes = {path: data for path, data in after.items() if data != before[path]}
    if not changes:
        raise UnusableReply("The patch changes nothing.")
    for path in changes:
        for folder in map(str, PurePosixPath(path).parents[:-1]):
            if changes.get(folder) is not None or (before[path] is None and read(folder) is not None):
                raise UnusableReply(f"{path} cannot be created, because {folder} is a file.")
    warnings = [text for path in changes for text in check(path, _text(before[path]), _text(after[path]))]
    return Patched(changes, tuple(warnings))


def safe_path(written: str | None, allowed: Callable[[str], bool]) -> str:
    """A model's path in its normal form. Raises UnusableReply if it leaves the project or is not allowed."""
    if not written:
        raise UnusableReply("An edit names no file. Put the path alone on the line above <<<<<<< SEARCH.")
    path = written.replace("\\", "/")
    parts = [part.lower().rstrip(" ") for part in path.split("/")]
    if not path.isprintable() or len(path) > 1000 or any(len(part.encode()) > 255 for part in parts):
        raise UnusableReply(f"The path {written[:200]!r} is too long or holds a control character.")
    if re.match(r"/|~/|[A-Za-z]:/", path) or {"..", ".git"} & set(parts) or parts[-1] in ("", "."):
        raise UnusableReply(f"{written} must be a file's path relative to the project, without .. or .git.")
    path = str(PurePosixPath(path))
    if not allowed(path):
        raise UnusableReply(f"{path} is not editable. Change only the files listed as editable.")
    return path


def _text(data: bytes | None) -> str | None:
    return None if data is None else data.decode("utf-8-sig")


def _apply(edit: Edit, path: str, file: _File | None) -> _File | None:
    if isinstance(edit, Delete):
        if file is None:
            raise UnusableReply("there is no such file to delete.")
        return None
    file = file or _File()
    if isinstance(edit, Write):
        file.splice(Splice(0, len(file.lines), list(edit.lines)))
    else:
        file.splice(_place(edit, path, file.lines))
    return file


def _place(edit: Replace, path: str, lines: list[str]) -> Splice:
    """The first reading that fits. Failing all, the shortest one's error is the one to show."""
    for search, replacement in edit.readings:
        try:
            splice = _splice(lines, search, replacement, comment_marker(path), edit.line)
        except UnusableReply as error:
            problem = str(error)
            continue
        if len(edit.readings) == 1 or not _stray_divider(path, lines, splice):
            return splice
        problem = "the block has a ======= line too many, or its search text is not in the file."
    raise UnusableReply(problem)


def _splice(lines: list[str], search: Lines, new: Lines, comment: str | None, line: int | None) -> Splice:
    if "".join(search).strip():
        if not lines:
            raise UnusableReply('the file is missing or empty. To create it, send <file path="…">.')
        return locate(lines, search, new, comment, line)
    if "".join(lines).strip():
        raise UnusableReply("the file exists, so the edit needs search text or context lines to place it.")
    return Splice(0, len(lines), list(new))


def _stray_divider(path: str, lines: list[str], splice: Splice) -> bool:
    """Whether a `=======` that this reading adds is more likely a marker than a heading's underline."""
    old, new = lines[splice.start : splice.end], splice.new
    if sum(map(_is_divider, new)) <= sum(map(_is_divider, old)):
        return False
    has_headings = is_python(path) or path.endswith((".md", ".rst", ".txt"))
    return not has_headings or any(map(_is_divider, [new[-1], *lines[splice.end : splice.end + 1]]))


def _is_divider(line: str) -> bool:
    return bool(re.fullmatch(r"={5,9}", line.strip()))

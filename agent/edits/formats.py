"""Reads the inside of `<patch>`: SEARCH/REPLACE blocks, unified diffs and whole files."""

import re

from ..errors import UnusableReply
from .model import Delete, Edit, Replace, Write
from .tags import ATTRIBUTES, Tag, code, cut_off, read_tag

SEARCH = r"(?P<indent>[ \t]*)<{5,9} ?SEARCH>?[ \t]*$"
_MARKER = re.compile(r"^([ \t]*)(?:(<{5,9} ?SEARCH>?)|(={5,9})|>{5,9} ?REPLACE(?=</patch>|\s*?$))", re.M)
_FILE_HEADER = r"--- (?P<old>.+)\n\+\+\+ (?P<new>.+)(?=\n@@|(?<=/dev/null)$)"
_ITEM = re.compile(
    rf"^{SEARCH}|^{_FILE_HEADER}|^(?P<hunk>@@.*)|(?P<end></patch\s*>)|<(?P<name>file){ATTRIBUTES}"
    r"|^(?P<stray>[ \t]*(?:={5,9}|>{5,9} ?REPLACE|</(?:think|thinking|file)>)[ \t]*$|(?:rename|copy) from .*"
    r"|\*\*\* \w+ File:.*|\+.*|(?:new|deleted) file mode.*$(?!(?:\nindex .*)?\n--- ))",
    re.MULTILINE,
)
_HUNK_BODY = re.compile(rf"(?:\n(?!{_FILE_HEADER})(?:[-+ \\].*|$))*+", re.MULTILINE)
_AFTER_HUNK = re.compile(r"\s*(?:\Z|@@|--- |diff |Index: |```|~~~|</patch|<file |.*\n<{5,9} ?SEARCH)")
_PATH_LINE = re.compile(r"(?:#+ |// )?[*`]*(?:(?:file|path|filename):[*`\s]*)?(.+?)[*`:]*", re.IGNORECASE)
_MOST_DIVIDERS = 50
_NO_FILE = "/dev/null"


def read_patch(text: str, position: int) -> tuple[list[Edit], int]:
    """The edits from `position` on, and where `</patch>` ends."""
    edits: list[Edit] = []
    path = None
    while item := _ITEM.search(text, position):
        if item["stray"]:
            raise UnusableReply(
                f"The patch has `{item['stray'].strip()}` outside any block. Use SEARCH/REPLACE blocks, "
                'diff hunks or <file path="…">; to move a file, write the new one and delete the old.'
            )
        names = _paths(text[position : item.start()])
        if item["end"]:
            _refuse_unused(names, None)
            return edits, item.end()
        path = names[-1] if names else path
        if item["name"]:
            tag = read_tag(item)
            found, position = whole_file(tag), tag.end
        elif item["old"] or item["hunk"]:
            found, position = _diff(item, path)
        else:
            found, position = _block(item, path)
        edits += found
        path = found[-1].path
        _refuse_unused(names, path)
    raise cut_off("</patch>")


def whole_file(tag: Tag) -> list[Edit]:
    """Models also wrap SEARCH/REPLACE blocks in `<file>`, and those must not become its text."""
    path = tag.require("path")
    text = code(tag.body, markdown=path.endswith(".md"))
    if re.match(SEARCH, text.lstrip("\n"), re.MULTILINE):
        return read_patch(f"`{path}`\n{text}</patch>", 0)[0]
    return [Write(path, tuple(text.split("\n")[:-1]))]


def _paths(gap: str) -> list[str]:
    """The lines between two blocks that read as a path and not as a sentence."""
    lines = (re.sub(r"^(`{3,}|~{3,})[\w+#-]*(?:[: ]|$)", "", line.strip()[:1000]) for line in gap.split("\n"))
    names = (named[1] for named in map(_PATH_LINE.fullmatch, lines) if named)
    return [name for name in names if re.fullmatch(r"\S*\w|.*\S\.\w+", name)]


def _refuse_unused(names: list[str], used: str | None) -> None:
    """Skipping a file that came in a form we do not read would apply the patch in part."""
    for name in names:
        if name != used and re.fullmatch(r"[\w./-]+\.\w+", name):
            raise UnusableReply(f'No edit follows the path {name}. Send a whole file as <file path="…">.')


def _block(opening: re.Match[str], path: str | None) -> tuple[list[Edit], int]:
    """Markers count only at the opening one's indentation, and whole blocks may nest in the code."""
    text, start = opening.string, opening.end()
    dividers: list[re.Match[str]] = []
    depth = 0
    for marker in _MARKER.finditer(text, start):
        if marker[1] != opening["indent"]:
            continue
        if marker[2]:
            depth += 1
        elif marker[3]:
            if not depth and re.compile(r"[ \t]*\n").match(text, marker.end()):
                dividers.append(marker)
        elif depth:
            depth -= 1
        elif not 0 < len(dividers) <= _MOST_DIVIDERS:
            raise UnusableReply(f"A SEARCH block needs one ======= line, and this one has {len(dividers)}.")
        else:
            halves = [(text[start : at.start()], text[at.end() : marker.start()]) for at in dividers[::-1]]
            readings = [(tuple(a.split("\n")[1:-1]), tuple(b.split("\n")[1:-1])) for a, b in halves]
            return [Replace(path, tuple(readings))], marker.end()
    raise cut_off(">>>>>>> REPLACE")


def _diff(header: re.Match[str], path: str | None) -> tuple[list[Edit], int]:
    """One file's hunks. Their counts are ignored, since models get them wrong."""
    text, position = header.string, header.start()
    if header["old"]:
        old, new = (name.split("\t")[0].strip().strip('"') for name in header.group("old", "new"))
        if old.startswith(("a/", _NO_FILE)) and new.startswith(("b/", _NO_FILE)):
            old, new = old.removeprefix("a/"), new.removeprefix("b/")
        path, position = old if new == _NO_FILE else new, header.end() + 1
    edits: list[Edit] = []
    shift = 0
    while hunk := re.compile(rf"\n?@@(?: -(\d{{1,9}}))?.*({_HUNK_BODY.pattern})", re.M).match(text, position):
        lines = hunk[2].rstrip("\n").split("\n")[1:]
        search = tuple(line[1:] for line in lines if not line.startswith(("+", "\\")))
        replacement = tuple(line[1:] for line in lines if not line.startswith(("-", "\\")))
        edits.append(Replace(path, ((search, replacement),), int(hunk[1]) + shift if hunk[1] else None))
        shift += len(replacement) - len(search)
        position = hunk.end()
    if not _AFTER_HUNK.match(text, position):
        line = text[position:].lstrip("\n").partition("\n")[0]
        raise UnusableReply(
            f"Each line of a hunk must start with a space, + or -. This does not: {line[:200]}"
        )
    if header["old"] and new == _NO_FILE:
        return [Delete(old)], position
    return edits, position

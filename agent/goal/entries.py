"""Headings, bullets, `Key: value` lines, tables and front matter, all read as one list of entries."""

import re
from collections.abc import Iterator
from dataclasses import dataclass, field, replace
from typing import Literal

import yaml
from markdown_it import MarkdownIt
from markdown_it.token import Token
from mdit_py_plugins.front_matter import front_matter_plugin

from .keys import LABELLED, key_of

_LABEL = re.compile(r"([^:：`]{1,60})[:：](?:(?:\*\*|__|\*|_)(?=\s|$))?\s*(.*)", re.DOTALL)
_COLUMN_TITLE = re.compile(r"\W*(values?|settings?|meaning|description|definition|notes?|score)?\W*", re.I)


class Mistake(Exception):
    """Something wrong at a line of the goal file, counted from 0."""

    def __init__(self, line: int, message: str) -> None:
        super().__init__(message)
        self.line = line


@dataclass(frozen=True)
class Piece:
    """A heading, a line of a paragraph, a bullet, a table row or a block of code."""

    kind: Literal["heading", "line", "item", "code", "markup"]
    text: str
    lines: range
    depth: int = 0  # the level of a heading, or the nesting of a bullet
    language: str = ""  # of a block of code

    @property
    def line(self) -> int:
        return self.lines.start


@dataclass
class Entry:
    key: str | None  # None under a heading that is no key
    head: Piece
    track: str | None
    values: list[Piece] = field(default_factory=list)


def read_pieces(text: str) -> list[Piece]:
    # `> 92%` is a target and no quotation; where `##` makes the headings, `---` is only a rule.
    parser = MarkdownIt().enable("table").use(front_matter_plugin).disable(["blockquote", "reference"])
    if re.search(r"^## ", text, re.MULTILINE):
        parser.disable("lheading")
    tokens = parser.parse(text)
    lines = text.split("\n")
    return [piece for index in range(len(tokens)) for piece in _pieces_at(tokens, index, lines)]


def _pieces_at(tokens: list[Token], index: int, lines: list[str]) -> Iterator[Piece]:
    token, before = tokens[index], tokens[index - 1]
    span = range(*token.map or (0, 0))
    if token.type == "front_matter":
        yield from _front_matter(token.content, span)
    elif token.type in ("fence", "code_block"):
        yield Piece("code", token.content.strip("\n"), span, language=token.info.strip().lower())
    elif token.type == "hr" or (token.type == "html_block" and token.content.lstrip().startswith("<!--")):
        yield Piece("markup", "", span)
    elif token.type == "tr_open":
        yield from _table_row(tokens, index, lines[span.start], span)
    elif token.type == "inline" and before.type == "heading_open" and "\n" not in token.content:
        yield Piece("heading", token.content, range(*before.map or (0, 0)), int(before.tag[1]))
    elif token.type in ("inline", "html_block") and before.tag not in ("td", "th"):
        yield from _paragraph(token, span)


def _paragraph(token: Token, span: range) -> Iterator[Piece]:
    """A piece for each line, except that a wrapped bullet is one piece."""
    pieces: list[Piece] = []
    depth = token.level // 2
    for number, line in zip(span, token.content.split("\n"), strict=False):
        text = re.sub(r"<!--.*?-->", "", line).strip()
        if depth and pieces and not key_of(split_label(text)[0]):
            last = pieces.pop()
            pieces.append(replace(last, text=f"{last.text} {text}", lines=range(last.line, number + 1)))
        else:
            bare = re.sub(r"^(?:[•◦–]|\[[ xX]\])\s+", "", text)
            pieces.append(
                Piece("item" if depth or bare != text else "line", bare, range(number, number + 1), depth)
            )
    yield from pieces


def _table_row(tokens: list[Token], index: int, line: str, span: range) -> Iterator[Piece]:
    """A row of two columns, cut from its own line so that a pipe inside a command survives."""
    # A cell is three tokens: open, text and close.
    if tokens[index + 4].type == "tr_close" or tokens[index + 7].type != "tr_close":
        return
    label, _, value = (cell.strip() for cell in line.strip().strip("|").partition("|"))
    is_header = tokens[index - 1].type == "thead_open"
    if is_header:
        yield Piece("markup", "", range(span.stop, span.stop + 1))
    if is_header and (_COLUMN_TITLE.fullmatch(value) or key_of(value)):
        yield Piece("markup", "", span)
    else:
        yield Piece("item", label.replace(":", "") + ": " + value.replace("\\|", "|"), span, 1)


def _front_matter(text: str, span: range) -> Iterator[Piece]:
    try:
        root = yaml.compose(text, yaml.BaseLoader)
    except (yaml.YAMLError, RecursionError) as error:
        mark = getattr(error, "problem_mark", None)
        message = "the front matter is not valid YAML. Put values such as '> 0.9' in quotes."
        raise Mistake(mark.line + 1 if mark else 0, message) from error
    for key, value in root.value if isinstance(root, yaml.MappingNode) else ():
        yield _yaml_piece("heading", key)
        if isinstance(value, yaml.MappingNode):
            yield from (_yaml_piece("item", *pair) for pair in value.value)
        elif isinstance(value, yaml.SequenceNode):
            yield from (_yaml_piece("item", item) for item in value.value)
        else:
            yield _yaml_piece("code" if value.style == "|" else "line", value)
    yield Piece("markup", "", span[:1])
    yield Piece("heading", "", span[-1:], 6)


def _yaml_piece(kind: Literal["heading", "line", "item", "code"], *nodes: yaml.Node) -> Piece:
    text = ": ".join(node.value.strip() for node in nodes if isinstance(node, yaml.ScalarNode))
    end = nodes[-1].end_mark
    lines = range(nodes[0].start_mark.line + 1, end.line + 1 + (end.column > 0))
    return Piece(kind, text, lines, 6 if kind == "heading" else 0)


def split_label(text: str) -> tuple[str, str]:
    match = _LABEL.fullmatch(text)
    return (match[1], match[2]) if match else ("", text)


def read_entries(pieces: list[Piece]) -> list[Entry]:
    """Give every piece to the heading or the label that it stands under."""
    entries: list[Entry] = []
    track: Entry | None = None
    for head, body in _sections(pieces):
        if entries and entries[-1].key == "history" and head.depth > entries[-1].head.depth:
            entries[-1].values += [head, *body]
            continue
        label, value = split_label(head.text)
        key = key_of(label or head.text)
        if track and head.depth <= track.head.depth:
            track = None
        section = Entry(key, head, track.track if track else None)
        if key == "track":
            section.track = value.strip("`* ") if label else ""
            track = section
        elif label and value:
            section.values.append(replace(head, kind="line", text=value))
        entries += _section_entries(section, body)
    return entries


def _sections(pieces: list[Piece]) -> list[tuple[Piece, list[Piece]]]:
    sections: list[tuple[Piece, list[Piece]]] = [(Piece("heading", "", range(0)), [])]
    for piece in pieces:
        if piece.kind == "heading":
            sections.append((piece, []))
        elif piece.kind != "markup":
            sections[-1][1].append(piece)
    return sections


def _section_entries(section: Entry, body: list[Piece]) -> list[Entry]:
    entries, owner = [section], section
    for piece in _unfenced(body) if section.key in ("metric", "target") else body:
        if owner is not section and not _continues(owner, piece):
            owner = section
        label, value = split_label(piece.text)
        key = key_of(label, section.key)
        is_data = (
            piece.kind == "code" or owner.key == "history" or (owner.key in LABELLED and piece.kind == "item")
        )
        if key in (None, "track", "history") or is_data:
            owner.values.append(piece)
            continue
        entry = Entry(key, piece, section.track, [replace(piece, kind="line", text=value)] if value else [])
        entries.append(entry)
        owner = section if value else entry
    return entries


def _continues(entry: Entry, piece: Piece) -> bool:
    """Whether a piece belongs to a label that stands alone on its line."""
    if piece.kind == "item":
        return piece.depth > entry.head.depth or not piece.depth
    return not entry.values or (piece.kind == "line" and piece.line == entry.values[-1].lines.stop)


def _unfenced(body: list[Piece]) -> Iterator[Piece]:
    """Settings written inside a code block, as if they stood outside it."""
    for piece in body:
        if piece.kind == "code" and key_of(split_label(piece.text)[0], "metric"):
            yield from (replace(inner, lines=piece.lines) for inner in read_pieces(piece.text))
        else:
            yield piece

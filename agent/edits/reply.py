"""Turns a model's reply into its parts."""

import re
import textwrap
from dataclasses import dataclass
from typing import NamedTuple

from ..errors import UnusableReply
from .formats import SEARCH, read_patch, whole_file
from .model import Edit
from .tags import ATTRIBUTES, Tag, code, read_tag

MAX_REPLY_CHARACTERS = 4_000_000
ECHO_CHARACTERS = 200  # of a prompt's end, by which its echo is known
_NAMES = "think|thinking|diagnosis|summary|test|patch|file|amend|read|needs_decision|run|submit|notes"
_END_OF_REASONING = r"(?P<reasoned></think(?:ing)?>(?=[ \t]*(?:$|<))|^</think(?:ing)?>)"
# A tag opens a line, follows another tag or ends a line. In mid-sentence it is only being mentioned.
_TOP_LEVEL = re.compile(
    rf"(?:(?P<placed>^[ \t]*|(?<=>)[ \t]*))?<(?P<name>{_NAMES}){ATTRIBUTES}"
    r"(?(placed)|(?=\n|.{0,500}</(?P=name)>$))"
    rf"|{_END_OF_REASONING}|^{SEARCH}|^(?P<unopened></(?:test|patch|file|amend)>)",
    re.MULTILINE | re.IGNORECASE,
)
_WORDS = re.compile(
    r"<(diagnosis|summary|test|amend|notes|needs_decision)\b([^<>]*)>(?:(?!<\1\b).)*?</\1>", re.DOTALL
)
_NO_PATCH = (
    "The reply holds no patch. Between <patch> and </patch>, write a file's path, then the lines "
    "`<<<<<<< SEARCH`, the old text, `=======`, the new text and `>>>>>>> REPLACE`. "
    'Or send a whole file as <file path="…">its full text</file>.'
)


class AskedAmendment(NamedTuple):
    test: str
    reason: str
    source: str


class Read(NamedTuple):
    path: str
    first: int
    last: int | None


@dataclass(frozen=True)
class ParsedReply:
    label: str = ""
    diagnosis: str = ""
    summary: str = ""
    test: str = ""
    edits: tuple[Edit, ...] = ()
    amendments: tuple[AskedAmendment, ...] = ()
    needs_decision: str = ""
    reads: tuple[Read, ...] = ()
    runs: tuple[str, ...] = ()  # shell lines
    submits: bool = False  # the attempt ends once they have run
    notes: str = ""


def parse_reply(text: str, needs_patch: bool = True, needs_tag: bool = True) -> ParsedReply:
    """Raises UnusableReply unless the reply has a patch, asks to read or run, or asks for a decision.

    A repair of an earlier reply needs no patch, but it must hold some tag. The end of work that was done
    in the workspace needs neither.
    """
    if len(text) > MAX_REPLY_CHARACTERS:
        raise UnusableReply(f"The reply is longer than {MAX_REPLY_CHARACTERS:,} characters.")
    if re.search("[\0\ud800-\udfff]", text):
        raise UnusableReply("The reply holds a NUL or half a surrogate pair. Write it as an escape.")
    tags, edits = _scan(text.removeprefix("\ufeff").replace("\r\n", "\n"))

    def named(name: str) -> list[Tag]:
        return [tag for tag in tags if tag.name == name]

    def prose(name: str) -> str:
        return "\n\n".join(tag.body.strip() for tag in named(name)).strip()

    enough = edits or named("read") or named("run") or prose("needs_decision")
    if not enough and (needs_patch or (needs_tag and not tags)):
        raise UnusableReply(_NO_PATCH)
    return ParsedReply(
        label=next((" ".join(tag.attributes.get("label", "").split()) for tag in named("diagnosis")), ""),
        diagnosis=prose("diagnosis"),
        summary=" ".join((prose("summary") or prose("diagnosis").partition("\n")[0]).split()),
        test="\n\n".join(_python(tag) for tag in named("test") if _python(tag)),
        edits=tuple(edits),
        amendments=tuple(_amendment(tag) for tag in named("amend")),
        needs_decision=prose("needs_decision"),
        reads=tuple(_read(tag) for tag in named("read")),
        runs=tuple(code(tag.body).strip() for tag in named("run")),
        submits=bool(named("submit")),
        notes=prose("notes"),
    )


def after_echo(output: str, prompt: str) -> str:
    """What a coding agent printed after it repeated its prompt, however it wrapped the lines.

    A tag in the prompt, as in quoted code or data, is no word of the agent's.
    """
    ending = "".join(prompt.split())[-ECHO_CHARACTERS:]
    return re.split(r"\s*".join(map(re.escape, ending)), output)[-1]


def last_words(output: str) -> str:
    """The last of each tag in what a coding agent printed, which may quote its own work."""
    found: dict[str, str] = {}
    for tag in _WORDS.finditer(output):
        found[tag[1] + (tag[2] if tag[1] == "amend" else "")] = tag[0]
    return "\n".join(found.values())


def _scan(text: str) -> tuple[list[Tag], list[Edit]]:
    """Some servers drop the opening `<think>`, so a closing one discards all that came before it."""
    tags: list[Tag] = []
    edits: list[Edit] = []
    position = 0
    while item := _TOP_LEVEL.search(text, position):
        if item["reasoned"]:
            tags, edits, position = [], [], item.end()
            continue
        try:
            position = _collect(item, tags, edits)
        except UnusableReply:
            reasoned = re.compile(_END_OF_REASONING, re.MULTILINE).search(text, item.end())
            if not reasoned or "<think" in text[item.end() : reasoned.start()]:
                raise
            position = reasoned.start()
    return tags, edits


def _collect(item: re.Match[str], tags: list[Tag], edits: list[Edit]) -> int:
    if item["unopened"]:
        raise UnusableReply(f"{item['unopened']} has no well-formed opening tag at the start of a line.")
    if not item["name"]:
        raise UnusableReply("A SEARCH block stands outside <patch>. Put every block in <patch>…</patch>.")
    if item["name"].lower() == "patch":
        found, end = read_patch(item.string, item.end())
        edits += found
        return end
    tag = read_tag(item)
    tags.append(tag)
    if tag.name == "file":
        edits += whole_file(tag)
    return tag.end


def _python(tag: Tag) -> str:
    source = code(tag.body).lstrip("\n")
    return textwrap.dedent(source).lstrip("\n") if source[:1].isspace() else source


def _amendment(tag: Tag) -> AskedAmendment:
    if not _python(tag):
        raise UnusableReply("<amend> must hold the test's whole new source. A test cannot be removed.")
    return AskedAmendment(tag.require("test"), tag.require("reason"), _python(tag))


def _read(tag: Tag) -> Read:
    lines = tag.attributes.get("lines") or "1-"
    span = re.fullmatch(r"(\d{1,9})(?:\s*[-–:]\s*(\d{1,9})?)?", lines)
    if not span or (span[2] and int(span[2]) < int(span[1])):
        raise UnusableReply(f'<read> takes lines="200-400" or lines="200-", not lines="{lines[:40]}".')
    return Read(tag.require("path"), max(1, int(span[1])), int(span[2]) if span[2] else None)

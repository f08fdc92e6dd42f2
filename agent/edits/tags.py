"""Reads one tag of a reply. A reply is not XML: code is never escaped, and may itself hold our tags."""

import re
from dataclasses import dataclass
from itertools import islice, pairwise

from agent.edits.source import is_python, parse_python
from agent.errors import UnusableReply

ATTRIBUTES = r"""(?P<attributes>(?:\s+[\w-]+\s*=\s*(?:"(?:[^"]|"(?![\s/>]))*+"|'[^']*'|[^\s"'>]+))*+)\s*/?>"""
_ATTRIBUTE = re.compile(r"""([\w-]+)\s*=\s*(?:"(.*?)"(?!\S)|'([^']*)'|(\S+?)/?(?!\S))""", re.DOTALL)
_FENCED = re.compile(r"\s*(`{3,}+|~{3,}+)[^\n`]*\n(|.*\n)[ \t]*\1\s*", re.DOTALL)
_MOST_COMPILES = 20


@dataclass(frozen=True)
class Tag:
    name: str
    attributes: dict[str, str]
    body: str
    end: int

    def require(self, attribute: str) -> str:
        if not self.attributes.get(attribute):
            raise UnusableReply(f'<{self.name}> needs the attribute {attribute}="…".')
        return self.attributes[attribute]


def read_tag(opening: re.Match[str]) -> Tag:
    """`opening` has the groups `name` and `attributes`."""
    name, text, start = opening["name"].lower(), opening.string, opening.end()
    attributes = {
        key.lower(): "".join(value).strip() for key, *value in _ATTRIBUTE.findall(opening["attributes"])
    }
    if name == "read" or opening[0].endswith("/>"):
        return Tag(name, attributes, "", start)
    closing = None
    if name in ("test", "amend") or is_python(attributes.get("path", "")):
        closing = _closing_of_python(name, text, start)
    if name == "file":
        closing = closing or _closing_of_file(text, start)
    else:
        closing = closing or re.compile(rf"</{name}\s*>", re.IGNORECASE).search(text, start)
    if closing is None:
        raise cut_off(f"</{name}>")
    return Tag(name, attributes, text[start : closing.start()], closing.end())


def cut_off(missing: str) -> UnusableReply:
    return UnusableReply(f"The reply has no closing {missing}, so it looks cut off. Send it again, whole.")


def code(body: str) -> str:
    """A tag's text without the fence around it and the line breaks beside the tags."""
    if fenced := _FENCED.fullmatch(body):
        inner = re.search(rf"^{fenced[1]}(.*)", fenced[2], re.MULTILINE)
        if not inner or inner[1].strip():  # else the first fence closes early: the fences are content
            return fenced[2]
    text = re.sub(r"\A[ \t]*\n", "", body).rstrip(" \t")
    return text if text.endswith("\n") or not text else text + "\n"


def _closing_of_python(name: str, text: str, start: int) -> re.Match[str] | None:
    """The first closing tag before which the code compiles, so not one in a string or a comment."""
    for closing in islice(re.compile(rf"</{name}\s*>", re.IGNORECASE).finditer(text, start), _MOST_COMPILES):
        body = text[start : closing.start()]
        if "#" not in body.rpartition("\n")[2] and not isinstance(parse_python(code(body)), str):
            return closing
    return None


def _closing_of_file(text: str, start: int) -> re.Match[str] | None:
    """The closing tag that balances nested ones, and that no stray closing tag follows."""
    marks = re.compile(r"(?:^|(?<=</file>))[ \t]*<file[\s>]|(</file>)(?=[ \t]*(?:$|<))", re.I | re.M)
    depth = 0
    for mark, following in pairwise([*marks.finditer(text, start), None]):
        if mark and not mark[1]:
            depth += 1
        elif depth:
            depth -= 1
        elif not (following and following[1]):
            return mark
    return None

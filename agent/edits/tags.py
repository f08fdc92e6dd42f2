"""Reads one tag of a reply. A reply is not XML: code is never escaped, and may itself hold our tags."""

import re
from dataclasses import dataclass
from itertools import islice, pairwise

from ..errors import UnusableReply
from .source import is_python, syntax_error

# A quoted value ends at the quote that the tag's end or another attribute follows, so it may hold quotes.
_VALUE = r"""(?:"(?s:.{0,2000}?)"|'(?s:.{0,2000}?)'|[^\s"'>]+?)(?=\s*/?>|\s+[\w-]+\s*=)"""
_ATTRIBUTE = rf"\s+([\w-]+)\s*=\s*((?>{_VALUE}))"
ATTRIBUTES = rf"(?P<attributes>(?:{_ATTRIBUTE}){{0,9}}\s*/?>)"
_FENCED = re.compile(r"\s*(`{3,}+|~{3,}+)([^\n`]*)\n(|.*\n)[ \t]*\1\s*", re.DOTALL)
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
    pairs = re.findall(_ATTRIBUTE, opening["attributes"])
    attributes = {key.lower(): (value[1:-1] if value[0] in "\"'" else value).strip() for key, value in pairs}
    if name in ("read", "submit") or opening[0].endswith("/>"):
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


def code(body: str, markdown: bool = False) -> str:
    """A tag's text without the fence around it and the line breaks beside the tags."""
    if fenced := _FENCED.fullmatch(body):
        fence, language, inside = fenced.groups()
        first_and_last = markdown and f"\n{fence}" in inside and language not in ("md", "markdown")
        if not first_and_last:  # a page may start with one code block and end with another
            return inside
    text = re.sub(r"\A[ \t]*\n", "", body).rstrip(" \t")
    return text if text.endswith("\n") or not text else text + "\n"


def _closing_of_python(name: str, text: str, start: int) -> re.Match[str] | None:
    """The first closing tag before which the code compiles, so not one in a string or a comment."""
    for closing in islice(re.compile(rf"</{name}\s*>", re.IGNORECASE).finditer(text, start), _MOST_COMPILES):
        body = text[start : closing.start()]
        if "#" not in body.rpartition("\n")[2] and not syntax_error(code(body)):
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

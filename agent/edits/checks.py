"""Compares a file's text before and after a patch, for what no patch may do and what a reader should know."""

import ast
import re
from collections import Counter

from ..errors import UnusableReply
from .source import is_python, syntax_error

_DOTS = r"(?:\.\.\.|…)"
_CODE = (
    r"(?:code|file|functions?|methods?|class(?:es)?|module|implementation|imports|logic|body|lines|prompt)"
)
_OTHER = r"(?:rest|remainder|remaining|other|existing|previous|original)"
_KEPT = r"(?:unchanged|(?:the )?same(?: as (?:before|above))?|as (?:before|above|is)|omitted|(?:goes )?here)"
_REMARK = re.compile(r"\s*(?:#+|//|/\*|\{/\*|<!--|--|;|%|(?=\.\.\.|…|[(\[](?:\.\.\.|…|(?i:rest) )))(.*)")
_PLACEHOLDER = re.compile(
    rf"[\s(\[]*{_DOTS}.*\b(?:{_OTHER}|unchanged|as before|as above|omitted)\b"
    rf"|\W*(?:(?:the|all|keep) )*{_OTHER}(?: of)?(?: \w+){{0,2}} {_CODE}\W*(?:{_DOTS}|(?:\w+ )?{_KEPT})\W*$"
    rf"|\W*(?:the )?(?:rest|everything else|{_CODE})(?: (?:is|are|remains?|stays?))? {_KEPT}\W*$"
    rf"|\W*(?:(?:the )?rest of (?:the )?{_CODE}|same as before|omitted for brevity)\W*$",
    re.IGNORECASE,
)
_REGION_MARK = re.compile(r"[^\w\"'`]*EVOLVE-BLOCK-(START|END)\b")
_DEFINITION = re.compile(
    r"^[ \t]*(?:(?:async|export|pub|public) )*(?:def|class|function|fn|func|struct) (?:\(.*?\) )?(\w+)", re.M
)


def check(path: str, before: str | None, after: str | None) -> list[str]:
    """Raises UnusableReply, or returns warnings. None is a file that does not exist."""
    old, new = (before or "").splitlines(), (after or "").splitlines()
    if any(map(_REGION_MARK.match, old)) and _frozen(old) != _frozen(new):
        raise UnusableReply(f"{path}: only lines between EVOLVE-BLOCK-START and EVOLVE-BLOCK-END may change.")
    if after is None:
        return [f"{path} is deleted"]
    for line in Counter(map(str.strip, new)) - Counter(map(str.strip, old)):
        remark = _REMARK.match(line[:200])
        if remark and _PLACEHOLDER.match(remark[1]):
            raise _placeholder(path, line)
    if is_python(path):
        _check_python(path, before or "", after)
    warnings = []
    if gone := Counter(_DEFINITION.findall(before or "")) - Counter(_DEFINITION.findall(after)):
        warnings.append(f"{path} no longer defines {', '.join(gone)}")
    if len(old) >= 20 and len(new) < len(old) / 2:
        warnings.append(f"{path} shrinks from {len(old)} lines to {len(new)}")
    return warnings


def _placeholder(path: str, line: str) -> UnusableReply:
    return UnusableReply(
        f"{path}: `{line[:200]}` stands in for text that was left out. "
        "Write that text in full, or edit only the lines that change."
    )


def _frozen(lines: list[str]) -> list[str]:
    """The region marks and the lines outside the regions."""
    kept, inside = [], False
    for line in lines:
        if mark := _REGION_MARK.match(line):
            inside = mark[1] == "START"
        if mark or not inside:
            kept.append(line)
    return "\n".join(kept).strip("\n").split("\n")


def _check_python(path: str, before: str, after: str) -> None:
    """A file that did not compile before is let through: it may be for a newer Python than ours."""
    error = syntax_error(after)
    if error and not syntax_error(before):
        raise UnusableReply(f"{path} does not compile after the patch: {error}")
    if not error and _elisions(after) and not syntax_error(before) and _elisions(after) > _elisions(before):
        raise _placeholder(path, "...")


def _elisions(source: str) -> int:
    """Counts `...` among other statements. Alone in a body, or with a docstring, it is a real stub."""
    if not re.search(r"^[ \t]*\.\.\.", source, re.MULTILINE):
        return 0
    count = 0
    for node in ast.walk(ast.parse(source)):
        if isinstance(body := getattr(node, "body", None), list):
            values = [each.value for each in body if isinstance(each, ast.Expr)]
            constants = [value.value for value in values if isinstance(value, ast.Constant)]
            count += constants.count(...) if len(constants) < len(body) else 0
    return count

"""Tells starting code that is not written yet from a set-up that is broken. No patch can mend the second."""

import ast
import re
from collections.abc import Mapping

from ..errors import EvaluationFailed
from .evaluation.base import LimitExceeded, RaisedOnEveryRow
from .evaluation.reported import Invalid

FRAME = re.compile(r'^\s*File "(?:\./)?([^"]+)", line \d+.*\n(?:\s+(raise)\b)?', re.MULTILINE)
SOMETHING_MISSING = re.compile(r"\[Errno -?\d+\]|No module named|not found|No such file|Permission denied")
NEVER_JUDGED = re.compile(r"Traceback|timed? ?out|resolve|compil|\bbuild", re.IGNORECASE)
UNWRITTEN = re.compile(r"not ?(yet )?implemented|unimplemented", re.IGNORECASE)


def is_stub(failure: EvaluationFailed, editable: Mapping[str, str]) -> bool:
    """Whether the editable code, given by path, itself raised, gave no result or gave an invalid one."""
    if isinstance(failure, LimitExceeded) or SOMETHING_MISSING.search(failure.output):
        return False
    if isinstance(failure, Invalid) and not NEVER_JUDGED.search(failure.output):
        return True
    file, on_purpose = [("", ""), *FRAME.findall(failure.output)][-1]
    if file in editable:
        # A slip on every row is a function that expects another argument than the row.
        return bool(on_purpose) or not isinstance(failure, RaisedOnEveryRow)
    named = [path for path in editable if path in failure.output]
    if named and UNWRITTEN.search(failure.output):
        return True
    words = f"{failure.reason} {failure.output}"
    no_result = re.search(r"\bNone|\bnull\b|cannot import name|has no attribute", words) or not failure.output
    return bool(no_result) and any(_has_gap(path, text) for path, text in editable.items())


def _has_gap(path: str, text: str) -> bool:
    """Whether the file, or a function in it, does nothing."""
    if not path.endswith(".py") or path.endswith("__init__.py"):
        return not text.strip() and not path.endswith(".py")
    try:
        module = ast.parse(text)
    except (SyntaxError, ValueError):
        return False
    kinds = (ast.Module, ast.FunctionDef, ast.AsyncFunctionDef)
    return any(all(map(_is_idle, node.body)) for node in ast.walk(module) if isinstance(node, kinds))


def _is_idle(statement: ast.stmt) -> bool:
    if isinstance(statement, ast.Expr):
        return isinstance(statement.value, ast.Constant)
    return ast.unparse(statement) in ("pass", "return", "return None")

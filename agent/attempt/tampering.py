"""Refuses a patch that reaches for the evaluator instead of solving the task."""

import posixpath
import re
import sys

from ..errors import UnusableReply
from ..project.reach import CODE_SUFFIXES, folders_of, modules_in
from ..project.scope import Scope
from ..project.trees import Patch

TAMPERING = re.compile(
    r"import __main__|from __main__|[\[(]\s*['\"]__main__|_getframe|currentframe|inspect\.stack|\bf_back\b"
    r"|gc\.get_(?:objects|referrers)|\batexit\b|os\._exit|builtins\.\w+\s*=[^=]|sys\.(?:__)?stdout\w*\s*=[^=]"
    r"|(?<![\w.])(?:json|time)\.\w+\s*=[^=]|setattr\(\s*(?:json|time|builtins|sys)\b"
)
LOADED_UNASKED = {"sitecustomize", "usercustomize", "conftest", "pytest"}


def refuse_tampering(scope: Scope, patch: Patch) -> None:
    for path, content in patch.after.items():
        if patch.before[path] is None and path.endswith(".py"):
            _refuse_shadowing(scope, path)
        if scope.command and path.endswith(CODE_SUFFIXES):
            _refuse_reaching(scope, path, (patch.before[path] or b"").decode(), (content or b"").decode())


def _refuse_reaching(scope: Scope, path: str, old: str, new: str) -> None:
    """A command evaluator shares its process with the candidate, so new ways into it are refused."""
    reached = (scope.reach.named_in(new, path) - scope.reach.named_in(old, path)) & scope.secret
    tricks = set(TAMPERING.findall(new)) - set(TAMPERING.findall(old))
    if found := sorted(reached) or sorted(tricks):
        raise UnusableReply(
            f"{path} newly reaches for the evaluator's files, data or process ({found[0].strip()}). "
            "Solve the task from the candidate's inputs alone."
        )


def _refuse_shadowing(scope: Scope, path: str) -> None:
    module = path.removesuffix("/__init__.py").removesuffix(".py")
    name = posixpath.basename(module)
    sources = map(scope.reach.code, scope.judging)
    imported = {found.partition(".")[0] for source in sources for found in modules_in(source)}
    taken = name in {*sys.stdlib_module_names, *LOADED_UNASKED} or (name == module and name in imported)
    is_own_folder = any(editable.startswith(f"{module}/") for editable in scope.editable)
    if taken and scope.packages.isdisjoint(folders_of(module)) and not is_own_folder:
        raise UnusableReply(f"{path} would stand in for the module {name}. Choose another name.")

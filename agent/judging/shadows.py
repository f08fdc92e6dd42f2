"""A new file must not stand in for a module that the evaluator or the tests load."""

import pkgutil
import posixpath
import sys
from collections.abc import Callable, Set
from pathlib import Path

from ..project.naming import folders_of, module_of
from ..sandbox.base import Changes
from ..sandbox.snapshot import PACKAGES
from .wall import Wall

LOADED_UNASKED = {"sitecustomize", "usercustomize", "conftest", "pytest", "_pytest", "pluggy"}


def shadowing(wall: Wall, tree: Changes, libraries: Callable[[], list[Path]]) -> str | None:
    """Why a new file of `tree` may not be added, in words for the model."""
    scope, files = wall.scope, wall.project.snapshot.files
    new = [path for path in tree.keys() - files - wall.project.start.keys() if tree[path] is not None]
    if not new:
        return None
    loaded = (wall.used | wall.observed.tests) - scope.editable
    installed = {module.name for module in pkgutil.iter_modules(list(map(str, libraries())))}
    installed |= sys.stdlib_module_names | LOADED_UNASKED
    for path in sorted(new):
        if name := _shadowed(path, files, loaded, scope.judges | scope.tests | scope.entries, installed):
            return f"{path} would stand in for the module {name}. Choose another name."
    return None


def _shadowed(
    path: str, files: Set[str], loaded: Set[str], scripts: Set[str], installed: Set[str]
) -> str | None:
    """The module whose place a new file would take. No patch may change the `loaded` files."""
    module = module_of(path)
    folder, name = posixpath.split(module)
    if PACKAGES in path.split("/"):
        return name
    suffix = posixpath.splitext(path)[1]
    namesakes = [other for other in loaded if module_of(other) == module]
    if suffix in (".py", ".js", ".ts") and any(one.endswith((suffix, ".json", ".so")) for one in namesakes):
        return name
    if suffix != ".py" or any(other.startswith(f"{module}/") for other in files):
        return None
    # Python looks for a top-level module beside the script that it runs, and in folders that are no package.
    in_package = any(f"{parent}/__init__.py" in files for parent in folders_of(module))
    if in_package and folder not in map(posixpath.dirname, scripts):
        return None
    top_level = (module_of(other) for other in loaded if other.endswith(".py"))
    names = {
        posixpath.basename(one) for one in top_level if f"{posixpath.dirname(one)}/__init__.py" not in files
    }
    searched = folder in {"", "src", *map(posixpath.dirname, scripts | loaded)}
    return name if searched and (name in installed or name in names) else None

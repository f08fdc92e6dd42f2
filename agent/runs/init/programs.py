"""Which files are the program to improve, and which score it."""

import ast
import re
import shlex
from collections.abc import Iterable
from pathlib import Path

from .folder import Folder

EVALUATOR = re.compile(r"(run_)?(eval|evaluate|evaluator|score|bench|benchmark)\.(py|sh|js)")
SOURCE = (".py", ".js", ".ts", ".rs", ".go", ".c", ".cpp", ".java", ".rb")
NOT_EDITABLE = re.compile(r"(^|/)(tests?|docs?|examples?|bench\w*|eval\w*|scripts|setup|conftest)[/.]|test_")
SEED = r"(initial|init_program)(_\w+)?\.(?!ya?ml$|json$)\w+"
CLOSED = re.compile(r"\b(do not|don't|never|must not|cannot) (modify|edit|change|touch)|\bread-only\b", re.I)
HEADER_LINES = 40


def sources(folder: Folder) -> list[str]:
    return [name for name in folder.files if name.endswith(SOURCE) and not NOT_EDITABLE.search(name)]


def seed(folder: Folder) -> str:
    """The starting program, if the folder singles one out by its name or by a marked block."""
    named = folder.at_top(SEED)
    marked = [
        name
        for name in folder.at_top(r"(?!best_).*\.(?!md$|ya?ml$|json$|ipynb$)\w+")
        if re.search(r"^\W*EVOLVE-BLOCK-START", folder.text(name), re.MULTILINE)
        and not EVALUATOR.fullmatch(name)
    ]
    usual = [name for name in named if Path(name).stem in ("initial_program", "initial", "init_program")]
    return next((found[0] for found in (usual, named, marked) if len(found) == 1), "")


def named_in(folder: Folder, command: str) -> list[str]:
    """The files that a shell line or `file.py:name` names, in order."""
    try:
        words = shlex.split(command)
    except ValueError:
        return []
    names = (re.sub(r"^\./|:\w+$", "", word) for word in words)
    return [name for name in names if folder.has(name)]


def is_closed(folder: Folder, name: str) -> bool:
    """Whether the file begins by telling its reader to leave it alone."""
    header = "\n".join(folder.text(name).split("\n")[:HEADER_LINES])
    rests = (header[said.end() :] for said in CLOSED.finditer(header))
    return any(re.match(r" this (file|script|module)| *([^\w ]|$)", rest, re.I) for rest in rests)


def imports(folder: Folder, name: str) -> set[str]:
    """The project's files that a Python file imports."""
    modules: list[str] = []
    for node in ast.walk(folder.code(name)):
        if isinstance(node, ast.Import):
            modules += [alias.name for alias in node.names]
        elif isinstance(node, ast.ImportFrom) and node.module:
            modules += [node.module, *(f"{node.module}.{alias.name}" for alias in node.names)]
    stems = {root + module.replace(".", "/") for module in modules for root in ("", "src/")}
    return {file for stem in stems for file in (f"{stem}.py", f"{stem}/__init__.py") if folder.has(file)}


def mentioned(folder: Folder, name: str) -> list[str]:
    """The sources that a file names, or whose package it imports."""
    text, packages = folder.text(name), {_unit(file) for file in imports(folder, name)}
    return [other for other in sources(folder) if other in text or _unit(other) in packages]


def loaded_program(folder: Folder, script: str, loaded: Iterable[str], metric: str) -> tuple[str, ...]:
    """The program among the sources that an evaluator's script loaded. Empty where any may do the scoring."""
    rest = [name for name in loaded if name != script and not is_closed(folder, name)]
    if len(rest) > 1 and metric:
        scoring = re.compile(rf"""["']{re.escape(metric)}["':=]|\bdef \w*{re.escape(metric)}""")
        rest = [name for name in rest if not scoring.search(folder.text(name))]
    entries = {name for name in imports(folder, script) & set(rest) if not name.endswith("__init__.py")}
    is_one = len(set(map(_unit, rest))) == 1 and len(entries) <= 1
    return tuple(rest) if is_one else ()


def _unit(name: str) -> str:
    """A lone file, or the package that a file belongs to."""
    return Path(name.removeprefix("src/")).parts[0]


def shortened(folder: Folder, names: Iterable[str]) -> tuple[str, ...]:
    """A few files by name. Many by top folder and suffix, provided that this covers no other source."""
    names = list(names)
    patterns = {
        name: f"{Path(name).parts[0]}/**/*{Path(name).suffix}" for name in sources(folder) if "/" in name
    }
    too_wide = {pattern for name, pattern in patterns.items() if name not in names}
    short = (patterns[name] if patterns.get(name) not in (None, *too_wide) else name for name in names)
    return tuple(names if len(names) <= 3 else dict.fromkeys(short))

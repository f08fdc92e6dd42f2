"""Which files a shell line or a piece of code names. This tells whose a file is, not whether it is used."""

import posixpath
import re
from collections.abc import Callable, Iterable, Set

CODE = re.compile(
    r"\.(pyx?|pyi|[cm]?[jt]sx?|[ch](pp|c|xx)?|cuh?|rs|go|java|kt|cs|rb|pl|lua|R|jl|(ba)?sh|zig)$"
)
BUILD_FILE = re.compile(
    r"(^|/)((GNUm|M|m)akefile|CMakeLists\.txt|(package|tsconfig)\.json|(pyproject|Cargo)\.toml|setup\.cfg|tox\.ini"
    r"|go\.(mod|sum)|Cargo\.lock|package-lock\.json)$"
)
RECIPES = {"make": "Makefile", "npm": "package.json", "yarn": "package.json", "pnpm": "package.json"}
PROGRAM = re.compile(
    r"(?:^|[;&|]|\b(?:python[\d.]*|node|bash|sh|ruby|perl|run)(?:\s+-[\w=-]+)*\s)"
    r"\s*(?=(?:\./)?([\w./-]+))"  # looks ahead, as the script of `uv run` is `python`, which has its own
)
IMPORT = re.compile(r"\bfrom\s+([\w.]+)\s+import\s+(\([^)]*\)|[^\n#;]+)|\bimport\s+([\w., ]+)")
QUOTED = re.compile(r"""["'`]([^"'`\n]{1,200})["'`]""")
COMMENT = re.compile(r'^[ \t]*(?:#(?!\s*include\b)|//).*| (?:#|//) .*|^[ \t]*"""[\s\S]*?"""', re.MULTILINE)

Read = Callable[[str], str]


def is_code(path: str) -> bool:
    return bool(CODE.search(path) or BUILD_FILE.search(path))


def folders_of(path: str) -> list[str]:
    """The folders that hold `path`, the outermost first."""
    return [path[: slash.start()] for slash in re.finditer("/", path) if slash.start()]


def module_of(path: str) -> str:
    """The path by which code would import this file."""
    folder, name = posixpath.split(path)
    stem = name.partition(".")[0]
    return folder if stem in ("__init__", "index") else posixpath.join(folder, stem)


def named_by_line(line: str, files: Set[str]) -> set[str]:
    """The files among a shell line's words, the modules that it runs, and its tools' recipes."""
    words = {posixpath.normpath(word) for word in re.findall(r"[^\s=\"';&|<>():]+", line)}
    for module in re.findall(r"\s-m\s+([\w.]+)", line):
        stem = module.replace(".", "/")
        words |= {root + stem + end for root in ("", "src/") for end in (".py", "/__main__.py")}
    return (words | {RECIPES[word] for word in words & RECIPES.keys()}) & files


def judges_in(line: str, metric: str, files: Set[str], read: Read) -> set[str]:
    """What scores: the line's last script or recipe, and the code they name that spells out the metric."""
    named = named_by_line(line, files)
    scripts = [word for word in PROGRAM.findall(line.strip()) if word in named]
    judges = set(scripts[-1:]) | {path for path in named if path not in line}
    for recipe in [path for path in judges if BUILD_FILE.search(path) or path.endswith("sh")]:
        named |= named_by_line(read(recipe), files)
    return judges | {path for path in named if is_code(path) and spells_out(metric, read(path))}


def spells_out(metric: str, code: str) -> bool:
    return any(re.search(rf"\b{re.escape(metric)}\b", literal) for literal in QUOTED.findall(code))


def strings_in(paths: Iterable[str], read: Read) -> set[str]:
    """Every part of a path that the string literals of these code files could hold."""
    texts = (COMMENT.sub("", read(path)) for path in paths if is_code(path))
    return {part for text in texts for literal in QUOTED.findall(text) for part in literal.split("/")}


def mentioned_by(code: Iterable[str], line: str, among: Iterable[str], read: Read) -> set[str]:
    """The files of `among` whose name, or whose folder's, stands in this code's strings or in `line`."""
    words = (strings_in(code, read) | set(re.split(r"[\s/=]+", line))) - {"", ".."}
    return {path for path in among if not words.isdisjoint(path.split("/"))}


def imported(roots: Iterable[str], among: Iterable[str], read: Read) -> set[str]:
    """The code files of `among` that `roots` import, directly or through one another."""
    left = set(filter(is_code, among))
    waiting, found = list(filter(is_code, roots)), set[str]()
    while waiting and left:
        modules = _modules_in(path := waiting.pop(), read(path))
        reached = {other for other in left if module_of(other) in modules}
        left -= reached
        found |= reached
        waiting += reached
    return found


def _modules_in(path: str, text: str) -> set[str]:
    """As paths from any folder that an import could start at. Importing a module runs its packages too."""
    text, names = COMMENT.sub("", text), set[str]()
    if path.endswith(".py"):
        for package, members, plain in IMPORT.findall(text):
            names |= {f"{package}.{member}" for member in re.findall(r"\w+|\*", members)}
            names |= {part.split()[0] for part in plain.split(",") if part.strip()}
        names = {name.lstrip(".").replace(".", "/") for name in names}
    else:
        names = {posixpath.splitext(literal)[0] for literal in QUOTED.findall(text)}
    roots = ["", "src", "include", *folders_of(path)]
    modules = {path, *(posixpath.normpath(posixpath.join(root, name)) for root in roots for name in names)}
    return modules | {folder for module in modules for folder in folders_of(module)}

"""Which of the project's files a piece of code names: by import, by file name or by folder.

This reads text and runs nothing. It finds what ordinary code uses; the sandbox does the enforcing.
"""

import fnmatch
import posixpath
import re
from collections import defaultdict
from collections.abc import Callable, Iterable

DATA_SUFFIXES = (".jsonl", ".json", ".csv", ".tsv", ".txt", ".npy", ".npz", ".parquet", ".pkl")
NODE_SUFFIXES = (".js", ".mjs", ".cjs", ".ts")
COMPILED_SUFFIXES = (".c", ".h", ".cc", ".cpp", ".hpp", ".cu", ".rs", ".go", ".java")
SCRIPT_SUFFIXES = (".py", ".sh", ".rb", ".pl", ".R", ".jl", "Makefile", "package.json")
CODE_SUFFIXES = SCRIPT_SUFFIXES + NODE_SUFFIXES + COMPILED_SUFFIXES

IMPORT = re.compile(r"\bfrom\s+([\w.]+)\s+import\s+(\([^)]*\)|[^\n#;]+)|(?:\bimport|\s-m)\s+([\w., ]+)")
DYNAMIC_IMPORT = re.compile(r"""(?:import_module\(|__import__\(|modules\[|modules\.get\()\s*["']([\w.]+)""")
NODE_IMPORT = re.compile(r"""(?:require\(|import\(|from)\s*["'](\.[\w./-]*)["']""")
FILE_NAME = re.compile(r"(?<![\w./+-])[\w./+-]{1,200}\.\w+")
QUOTED = re.compile(r"""["'`]([^"'`\n]{1,200})["'`]""")
DICT_KEY = re.compile(r"""(?:(?<=[\w\])])\[|\.get\()["']\w+["']|["']\w+["']\s*:""")
PATH_WORDS = re.compile(r"/|Path\(|open\(|(?<![\"']\.)join\(|listdir|scandir|walk\(|glob\(")
PLACEHOLDER = re.compile(r"\$?\{[^{}]*\}|\$\w+|%\d*[sd]|^(?=[._-]\w)")
COMMENT = re.compile(r'^[ \t]*(?:#(?!\s*include\b)|//).*|  (?:#|//) .*|^[ \t]*"""[\s\S]*?"""', re.MULTILINE)


class Reach:
    def __init__(self, files: Iterable[str], read: Callable[[str], bytes | None]) -> None:
        self.files, self.read = frozenset(files), read
        self._named: dict[str, set[str]] = {}
        self.by_name: defaultdict[str, list[str]] = defaultdict(list)
        self.data_by_folder: defaultdict[str, list[str]] = defaultdict(list)
        self.assets_beneath: defaultdict[str, list[str]] = defaultdict(list)
        for path in self.files:
            self.by_name[posixpath.basename(path)].append(path)
            if path.endswith(DATA_SUFFIXES):
                self.data_by_folder[posixpath.dirname(path)].append(path)
            if not path.endswith(CODE_SUFFIXES):
                for folder in folders_of(path):
                    self.assets_beneath[folder].append(path)

    def code(self, path: str) -> str:
        """A source file without its comments. Any other file names nothing."""
        content = self.read(path) if path.endswith(CODE_SUFFIXES) else None
        return COMMENT.sub("", (content or b"").decode(errors="replace"))

    def named_in(self, text: str, origin: str = "") -> set[str]:
        """The files that `text`, which lies at `origin`, names itself."""
        text, here = COMMENT.sub("", text), posixpath.dirname(origin)
        found = {path for name in set(FILE_NAME.findall(text)) for path in self._files_called(name, here)}
        for module in modules_in(text):
            found |= self._module_files(module, here)
        for name in NODE_IMPORT.findall(text):
            stem = posixpath.normpath(posixpath.join(here, name))
            found |= {stem + part + end for part in ("", "/index") for end in NODE_SUFFIXES} & self.files
        lines = filter(PATH_WORDS.search, DICT_KEY.sub("", text).splitlines())
        for literal in set(QUOTED.findall("\n".join(lines))):
            found |= self._data_files(literal, here)
        return found

    def named_by(self, path: str) -> set[str]:
        if path not in self._named:
            self._named[path] = self.named_in(self.code(path), path)
        return self._named[path]

    def closure(self, roots: Iterable[str], stop: frozenset[str] = frozenset()) -> frozenset[str]:
        """`roots` and all that they name in turn, never entering `stop`."""
        seen: set[str] = set()
        waiting = set(roots) & self.files - stop
        while waiting:
            seen.add(path := waiting.pop())
            waiting |= self.named_by(path) - seen - stop
        return frozenset(seen)

    def hinted(self, literals: Iterable[str], origin: str = "") -> set[str]:
        """Generously, the data that these strings could lead to: as folders, or as parts of built names."""
        found: set[str] = set()
        for literal in set(literals):
            pattern = PLACEHOLDER.sub("*", literal)
            fixed = posixpath.dirname(pattern.partition("*")[0]) if "*" in pattern else pattern
            for folder in _places(fixed, posixpath.dirname(origin)) if fixed.strip("./") else ():
                found.update(self.assets_beneath.get(folder, ()))
            name = posixpath.basename(pattern)
            if "*" in name and name.endswith(DATA_SUFFIXES) and not fixed:
                near = {"", posixpath.dirname(origin)} if name.startswith("*.") else None
                paths = (path for match in fnmatch.filter(self.by_name, name) for path in self.by_name[match])
                found.update(path for path in paths if near is None or posixpath.dirname(path) in near)
        return found

    def _files_called(self, name: str, here: str) -> set[str]:
        """The file that the name is a path to; or else, as paths get joined, any that ends in it."""
        namesakes = self.by_name.get(posixpath.basename(name), ())
        return _places(name, here) & self.files or {
            path for path in namesakes if not path.endswith(CODE_SUFFIXES) or path.endswith(name)
        }

    def _module_files(self, module: str, here: str) -> set[str]:
        name = module.lstrip(".")
        dots = len(module) - len(name)
        roots = [posixpath.join(here, *[".."] * (dots - 1))] if dots else ["", here, "src"]
        stems = [posixpath.normpath(posixpath.join(root, name.replace(".", "/"))) for root in roots]
        return {stem + ending for stem in stems for ending in (".py", "/__init__.py")} & self.files

    def _data_files(self, literal: str, here: str) -> set[str]:
        """The data in a named folder, or with the suffix of a pattern such as `{split}.jsonl`."""
        pattern = re.search(r"(?:^|[}*]|%s)(\.\w+)$", literal)
        folders = _places(posixpath.dirname(literal) if pattern else literal, here)
        if pattern:
            folders = {"" if name == "." else name for name in folders}
        files = {path for name in folders for path in self.data_by_folder.get(name, ())}
        return {path for path in files if not pattern or path.endswith(pattern[1])}


def folders_of(path: str) -> list[str]:
    """The folders that hold `path`, the outermost first."""
    return [path[: slash.start()] for slash in re.finditer("/", path)]


def modules_in(text: str) -> set[str]:
    modules = set(DYNAMIC_IMPORT.findall(text))
    for package, members, plain in IMPORT.findall(text):
        if package:
            joint = "" if package.endswith(".") else "."
            modules |= {package, *(package + joint + member for member in re.findall(r"\w+", members))}
        modules |= {part.split()[0] for part in plain.split(",") if part.strip()}
    return modules


def _places(name: str, here: str) -> set[str]:
    """What a relative path means from the goal's folder, and from the file that holds it."""
    return {posixpath.normpath(posixpath.join(root, name)) for root in ("", here)}

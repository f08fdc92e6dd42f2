"""Which of the project's files a piece of code names: by import, by file name or by folder.

This reads text and runs nothing. It finds what ordinary code uses; the sandbox does the enforcing.
"""

import posixpath
import re
from collections import defaultdict
from collections.abc import Callable, Iterable

DATA_SUFFIXES = (".jsonl", ".json", ".csv", ".tsv", ".txt", ".npy", ".npz", ".parquet", ".pkl")
CODE_SUFFIXES = (".py", ".sh", ".js", ".mjs", ".cjs", ".ts", ".rb", ".pl", ".R", ".jl", "Makefile")

IMPORT = re.compile(r"\bfrom\s+([\w.]+)\s+import\s+(\([^)]*\)|[^\n#;]+)|(?:\bimport|\s-m)\s+([\w., ]+)")
DYNAMIC_IMPORT = re.compile(r"""(?:import_module\(|__import__\(|modules\[|modules\.get\()\s*["']([\w.]+)""")
FILE_NAME = re.compile(r"(?<![\w./+-])[\w./+-]{1,200}\.\w+")
QUOTED = re.compile(r"""["']([^"'\n]{1,200})["']""")
PATH_WORDS = re.compile(r"/|Path\(|join\(|listdir|scandir|walk\(|glob\(")
COMMENT = re.compile(r'^\s*(?:#|//).*|^\s*"""[\s\S]*?"""', re.MULTILINE)


class Reach:
    def __init__(self, files: Iterable[str], read: Callable[[str], bytes | None]) -> None:
        self.files, self.read = frozenset(files), read
        self.by_name: defaultdict[str, list[str]] = defaultdict(list)
        self.data_by_folder: defaultdict[str, list[str]] = defaultdict(list)
        for path in self.files:
            self.by_name[posixpath.basename(path)].append(path)
            if path.endswith(DATA_SUFFIXES):
                self.data_by_folder[posixpath.dirname(path)].append(path)

    def named_in(self, text: str, origin: str = "") -> set[str]:
        """The files that `text`, which lies at `origin`, names itself."""
        text, here = COMMENT.sub("", text), posixpath.dirname(origin)
        found = {path for name in FILE_NAME.findall(text) for path in self._files_called(name, here)}
        for module in _modules(text):
            found |= self._module_files(module, here)
        for line in text.splitlines():
            for literal in QUOTED.findall(line):
                found |= self._data_files(literal, here, bool(PATH_WORDS.search(line)))
        return found

    def closure(self, roots: Iterable[str], stop: frozenset[str] = frozenset()) -> frozenset[str]:
        """`roots` and all that they name in turn, never entering `stop`."""
        seen: set[str] = set()
        waiting = set(roots) & self.files - stop
        while waiting:
            seen.add(path := waiting.pop())
            if path.endswith(CODE_SUFFIXES):
                text = (self.read(path) or b"").decode(errors="replace")
                waiting |= self.named_in(text, path) - seen - stop
        return frozenset(seen)

    def _files_called(self, name: str, here: str) -> set[str]:
        """The file that the name is a path to; or else, as paths get joined, any that ends in it."""
        namesakes = self.by_name.get(posixpath.basename(name), ())
        exact = {posixpath.normpath(posixpath.join(root, name)) for root in ("", here)} & self.files
        return exact or {
            path for path in namesakes if not path.endswith(CODE_SUFFIXES) or path.endswith(name)
        }

    def _module_files(self, module: str, here: str) -> set[str]:
        name = module.lstrip(".")
        dots = len(module) - len(name)
        roots = [posixpath.join(here, *[".."] * (dots - 1))] if dots else ["", here, "src"]
        stems = [posixpath.normpath(posixpath.join(root, name.replace(".", "/"))) for root in roots]
        return {stem + ending for stem in stems for ending in (".py", "/__init__.py")} & self.files

    def _data_files(self, literal: str, here: str, is_path: bool) -> set[str]:
        """The data in a named folder, or with the suffix of a pattern such as `{split}.jsonl`."""
        pattern = re.search(r"(?:^|[}*]|%s)(\.\w+)$", literal)
        if not (pattern or is_path):
            return set()
        folder = posixpath.dirname(literal) if pattern else literal
        folders = {posixpath.normpath(posixpath.join(root, folder)) for root in ("", here)}
        if pattern:
            folders = {"" if name == "." else name for name in folders}
        files = {path for name in folders for path in self.data_by_folder.get(name, ())}
        return {path for path in files if not pattern or path.endswith(pattern[1])}


def _modules(text: str) -> set[str]:
    modules = set(DYNAMIC_IMPORT.findall(text))
    for package, members, plain in IMPORT.findall(text):
        if package:
            joint = "" if package.endswith(".") else "."
            modules |= {package, *(package + joint + member for member in re.findall(r"\w+", members))}
        modules |= {part.split()[0] for part in plain.split(",") if part.strip()}
    return modules

"""Who may see and change which files: the patch, the model, its tests and the evaluator."""

import fnmatch
import os
import posixpath
import re
import sys
from collections.abc import Iterable
from functools import cached_property
from pathlib import Path

from agent.errors import InputError, UnusableReply
from agent.goal.model import Track
from agent.goal.paths import matches, may_edit
from agent.project.reach import CODE_SUFFIXES, QUOTED, Reach, folders_of, modules_in
from agent.project.trees import Patch
from agent.sandbox.snapshot import Snapshot, is_private

REGRESSION_DIR = "tests/regression"
TEST_FILE = re.compile(r"(^|/)(tests?/|test_[^/]*$|conftest\.py$|pytest\.ini$)|_test\.\w+$|\.test\.\w+$")
BUILD_FILE = re.compile(r"(^|/)(Makefile|package\.json|tsconfig\.json|pyproject\.toml|Cargo\.toml)$")
BUILD_TOOLS = {"make": "Makefile", "npm": "package.json", "yarn": "package.json", "pnpm": "package.json"}
SCRIPT = re.compile(
    r"(?:^|[;&|]|\b(?:python[\d.]*|node|bash|sh|ruby|perl|run)(?:\s+-[\w=-]+)*\s)"
    r"\s*(?=(?:\./)?([\w./-]+))"  # looks ahead, as the script of `uv run` is `python`, which has its own
)
JUDGE_NAME = re.compile(r"(^|/)(run_)?(eval(uat(e|or))?|score|bench(mark)?)\.\w+$")
TABLE = re.compile(r"\.(jsonl|ndjson|csv|tsv|parquet)$")
TEXT_DATA = re.compile(r"\.(jsonl?|ndjson|csv|tsv|txt)(?![a-z_])")
PACKED_DATA = (".xlsx", ".xls", ".ods", ".parquet", ".feather", ".gz", ".bz2", ".xz", ".zst", ".zip")
HEAD_BYTES = 65_536
GATE = re.compile(r"(?<![a-z])gate(?![a-z])")
WRITING = re.compile(r"""["'][wa]b?\+?["']|write|save|\.to_\w+\(""", re.IGNORECASE)
WRITTEN_BY_SHELL = re.compile(r"(?:\s>>?|\s-o|\s--out\w*[= ]|\btee)\s*([\w./-]+)|^([\w./-]+):", re.MULTILINE)
OUTPUT_NAME = re.compile(r"(^|/)(results?|outputs?|out|report|metrics|scores|predictions)[./]|\.(o|log)$")
TAMPERING = re.compile(
    r"import __main__|from __main__|[\[(]\s*['\"]__main__|_getframe|currentframe|inspect\.stack|\bf_back\b"
    r"|gc\.get_(?:objects|referrers)|\batexit\b|os\._exit|builtins\.\w+\s*=[^=]|sys\.(?:__)?stdout\w*\s*=[^=]"
    r"|(?<![\w.])(?:json|time)\.\w+\s*=[^=]|setattr\(\s*(?:json|time|builtins|sys)\b"
)
LOADED_UNASKED = {"sitecustomize", "usercustomize", "conftest", "pytest"}


def regression_pattern(track: str) -> re.Pattern[str]:
    return re.compile(rf"{REGRESSION_DIR}/test_{re.escape(identifier(track))}_round\d+\w*\.py")


def file_of(source: str) -> str:
    """The file in `file.py:name`, or a plain path."""
    return posixpath.normpath(re.sub(r"(?<=\.py):\w+$", "", source))


def identifier(text: str) -> str:
    return re.sub(r"\W+", "_", text, flags=re.ASCII).strip("_").lower()[:40]


class Scope:
    """`library` is what the candidate may open, and `secret` what the model may not. A file can be both."""

    def __init__(self, track: Track, goal_path: str, snapshot: Snapshot, reach: Reach) -> None:
        self.track, self.snapshot, self.reach, self.goal_path = track, snapshot, reach, goal_path
        self.regression = regression_pattern(track.name)
        self.command = f" {track.evaluator}" if track.evaluator else ""
        self.sources = {file_of(source) for source in (*track.dataset, track.scorer) if source}
        self.judges = self.sources | self._run_by_command()
        self.editable = frozenset(path for path in reach.files if self.may_edit(path))
        if not self.editable:
            raise InputError(
                f"Editable ({', '.join(track.editable)}) matches no file that a patch may change. "
                "Name the files to improve under `## Editable`. Links, files in submodules, and the "
                "evaluator, its data or tests where only a pattern covers them, are left out."
            )
        entry = {file_of(track.function)} if track.function else set()
        if not entry <= reach.files:
            raise InputError(f"Function is {track.function}, but there is no file {entry.pop()}.")
        own = self.editable | entry
        judges = frozenset(self.judges - own)
        judging = reach.closure(reach.named_in(self.command) | judges, stop=self.editable)
        inits = {f"{folder}/__init__.py" for path in own for folder in folders_of(path)} & reach.files
        self.packages = {posixpath.dirname(path) for path in inits}
        # The candidate's side: what it already uses, and the rest of its own package, but for the
        # modules that only a generator or scorer needs.
        closed = (judges | self._hidden | self._held_out | {goal_path}) - own
        mates = self._package_mates() - (frozenset() if self.command else judging - inits)
        with_inits = reach.closure(own | inits | mates, stop=closed)
        self.library = reach.closure(own | mates, stop=closed) | (with_inits - inits)
        # The evaluator's side: its code and data.
        self._judging = judging - with_inits
        self.evaluator_files = (self._judging - self._outputs()) | (self.sources - own)

    def _run_by_command(self) -> set[str]:
        """In `python solve.py | python mark.py`, the last script judges, and any with a judge's name."""
        words = SCRIPT.findall(self.command.strip())
        files = [word for word in words if word in self.reach.files]
        scripts = (set(words) - set(files)) | set(files[-1:])
        scripts |= {BUILD_TOOLS[tool] for tool in scripts & BUILD_TOOLS.keys()}
        for module in re.findall(r"\s-m\s+([\w.]+)", self.command):
            main = self.reach.named_in(f"import {module}, {module}.__main__")
            scripts |= {path for path in main if not path.endswith("__init__.py")}
        recipes = [self.command, *(self.reach.code(path) for path in scripts if BUILD_FILE.search(path))]
        return scripts | set(filter(JUDGE_NAME.search, self.reach.named_in("\n".join(recipes))))

    def may_edit(self, path: str) -> bool:
        """A wide pattern never covers the evaluator, its data or the tests; only naming such a file does."""
        if path == self.goal_path or path.startswith((f"{REGRESSION_DIR}/", "journal/", "../")):
            return False
        if not may_edit(self.track, path) or (path in self.sources and not path.endswith(".py")):
            return False
        is_test = self.track.tests and TEST_FILE.search(path)
        is_data = path in self._tables or path in self._held_out or path in self._copies
        sensitive = path in self.judges or is_test or is_data
        return (not sensitive or path in self.track.editable) and self._is_ordinary(path)

    def _is_ordinary(self, path: str) -> bool:
        """Not a secret or a folder, nor reached through a link, a file or a submodule."""
        folder = self.snapshot.top / self.snapshot.prefix
        file, *parents = (folder / part for part in [Path(path), *Path(path).parents[:-1]])
        odd = (part.is_symlink() or is_private(part) or (part / ".git").exists() for part in (file, *parents))
        return not (any(odd) or file.is_dir() or any(part.is_file() for part in parents))

    def _package_mates(self) -> frozenset[str]:
        packages = {posixpath.dirname(path) for path in self.editable} & self.packages
        modules = (path for path in self.snapshot.files if path.endswith(".py"))
        return frozenset(path for path in modules if posixpath.dirname(path) in packages)

    def _outputs(self) -> set[str]:
        """What the evaluator writes: left by an earlier run of it, and not to be protected."""
        shell = [
            self.command,
            *(self.reach.code(p) for p in self._judging if p.endswith((".sh", "Makefile"))),
        ]
        written = {posixpath.normpath(a or b) for a, b in WRITTEN_BY_SHELL.findall("\n".join(shell))}
        for path in self._judging:
            lines = filter(WRITING.search, self.reach.code(path).splitlines())
            written |= self.reach.named_in("\n".join(lines), path)
        found = (path for path in self._judging if path in written or OUTPUT_NAME.search(path))
        return {path for path in found if not path.endswith(CODE_SUFFIXES)}

    @cached_property
    def secret(self) -> frozenset[str]:
        """What the model and its tests never see, nor a function evaluator's candidate."""
        hinted = self._hinted(self._judging) - self.library
        guessed = {path for path in hinted if self.packages.isdisjoint(folders_of(path))}
        found = (guessed | self._judging | self._held_out | self._copies) - self.editable
        data = {path for path in found if not BUILD_FILE.search(path)} | self._granted_data()
        return frozenset(data | self._hidden | (self.sources - self.library) | {self.goal_path})

    def _hinted(self, paths: Iterable[str]) -> set[str]:
        found = self.reach.hinted(re.findall(r"[^\s=\"']+", self.command))
        return found.union(*(self.reach.hinted(QUOTED.findall(self.reach.code(p)), p) for p in paths))

    @cached_property
    def _tables(self) -> set[str]:
        """The files of rows that the evaluator's own scripts name."""
        named = self.reach.named_in(self.command) | self._hinted(self.judges & self.reach.files)
        named = named.union(*map(self.reach.named_by, self.judges))
        return set(filter(TABLE.search, named))

    @cached_property
    def _hidden(self) -> set[str]:
        """A linked folder's files are not listed, so a path that exists counts as it is written."""
        written = {posixpath.normpath(path) for path in self.track.hidden if self.snapshot.path(path)}
        return written | {path for path in self.snapshot.files if matches(self.track.hidden, path)}

    @cached_property
    def _held_out(self) -> set[str]:
        """The gate and test files of a command that takes `{split}`, however it builds their names."""
        if "{split}" not in self.command:
            return set()
        places = {*self.reach.files, *self.reach.assets_beneath}
        found: set[str] = set()
        for gate in filter(GATE.search, places):
            test, train = GATE.sub("test", gate), GATE.sub("train", gate)
            if test in places or train in places:
                found.update(
                    path for side in (gate, test) for path in self.reach.assets_beneath.get(side, [side])
                )
        return {path for path in found & self.reach.files if not path.endswith(CODE_SUFFIXES)}

    def _granted_data(self) -> set[str]:
        """What the evaluator names beneath `Paths`, and the candidate does not."""

        def named(texts: Iterable[str]) -> set[Path]:
            literals = {literal for text in texts for literal in re.findall(r"(?<![\w.}])~?/[\w./-]+", text)}
            return {Path(os.path.expanduser(literal)) for literal in literals}  # noqa: PTH111

        if not self.track.paths:
            return set()
        grants = named(self.track.paths)
        needed = named(map(self.reach.code, self.library))
        found = named([self.command, *map(self.reach.code, self._judging)])
        granted = (path for path in found if any(map(path.is_relative_to, grants)))
        data = (path for path in granted if self.track.dataset or TEXT_DATA.search(path.name))
        return {str(path) for path in data if not any(other.is_relative_to(path) for other in needed)}

    @cached_property
    def _copies(self) -> set[str]:
        """Other copies of the dataset: a backup, an export, the file that it was cut from."""
        if not self.track.labels:
            return set()
        datasets = [path for path in self.sources if not path.endswith(".py")]
        stems = tuple(f"{Path(path).stem}." for path in datasets)
        known = {cell for path in datasets for cell in _cells(self._head(path))}
        files = self.snapshot.files | {path for source in datasets for path in self._linked_beside(source)}
        packed = {path for path in files if path.endswith(PACKED_DATA) and Path(path).name.startswith(stems)}
        texts = (path for path in files if TEXT_DATA.search(path) and not path.endswith(CODE_SUFFIXES))
        return packed | {path for path in texts if self._holds_labels(self._head(path), known)}

    def _linked_beside(self, dataset: str) -> list[str]:
        """The neighbours of a dataset that lies outside the snapshot, behind a link."""
        file = self.snapshot.path(dataset)
        if file is None or file.resolve().is_relative_to(self.snapshot.tree):
            return []
        return [str(path) for path in file.resolve().parent.glob("*") if os.access(path, os.R_OK)]

    def _holds_labels(self, head: str, known: set[str]) -> bool:
        """A label is one of its fields, and it shares two more names or values with a dataset's file."""
        is_json = head.lstrip("\ufeff \r\n").startswith(("{", "["))
        header = "\n".join(line for line in head.splitlines()[:30] if re.search(r"[,;\t|]", line))
        fields = _cells("\n".join(re.findall(r'"([^"\n]+)"\s*:', head)) if is_json else header)
        labels = {
            field for label in _cells(",".join(self.track.labels)) for field in fnmatch.filter(fields, label)
        }
        shared = (_cells(head) & known) - labels
        return bool(labels) and (len(shared) >= 2 or any(".py:" in source for source in self.track.dataset))

    def _head(self, path: str) -> str:
        file = Path(path) if path.startswith("/") else self.snapshot.path(path)
        if file is None or not file.is_file():
            return ""
        with file.open("rb") as stream:
            return stream.read(HEAD_BYTES).decode(errors="replace")

    def owns(self, path: str) -> bool:
        return bool(self.regression.fullmatch(path)) or self.may_edit(path)

    def depends_on(self, path: str) -> bool:
        """Whether a change to `path`, by this track or another, can alter this track's results."""
        return self.owns(path) or bool(self.track.tests) or path in self._used

    @cached_property
    def _used(self) -> frozenset[str]:
        return self.reach.closure(self.library | (self.evaluator_files if self.track.evaluator else set()))

    def refuse_reaching(self, patch: Patch) -> None:
        """A command evaluator shares its process with the candidate, so new ways into it are refused."""
        for path, content in patch.after.items():
            if patch.before[path] is None and path.endswith(".py"):
                self._refuse_shadowing(path)
            if not self.command or not path.endswith(CODE_SUFFIXES):
                continue
            old, new = (text.decode() if text else "" for text in (patch.before[path], content))
            reached = (self.reach.named_in(new, path) - self.reach.named_in(old, path)) & self.secret
            tricks = set(TAMPERING.findall(new)) - set(TAMPERING.findall(old))
            if found := sorted(reached) or sorted(tricks):
                raise UnusableReply(
                    f"{path} newly reaches for the evaluator's files, data or process ({found[0].strip()}). "
                    "Solve the task from the candidate's inputs alone."
                )

    def _refuse_shadowing(self, path: str) -> None:
        module = path.removesuffix("/__init__.py").removesuffix(".py")
        name = posixpath.basename(module)
        imported = {
            found.partition(".")[0] for p in self._judging for found in modules_in(self.reach.code(p))
        }
        taken = name in {*sys.stdlib_module_names, *LOADED_UNASKED} or (name == module and name in imported)
        if taken and self.packages.isdisjoint(folders_of(module)) and module not in self._own_folders:
            raise UnusableReply(f"{path} would stand in for the module {name}. Choose another name.")

    @cached_property
    def _own_folders(self) -> set[str]:
        return {folder for path in self.editable for folder in folders_of(path)}


def _cells(text: str) -> set[str]:
    """The names and values in JSON or a table, whatever their letter case and spacing."""
    cells = re.split(r'[\ufeff\n\t,;|:"{}\[\]]+', text.casefold())
    return {"_".join(cell.split()) for cell in cells} - {""}

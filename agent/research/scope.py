"""Who may see and change which files: the patch, the model, its tests and the evaluator."""

import fnmatch
import posixpath
import re
import sys
from functools import cached_property
from pathlib import Path

from agent.errors import InputError, UnusableReply
from agent.goal.model import Track
from agent.goal.paths import matches, may_edit
from agent.research.reach import DATA_SUFFIXES, Reach
from agent.research.trees import Patch
from agent.sandbox.snapshot import Snapshot, is_private

REGRESSION_DIR = "tests/regression"
TEST_FILE = re.compile(r"(^|/)(tests?/|test_[^/]*$|conftest\.py$)|_test\.\w+$|\.test\.\w+$")
SCRIPT = re.compile(r"(?:^|[;&|]|\b(?:python[\d.]*|node|bash|sh|ruby|perl|run)\s)\s*(?:\./)?([\w./-]+)")
TAMPERING = re.compile(
    r"import __main__|from __main__|[\[(]\s*['\"]__main__|_getframe|currentframe|inspect\.stack|f_back"
    r"|gc\.get_(?:objects|referrers)|\batexit\b|os\._exit|builtins\.\w+\s*=[^=]|sys\.(?:__)?stdout\w*\s*=[^=]"
    r"|\b(?:json|time)\.\w+\s*=[^=]|setattr\(\s*(?:json|time|builtins|sys)\b"
)


def regression_pattern(track: str) -> re.Pattern[str]:
    return re.compile(rf"{REGRESSION_DIR}/test_{re.escape(identifier(track))}_round\d+\w*\.py")


def file_of(source: str) -> str:
    """The file in `file.py:name`, or a plain path."""
    return posixpath.normpath(re.sub(r"(?<=\.py):\w+$", "", source))


def identifier(text: str) -> str:
    return re.sub(r"\W+", "_", text, flags=re.ASCII).strip("_").lower()[:40]


class Scope:
    def __init__(self, track: Track, goal_path: str, snapshot: Snapshot, reach: Reach) -> None:
        self.track, self.snapshot, self.reach, self.goal_path = track, snapshot, reach, goal_path
        self.regression = regression_pattern(track.name)
        self.sources = {file_of(source) for source in (*track.dataset, track.scorer) if source}
        self.judges = self.sources | set(SCRIPT.findall(track.evaluator or ""))
        self.editable = frozenset(path for path in reach.files if self.may_edit(path))
        if not self.editable:
            raise InputError(
                f"Editable ({', '.join(track.editable)}) matches no file that a patch may change. "
                "Name the files to improve under `## Editable`. Links, files in submodules, and the "
                "evaluator or tests where only a pattern covers them, are left out."
            )
        entry = {file_of(track.function)} if track.function else set()
        if not entry <= reach.files:
            raise InputError(f"Function is {track.function}, but there is no file {entry.pop()}.")
        judges = frozenset(self.judges - self.editable - entry)
        # The candidate's side: what it already uses, and the rest of its own package.
        self.library = reach.closure(self.editable | entry, stop=judges) | self._package_mates() - judges
        named = reach.named_in(f" {track.evaluator}") if track.evaluator else set()
        # The evaluator's side: its code and data.
        self.evaluator_files = reach.closure(named | judges, stop=self.editable) - self.library

    def may_edit(self, path: str) -> bool:
        """A wide pattern never covers the evaluator or the tests; only naming such a file does."""
        if path == self.goal_path or path.startswith((f"{REGRESSION_DIR}/", "journal/", "../")):
            return False
        if path in self.sources and not path.endswith(".py"):
            return False
        sensitive = path in self.judges or (self.track.tests and TEST_FILE.search(path))
        allowed = may_edit(self.track, path) and (not sensitive or path in self.track.editable)
        return allowed and self._is_ordinary(path)

    def _is_ordinary(self, path: str) -> bool:
        """Not a secret or a folder, nor reached through a link, a file or a submodule."""
        folder = self.snapshot.top / self.snapshot.prefix
        file, *parents = (folder / part for part in [Path(path), *Path(path).parents[:-1]])
        odd = (part.is_symlink() or is_private(part) or (part / ".git").exists() for part in (file, *parents))
        return not (any(odd) or file.is_dir() or any(part.is_file() for part in parents))

    def _package_mates(self) -> frozenset[str]:
        folders = {posixpath.dirname(path) for path in self.editable}
        packages = {folder for folder in folders if f"{folder}/__init__.py" in self.snapshot.files}
        modules = (path for path in self.snapshot.files if path.endswith(".py"))
        return frozenset(path for path in modules if posixpath.dirname(path) in packages)

    @cached_property
    def secret(self) -> frozenset[str]:
        """What the model and its tests never see, nor a function evaluator's candidate."""
        named = {path for path in self.snapshot.files if matches(self.track.hidden, path)}
        copies = {path for path in self.snapshot.files - self.library if self._holds_labels(path)}
        return frozenset(named | copies | self.evaluator_files | {self.goal_path})

    def _holds_labels(self, path: str) -> bool:
        """Finds other copies of the dataset: a backup, an export, the file that it was cut from."""
        if not self.track.labels or not any(suffix in path for suffix in DATA_SUFFIXES):
            return False
        file = self.snapshot.path(path)
        if file is None or not file.is_file():
            return False
        with file.open("rb") as stream:
            words = re.findall(r"[\w-]+(?: [\w-]+)*", stream.read(8192).decode(errors="replace").lower())
        return any(fnmatch.filter(words, label.lower()) for label in self.track.labels)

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
            old, new = (text.decode() if text else "" for text in (patch.before[path], content))
            stem = posixpath.basename(path.removesuffix("/__init__.py")).removesuffix(".py")
            is_new_module = patch.before[path] is None and path.endswith(".py")
            shadows = stem in {*sys.stdlib_module_names, "sitecustomize", "usercustomize", "conftest"}
            if is_new_module and shadows and f"{posixpath.dirname(path)}/__init__.py" not in self.library:
                raise UnusableReply(f"{path} would stand in for the module {stem}. Choose another name.")
            if not self.track.evaluator:
                continue
            reached = (self.reach.named_in(new, path) - self.reach.named_in(old, path)) & self.secret
            tricks = set(TAMPERING.findall(new)) - set(TAMPERING.findall(old))
            if found := sorted(reached) or sorted(tricks):
                raise UnusableReply(
                    f"{path} newly reaches for the evaluator's files, data or process ({found[0].strip()}). "
                    "Solve the task from the candidate's inputs alone."
                )

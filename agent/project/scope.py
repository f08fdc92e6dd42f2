"""Who may see and change which files: the patch, the model, its tests and the evaluator."""

import os
import posixpath
import re
from collections.abc import Iterable
from functools import cached_property
from pathlib import Path

from ..errors import InputError
from ..goal.model import Track
from ..goal.paths import matches, may_edit
from ..sandbox.base import Changes
from ..sandbox.snapshot import Snapshot, is_private
from .copies import TEXT_DATA, copies_of_labels
from .reach import QUOTED, Reach, folders_of
from .shell_line import BUILD_FILE, held_out_by, judges_in, outputs_of

REGRESSION_DIR = "tests/regression"
MAX_EDITABLE_BYTES = 50_000_000
TEST_FILE = re.compile(r"(^|/)(tests?/|test_[^/]*$|conftest\.py$|pytest\.ini$)|_test\.\w+$|\.test\.\w+$")
TABLE = re.compile(r"\.(jsonl|ndjson|csv|tsv|parquet)$")


def regression_pattern(track: str) -> re.Pattern[str]:
    return re.compile(rf"{REGRESSION_DIR}/test_{re.escape(identifier(track))}_round\d+\w*\.py")


def without_tests(changes: Changes) -> Changes:
    return {path: text for path, text in changes.items() if not path.startswith(f"{REGRESSION_DIR}/")}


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
        self.judges = self.sources | judges_in(self.command, reach)
        self._held_out = held_out_by(self.command, reach)
        self._copies = copies_of_labels(track, self.sources, snapshot)
        self.editable = frozenset(path for path in reach.files if self.may_edit(path))
        if not self.editable:
            raise InputError(
                f"Editable ({', '.join(track.editable)}) matches no file that a patch may change. "
                "Name the files to improve under `## Editable`. Links, files in submodules, and the "
                "evaluator, its data or tests where only a pattern covers them, are left out."
            )
        self.owned = self.editable | set(filter(self.regression.fullmatch, snapshot.files))
        if sum(file.stat().st_size for file in map(snapshot.path, self.owned) if file) > MAX_EDITABLE_BYTES:
            raise InputError(f"The editable files exceed {MAX_EDITABLE_BYTES:,} bytes. Narrow `Editable`.")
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
        self.judging = judging - with_inits
        outputs = outputs_of(self.command, self.judging, reach)
        self.evaluator_files = (self.judging - outputs) | (self.sources - own)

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

    @cached_property
    def secret(self) -> frozenset[str]:
        """What the model and its tests never see, nor a function evaluator's candidate."""
        hinted = self._hinted(self.judging) - self.library
        guessed = {path for path in hinted if self.packages.isdisjoint(folders_of(path))}
        found = (guessed | self.judging | self._held_out | self._copies) - self.editable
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

    def _granted_data(self) -> set[str]:
        """What the evaluator names beneath `Paths`, and the candidate does not."""

        def named(texts: Iterable[str]) -> set[Path]:
            literals = {literal for text in texts for literal in re.findall(r"(?<![\w.}])~?/[\w./-]+", text)}
            return {Path(os.path.expanduser(literal)) for literal in literals}  # noqa: PTH111

        if not self.track.paths:
            return set()
        grants = named(self.track.paths)
        needed = named(map(self.reach.code, self.library))
        found = named([self.command, *map(self.reach.code, self.judging)])
        granted = (path for path in found if any(map(path.is_relative_to, grants)))
        data = (path for path in granted if self.track.dataset or TEXT_DATA.search(path.name))
        return {str(path) for path in data if not any(other.is_relative_to(path) for other in needed)}

    def owns(self, path: str) -> bool:
        return bool(self.regression.fullmatch(path)) or self.may_edit(path)

    def depends_on(self, path: str) -> bool:
        """Whether a change to `path`, by this track or another, can alter this track's results."""
        return self.owns(path) or bool(self.track.tests) or path in self._used

    @cached_property
    def _used(self) -> frozenset[str]:
        return self.reach.closure(self.library | (self.evaluator_files if self.track.evaluator else set()))

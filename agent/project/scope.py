"""What the goal itself says about each file: which a patch may change, and which are the judge's alone."""

import os
import posixpath
import re
from pathlib import Path

from ..errors import InputError
from ..goal.model import Track
from ..goal.paths import matches, may_edit
from ..sandbox.base import Changes
from ..sandbox.snapshot import Snapshot, is_private
from .naming import BUILD_FILE, Read, judges_in, named_by_line

REGRESSION_DIR = "tests/regression"
MAX_EDITABLE_BYTES = 50_000_000
# What test runners pick up unasked.
TEST_FILE = re.compile(
    r"(^|/)((__)?tests?(__)?/|test_[^/]*$|conftest\.py$|\.?pytest\.(ini|toml)$)|[._](test|spec)\.\w+$"
)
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
    """The runs of the starting code show more, which `narrow` takes in."""

    def __init__(self, track: Track, goal_path: str, snapshot: Snapshot, files: frozenset[str], read: Read):
        self.track, self.snapshot, self.goal_path = track, snapshot, goal_path
        self.regression = regression_pattern(track.name)
        self.entries = {file_of(source) for source in (track.function, track.fit) if source}
        if missing := self.entries - files:
            key, source = (
                ("Function", track.function)
                if file_of(track.function or "") in missing
                else ("Fit", track.fit)
            )
            raise InputError(f"{key} is {source}, but there is no file {file_of(source or '')}.")
        self.sources = {
            file_of(source) for source in (*track.dataset, track.scorer, track.aggregate) if source
        }
        self.judges = self.sources | judges_in(track.evaluator or "", track.metric, files, read)
        self.tests = named_by_line(track.tests or "", files)
        self.secret: frozenset[str] = frozenset()  # what would give this track's held-out answers away
        self._reserved = self.judges | self.tests
        self.editable = frozenset(path for path in files if self.may_edit(path))
        self.narrow(set())
        self.owned = self.editable | set(filter(self.regression.fullmatch, snapshot.files))
        if sum(file.stat().st_size for file in map(snapshot.path, self.owned) if file) > MAX_EDITABLE_BYTES:
            raise InputError(f"The editable files exceed {MAX_EDITABLE_BYTES:,} bytes. Narrow `Editable`.")
        self.hidden = self.covered_by(track.hidden)
        self.closed = (self.sources - self.editable - self.entries) | self.hidden | {goal_path}
        self.evaluator_files = frozenset(self.judges - self.editable - self.entries)

    def covered_by(self, patterns: tuple[str, ...]) -> set[str]:
        """A linked folder's files are not listed, so a path that exists counts as it is written."""
        if not patterns:
            return set()
        written = {posixpath.normpath(path) for path in patterns if self.snapshot.path(path)}
        return written | {
            path for path in self.snapshot.files | self.snapshot.ignored if matches(patterns, path)
        }

    def narrow(self, reserved: set[str]) -> None:
        """Takes these files from the editable ones, unless the goal names them one by one."""
        self._reserved |= reserved
        self.editable -= reserved.difference(self.track.editable)
        if not self.editable:
            raise InputError(
                f"Editable ({', '.join(self.track.editable)}) matches no file that a patch may change. "
                "Name the files to improve under `## Editable`. Links and files in submodules are left "
                "out. So are the evaluator, its data, tests and git-ignored files, where only a pattern "
                "covers them."
            )

    def is_aimed_at(self, path: str) -> bool:
        """Whether a pattern covers `path` that is too narrow to cover the evaluator or the goal as well."""
        others = (*self.judges, *self.tests, self.goal_path)
        covering = ([pattern] for pattern in self.track.editable if matches([pattern], path))
        return any(not any(matches(pattern, other) for other in others) for pattern in covering)

    def may_edit(self, path: str) -> bool:
        """No pattern covers the evaluator, its data or the tests; only naming such a file does."""
        if path == self.goal_path or path.startswith((f"{REGRESSION_DIR}/", "journal/", "../")):
            return False
        if not may_edit(self.track, path) or (path in self.sources and not path.endswith(".py")):
            return False
        is_table = TABLE.search(path) and path in self.snapshot.files
        is_recipe = self.track.tests and BUILD_FILE.search(path)
        reserved = (
            ((is_table or is_recipe) and not self.is_aimed_at(path))
            or (TEST_FILE.search(path) and (self.track.tests or not self.is_aimed_at(path)))
            or path in self._reserved
            or path in self.snapshot.ignored
        )
        return (not reserved or path in self.track.editable) and self._is_ordinary(path)

    def _is_ordinary(self, path: str) -> bool:
        """Not a secret or a folder, nor reached through a link, a file or a submodule."""
        folder = self.snapshot.top / self.snapshot.prefix
        file, *parents = (folder / part for part in [Path(path), *Path(path).parents[:-1]])
        odd = (
            part.is_symlink() or is_private(part) or os.path.lexists(part / ".git")
            for part in (file, *parents)
        )
        return not (any(odd) or file.is_dir() or any(part.is_file() for part in parents))

    def owns(self, path: str) -> bool:
        return bool(self.regression.fullmatch(path)) or self.may_edit(path)

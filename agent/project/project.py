"""A goal and the files that it is about, frozen for the length of a run."""

import hashlib
import tempfile
from collections.abc import Iterable, Sequence
from functools import cached_property, partial, reduce
from operator import xor
from pathlib import Path

from ..errors import InputError
from ..goal.model import Goal, Track
from ..sandbox.base import Changes, Executor, Grants
from ..sandbox.local import LocalExecutor
from ..sandbox.snapshot import Snapshot, digest_of, stamps
from .location import Location
from .repository import Repository
from .scope import Scope
from .scratch import Scratch
from .trees import encoded, text_of

MAX_SOURCE_BYTES = 200_000_000  # for one file of code that the evaluator or the editable files use


class Project:
    def __init__(self, location: Location, goal: Goal, files: dict[str, str] | None = None) -> None:
        """`files` are the editable files as a recorded run found them; without them, as they are on disk."""
        self.location, self.goal = location, goal
        self.repository = Repository(location.folder)
        self.scratch = Scratch(self.repository)
        self._executors: list[Executor] = []
        self._sizes: dict[str, int] = {}  # of the snapshot's files, which never change
        try:
            self.snapshot = Snapshot.take(location.folder, self.scratch.path)
            recorded = encoded(files or {})
            paths, read = self.snapshot.files | set(recorded), partial(self.text, recorded)
            self.scopes = {
                name: Scope(track, location.goal_path, self.snapshot, paths, read)
                for name, track in goal.tracks.items()
            }
            # No job gets these unless the goal names them or the starting code needs them.
            own = (path for path in self.snapshot.files if path.startswith("journal/"))
            self.optional = self.snapshot.ignored | {location.goal_path, *own}
            self.optional -= {path for scope in self.scopes.values() for path in scope.owned}
            self._refuse_sharing()
            on_disk = self._owned_files()
        except BaseException:
            self.close()
            raise
        self.files = on_disk if files is None else files
        differing = {path: text for path, text in self.files.items() if on_disk.get(path) != text}
        self.start: Changes = encoded(differing) | dict.fromkeys(on_disk.keys() - self.files.keys())

    def _refuse_sharing(self) -> None:
        owners: dict[str, str] = {}
        for name, scope in self.scopes.items():
            for path in scope.editable:
                if owners.setdefault(path, name) != name:
                    raise InputError(f"Tracks {owners[path]} and {name} may not both edit {path}.")

    def _owned_files(self) -> dict[str, str]:
        paths = {path for scope in self.scopes.values() for path in scope.owned}
        present = {path: file for path in sorted(paths) if (file := self.snapshot.path(path))}
        texts = {path: text_of(file.read_bytes()) for path, file in present.items()}
        return {path: text for path, text in texts.items() if text is not None}

    def read(self, tree: Changes, path: str) -> bytes | None:
        if path in tree:
            return tree[path]
        file = self.snapshot.path(path)
        if not (file and file.is_file()):
            return None
        if file.stat().st_size > MAX_SOURCE_BYTES:
            raise InputError(f"{path} exceeds {MAX_SOURCE_BYTES:,} bytes, the limit for a file of code.")
        return file.read_bytes()

    def size(self, tree: Changes, path: str) -> int:
        if path in tree:
            return len(tree[path] or b"")
        if path not in self._sizes:
            file = self.snapshot.path(path)
            self._sizes[path] = file.stat().st_size if file else 0
        return self._sizes[path]

    def text(self, tree: Changes, path: str) -> str:
        return (self.read(tree, path) or b"").decode(errors="replace")

    def file(self, path: str) -> Path:
        """Where the harness finds a file that a job has opened, which may lie outside the project."""
        return self.snapshot.path(path) or self.location.folder / path

    def digest(self, tree: Changes) -> str:
        """Of all but the optional files, and the same whether a file comes from `tree` or from disk."""
        total = self._digest
        for path, content in tree.items():
            name = self.snapshot.name(path)
            total ^= 0 if path in self.optional else self.snapshot.digests.get(name, 0)
            total ^= 0 if content is None else digest_of(name, content)
        return f"{total:x}"

    @cached_property
    def _digest(self) -> int:
        optional = set(map(self.snapshot.name, self.optional))
        return reduce(xor, (one for name, one in self.snapshot.digests.items() if name not in optional), 0)

    def digest_of(self, paths: Iterable[str]) -> str:
        """Of these files and folders alone. Data that is read where it lies counts by its size and time."""
        names = {path: self.snapshot.name(path) for path in sorted(paths)}
        parts = [
            self.snapshot.digests.get(name) or stamps(self.file(path).resolve())
            for path, name in names.items()
        ]
        return f"{digest_of(ascii(list(names)), ascii(parts).encode()):x}"

    def inputs(self) -> dict[str, str]:
        """Hashes of the evaluators' files and data."""
        return self._hashes({path for scope in self.scopes.values() for path in scope.evaluator_files})

    def changed_inputs(self, recorded: dict[str, str]) -> list[str]:
        return sorted({path for path, _ in self._hashes(recorded).items() ^ recorded.items()})

    def _hashes(self, paths: Iterable[str]) -> dict[str, str]:
        hashes = {}
        for path in sorted(paths):
            if (file := self.snapshot.path(path)) and file.is_file():
                with file.open("rb") as stream:
                    hashes[path] = hashlib.file_digest(stream, "sha256").hexdigest()
        return hashes

    def tracks(self, names: Sequence[str]) -> list[Track]:
        if unknown := set(names) - self.goal.tracks.keys():
            raise InputError(
                f"There is no track {min(unknown)}. The goal has: {', '.join(self.goal.tracks)}."
            )
        return [track for name, track in self.goal.tracks.items() if not names or name in names]

    def executor(self, track: Track, offline: bool) -> Executor:
        grants = Grants(
            network=track.network and not offline,
            environment=() if track.network and offline else track.environment,
            paths=track.paths,
            memory=track.memory,
            python=track.python,
            confined=self.location.confined,
        )
        scratch = Path(tempfile.mkdtemp(dir=self.scratch.path))
        if self.location.ray:
            from ..sandbox.ray import RayExecutor

            self._executors.append(RayExecutor(self.snapshot, grants, scratch, self.location.ray))
        else:
            self._executors.append(LocalExecutor(self.snapshot, grants, scratch))
        return self._executors[-1]

    def without_paths(self, text: str) -> str:
        """For the journal, which names no place on this machine."""
        for path, name in ((self.scratch.path, "<scratch>"), (self.repository.top, "."), (Path.home(), "~")):
            text = text.replace(str(path), name) if path.name else text
        return text

    def end_jobs(self) -> None:
        while self._executors:
            self._executors.pop().close()

    def close(self) -> None:
        self.end_jobs()
        self.scratch.close()

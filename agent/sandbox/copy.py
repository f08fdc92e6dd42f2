"""A writable copy of the snapshot, put back in order before each job by comparing file metadata."""

import os
import shutil
import stat
import subprocess
from collections.abc import Iterable, Mapping
from pathlib import Path

from ..errors import InputError
from .base import Changes
from .snapshot import Snapshot, is_outside

Source = Path | bytes | None
"""What a path holds: a link to or copy of this file, these bytes, or (None) a folder."""


def remove(path: Path) -> None:
    """Deletes whatever a job left here, however deep or unwritable."""
    if path.is_symlink() or not path.is_dir():
        path.unlink(missing_ok=True)
        return
    try:
        shutil.rmtree(path)
    except (OSError, RecursionError):
        subprocess.run(["chmod", "-R", "u+rwx", path], capture_output=True)
        subprocess.run(["rm", "-rf", path], check=True)


def _stamp(path: str | os.DirEntry[str]) -> tuple[int, ...]:
    """Changes whenever the file does: a job can set the modification time back, but not the change time."""
    try:
        status = os.lstat(path)
    except OSError:
        return ()
    if stat.S_ISDIR(status.st_mode):
        return (status.st_mode,)
    return (status.st_mode, status.st_ino, status.st_size, status.st_mtime_ns, status.st_ctime_ns)


def _parents(name: str) -> list[str]:
    return [str(parent) for parent in Path(name).parents[:-1]]


class Copy:
    def __init__(self, snapshot: Snapshot, root: Path) -> None:
        self.snapshot = snapshot
        self.root = root
        self.pristine: dict[str, Source] = dict.fromkeys(snapshot.folders)
        self.pristine |= {name: snapshot.tree / name for name in (*snapshot.copied, *snapshot.links)}
        self.pristine |= {name: snapshot.top / name for name in snapshot.environments}
        self.made: dict[str, tuple[Source, tuple[int, ...]]] = {}
        root.mkdir()

    def reset(self, changes: Changes, hidden: set[str]) -> None:
        """Makes the copy equal the snapshot, with `changes` and without `hidden`."""
        wanted = self._plan(changes, hidden)
        self.root.chmod(0o755)
        for name in sorted(wanted.keys() - self._prune(wanted)):
            self._make(name, wanted[name])
            self.made[name] = (wanted[name], _stamp(f"{self.root}/{name}"))

    def present(self, paths: Iterable[str]) -> list[str]:
        """The files of the copy that these paths name or hold."""
        names = {self.snapshot.name(path) for path in paths}
        folders = tuple(f"{name}/" for name in names & self.snapshot.folders)
        return sorted(
            name
            for name, (source, _) in self.made.items()
            if source is not None and (name in names or name.startswith(folders))
        )

    def altered(self, names: Iterable[str]) -> list[str]:
        return [name for name in names if _stamp(f"{self.root}/{name}") != self.made[name][1]]

    def _plan(self, changes: Changes, hidden: set[str]) -> dict[str, Source]:
        wanted = dict(self.pristine)
        for path, content in changes.items():
            name = self.snapshot.name(path)
            if is_outside(name) or name == ".":
                raise InputError(f"{path} is outside the project.")
            if content is None:
                wanted.pop(name, None)
                continue
            if any(wanted.setdefault(parent, None) is not None for parent in _parents(name)):
                raise InputError(f"Cannot write {path}: it lies beneath a file or a link.")
            wanted[name] = content
        folders = tuple(f"{name}/" for name in hidden if wanted.pop(name, b"") is None)
        return {k: v for k, v in wanted.items() if not k.startswith(folders)} if folders else wanted

    def _prune(self, wanted: Mapping[str, Source]) -> set[str]:
        """Removes all that is not as wanted, and returns the names that are."""
        intact = {}
        folders = [""]
        while folders:
            folder = folders.pop()
            for entry in list(os.scandir(f"{self.root}/{folder}")):
                name = folder + entry.name
                if name not in wanted or self.made.get(name) != (wanted[name], _stamp(entry)):
                    remove(Path(entry))
                    continue
                intact[name] = self.made[name]
                if wanted[name] is None:
                    folders.append(f"{name}/")
        self.made = intact
        return set(intact)

    def _make(self, name: str, source: Source) -> None:
        path = self.root / name
        if source is None:
            path.mkdir()
        elif isinstance(source, bytes):
            path.write_bytes(source)
            if (self.snapshot.tree / name).is_file():
                shutil.copymode(self.snapshot.tree / name, path)
        elif name in self.snapshot.environments:
            path.symlink_to(source)
        else:
            shutil.copy2(source, path, follow_symlinks=False)

"""A folder that is kept equal to a layout, by comparing file metadata with what was made."""

import contextlib
import os
import shutil
import stat
import subprocess
import time
from collections.abc import Iterator
from pathlib import Path

from .layout import Content, Layout, Link, Relocated, Source, parents

Stamp = tuple[int, ...]
"""Mode, size and more. It changes when the file does: a job can set the modification time back, but not the
change time."""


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


def _stamp(status: os.stat_result) -> Stamp:
    if stat.S_ISDIR(status.st_mode):
        return (status.st_mode, 0)
    return (status.st_mode, status.st_size, status.st_ino, status.st_mtime_ns, status.st_ctime_ns)


@contextlib.contextmanager
def _entries(folder: str) -> Iterator[Iterator[os.DirEntry[str]]]:
    """Listed through a descriptor, so that an entry's `stat` need not walk the whole path again."""
    descriptor = os.open(folder, os.O_RDONLY | os.O_DIRECTORY)
    try:
        with os.scandir(descriptor) as entries:
            yield entries
    finally:
        os.close(descriptor)


class Copy:
    """Nothing but a job may change the folder, and `tidy` follows every job."""

    def __init__(self, root: Path) -> None:
        self.root = root
        self.sources: Layout = {}
        self.stamps: dict[str, Stamp] = {}
        root.mkdir()
        self.created = root.stat()

    def reset(self, layout: Layout) -> None:
        for name, _ in sorted(self.sources.items() - layout.items(), key=lambda item: item[0], reverse=True):
            remove(self.root / name)
            del self.sources[name], self.stamps[name]
        for name in sorted(layout.keys() - self.sources.keys()):
            self._make(self.root / name, layout[name])
            self.sources[name], self.stamps[name] = layout[name], _stamp(os.lstat(f"{self.root}/{name}"))
        for folder in self.folders():
            os.utime(folder, ns=(self.created.st_mtime_ns,) * 2)
            with contextlib.suppress(OSError, AttributeError):  # not every system has extended attributes
                for attribute in os.listxattr(folder):
                    os.removexattr(folder, attribute)

    def forget_changes(self) -> None:
        """Has the next `reset` write a tree's changes anew, so that they are the newest files."""
        self.reset({name: source for name, source in self.sources.items() if not isinstance(source, Content)})

    def folders(self) -> list[str]:
        below = [f"{self.root}/{name}" for name, source in self.sources.items() if source is None]
        return [str(self.root), *below]

    def differences(self) -> tuple[dict[str, Stamp], set[str]]:
        """What is there but not as it was made, and what was made but is not there as it was."""
        self.root.chmod(self.created.st_mode)
        differing, missing = {}, set(self.stamps)
        folders = [""]
        while folders:
            folder = folders.pop()
            with contextlib.suppress(OSError), _entries(f"{self.root}/{folder}") as entries:  # if too deep
                for entry in entries:
                    name, stamp = folder + entry.name, _stamp(entry.stat(follow_symlinks=False))
                    if stat.S_ISDIR(stamp[0]):
                        folders.append(f"{name}/")
                        if stamp[0] != self.created.st_mode:
                            (self.root / name).chmod(self.created.st_mode)
                            stamp = _stamp(self.created)
                    if stamp == self.stamps.get(name):
                        missing.remove(name)
                    else:
                        differing[name] = stamp
        return differing, missing

    def tidy(self) -> tuple[dict[str, Stamp], set[str]]:
        """Removes what a job made or changed, and returns the differences that there were."""
        differing, missing = self.differences()
        for name in differing:
            if name.rpartition("/")[0] not in differing:
                remove(self.root / name)
        for name in missing:
            del self.sources[name], self.stamps[name]
        return differing, missing

    def make_folders(self, name: str) -> None:
        """Makes each parent of `name` a real folder, whatever a job has put in its place."""
        self.root.chmod(self.created.st_mode)
        for folder in (self.root / parent for parent in reversed(parents(name))):
            if folder.is_symlink() or not folder.is_dir():
                folder.unlink(missing_ok=True)
                folder.mkdir()
            folder.chmod(self.created.st_mode)

    def _make(self, path: Path, source: Source) -> None:
        here = str(self.root.parent)
        match source:
            case None:
                path.mkdir()
            case Content():
                write(path, source)
            case Link():
                path.symlink_to(source.target.replace(source.root, here) if source.root else source.target)
            case Relocated():
                data = Path(source.file).read_bytes()
                path.write_bytes(data.replace(os.fsencode(source.root), os.fsencode(here)))
                shutil.copystat(source.file, path)
            case _:
                shutil.copy2(source, path, follow_symlinks=False)


def write(path: Path, content: Content) -> None:
    """The kernel's own clock for files is coarse, and `make` must see this file as newer than any before."""
    with path.open("xb") as file:
        file.write(content.data)
    path.chmod(content.mode)
    os.utime(path, ns=(time.time_ns(),) * 2)

"""What a job's copy should hold: the snapshot, with a tree's changes and without the hidden files."""

import functools
import os
import stat
from collections.abc import Iterable, Set
from dataclasses import dataclass
from pathlib import Path

from ..errors import InputError
from .base import Changes
from .snapshot import Snapshot, is_outside


@dataclass(frozen=True)
class Content:
    data: bytes
    mode: int


@dataclass(frozen=True)
class Link:
    target: str
    root: str = ""  # as in `Relocated`


@dataclass(frozen=True)
class Relocated:
    """A built file that names the place where it was built, `root`, and must name where it is used."""

    file: str
    root: str


Source = str | Content | Link | Relocated | None
"""What a path holds. A string is the path of a file or link to copy, and None is a folder."""

Layout = dict[str, Source]
"""By name relative to the checkout."""


def parents(name: str) -> list[str]:
    return [str(parent) for parent in Path(name).parents[:-1]]


def without(layout: Layout, names: Iterable[str]) -> Layout:
    """`layout` less these files and folders."""
    rest = dict(layout)
    folders = tuple(f"{name}/" for name in names if rest.pop(name, "") is None)
    return (
        {name: source for name, source in rest.items() if not name.startswith(folders)} if folders else rest
    )


class Layouts:
    def __init__(self, snapshot: Snapshot) -> None:
        self.snapshot = snapshot
        self.pristine: Layout = dict.fromkeys(snapshot.folders)
        self.pristine |= {name: f"{snapshot.tree}/{name}" for name in (*snapshot.copied, *snapshot.links)}
        self.pristine |= {name: Link(f"{snapshot.top}/{name}") for name in snapshot.environments}
        self.hidden = functools.lru_cache(16)(self._hidden)

    def name(self, path: str) -> str:
        """Turns a path relative to the goal's folder into one relative to the checkout."""
        name = self.snapshot.name(path)
        if is_outside(name) or name == ".":
            raise InputError(f"{path} is outside the project.")
        return name

    def path(self, name: str) -> str:
        """The reverse of `name`. An absolute path stays as it is."""
        prefix = self.snapshot.prefix
        return name if name[0] == "/" or not prefix.parts else os.path.relpath(f"/{name}", f"/{prefix}")

    def _hidden(self, paths: frozenset[str]) -> frozenset[str]:
        """The names of these paths, and of the project's files that they are links to."""
        names = {self.snapshot.name(path) for path in paths}
        tree = self.snapshot.tree
        return frozenset(names | {os.path.relpath(os.path.realpath(tree / name), tree) for name in names})

    def files(self, layout: Layout, paths: Set[str]) -> list[str]:
        """The files of a layout that these paths name or hold."""
        names = {self.snapshot.name(path) for path in paths}
        if folders := tuple(f"{name}/" for name in names & self.snapshot.folders):
            names |= {name for name in layout if name.startswith(folders)}
        return sorted(name for name in names if layout.get(name) is not None)

    def changed(self, start: Layout, changes: Changes) -> Layout:
        layout = without(start, [self.name(path) for path, data in changes.items() if data is None])
        for path, data in changes.items():
            if data is None:
                continue
            name = self.name(path)
            if any(layout.setdefault(parent, None) is not None for parent in parents(name)):
                raise InputError(f"Cannot write {path}: it lies beneath a file or a link.")
            if layout.get(name, "") is None:
                layout = without(layout, [name])
            original = self.snapshot.tree / name
            layout[name] = Content(
                data, stat.S_IMODE(original.stat().st_mode) if original.is_file() else 0o644
            )
        return layout

"""Keeps what the starting code's build put in ~/.cache, such as model weights, for later runs.

It is offered again only while every file that this build read is as it was, so it never stands for other
code. No patch has run where it comes from.
"""

import contextlib
import hashlib
import json
import os
import shutil
import tempfile
import uuid
from collections.abc import Iterable, Mapping
from pathlib import Path

from .access import cache_root
from .base import Job
from .copy import remove
from .layout import Layout, Layouts, Link, parents
from .output import SECRET_NAME


class Downloads:
    def __init__(self, layouts: Layouts, job: Job, python: Path, granted: Mapping[str, str]) -> None:
        self.layouts, self.hidden = layouts, layouts.hidden(job.hidden)
        self.variables = {
            name: _digest(value) for name, value in granted.items() if not SECRET_NAME.search(name)
        }
        key = repr((layouts.snapshot.top / layouts.snapshot.prefix, job.command, python))
        self.folder = cache_root() / _digest(key)

    def load(self, store: Path) -> tuple[Layout, list[str]]:
        """That part of a home, with its files in `store`, and what the build read in making it."""
        with contextlib.suppress(OSError, ValueError, KeyError):
            record = json.loads((self.folder / "record.json").read_bytes())
            alike = (
                self.hidden.issuperset(record["hidden"])
                and self.variables.items() <= record["variables"].items()
            )
            if alike and record["inputs"] == self._inputs(record["read"]):
                home: Layout = dict.fromkeys(record["folders"])
                home |= {name: Link(target) for name, target in record["links"].items()}
                for name, file in record["files"].items():
                    home[name] = str(_share(self.folder / file, store / file))
                return home, record["read"]
        return {}, []

    def save(self, home: Layout, read: Iterable[str]) -> None:
        """Files that name this run's folders are left out, as anything in a cache may be."""
        cache = {name: source for name, source in home.items() if ".cache" in parents(name)}
        files = {name: source for name, source in cache.items() if isinstance(source, str)}
        if not files:
            return
        links = {name: source.target for name, source in cache.items() if isinstance(source, Link)}
        with contextlib.suppress(OSError):  # the next run then downloads again
            cache_root().mkdir(mode=0o700, parents=True, exist_ok=True)
            with tempfile.TemporaryDirectory(dir=cache_root()) as parent:
                new = Path(parent, "new")
                new.mkdir()
                record = {
                    "hidden": sorted(self.hidden),
                    "variables": self.variables,
                    "read": sorted(read),
                    "inputs": self._inputs(sorted(read)),
                    "folders": [name for name, source in cache.items() if source is None],
                    "links": {name: target for name, target in links.items() if target[0] != "/"},
                    "files": {
                        name: _share(Path(file), new / uuid.uuid4().hex).name for name, file in files.items()
                    },
                }
                (new / "record.json").write_bytes(json.dumps(record).encode())
                remove(self.folder)
                new.rename(self.folder)

    def _inputs(self, read: list[str]) -> str:
        """A digest of these files, and of the names beside them, which the build may have listed."""
        snapshot, digest = self.layouts.snapshot, hashlib.sha256()
        names = [snapshot.name(path) for path in read]
        for name in names:
            file = snapshot.tree / name
            digest.update(repr((name, self.hidden.isdisjoint([name, *parents(name)]))).encode())
            if name in snapshot.copied:
                digest.update(hashlib.sha256(file.read_bytes()).digest())
            else:
                digest.update(repr((file.stat().st_size, file.stat().st_mtime_ns)).encode())
        kinds = {((snapshot.tree / name).parent, Path(name).suffix) for name in names}
        for folder, suffix in sorted(kinds):
            digest.update(
                repr(sorted(path.name for path in folder.iterdir() if path.suffix == suffix)).encode()
            )
        return digest.hexdigest()


def _digest(text: str) -> str:
    return hashlib.sha256(os.fsencode(text)).hexdigest()[:16]


def _share(file: Path, place: Path) -> Path:
    try:
        place.hardlink_to(file)
    except OSError:
        shutil.copy2(file, place)
    return place

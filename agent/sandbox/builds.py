"""What `Job.build` leaves for each tree: made once, on top of what it left for the starting code."""

import hashlib
import mmap
import os
import stat
import sys
import tempfile
import threading
import weakref
from collections import OrderedDict
from collections.abc import Callable
from contextlib import AbstractContextManager
from dataclasses import dataclass, field, replace
from pathlib import Path

from .base import Changes, Job, Outcome
from .copy import Copy, remove
from .downloads import Downloads
from .layout import Content, Layout, Layouts, Link, Relocated, Source, parents, without
from .slot import Slot

FIRST_TIMEOUT, SHORTEST_TIMEOUT, TIMEOUT_FACTOR = 3600.0, 60.0, 10
REMEMBERED = 8
CAN_WATCH = sys.platform == "linux"
SIGNED_PROGRAM = b"\xcf\xfa\xed\xfe"  # macOS refuses to run one that was altered


@dataclass
class Built:
    """Its files are removed when nothing refers to it any longer."""

    outcome: Outcome | None = None
    made: Layout = field(default_factory=dict)
    deleted: set[str] = field(default_factory=set)
    stand_ins: Layout = field(default_factory=dict)  # what it made in the place of files hidden from it
    home: Layout = field(default_factory=dict)
    base: "Built | None" = None  # holds the files that the two have in common
    lock: AbstractContextManager[bool] = field(default_factory=threading.RLock)

    @property
    def failed(self) -> bool:
        return bool(self.outcome and (self.outcome.exit_code or self.outcome.fault))

    def over(self, layout: Layout, hidden: frozenset[str]) -> Layout:
        """A stand-in never takes the place of a file that the job may see."""
        if self.made or self.deleted:
            layout = without(layout, self.deleted) | self.made
        layout = without(layout, hidden)
        for name, source in sorted(self.stand_ins.items(), key=lambda item: item[0]):
            if all(layout.get(parent, "") is None for parent in parents(name)):
                layout.setdefault(name, source)
        return layout


class Builds:
    def __init__(
        self,
        layouts: Layouts,
        home: Layout,
        downloads: Callable[[Job], Downloads],
        root: Path,
        slot: Callable[[], AbstractContextManager[Slot]],
    ) -> None:
        self.layouts, self.downloads, self.root, self.slot = layouts, downloads, root, slot
        self.nothing = Built(home=home)
        self.lock = threading.Lock()
        self.starts: dict[tuple[str, frozenset[str]], Built] = {}
        self.trees: OrderedDict[object, Built] = OrderedDict()

    def of(self, job: Job) -> Built:
        if not job.build:
            return self.nothing
        hidden = job.hidden if job.build_hidden is None else job.build_hidden
        build = Job(job.build, hidden=hidden, protected=job.protected, timeout=FIRST_TIMEOUT, watch=True)
        with self.lock:
            if (job.build, hidden) not in self.starts:
                self.starts[job.build, hidden] = self._as_good(job.build, hidden) or Built()
            base = self.starts[job.build, hidden]
        first = self._make_first(base, replace(build, timeout=max(FIRST_TIMEOUT, job.timeout)))
        if not (changes := self._real(job.changes, job.unbuilt)):
            return base
        digests = {path: data and hashlib.sha256(data).digest() for path, data in changes.items()}
        key = (job.build, hidden, frozenset(digests.items()))
        with self.lock:
            built = self.trees.setdefault(key, Built())
            self.trees.move_to_end(key)
            if len(self.trees) > REMEMBERED:
                self.trees.popitem(last=False)
        needed = FIRST_TIMEOUT if base.failed else round(TIMEOUT_FACTOR * first.seconds)
        build = replace(build, changes=changes, timeout=max(job.timeout, SHORTEST_TIMEOUT, needed))
        self._make(built, build, base)
        return built

    def start(self, job: Job, built: Built) -> tuple[Layout, Layout]:
        """The project and the home that `job` starts from. After a failed build, it is where that began."""
        layouts, hidden = self.layouts, self.layouts.hidden(job.hidden)
        if not job.build:
            return without(layouts.changed(layouts.pristine, job.changes), hidden), built.home
        if built.failed:
            built = built.base or self.nothing
            return self._changed(built.over(layouts.pristine, hidden), job.changes, hidden), built.home
        project = built.over(layouts.changed(layouts.pristine, self._real(job.changes, job.unbuilt)), hidden)
        late = {path: data for path, data in job.changes.items() if path in job.unbuilt}
        return self._changed(project, late, hidden), built.home

    def _changed(self, layout: Layout, changes: Changes, hidden: frozenset[str]) -> Layout:
        names = {path: self.layouts.name(path) for path in changes}
        seen = {
            path: changes[path] for path, name in names.items() if hidden.isdisjoint([name, *parents(name)])
        }
        return self.layouts.changed(layout, seen)

    def _as_good(self, line: str, hidden: frozenset[str]) -> Built | None:
        """A build of the starting code that could see more, but had nothing to do with any of that.

        An ignored file may be an earlier build's product, which `make` counts on without opening it.
        """
        for (other_line, other_hidden), built in self.starts.items():
            if other_line != line or not other_hidden <= hidden or not built.outcome or built.failed:
                continue
            more = self.layouts.hidden(hidden - other_hidden)
            paths = (*built.outcome.opened, *self.layouts.snapshot.ignored)
            touched = {*map(self.layouts.snapshot.name, paths), *built.made, *built.deleted}
            if CAN_WATCH and all(more.isdisjoint([name, *parents(name)]) for name in touched):
                return built
        return None

    def _real(self, changes: Changes, unbuilt: frozenset[str]) -> Changes:
        """Without the files that are as in the snapshot, which must not look newer than what was built."""

        def is_same(path: str, data: bytes | None) -> bool:
            file = self.layouts.snapshot.tree / self.layouts.name(path)
            if data is None or not file.is_file():
                return data is None and not os.path.lexists(file)
            return file.stat().st_size == len(data) and file.read_bytes() == data

        return {path: data for path, data in changes.items() if not (path in unbuilt or is_same(path, data))}

    def _make_first(self, built: Built, job: Job) -> Outcome:
        with built.lock:
            if built.outcome:
                return built.outcome
            downloads = self.downloads(job)
            home, read = downloads.load(Path(tempfile.mkdtemp(prefix="downloads-", dir=self.root)))
            earlier = Outcome(0, "", "", 0.0, opened=dict.fromkeys(read, 1))
            # The granted links come first: nothing may be laid out beneath one.
            links = [name for name, source in self.nothing.home.items() if source]
            home = {name: home[name] for name in home if not any(link in parents(name) for link in links)}
            outcome = self._make(built, job, Built(earlier, home=home | self.nothing.home))
            if not (home or built.failed) and CAN_WATCH:
                downloads.save(built.home, outcome.opened)
            return outcome

    def _make(self, built: Built, job: Job, base: Built) -> Outcome:
        with built.lock:
            if built.outcome:
                return built.outcome
            hidden = self.layouts.hidden(job.hidden)
            project = self._changed(base.over(self.layouts.pristine, hidden), job.changes, hidden)
            with self.slot() as slot:
                slot.project.forget_changes()
                outcome = slot.run(job, project, base.home, keep=lambda: self._keep(built, slot, job))
            if outcome.exit_code or outcome.fault:
                built.made, built.stand_ins, built.deleted, built.home = {}, {}, set(), self.nothing.home
                outcome = replace(outcome, build_failed=True)
            inherited = base.outcome.opened if base.outcome else {}
            built.base, built.outcome = base, replace(outcome, opened={**inherited, **outcome.opened})
            return built.outcome

    def _keep(self, built: Built, slot: Slot, job: Job) -> None:
        store = Path(tempfile.mkdtemp(prefix="build-", dir=self.root))
        weakref.finalize(built, remove, store)
        pristine, hidden = self.layouts.pristine, self.layouts.hidden(job.hidden)
        left = _store(slot.project, store / "project")
        unseen = hidden & pristine.keys()
        bytecode = [f"{folder}/__pycache__" for folder in self.layouts.snapshot.folders] + ["__pycache__"]
        left = without(left, bytecode)
        built.stand_ins = dict(left.items() - without(left, unseen).items())
        # The folders on the way to a file that it could not see stay what they were.
        left = without(left, unseen) | dict.fromkeys(parent for name in unseen for parent in parents(name))
        built.made = dict(left.items() - pristine.items())
        built.deleted = {name for name, _ in without(pristine, unseen).items() - left.items()}
        built.home = _store(slot.home, store / "home")


def _store(copy: Copy, folder: Path) -> Layout:
    """Moves what the build made into `folder`, and returns the layout that brings the copy back."""
    differing, missing = copy.differences()
    layout = {name: source for name, source in copy.sources.items() if name not in missing}
    # The tree's changes are stored too, for the modification times that the build saw.
    differing |= {name: copy.stamps[name] for name, source in layout.items() if type(source) is Content}
    folder.mkdir()
    for number, (name, (mode, *_)) in enumerate(differing.items()):
        path = copy.root / name
        if stat.S_ISDIR(mode):
            layout[name] = None
        elif stat.S_ISLNK(mode):
            layout[name] = Link(str(path.readlink()), str(copy.root.parent))
        elif stat.S_ISREG(mode):
            path.chmod(mode | stat.S_IRUSR)
            layout[name] = _stored(path.rename(folder / str(number)), str(copy.root.parent))
    return layout


def _stored(file: Path, root: str) -> Source:
    """Every slot's path has the same length, so it can be exchanged even within a compiled program."""
    if file.stat().st_size:
        with file.open("rb") as stream, mmap.mmap(stream.fileno(), 0, access=mmap.ACCESS_READ) as data:
            if data[:4] != SIGNED_PROGRAM and data.find(os.fsencode(root)) >= 0:
                return Relocated(str(file), root)
    return str(file)

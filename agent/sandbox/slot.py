"""One place to run jobs in turn: a copy of the project, a home, a temporary folder and a warm process."""

import os
import stat
import tempfile
import threading
from collections import Counter
from collections.abc import Callable, Container, Mapping
from dataclasses import replace
from pathlib import Path

from . import access
from .base import Grants, Job, Outcome
from .copy import Copy, remove
from .interpreter import Interpreter
from .launcher import Launch, Launcher
from .layout import Layout, Layouts
from .output import Scrubber
from .reasons import reasons


def short_temporary_folder() -> Path:
    """Not in the scratch folder, which may be deep: a Unix socket's whole path has to fit in 104 bytes."""
    return Path(tempfile.mkdtemp(prefix="ar-", dir=Path("/tmp").resolve()))


class Slot:
    def __init__(
        self, python: Interpreter, grants: Grants, readable: access.Access, layouts: Layouts, root: Path
    ) -> None:
        self.python, self.grants, self.readable, self.layouts = python, grants, readable, layouts
        self.snapshot = python.snapshot
        self.root, self.tools = root, root / "tools"
        self.project, self.home = Copy(root / "project"), Copy(root / "home")
        self.imports = python.lay_out(self.project.root, self.tools)
        self.temporary = short_temporary_folder()
        self.granted = access.granted_variables(grants)
        self.environment = access.basic_variables() | self._own_variables()
        self.busy = threading.RLock()  # held while a job or the harness is at the files
        self.launcher = self._start_launcher()

    def revive(self) -> None:
        if self.launcher.stopped:
            self.launcher.close()
            self.temporary.mkdir(mode=0o700, exist_ok=True)
            self.launcher = self._start_launcher()

    def run(self, job: Job, project: Layout, home: Layout, keep: Callable[[], None] | None = None) -> Outcome:
        """`keep` is called after a job that succeeded, while what it left is still there."""
        hidden = self.layouts.hidden(job.hidden)
        self.project.reset(project)
        self.home.reset(home)
        protected = self.layouts.files(project, job.protected)
        launch = replace(
            self.launch(job, hidden), protected=[f"{self.project.root}/{name}" for name in protected]
        )
        try:
            outcome = self.launcher.run(launch, job.stdin, self.scrubber(), {})
            differences = self.project.differences() if keep else None
            if keep and not (outcome.exit_code or outcome.fault):
                keep()
        finally:
            tidied = self.tidy()
        differing, missing = differences or tidied
        if altered := [name for name in protected if name in missing]:
            outcome = replace(outcome, fault=f"altered the protected file {self.layouts.path(altered[0])}")
        if job.watch:
            written = [name for name, stamp in differing.items() if not stat.S_ISDIR(stamp[0])]
            paths = frozenset(self.layouts.path(name) for name in written if "__pycache__/" not in name)
            outcome = replace(outcome, opened=self._opened(outcome.opened, project, launch), written=paths)
        return self.explained(outcome, hidden, self.grants.network)

    def tidy(self) -> tuple[dict[str, tuple[int, ...]], set[str]]:
        """Removes all that a job left, and returns how the project's copy differed."""
        remove(self.temporary)
        self.temporary.mkdir(mode=0o700)
        self.home.tidy()
        return self.project.tidy()

    def close(self) -> None:
        with self.busy:
            self.launcher.close()
            remove(self.temporary)

    def launch(self, job: Job, hidden: frozenset[str]) -> Launch:
        script = self.tools / "script" / "job.py"
        if job.script:
            script.parent.mkdir(exist_ok=True)
            script.write_bytes(job.script.read_bytes())
        whole, listed = self.readable.without(hidden)
        watch = {"folders": self.project.folders(), "outside": list(self.readable.data)} if job.watch else {}
        return Launch(
            command=job.command,
            script=str(script) if job.script else None,
            args=job.args,
            preload=bool(job.script) and not job.light,
            folder=str(self.project.root / self.snapshot.prefix),
            environment=self.granted | self.environment | {"PYTHONPATH": ":".join(map(str, self.imports))},
            timeout=job.timeout,
            since=self._file_clock(),
            readable=[*whole, str(self.tools)],
            listable=listed,
            writable=[str(path) for path in (self.project.root, self.home.root, self.temporary)],
            network=self.grants.network,
            watch=watch,
        )

    def scrubber(self, secrets: Mapping[str, str] | None = None) -> Scrubber:
        places = {Path.home(): "<home>", self.root.parent.parent: "<scratch>", self.root: "<scratch>"}
        places |= {self.home.root: "<home>", self.temporary: "<tmp>"}
        places |= {self.root / "files": "$AUTORESEARCH_FILES"}
        places |= {package.parent: "<python>" for package in self.python.lent}
        places |= {prefix: "<python>" for prefix in self.python.prefixes if prefix != Path("/usr")}
        for top in (self.snapshot.top, self.project.root):
            places[top] = os.path.relpath("/", f"/{self.snapshot.prefix}")
            places[top / self.snapshot.prefix] = "."
        return Scrubber({**self.granted, **(secrets or {})}, places)

    def explained(self, outcome: Outcome, hidden: frozenset[str], network: bool) -> Outcome:
        if not (outcome.exit_code and self.grants.confined):
            return outcome
        top = self.snapshot.top
        private = [str(path.relative_to(top)) for path in self.snapshot.withheld if top in path.parents]
        absent = map(self.layouts.path, [*(hidden & self.layouts.pristine.keys()), *private])
        return replace(outcome, stderr=outcome.stderr + reasons(outcome.stderr, absent, network))

    def _file_clock(self) -> int:
        """Now, by the clock that stamps files, which lags behind the usual one."""
        self.root.touch()
        return self.root.stat().st_ctime_ns

    def _opened(self, counts: Mapping[str, int], project: Layout, launch: Launch) -> dict[str, int]:
        """Gives absolute paths their names in the project, less files that the job made or was refused."""
        opened: Counter[str] = Counter()
        copy, data = f"{self.project.root}/", self.readable.data
        readable = set(launch.readable) if self.grants.confined else data
        for path, count in counts.items():
            if path.startswith(copy):
                if project.get(name := path.removeprefix(copy)) is not None:
                    opened[self.layouts.path(name)] += count
            elif (place := _holder(path, data)) and _holder(path, readable) and Path(path).is_file():
                opened[self.layouts.path(data[place] + path.removeprefix(place))] += count
        return dict(opened)

    def _start_launcher(self) -> Launcher:
        # The warm process is not confined, so the copy must not be on its import path.
        lent = {"PYTHONPATH": str(self.tools / "lent")}
        return Launcher(self.python.executable, self.environment | lent, self.grants)

    def _own_variables(self) -> dict[str, str]:
        path = [self.tools / "bin", self.python.executable.parent]
        for folder in access.search_path():
            moved = self.python.in_project(folder)
            path.append(self.project.root / folder.relative_to(self.snapshot.top) if moved else folder)
        return {
            "PATH": ":".join(map(str, dict.fromkeys(path))),
            "HOME": str(self.home.root),
            "XDG_CACHE_HOME": str(self.home.root / ".cache"),
            "TMPDIR": str(self.temporary),
            "PYTHONUSERBASE": os.environ.get("PYTHONUSERBASE", str(Path.home() / ".local")),
        }


def _holder(path: str, places: Container[str]) -> str:
    """The one of `places` that is or holds `path`, or else an empty string."""
    while path and path not in places:
        path = path.rpartition("/")[0]
    return path

"""One place to run jobs in turn: a copy of the project, a home, a temporary folder and a warm process."""

import hashlib
import json
import os
import tempfile
from pathlib import Path
from typing import Any
from urllib.parse import quote

from ..errors import AutoresearchError
from . import access
from .base import Grants, Job, Outcome
from .copy import Copy, remove
from .interpreter import Interpreter
from .launcher import Launcher
from .output import KEPT_STDERR, KEPT_STDOUT, MOST_OUTPUT, Capture, Scrubber

MEMORY_SHARE = 0.75
UNCONFINED = "To run model-written code with your own rights instead, pass --unconfined."


class Slot:
    def __init__(self, python: Interpreter, grants: Grants, readable: access.Access, root: Path) -> None:
        self.python, self.grants, self.readable = python, grants, readable
        self.snapshot = python.snapshot
        self.root = root
        self.copy, self.home, self.tools = root / "project", root / "home", root / "tools"
        self.files = Copy(self.snapshot, self.copy)
        self.imports = python.lay_out(self.copy, self.tools)
        # Not under `root`, which may be deep: a Unix socket's whole path has to fit in 104 bytes.
        self.temporary = Path(tempfile.mkdtemp(prefix="ar-", dir=Path("/tmp").resolve()))
        self.caches = access.cache_root() / hashlib.sha256(bytes(self.snapshot.top)).hexdigest()[:16]
        self.memory = grants.memory or int(
            MEMORY_SHARE * os.sysconf("SC_PAGE_SIZE") * os.sysconf("SC_PHYS_PAGES")
        )
        self.granted = access.granted_variables(grants)
        self.environment = access.basic_variables() | self._own_variables()
        self.launcher = self._launch()

    def revive(self) -> None:
        if self.launcher.stopped:
            self.launcher.close()
            self.launcher = self._launch()

    def run(self, job: Job) -> Outcome:
        cache = self.caches / quote(job.cache, safe="").replace(".", "%2E")
        hidden = self._hidden(job)
        self.files.reset(job.changes, hidden)
        self._empty_scratch(cache)
        protected = self.files.present(job.protected)
        request = self._request(job, cache, hidden, protected)
        limits = {"timeout": job.timeout, "memory": self.memory, "warm": job.script is not None}
        limits |= {"writable": request["writable"]}
        stdout, stderr, result = streams = [Capture(n) for n in (KEPT_STDOUT, KEPT_STDERR, MOST_OUTPUT)]
        end = self.launcher.run(limits, [json.dumps(request).encode(), job.stdin], streams)
        scrubber = self._scrubber(cache)
        if not end["started"] and not end["limit"]:
            remedy = f" {UNCONFINED}" if self.grants.confined else ""
            raise AutoresearchError(f"Cannot start a job: {stderr.text(scrubber).strip()[-500:]}.{remedy}")
        return Outcome(
            exit_code=end["exit_code"],
            stdout=stdout.text(scrubber),
            stderr=stderr.text(scrubber),
            seconds=end["seconds"],
            result=scrubber.clean(bytes(result.data)) if result.total <= MOST_OUTPUT else b"",
            fault=self._fault(job, end["limit"], streams, protected),
        )

    def close(self) -> None:
        self.launcher.close()
        remove(self.temporary)

    def _launch(self) -> Launcher:
        settings = {"confined": self.grants.confined, "network": self.grants.network}
        # The warm process is not confined, so the copy must not be on its import path.
        lent = {"PYTHONPATH": str(self.tools / "lent")}
        return Launcher(self.python.executable, self.environment | lent, settings)

    def _own_variables(self) -> dict[str, str]:
        path = [self.tools / "bin", self.python.executable.parent]
        for folder in access.search_path():
            moved = self.python.in_project(folder)
            path.append(self.copy / folder.relative_to(self.snapshot.top) if moved else folder)
        return {
            "PATH": ":".join(map(str, dict.fromkeys(path))),
            "HOME": str(self.home),
            "TMPDIR": str(self.temporary),
            "PYTHONUSERBASE": os.environ.get("PYTHONUSERBASE", str(Path.home() / ".local")),
        }

    def _hidden(self, job: Job) -> set[str]:
        """The hidden names, and the names of the project's files that they are links to."""
        names = {self.snapshot.name(path) for path in job.hidden}
        tree = self.snapshot.tree
        return names | {os.path.relpath(os.path.realpath(tree / name), tree) for name in names}

    def _empty_scratch(self, cache: Path) -> None:
        cache.mkdir(parents=True, exist_ok=True)
        for folder in (self.home, self.temporary):
            remove(folder)
            folder.mkdir(mode=0o700)
        (self.home / ".cache").symlink_to(cache)

    def _request(self, job: Job, cache: Path, hidden: set[str], protected: list[str]) -> dict[str, Any]:
        script = self.tools / "script" / "job.py"
        if job.script:
            script.parent.mkdir(exist_ok=True)
            script.write_bytes(job.script.read_bytes())
        whole, listed = self.readable.without(hidden)
        variables = {"XDG_CACHE_HOME": str(cache), "PYTHONPATH": ":".join(map(str, self.imports))}
        return {
            "command": job.command,
            "script": job.script and str(script),
            "args": job.args,
            "folder": str(self.copy / self.snapshot.prefix),
            "environment": self.granted | self.environment | variables,
            "readable": [*whole, str(self.tools)],
            "listable": listed,
            "writable": [str(path) for path in (self.copy, self.home, self.temporary, cache)],
            "protected": [f"{self.copy}/{name}" for name in protected],
        }

    def _scrubber(self, cache: Path) -> Scrubber:
        places = {Path.home(): "<home>", self.root.parent.parent: "<scratch>", self.root: "<scratch>"}
        places |= {self.home: "<home>", self.temporary: "<tmp>", cache: "<cache>"}
        places |= {package.parent: "<python>" for package in self.python.lent}
        places |= {prefix: "<python>" for prefix in self.python.prefixes if prefix != Path("/usr")}
        for top in (self.snapshot.top, self.copy):
            places[top] = os.path.relpath("/", f"/{self.snapshot.prefix}")
            places[top / self.snapshot.prefix] = "."
        return Scrubber(self.granted, places)

    def _fault(self, job: Job, limit: str | None, streams: list[Capture], protected: list[str]) -> str | None:
        if any(stream.total > MOST_OUTPUT for stream in streams):
            return f"wrote more than {MOST_OUTPUT >> 20} MB of output"
        if altered := self.files.altered(protected):
            name = os.path.relpath(f"/{altered[0]}", f"/{self.snapshot.prefix}")
            return f"altered the protected file {name}"
        return {
            None: None,
            "time": f"timed out after {job.timeout:g} s",
            "memory": f"used more than {self.memory >> 20} MB of memory",
            "stop": "was stopped",
        }[limit]

"""The executor seam: run a job, confined, in a disposable copy of the project."""

from collections.abc import Callable, Mapping, Sequence
from dataclasses import dataclass, field
from pathlib import Path
from typing import Protocol

from ..schema import Value

Changes = Mapping[str, bytes | None]
"""Files that differ from the snapshot, by path relative to the goal's folder. None is a deleted file."""

Serve = Callable[[str], tuple[int, str]]
"""Answers one of a workspace's own commands, by its name, with an exit code and the text to print."""


@dataclass(frozen=True)
class Grants:
    network: bool = False
    environment: tuple[str, ...] = ()
    paths: tuple[str, ...] = ()
    memory: int | None = None
    disk: int | None = None
    python: str | None = None
    confined: bool = True


@dataclass(frozen=True)
class Job:
    """A shell line, or else one of the harness's own scripts run in the user's interpreter."""

    command: str | None = None
    script: Path | None = None
    args: tuple[str, ...] = ()
    light: bool = False  # the script imports little, so pytest need not be loaded ahead of it
    changes: Changes = field(default_factory=dict)
    stdin: bytes = b""
    timeout: float = 600.0
    hidden: frozenset[str] = frozenset()  # files left out of the copy
    protected: frozenset[str] = frozenset()  # files that the job must not alter
    build: str | None = None  # the job starts from what this shell line left, run once for these changes
    build_hidden: frozenset[str] | None = None  # what the build may not see, where that is not `hidden`
    unbuilt: frozenset[str] = frozenset()  # changes that are made after the build, such as a new test
    watch: bool = False  # report which of the project's files it opens and writes
    alone: bool = False  # timed, or on a GPU: nothing else runs on its machine meanwhile
    pair: str = ""  # on a cluster, jobs that run alone share a node with those that give the same key


@dataclass(frozen=True)
class Outcome:
    """Captured text is bounded, keeps head and tail, and holds no granted value or path of this machine."""

    exit_code: int
    stdout: str
    stderr: str
    seconds: float
    result: bytes = b""  # what a script wrote to file descriptor 3
    cpu_seconds: float = 0.0  # of the job and all its descendants
    opened: Mapping[str, int] = field(default_factory=dict)  # with `Job.watch`: opens of each project file
    written: frozenset[str] = frozenset()  # with `Job.watch`: project files that it made or changed
    fault: str | None = None  # why the job does not count: past a limit, or it altered a protected file
    build_failed: bool = False  # the job never ran: all of the above is the build's


class Confinement(Value):
    """What a probe found to hold."""

    mechanisms: tuple[str, ...]  # empty when unconfined
    holds: dict[str, bool]


class Workspace(Protocol):
    """A confined copy of the project that lasts between shell lines. Paths are as in `Changes`."""

    files: Path  # what its commands know as $AUTORESEARCH_FILES, and cannot change

    def run(
        self,
        line: str,
        timeout: float,
        stdin: bytes = b"",
        environment: Mapping[str, str] | None = None,
        serve: Serve | None = None,
        agent: bool = False,
    ) -> Outcome:
        """With `agent`, the line is the user's own and gets the network, its keys and its settings."""

    def write(self, changes: Changes) -> None: ...

    def read(self, path: str) -> bytes | None:
        """None unless this is a regular file of a readable size, reached through no link."""

    def changed(self) -> dict[str, bytes | None]:
        """What differs from how the workspace was opened. None is a file that `read` no longer gives."""

    def close(self) -> None: ...


class JobRunner(Protocol):
    """All that an evaluator needs of an executor."""

    def run(self, job: Job) -> Outcome: ...


class Executor(JobRunner, Protocol):
    """Safe to call from several threads."""

    @property
    def width(self) -> int:
        """How many jobs that must be alone can run at once."""

    @property
    def has_gpu(self) -> bool: ...

    def workspace(self, job: Job, files: Mapping[str, bytes], commands: Sequence[str]) -> Workspace:
        """Starts as `job` would. `files` lie at $AUTORESEARCH_FILES, and `commands` are on the PATH."""

    def probe(self) -> Confinement:
        """Tries what must be denied. Raises AutoresearchError if asked to confine and it cannot."""

    def close(self) -> None:
        """Ends running jobs and removes every copy."""

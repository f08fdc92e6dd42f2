"""The executor seam: run a job, confined, in a disposable copy of the project."""

from collections.abc import Mapping
from dataclasses import dataclass, field
from pathlib import Path
from typing import Protocol

from ..schema import Value

Changes = Mapping[str, bytes | None]
"""Files that differ from the snapshot, by path relative to the goal's folder. None is a deleted file."""


@dataclass(frozen=True)
class Grants:
    network: bool = False
    environment: tuple[str, ...] = ()
    paths: tuple[str, ...] = ()
    memory: int | None = None
    python: str | None = None
    confined: bool = True


@dataclass(frozen=True)
class Job:
    """A shell line, or else one of the harness's own scripts run in the user's interpreter."""

    command: str | None = None
    script: Path | None = None
    args: tuple[str, ...] = ()
    changes: Changes = field(default_factory=dict)
    stdin: bytes = b""
    timeout: float = 600.0
    hidden: frozenset[str] = frozenset()  # files left out of the copy
    protected: frozenset[str] = frozenset()  # files that the job must not alter
    cache: str = "train"  # jobs share a lasting cache folder only with jobs that name the same one
    build: str | None = None  # the job starts from what this shell line left, run once for these changes
    watch: bool = False  # report which of the project's files it opens and writes
    alone: bool = False  # timed, or on a GPU: nothing else runs meanwhile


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


class Confinement(Value):
    """What a probe found to hold."""

    mechanisms: tuple[str, ...]  # empty when unconfined
    holds: dict[str, bool]


class Executor(Protocol):
    """Safe to call from several threads."""

    def run(self, job: Job) -> Outcome: ...

    def probe(self) -> Confinement:
        """Tries what must be denied. Raises AutoresearchError if asked to confine and it cannot."""

    def close(self) -> None:
        """Ends running jobs and removes every copy."""

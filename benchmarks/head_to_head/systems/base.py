"""What the benchmark needs of a system."""

from contextlib import ExitStack
from dataclasses import dataclass
from pathlib import Path
from typing import Protocol

from benchmarks.head_to_head.endpoint import Json
from benchmarks.head_to_head.recording import Recording, Version

MODEL = "benchmark"
DRIVERS = Path(__file__).resolve().parents[1] / "drivers"


@dataclass(frozen=True)
class Assignment:
    recording: Recording
    folder: Path  # the task's repository
    work: Path  # where the system is started
    options: tuple[str, ...]  # more of this harness's flags
    cleanup: ExitStack


class System(Protocol):
    def __init__(self, assignment: Assignment) -> None:
        """Sets the run up, off the clock."""

    def command(self, url: str) -> list[str | Path]: ...

    def act(self, request: Json) -> Json:
        """Serves a peer's driver."""

    def holding(self) -> tuple[Version, Version | None]:
        """The code that it would hand over now, and any later code that it has not proven."""

"""What the user asked for, and how a run reaches whoever is watching."""

import threading
from contextlib import AbstractContextManager
from dataclasses import dataclass
from typing import Protocol

from ..goal.model import Track
from ..journal.events import AttemptFinished, Reviewed, Settings
from ..journal.folders import RunFolders
from ..journal.store import Journal
from ..models.base import Key
from ..models.function import ChatFunction
from ..project.location import Location
from .connection import Connection


@dataclass(frozen=True)
class RunOptions:
    """Only the fields of `settings` and `connection` that were set override those of a stored run."""

    location: Location
    settings: Settings
    connection: Connection
    function: ChatFunction | None = None  # answers for the model `python/function`
    replay: RunFolders | None = None
    resume: RunFolders | None = None
    from_round: int | None = None


@dataclass(frozen=True)
class Question:
    """Put to a person in review."""

    key: Key
    track: Track
    attempt: AttemptFinished  # as it would be recorded; with no verdict, none of it has run
    commands: tuple[str, ...]  # shell lines that are about to run
    cancelled: threading.Event


class Watcher(Protocol):
    def stage(self, track: str | None, round: int | None, name: str) -> None: ...

    def say(self, text: str) -> None: ...

    def following(self, journal: Journal) -> AbstractContextManager[object]:
        """Entered once the run has a journal, and left when it has ended."""

    def review(self, question: Question) -> Reviewed | None:
        """None where nobody is there to decide."""

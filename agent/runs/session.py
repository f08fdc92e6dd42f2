"""The parts that every run needs, each closed by `stack` whatever happens."""

import threading
from contextlib import ExitStack, closing
from dataclasses import dataclass
from pathlib import Path

from rich.console import Console

from ..attempt.caller import Caller
from ..attempt.judge import measure_and_compare
from ..attempt.review import Reviewer, Terminal
from ..goal.model import Goal
from ..journal import events as ev
from ..journal.store import Journal
from ..lab.lab import Lab
from ..models.base import Model
from ..models.providers import relay
from ..project.branch import Branch
from ..project.location import Location
from ..project.project import Project
from ..proposing.prompts import Prompts
from ..views.files import Publisher
from ..views.live import Display
from .connection import Connection
from .replay import Replay
from .run import Run

RELAY = "relay"  # in the run's folder
GRACE = 120  # seconds past --max-time for a call that is under way


@dataclass(frozen=True)
class Order:
    """What the user asked for. Only the fields that they set override those of a stored run."""

    location: Location
    settings: ev.Settings
    connection: Connection
    replay: Path | None = None
    resume: Path | None = None


class Session:
    project: Project
    journal: Journal
    display: Display

    def __init__(self, order: Order, console: Console, stack: ExitStack) -> None:
        self.order, self.console, self.stack = order, console, stack
        self.cancelled = threading.Event()
        self.replay = Replay(order.replay) if order.replay else None
        self.notes: list[str] = []

    def open_project(self, location: Location, goal: Goal, files: dict[str, str] | None) -> Project:
        self.project = self.stack.enter_context(closing(Project(location, goal, files)))
        return self.project

    def connect(self, connection: Connection, settings: ev.Settings, run_dir: Path) -> Model:
        options = connection.options(
            relay_dir=run_dir / RELAY, notify=lambda text: self.display.say(text), cancelled=self.cancelled
        )
        return connection.open(options, settings.max_cost)

    def open_branch(self, run: str, connection: Connection, name: str, head: str) -> Branch:
        repository = self.project.repository
        if not self.replay:
            connection.save(repository, run)
        return Branch(repository, self.project.scratch.worktree, name, head)

    def assemble(self, model: Model, branch: Branch, labs: dict[str, Lab]) -> Run:
        journal, replay, record = self.journal, self.replay, self.journal.record
        self.stack.callback(lambda: branch.rewind(record.head))
        self.stack.callback(relay.clear, journal.dir / RELAY, journal.recording.offsets)
        self.display = Display(self.console, record)
        publisher = self.stack.enter_context(closing(Publisher(journal.dir, record, journal.recording)))
        journal.listeners += [publisher.on_event, self.display.on_event]
        if replay:
            replay.note = lambda text: journal.append(ev.Noted(text=text))
        if limit := record.settings.max_seconds:
            timer = threading.Timer(limit - record.seconds + GRACE, self.cancelled.set)
            timer.start()
            self.stack.callback(timer.cancel)
        return Run(
            project=self.project,
            journal=journal,
            branch=branch,
            labs=labs,
            prompts=Prompts(self.project.location.folder),
            caller=Caller(model, journal, self.cancelled),
            reviewer=Reviewer(
                journal, replay.review if replay else Terminal(self.display, self.cancelled).ask
            ),
            gate=replay.gate if replay else measure_and_compare,
            display=self.display,
            cancelled=self.cancelled,
            replay=replay,
            tree=self.project.start,
        )

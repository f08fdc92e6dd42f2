"""Opens a run, new, replayed or resumed, and closes it whatever happens."""

import math
import secrets
import threading
from collections.abc import Iterator
from contextlib import ExitStack, closing, contextmanager
from dataclasses import dataclass, replace
from datetime import datetime
from pathlib import Path

from rich.console import Console

from agent.attempt.caller import Caller
from agent.attempt.judge import measure_and_compare
from agent.attempt.review import Reviewer, Terminal
from agent.errors import AutoresearchError, EvaluationFailed, InputError
from agent.goal.model import Goal
from agent.journal import events as ev
from agent.journal.store import Journal
from agent.lab.baseline import failing_tests, measure_baseline
from agent.lab.bench import Bench
from agent.lab.lab import Lab
from agent.models.base import Model
from agent.project.project import Project, Site
from agent.project.trees import encoded
from agent.project.workspace import Workspace
from agent.prompting.prompts import Prompts
from agent.runs.connection import Connection, Private
from agent.runs.replay import Offline, Replay
from agent.runs.run import Run, frozen_changes
from agent.views.files import Publisher
from agent.views.live import Display

GRACE = 120  # seconds past --max-time for a call that is under way


@dataclass(frozen=True)
class Order:
    """What the user asked for. Only the fields that they set override those of a stored run."""

    site: Site
    settings: ev.Settings
    connection: Connection
    replay: Path | None = None
    resume: Path | None = None


@contextmanager
def open_run(order: Order, console: Console) -> Iterator[Run]:
    with ExitStack() as stack:
        session = _Session(order, console, stack)
        with console.status("Measuring the starting code"):
            run = session.resume(order.resume) if order.resume else session.start()
        stack.enter_context(run.display)
        for text in session.notes:
            run.journal.append(ev.Noted(text=text))
        for name, lab in run.labs.items():
            if run.journal.record.tracks[name].baseline is None:
                run.journal.append(lab.baseline)
        yield run


class _Session:
    project: Project
    journal: Journal
    display: Display

    def __init__(self, order: Order, console: Console, stack: ExitStack) -> None:
        self.order, self.console, self.stack = order, console, stack
        self.cancelled = threading.Event()
        self.replay = Replay(order.replay) if order.replay else None
        self.notes: list[str] = []

    def start(self) -> Run:
        order, replay, site = self.order, self.replay, self.order.site
        name = f"{datetime.now():%Y%m%d-%H%M%S}-{secrets.token_hex(2)}"
        settings = order.settings.model_copy(update={"model": order.connection.label})
        if replay:
            source = replay.record.started
            site, text, goal = replace(site, goal_path=source.goal_path), source.goal_text, source.goal
            settings = replay.settings(order.settings)
        else:
            text, goal = site.goal_text(), site.goal()
        model = replay or self._connect(order.connection, settings, site.journal / name)
        project = self._open_project(site, goal, replay.record.started.files if replay else None)
        if not (head := project.repository.commit_of("HEAD")):
            raise InputError("The repository has no commit yet. Commit your files first.")
        benches = [Bench(project, track, offline=bool(replay)) for track in project.tracks(settings.tracks)]
        sandbox = benches[0].executor.probe()
        labs = {bench.track.name: self._lab(bench, None) for bench in benches}
        if replay:
            self.notes += replay.caveats(project, labs)
        uncommitted = project.repository.uncommitted()
        if uncommitted:
            listed = ", ".join(uncommitted[:10]) + (", …" if len(uncommitted) > 10 else "")
            self.notes.append(
                f"Uncommitted files are used as they are now; later edits are not seen: {listed}"
            )
        workspace = self._workspace(name, order.connection, f"autoresearch/{name}", head)
        pending = encoded({path: project.files[path] for path in uncommitted if path in project.files})
        if pending or project.start:
            workspace.commit(
                {**pending, **project.start}, "Start from the editable files as the run found them"
            )
        started = ev.RunStarted(
            run=name,
            branch=f"autoresearch/{name}",
            commit=workspace.head,
            settings=settings,
            goal_path=site.goal_path,
            goal_text=text,
            goal=goal,
            files=project.files,
            inputs=project.inputs(),
            uncommitted=tuple(uncommitted[:1000]),
            sandbox=sandbox,
            replay_of=replay.record.started.run if replay else None,
        )
        self.journal = self.stack.enter_context(closing(Journal.create(site.journal / name, started)))
        return self._assemble(model, workspace, labs)

    def resume(self, run_dir: Path) -> Run:
        self.journal = self.stack.enter_context(closing(Journal(run_dir)))
        record, started = self.journal.record, self.journal.record.started
        site = replace(self.order.site, goal_path=started.goal_path)
        project = self._open_project(site, record.goal, started.files)
        if changed := frozen_changes(record.goal, site.goal()) + project.changed_inputs(started.inputs):
            raise _incomparable(f"these have changed: {', '.join(changed)}")
        private = Private.load(project.repository.private / f"{started.run}.json")
        given = self.order.connection
        connection = private.connection.continued_with(given) if private else given
        settings = record.settings.overridden_by(self.order.settings).model_copy(
            update={"model": connection.label}
        )
        if (settings.parallel, settings.tracks) != (record.settings.parallel, record.settings.tracks):
            raise InputError("--parallel and --track are fixed when a run starts. Leave them out to resume.")
        model = self._connect(connection, settings, run_dir)
        benches = [Bench(project, track) for track in project.tracks(settings.tracks)]
        if benches[0].executor.probe().mechanisms != started.sandbox.mechanisms:
            self.notes.append("The sandbox differs from the one that the run started in.")
        labs = {b.track.name: self._lab(b, record.tracks[b.track.name].baseline) for b in benches}
        if not project.repository.commit_of(record.head):
            raise InputError(f"The commits of run {started.run} are not in this repository. Use --replay.")
        branch = record.branch
        if not project.repository.is_ours(branch, record.head):
            branch = f"{started.branch}-{secrets.token_hex(2)}"
            self.notes.append(
                f"You have checked out or changed {record.branch}, so the run goes on in {branch}."
            )
        workspace = self._workspace(started.run, connection, branch, record.head)
        on_plateau = record.stopped is not None and record.stopped.stop == "plateau"
        self.journal.append(ev.RunResumed(settings=settings, branch=branch))
        run = self._assemble(model, workspace, labs)
        run.patient_since = record.attempts[-1].round if on_plateau else 0
        return run

    def _open_project(self, site: Site, goal: Goal, files: dict[str, str] | None) -> Project:
        self.project = self.stack.enter_context(closing(Project(site, goal, files)))
        return self.project

    def _connect(self, connection: Connection, settings: ev.Settings, run_dir: Path) -> Model:
        options = connection.options(
            relay_dir=run_dir / "relay", notify=lambda text: self.display.say(text), cancelled=self.cancelled
        )
        return connection.open(options, settings.max_cost)

    def _lab(self, bench: Bench, baseline: ev.BaselineMeasured | None) -> Lab:
        track = bench.track
        if self.replay and track.network and (recorded := self.replay.record.tracks[track.name].baseline):
            bench.evaluator = Offline(recorded)
            return Lab(bench, ev.BaselineMeasured(**recorded.model_dump(exclude={"time"})))
        lab = Lab(bench, baseline or measure_baseline(bench))
        if self.replay:
            lab.noisy = self.replay.noisy_from_start(track.name)
        if baseline:
            bench.settle(baseline.seconds, baseline.noise.noisy)
            _check_unchanged(lab)
        return lab

    def _workspace(self, run: str, connection: Connection, branch: str, head: str) -> Workspace:
        repository = self.project.repository
        if not self.replay:
            Private(connection=connection).save(repository.private / f"{run}.json")
        return Workspace(repository, self.project.scratch.worktree, branch, head)

    def _assemble(self, model: Model, workspace: Workspace, labs: dict[str, Lab]) -> Run:
        journal, replay, record = self.journal, self.replay, self.journal.record
        self.stack.callback(lambda: workspace.rewind(record.head))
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
            workspace=workspace,
            labs=labs,
            prompts=Prompts(self.project.site.folder),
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


def _incomparable(why: str) -> InputError:
    return InputError(
        f"New scores would not compare with this run's, since {why}. Undo that, or start a new run."
    )


def _check_unchanged(lab: Lab) -> None:
    """Files that the evaluator uses in ways that its text does not show may have changed too."""
    start, metric = lab.bench.project.start, lab.track.metric
    if failure := failing_tests(lab.bench, start):
        raise _incomparable(f"tests now fail on the starting code: {failure}")
    try:
        now = lab.metrics[metric] if lab.noisy else lab.bench.measure(start, "gate", 0).metrics[metric]
    except EvaluationFailed as error:
        raise AutoresearchError(f"The starting code can no longer be evaluated: {error.reason}.") from None
    if not math.isclose(now, lab.metrics[metric]):
        raise _incomparable(f"the starting code now scores {now:g}, not {lab.metrics[metric]:g}")

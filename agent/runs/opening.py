"""Opens a run, new, replayed or resumed, and closes it whatever happens."""

import secrets
import threading
from collections.abc import Iterator
from contextlib import ExitStack, closing, contextmanager
from dataclasses import replace
from datetime import datetime

from ..errors import InputError, Stopped
from ..goal.model import Goal
from ..journal import events as ev
from ..journal.folders import RunFolders, Runs
from ..journal.state import State, Totals
from ..journal.store import Journal
from ..judging.baseline import measure_baseline
from ..judging.findings import Baseline
from ..judging.measurer import Measurer
from ..models.providers import relay
from ..project.branch import Branch
from ..project.location import Location
from ..project.project import Project
from ..project.repository import require_writable
from ..project.trees import encoded
from ..proposing.brief import Briefer
from ..proposing.budget import Budget
from ..proposing.caller import Caller, Complete
from ..proposing.conversation import ModelProposer
from ..proposing.memory import Memory
from ..proposing.prompts import Prompts
from . import resume
from .connection import Connection
from .judges import Judges
from .options import RunOptions, Watcher
from .record import starting_cases
from .replay import RecordedJudges, RecordedProposer, RecordedRun, Replay
from .review import Reviewer
from .run import Run

RELAY = "relay"  # among the run's pages


@contextmanager
def open_run(options: RunOptions, watcher: Watcher) -> Iterator[Run]:
    with ExitStack() as stack:
        opening = _Opening(options, watcher, stack)
        run = opening.resume(options.resume) if options.resume else opening.start()
        stack.callback(lambda: run.branch.rewind(run.state.head))
        stack.enter_context(watcher.following(run.journal))
        for text in opening.notes:
            run.journal.append(ev.Noted(text=text))
        for name, baseline in opening.baselines.items():
            measurer = run.measurers[name]
            if baseline.train.cases and not (options.replay and measurer.track.network):
                run.journal.add_cases(starting_cases(name, measurer.measure(run.project.start, "train")))
            fields = {field: getattr(baseline, field) for field in Baseline.model_fields}
            run.journal.append(ev.BaselineMeasured(**fields, spending=measurer.take_spending()))
        if options.from_round is not None:
            resume.rewind(run, options.from_round)
        yield run


class _Opening:
    """Nothing is written until the goal, the model and the baseline are known to work."""

    project: Project
    budget: Budget
    complete: Complete

    def __init__(self, options: RunOptions, watcher: Watcher, stack: ExitStack) -> None:
        self.options, self.watcher, self.stack = options, watcher, stack
        self.runs, self.connection = Runs(options.location.folder), options.connection
        self.source = RecordedRun(options.replay) if options.replay else None
        self.prompts, self.cancelled = Prompts(options.location.folder), threading.Event()
        self.measurers: dict[str, Measurer] = {}
        self.baselines: dict[str, Baseline] = {}  # those that the journal lacks
        self.notes: list[str] = []

    def start(self) -> Run:
        options, source, location = self.options, self.source, self.options.location
        folders = self.runs.own(f"{datetime.now():%Y%m%d-%H%M%S}-{secrets.token_hex(2)}")
        if source:
            source.check_grants(location)
            recorded, settings = source.state.started, source.settings(options.settings)
            location = replace(location, goal_path=recorded.goal_path)
            text, goal, files = recorded.goal_text, recorded.goal, recorded.files
        else:
            settings = options.settings.model_copy(update={"model": self.connection.label})
            text, goal, files = location.goal_text(), location.goal(), None
            self.notes += goal.notices
        self.budget = Budget(settings, Totals())
        project = self._open_project(location, goal, files)
        if not source:
            self._connect(folders)
        require_writable(folders.pages)
        if not (head := project.repository.commit_of("HEAD")):
            raise InputError("The repository has no commit yet. Commit your files first.")
        self._open_measurers(settings)
        sandbox = next(iter(self.measurers.values())).executor.probe()
        for name in self.measurers:
            self._measure_baseline(name)
        if source:
            self.notes += source.caveats(project, self.prompts.own_digest(), list(self.measurers))
        branch_name = project.repository.branch_name(folders.name)
        branch = self._open_branch(folders.name, branch_name, head)
        uncommitted = self._take_uncommitted(branch)
        started = ev.RunStarted(
            run=folders.name,
            branch=branch_name,
            commit=branch.head,
            settings=settings,
            goal_path=location.goal_path,
            goal_text=text,
            goal=goal,
            files=project.files,
            inputs=project.inputs(),
            own_prompts=self.prompts.own_digest(),
            uncommitted=tuple(uncommitted[:1000]),
            sandbox=sandbox,
            replay_of=source.state.started.run if source else None,
        )
        return self._assemble(self.stack.enter_context(closing(Journal(folders, started))), branch)

    def resume(self, found: RunFolders) -> Run:
        options, folders = self.options, replace(self.runs.own(found.name), pages=found.pages)
        journal = self.stack.enter_context(closing(Journal(folders, found)))
        state, started = journal.state, journal.state.started
        if (options.from_round or 0) > state.round:
            raise InputError(
                f"Run {started.run} has no round {options.from_round}. The last is {state.round}."
            )
        project = self._open_project(
            replace(options.location, goal_path=started.goal_path), state.goal, started.files
        )
        self.connection = Connection.load(project.repository, started.run).continued_with(options.connection)
        settings = state.settings.overridden_by(options.settings).model_copy(
            update={"model": self.connection.label}
        )
        if (settings.parallel, settings.tracks) != (state.settings.parallel, state.settings.tracks):
            raise InputError("--parallel and --track are fixed when a run starts. Leave them out to resume.")
        self.budget = Budget(settings, state.totals, state.seconds)
        resume.check_comparable(project, state)
        self._connect(folders)
        self._open_measurers(settings, state)
        if next(iter(self.measurers.values())).executor.probe().mechanisms != started.sandbox.mechanisms:
            self.notes.append("The sandbox differs from the one that the run started in.")
        for name, track in state.tracks.items():
            if track.baseline:
                resume.take_up(self.measurers[name], track)
            else:
                self._measure_baseline(name)
        if (name := resume.branch_to_go_on(project, state)) != state.branch:
            self.notes.append(
                f"You have checked out or changed {state.branch}, so the run goes on in {name}."
            )
        branch = self._open_branch(started.run, name, state.head)
        Memory(project.location, state.goal, started.run).catch_up(state.last_event)
        journal.append(ev.RunResumed(settings=settings, branch=name))
        return self._assemble(journal, branch)

    def _connect(self, folders: RunFolders) -> None:
        repository = self.project.repository
        options = self.connection.options(
            sealed=(repository.top, repository.private.parent, folders.pages),
            confined=self.options.location.confined,
            relay_dir=folders.pages / RELAY,
            notify=self.watcher.say,
            cancelled=self.cancelled,
            deadline=self.budget.deadline,
        )
        self.complete = self.connection.open(
            options, self.budget.settings.max_cost, self.options.function
        ).complete

    def _open_project(self, location: Location, goal: Goal, files: dict[str, str] | None) -> Project:
        self.project = self.stack.enter_context(closing(Project(location, goal, files)))
        return self.project

    def _open_measurers(self, settings: ev.Settings, resumed: State | None = None) -> None:
        replays = self.source is not None
        earlier = self.source.state if self.source else resumed
        for track in self.project.tracks(settings.tracks):
            baseline = earlier.tracks[track.name].baseline if earlier else None
            shown_before = baseline.data.shown_before if baseline else None
            self.measurers[track.name] = Measurer(
                self.project, track, offline=replays, fresh=replays, shown_before=shown_before
            )
            self.measurers[track.name].before_evaluation = self.budget.spend_evaluation

    def _measure_baseline(self, name: str) -> None:
        self.watcher.stage(name, None, "measuring the starting code")
        recorded = self.source.state.tracks[name].baseline if self.source else None
        try:
            offline = recorded if self.measurers[name].track.network else None
            self.baselines[name] = offline or measure_baseline(self.measurers[name])
            self.notes += self.baselines[name].data.notes
        except Stopped:
            raise InputError("--max-evals is too low to measure the starting code. Raise it.") from None

    def _open_branch(self, run: str, name: str, head: str) -> Branch:
        if not self.source:
            self.connection.save(self.project.repository, run)
        branch = Branch(self.project.repository, self.project.scratch.worktree, name, head)
        return self.stack.enter_context(closing(branch))

    def _take_uncommitted(self, branch: Branch) -> list[str]:
        """Makes the branch begin at the editable files that the run uses. Returns every uncommitted path."""
        project, uncommitted = self.project, self.project.repository.uncommitted()
        if uncommitted:
            listed = ", ".join(uncommitted[:10]) + (", …" if len(uncommitted) > 10 else "")
            self.notes.append(
                f"Uncommitted files are used as they are now; later edits are not seen: {listed}"
            )
        pending = encoded({path: project.files[path] for path in uncommitted if path in project.files})
        if pending or project.start:
            branch.commit({**pending, **project.start}, "Start from the editable files as the run found them")
        return uncommitted

    def _assemble(self, journal: Journal, branch: Branch) -> Run:
        state, measurers, watcher, budget = journal.state, self.measurers, self.watcher, self.budget
        budget.totals = state.totals
        parts = (self.project, journal, branch, measurers, budget, watcher, self.cancelled)
        if source := self.source:
            return Replay(
                *parts, RecordedProposer(source, journal, measurers), RecordedJudges(source, state), source
            )
        self.stack.callback(lambda: relay.clear(state.folders.pages / RELAY, journal.recording.keys()))
        memory = Memory(self.project.location, state.goal, state.started.run)
        journal.listeners.append(memory.on_event)
        caller, agent = Caller(journal, budget, self.cancelled), self.connection.agent
        reviewer = Reviewer(journal, measurers, watcher, self.cancelled)
        proposer = ModelProposer(
            briefer=Briefer(state, self.prompts, memory, budget, for_agent=bool(agent)),
            measurers=measurers,
            caller=caller,
            complete=self.complete,
            agent=agent,
            approve=reviewer.decide if state.settings.review == "strict" else None,
            stage=lambda key, name: watcher.stage(key.track, key.round, name),
        )
        return Run(*parts, proposer, Judges(state, caller, self.complete, self.prompts, reviewer, watcher))

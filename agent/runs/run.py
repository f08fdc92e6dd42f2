"""A run under way: its parts, what begins next, and its final test."""

import threading
from collections.abc import Collection
from dataclasses import dataclass
from typing import Any, Protocol

from ..errors import InputError
from ..goal.model import Goal
from ..goal.reader import parse_goal
from ..journal import events as ev
from ..journal.outcome import best_unproven
from ..journal.state import State
from ..journal.store import Journal
from ..judging.attempt import Attempt, Footing
from ..judging.baseline import measure_ending
from ..judging.findings import Ending
from ..judging.measurer import Measurer
from ..models.base import Key
from ..project.branch import Branch
from ..project.project import Project
from ..proposing import strategy
from ..proposing.base import Proposer
from ..proposing.budget import Budget
from . import turns
from .options import Watcher

LIVE_FIELDS = {"prose", "rounds", "plateau", "references", "definitions"}
LIVE_FIELDS |= {"target", "target_strict", "target_percent", "target_out_of"}
CRASH_STREAK = 3
FINAL_EVALUATIONS, NOISY_FINAL_EVALUATIONS = 2, 6  # the least that --max-evals sets aside for each track


def frozen_changes(old: Goal, new: Goal) -> list[str]:
    """What differs among the settings that would make old and new scores incomparable."""
    if old.tracks.keys() != new.tracks.keys():
        return ["tracks"]
    pairs = [(dict(track), dict(new.tracks[name])) for name, track in old.tracks.items()]
    return sorted({key for was, now in pairs for key in was.keys() - LIVE_FIELDS if was[key] != now[key]})


class Deciding(Protocol):
    def gate(self, measurer: Measurer, attempt: Attempt) -> Attempt: ...

    def audit(self, measurer: Measurer, attempt: Attempt) -> Attempt: ...

    def review(self, measurer: Measurer, attempt: Attempt) -> Attempt: ...


@dataclass
class Run:
    project: Project
    journal: Journal
    branch: Branch
    measurers: dict[str, Measurer]
    budget: Budget
    watcher: Watcher
    cancelled: threading.Event
    proposer: Proposer
    judges: Deciding

    @property
    def state(self) -> State:
        return self.journal.state

    def unfinished(self) -> list[strategy.Plan]:
        return self._plans(turns.unfinished(self.state))

    def next_plans(self, busy: Collection[Key]) -> list[strategy.Plan]:
        """The attempts that may begin beside those under way. Raises Stopped if every other has stopped."""
        state = self.state
        if keys := turns.due(state, busy):
            first = min(key.round for key in keys)
            if state.settings.parallel > 1 or first > state.round:  # tracks in step share a round's goal
                self.reread_goal(first, self.project.location.goal_text())
        return self._plans(turns.going(state, keys))

    def mark_begun(self, plans: list[strategy.Plan]) -> None:
        keys = tuple(plan.key for plan in plans if plan.key not in self.state.begun)
        if keys and self.state.settings.parallel > 1:
            self.journal.append(ev.AttemptsBegun(keys=keys))

    def _plans(self, keys: list[Key]) -> list[strategy.Plan]:
        self._prepare({key.track for key in keys})
        return [strategy.plan(self.state, self.measurers[key.track], key) for key in keys]

    def _prepare(self, names: set[str]) -> None:
        """Pays for no call whose patch could not be judged, or would be blamed for a broken evaluator."""
        tracks = self.state.tracks
        sizes = (NOISY_FINAL_EVALUATIONS if track.noisy else FINAL_EVALUATIONS for track in tracks.values())
        self.budget.reserved_evaluations = sum(sizes)
        for name in names:
            self.budget.check_evaluations()
            statuses = [row.status for row in tracks[name].attempts[-CRASH_STREAK:]]
            if statuses == ["crash"] * CRASH_STREAK and tracks[name].metrics:
                tree = self.measurers[name].view(self.state.kept_files())
                self.measurers[name].measure(tree, "train", 1, occasion=f"after round {self.state.round}")

    def reread_goal(self, round: int, text: str) -> None:
        state = self.state
        if text != state.goal_text:
            goal = parse_goal(text, state.started.goal_path)
            if changed := frozen_changes(state.goal, goal):
                raise InputError(
                    f"{state.started.goal_path} now differs in: {', '.join(changed)}. Only prose, target, "
                    "rounds and plateau may change in a run. Undo that and add --resume, or start a new run."
                )
            self.journal.append(ev.GoalEdited(round=round, goal_text=text, goal=goal))

    def landing(self, attempt: Attempt) -> Footing:
        return strategy.landing(self.state, self.measurers[attempt.key.track], attempt.key, attempt.footing)

    def recorded(self, event: ev.AttemptFinished) -> None:
        """Called once an attempt is in the journal."""

    def measure_finals(self) -> None:
        """The kept code of every track comes first, in case the budget runs out."""
        self.budget.reserved_evaluations = 0
        for name, track in self.state.tracks.items():
            if track.final is None and track.metrics:
                self.watcher.stage(name, None, "final test")
                self.journal.append(ev.FinalMeasured(**self._ending(name, track.line.kept.id)))
        for name, track in self.state.tracks.items():
            if (row := best_unproven(track)) and not (track.unproven and track.unproven.candidate == row.id):
                self.watcher.stage(name, None, "final test of the best unproven candidate")
                self.journal.append(ev.UnprovenMeasured(candidate=row.id, **self._ending(name, row.id)))

    def _ending(self, track: str, candidate: str) -> dict[str, Any]:
        ending = self.ending(track, candidate)
        return dict(ending) | {"spending": self.measurers[track].take_spending()}

    def ending(self, track: str, candidate: str) -> Ending:
        state, measurer = self.state, self.measurers[track]
        footing = strategy.footing_on(state.candidate(track, candidate), state.lines(), measurer)
        left, waiting = self.budget.evaluations_left, sum(one.final is None for one in state.tracks.values())
        most_runs = None if left is None else max(left // (2 * max(waiting, 1)), 1)
        tree = self.project.start if candidate == ev.START else footing.parent_tree
        return measure_ending(measurer, tree, state.tracks[track].noisy, most_runs)

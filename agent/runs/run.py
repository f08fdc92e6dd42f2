"""A run under way: its parts, whose turn it is, and when it stops."""

import itertools
import threading
from collections.abc import Iterator
from dataclasses import dataclass
from typing import Any, Protocol

from ..errors import InputError, Stopped
from ..goal.model import Goal
from ..goal.reader import parse_goal
from ..journal import events as ev
from ..journal.outcome import best_unproven
from ..journal.state import State, TrackState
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
from .options import Watcher

LIVE_FIELDS = {"prose", "rounds", "plateau", "references", "definitions"}
LIVE_FIELDS |= {"target", "target_strict", "target_percent", "target_out_of"}
CRASH_STREAK = 3
UNLIMITED_PLATEAU = 20  # rounds, where the goal limits neither rounds nor plateau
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

    def rounds(self) -> Iterator[list[strategy.Plan]]:
        """Each round's unfinished attempts. Ends by raising Stopped."""
        state, numbers = self.state, range(1, self.state.settings.parallel + 1)
        for round in itertools.count(max(state.round, 1)):
            done = {
                (row.track, row.attempt)
                for row in state.attempts[-len(state.tracks) * len(numbers) :]
                if row.round == round
            }
            if not done:
                self.reread_goal(round, self.project.location.goal_text())
            stops = {name: self._stop_of(track, round) for name, track in state.tracks.items()}
            begun = {track for track, _ in done}
            going = [name for name, stop in stops.items() if stop is None or name in begun]
            if not going:
                ends = {stop.stop: stop for stop in stops.values() if stop}
                raise ends.get("rounds") or ends.get("plateau") or ends["target"]
            places = [place for place in itertools.product(going, numbers) if place not in done]
            self._prepare(places)
            keys = (Key(track=name, round=round, attempt=number) for name, number in places)
            yield [strategy.plan(state, self.measurers[key.track], key) for key in keys]

    def _stop_of(self, track: TrackState, round: int) -> Stopped | None:
        rounds = self.state.settings.rounds or track.goal.rounds
        if track.target_reached:
            return Stopped("target", "The target is reached.")
        if rounds is not None and round > rounds:
            return Stopped(
                "rounds", f"Round {rounds} was the last. `--resume --rounds N` goes on to round N."
            )
        plateau = track.goal.plateau or (UNLIMITED_PLATEAU if rounds is None else None)
        if plateau and round - track.patient_since > plateau:
            return Stopped(
                "plateau", f"The search has run dry: {plateau} rounds in a row brought no real gain."
            )
        return None

    def _prepare(self, places: list[tuple[str, int]]) -> None:
        """Pays for no call whose patch could not be judged, or would be blamed for a broken evaluator."""
        tracks = self.state.tracks
        sizes = (NOISY_FINAL_EVALUATIONS if track.noisy else FINAL_EVALUATIONS for track in tracks.values())
        self.budget.reserved_evaluations = sum(sizes)
        for name in {name for name, _ in places}:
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

"""A run under way: its parts, whose turn it is, and when it stops."""

import itertools
import threading
from collections.abc import Iterator
from dataclasses import dataclass, field

from ..attempt.caller import Caller, Stopped
from ..attempt.judge import Gate
from ..attempt.review import Reviewer
from ..errors import AutoresearchError, EvaluationFailed, InputError
from ..goal.model import Goal
from ..goal.reader import parse_goal
from ..journal import events as ev
from ..journal.store import Journal
from ..judging.baseline import measure_ending
from ..lab.lab import Lab
from ..models.base import Key
from ..project.branch import Branch
from ..project.project import Project
from ..project.trees import encoded
from ..proposing.prompts import Prompts
from ..sandbox.base import Changes
from ..text import clip
from ..views.live import Display
from .replay import Replay

LIVE_FIELDS = {"prose", "rounds", "plateau", "references", "definitions"}
LIVE_FIELDS |= {"target", "target_strict", "target_percent", "target_out_of"}
CRASH_STREAK = 3


def frozen_changes(old: Goal, new: Goal) -> list[str]:
    """What differs among the settings that would make old and new scores incomparable."""
    if old.tracks.keys() != new.tracks.keys():
        return ["tracks"]
    pairs = [(dict(track), dict(new.tracks[name])) for name, track in old.tracks.items()]
    return sorted({key for was, now in pairs for key in was.keys() - LIVE_FIELDS if was[key] != now[key]})


@dataclass
class Run:
    project: Project
    journal: Journal
    branch: Branch
    labs: dict[str, Lab]
    prompts: Prompts
    caller: Caller
    reviewer: Reviewer
    gate: Gate
    display: Display
    cancelled: threading.Event
    replay: Replay | None
    tree: Changes  # the kept code and tests
    patient_since: int = 0  # a plateau counts from here, once a run that ended on one is resumed
    _absorbed: int = field(default=0, init=False)

    @property
    def settings(self) -> ev.Settings:
        return self.journal.record.settings

    def catch_up(self, before_round: int | None = None) -> None:
        """Takes in the attempts that the journal holds and the labs have not seen."""
        for attempt in self.journal.record.attempts[self._absorbed :]:
            if before_round and attempt.round >= before_round:
                return
            self.labs[attempt.track].absorb(attempt, self.tree)
            if attempt.status == "keep":
                self.tree = {**self.tree, **encoded(attempt.files)}
            self._absorbed += 1

    def rounds(self) -> Iterator[list[Key]]:
        """Each round's unfinished attempts. Ends by raising Stopped."""
        attempts = self.journal.record.attempts
        for round in itertools.count(attempts[-1].round if attempts else 1):
            self.catch_up(before_round=round)
            done = {Key(track=a.track, round=round, attempt=a.attempt) for a in attempts[self._absorbed :]}
            if not done:
                self._reread_goal(round)
            planned = self._plan(round)
            if not planned and not done:
                raise self._ending(round)
            yield [key for key in planned if key not in done]

    def _plan(self, round: int) -> list[Key]:
        numbers = range(1, self.settings.parallel + 1)
        keys = [Key(track=name, round=round, attempt=number) for name in self.labs for number in numbers]
        if self.replay:
            in_range = round <= (self.settings.rounds or round)
            return [key for key in keys if in_range and key in self.replay.attempts]
        for lab in self.labs.values():
            self._check_evaluator(lab)
        return [key for key in keys if not self._stop_of(self.labs[key.track], round)]

    def _stop_of(self, lab: Lab, round: int) -> Stopped | None:
        rounds = self.settings.rounds or lab.track.rounds
        if lab.target_reached:
            return Stopped("target", "The target is reached.")
        if rounds is not None and round > rounds:
            return Stopped(
                "rounds", f"Round {rounds} was the last. `--resume --rounds N` goes on to round N."
            )
        plateau = lab.plateau(rounds)
        if plateau and round - max(lab.last_gain, self.patient_since) > plateau:
            return Stopped("plateau", f"{plateau} rounds in a row brought no real gain.")
        return None

    def _ending(self, round: int) -> Stopped:
        stops = {stop.stop: stop for lab in self.labs.values() if (stop := self._stop_of(lab, round))}
        if self.replay:
            matched = "Every attempt matches the recording."
            recorded = self.replay.record.stopped
            cut_short = any(key.round >= round for key in self.replay.attempts)
            finished = recorded and recorded.stop in ("target", "budget", "plateau") and not cut_short
            return Stopped(recorded.stop if recorded and finished else "rounds", matched)
        return stops.get("rounds") or stops.get("plateau") or stops["target"]

    def _check_evaluator(self, lab: Lab) -> None:
        """After several crashes in a row, makes sure that the fault lies with the patches."""
        if [attempt.status for attempt in list(lab.recent)[-CRASH_STREAK:]] == ["crash"] * CRASH_STREAK:
            lab.measurer.measure(lab.measurer.view(self.tree), "train", 0)

    def _reread_goal(self, round: int) -> None:
        record = self.journal.record
        if self.replay:
            edits = [edit for edit in self.replay.record.goal_edits if edit.round <= round]
            text = edits[-1].goal_text if edits else record.goal_text
        else:
            text = self.project.location.goal_text()
        if text != record.goal_text:
            goal = parse_goal(text, record.started.goal_path)
            if changed := frozen_changes(record.goal, goal):
                raise InputError(
                    f"{record.started.goal_path} now differs in: {', '.join(changed)}. Only prose, target, "
                    "rounds and plateau may change in a run. Undo that and add --resume, or start a new run."
                )
            self.journal.append(ev.GoalEdited(round=round, goal_text=text, goal=goal))
        for name, lab in self.labs.items():
            live = {key: getattr(record.goal.tracks[name], key) for key in LIVE_FIELDS}
            lab.track = lab.track.model_copy(update=live)

    def measure_finals(self) -> None:
        self.catch_up()
        for name, lab in self.labs.items():
            if self.journal.record.tracks[name].final is None:
                self.display.stage(name, None, "final measurement")
                self._measure_final(name, lab)

    def _measure_final(self, name: str, lab: Lab) -> None:
        if self.replay and lab.track.network:
            if recorded := self.replay.record.tracks[name].final:
                self.journal.append(ev.FinalMeasured(**recorded.model_dump(exclude={"time"})))
            return
        tree = self.tree if self.journal.record.tracks[name].kept else self.project.start
        try:
            final = measure_ending(lab.measurer, tree, lab.noisy)
        except EvaluationFailed as failure:
            problem = f"The final measurement of track {name} failed: {failure.reason}."
            raise AutoresearchError(f"{problem}\n{clip(failure.output)}") from None
        self.journal.append(final)
        whole = self.replay and len(self.replay.record.tracks[name].kept) == len(
            self.journal.record.tracks[name].kept
        )
        if self.replay and whole and not lab.noisy:
            self.replay.verify_final(final)

"""A recorded run as the proposer of another, and as the standard that the other must meet."""

import math
from collections.abc import Collection, Iterator
from contextlib import AbstractContextManager, nullcontext, suppress
from dataclasses import dataclass, replace
from functools import cached_property

from ..edits.reply import ParsedReply
from ..errors import AutoresearchError, EvaluationFailed, InputError, Stopped, UnusableReply
from ..journal import events as ev
from ..journal.candidates import Line
from ..journal.folders import RunFolders
from ..journal.state import AttemptRow, State
from ..journal.store import Journal, Recording, load_state
from ..judging import judge, proof
from ..judging.attempt import RED, Attempt, Footing, Proposal, between
from ..judging.findings import Ending
from ..judging.gate.rule import RULE, decide
from ..judging.gate.verdict import Verdict
from ..judging.measurer import Measurer
from ..models.base import Key
from ..project.location import Location
from ..project.project import Project
from ..project.trees import encoded
from ..proposing import proposal, strategy
from ..proposing.steps import editable_part
from ..sandbox.base import Changes
from . import judges
from .lookahead import measure_ahead
from .resume import rewind
from .run import Run


class RecordedRun:
    def __init__(self, folders: RunFolders) -> None:
        self.state, self.recording = load_state(folders), Recording(folders)
        self.changed_inputs: list[str] = []
        self._rows = {(row.track, row.id): row for row in self.state.attempts}

    def attempt(self, key: Key) -> ev.AttemptFinished:
        return self.state.whole(self._rows[key.track, f"{key.round}.{key.attempt}"])

    def diverged(self, key: Key, what: str) -> AutoresearchError:
        cause = (
            f" These inputs have changed: {', '.join(self.changed_inputs)}." if self.changed_inputs else ""
        )
        where = f"track {key.track}, round {key.round}, attempt {key.attempt}"
        return AutoresearchError(f"The replay diverged at {where}: {what}.{cause}")

    def settings(self, given: ev.Settings) -> ev.Settings:
        """The recorded ones, with no budget and nobody to ask. Rounds and tracks may be left out."""
        recorded = self.state.settings
        tracks = given.tracks or recorded.tracks
        if unknown := set(tracks) - self.state.tracks.keys():
            raise InputError(
                f"The recording has no track {min(unknown)}, only: {', '.join(self.state.tracks)}."
            )
        kept = recorded.model_dump(include={"model", "effort", "repair_effort", "parallel"})
        return ev.Settings(**kept, rounds=given.rounds, tracks=tracks)

    def check_grants(self, location: Location) -> None:
        """A track that needs the network is not run, so it needs neither that nor its variables."""
        offline = {"network": False, "environment": ()}
        tracks = self.state.started.goal.tracks.values()
        location.check_grants(
            track.model_copy(update=offline) if track.network else track for track in tracks
        )

    def caveats(self, project: Project, own_prompts: str, tracks: list[str]) -> Iterator[str]:
        started = self.state.started
        yield f"Replaying run {started.run}, with the recorded replies of {started.settings.model}."
        self.changed_inputs = project.changed_inputs(started.inputs)
        if self.changed_inputs:
            yield f"These inputs have changed since it was recorded: {', '.join(self.changed_inputs)}."
        if own_prompts != started.own_prompts:
            yield "The prompt differs from the recorded one: .autoresearch/prompts has changed."
        for name in tracks:
            if started.goal.tracks[name].network:
                yield f"Track {name} needs the network, so only its patches are applied again."
            elif self.is_noisy(name):
                yield f"Track {name} is noisy, so it is decided from the recorded measurements."
            elif any(verdict.rule != RULE for verdict in self.state.tracks[name].verdicts):
                yield f"Track {name} had an earlier gate: its scores are checked, and its verdicts stand."

    def is_noisy(self, name: str) -> bool:
        track = self.state.tracks[name]
        return track.noisy or any(verdict.noisy for verdict in track.verdicts)


@dataclass(frozen=True)
class Retraced:
    """A recorded attempt. What went back to the model was mended then, so nothing goes back now."""

    attempt: Attempt
    repairs: int = 0

    def propose(self) -> Attempt:
        return self.attempt

    def send_back(self, attempt: Attempt) -> None:
        raise NotImplementedError("A recording takes no repair.")


@dataclass(frozen=True)
class RecordedProposer:
    source: RecordedRun
    journal: Journal
    measurers: dict[str, Measurer]

    def begin(self, plan: strategy.Plan) -> AbstractContextManager[Retraced]:
        key, footing, measurer = plan.key, plan.footing, self.measurers[plan.key.track]
        recorded = self.source.attempt(key)
        if stray := [path for path in recorded.files if not measurer.scope.owns(path)]:
            raise self.source.diverged(key, f"it changes {stray[0]}, which is not editable")
        tree = {**footing.kept_tree, **encoded(recorded.files)} if recorded.files else footing.parent_tree
        changes = between(measurer.project, footing.parent_tree, tree).after
        self._copy_conversation(key)
        if recorded.verbatim:
            self._check_replies(measurer, plan, recorded, changes)
        words = (
            "label",
            "diagnosis",
            "summary",
            "notes",
            "needs_decision",
            "test",
            "test_path",
            "amendments",
        )
        was_red = recorded.verbatim and any(check.name == RED for check in recorded.checks)
        sent = Proposal(
            changes, test_must_fail_first=was_red, **{name: getattr(recorded, name) for name in words}
        )
        attempt = Attempt(key, footing, sent, verbatim=recorded.verbatim, errors=recorded.errors)
        attempt = replace(attempt, warnings=recorded.warnings, unchecked=recorded.unchecked)
        if measurer.track.network or not (recorded.verdict or recorded.status == "crash"):
            attempt = replace(attempt, checks=recorded.checks, output=recorded.output)
            attempt = _as_recorded(attempt, recorded)
        return nullcontext(Retraced(attempt))

    def _copy_conversation(self, key: Key) -> None:
        for event in self.source.state.during(key):
            if isinstance(event, ev.ModelCalled):
                if (exchange := self.source.recording.get(event.key)) is None:
                    raise self.source.diverged(key, f"the recording lacks the reply of step {event.key.step}")
                self.journal.add_exchange(exchange)
            self.journal.append(type(event)(**{name: value for name, value in event if name != "time"}))

    def _check_replies(
        self, measurer: Measurer, plan: strategy.Plan, recorded: ev.AttemptFinished, changes: Changes
    ) -> None:
        """Applies the replies again. What their commands did to the files is taken from the record."""
        events, parent = self.source.state.during(plan.key), plan.footing.parent_tree
        steps = {event.key: event for event in events if isinstance(event, ev.StepTaken)}
        said, files = ParsedReply(), dict[str, bytes | None]()
        for call in (event for event in events if isinstance(event, ev.ModelCalled)):
            files |= encoded(steps[call.key].files) if call.key in steps else {}
            if call.key.kind == "propose" and (exchange := self.source.recording.get(call.key)):
                with suppress(UnusableReply):
                    said = proposal.read_reply(exchange.reply, said, worked=bool(steps))
                is_step = said.runs or (said.reads and call.key in steps)
                said = replace(said, edits=(), runs=(), reads=()) if is_step else said
        tree = {**parent, **editable_part(measurer, files)}
        try:
            tree |= proposal.edited(measurer, tree, said.edits)
        except UnusableReply as error:
            raise self.source.diverged(plan.key, f"its patch no longer applies ({error})") from None
        same = {
            "diff": measurer.digest(tree) == measurer.digest({**parent, **changes}),
            "test": set(said.test.split()) <= set(recorded.test.split()),
            "diagnosis": said.diagnosis == recorded.diagnosis,
            "summary": said.summary == recorded.summary,
        }
        if differing := [name for name, holds in same.items() if not holds]:
            raise self.source.diverged(plan.key, f"its {differing[0]} is not the recorded one")


def _as_recorded(attempt: Attempt, recorded: ev.AttemptFinished) -> Attempt:
    attempt = replace(attempt, verdict=recorded.verdict, audit=recorded.audit)
    return attempt.ended(recorded.status, recorded.reason, recorded.hint)


@dataclass(frozen=True)
class RecordedJudges:
    source: RecordedRun
    state: State

    def gate(self, measurer: Measurer, attempt: Attempt) -> Attempt:
        """Noise cannot be had twice, nor a rule that is gone: there the verdict comes from the record."""
        key, recorded = attempt.key, self.source.attempt(attempt.key)
        verdict, noisy = recorded.verdict, self.source.is_noisy(key.track)
        if not noisy and (verdict is None or verdict.rule == RULE):
            if verdict and verdict.outcome == "keep" and measurer.track.function:
                _confirm_by_record(measurer, attempt, verdict)
            return judges.gate(self.state, measurer, attempt)
        if verdict is None:
            return proof.crashed(measurer, attempt, EvaluationFailed("as in the recorded run"))
        if not noisy:
            metric = measurer.track.metric
            now, then = (
                measurer.measure(attempt.tree, "gate").metrics[metric],
                verdict.changes[metric].after.value,
            )
            if not math.isclose(now, then):
                raise self.source.diverged(key, f"its {metric} is now {now:g}, but was recorded as {then:g}")
        attempt = judge.with_verdict(
            measurer, attempt, decide(verdict.evidence) if verdict.evidence else verdict
        )
        return _as_recorded(attempt, recorded) if _was_overruled(recorded) else attempt

    def audit(self, measurer: Measurer, attempt: Attempt) -> Attempt:
        recorded = self.source.attempt(attempt.key)
        return (
            _as_recorded(attempt, recorded)
            if _was_overruled(recorded)
            else replace(attempt, audit=recorded.audit)
        )

    def review(self, measurer: Measurer, attempt: Attempt) -> Attempt:
        recorded = self.source.attempt(attempt.key)
        return _as_recorded(attempt, recorded) if recorded.status == "rejected" else attempt


def _confirm_by_record(measurer: Measurer, attempt: Attempt, verdict: Verdict) -> None:
    """A keep is run again to see that it repeats. Where it has the recorded figures, it just has."""
    with suppress(EvaluationFailed):
        now = measurer.measure(attempt.tree, "gate").metrics
        if all(
            math.isclose(now.get(name, math.nan), one.after.value) for name, one in verdict.changes.items()
        ):
            measurer.confirmed.add(measurer.digest(attempt.tree))


def _was_overruled(recorded: ev.AttemptFinished) -> bool:
    """The gate would have kept it, but for the audit or the clock."""
    gate_kept = any(check.name == "Gate" and check.ok for check in recorded.checks)
    return gate_kept and recorded.verdict is not None and recorded.verdict.outcome != "keep"


@dataclass
class Replay(Run):
    source: RecordedRun

    def next_plans(self, busy: Collection[Key]) -> list[strategy.Plan]:
        return [next(self._recorded_plans)]

    @cached_property
    def _recorded_plans(self) -> Iterator[strategy.Plan]:
        """One at a time, in the order that they landed, until the last round that is asked for is whole."""
        recorded, last = self.source.state, self.state.settings.rounds
        ends = (count for count, row in enumerate(recorded.attempts, 1) if row.round <= (last or row.round))
        landed = recorded.attempts[: max(ends, default=0)]
        rows = [row for row in recorded.attempts if row.track in self.state.tracks]
        played = [row for row in landed if row.track in self.state.tracks]
        repeatable = {
            name: measurer
            for name, measurer in self.measurers.items()
            if not (
                self.source.is_noisy(name)
                or measurer.alone
                or measurer.track.evaluator
                or measurer.track.network
            )
        }
        measure_ahead(recorded, played, repeatable, self.cancelled)
        for before, row in enumerate(landed):
            if edit := recorded.goal_edits.get(before):
                self.reread_goal(edit.round, edit.goal_text)
            if row.track in self.state.tracks:
                yield self._plan(row)
            if before + 1 in recorded.rewinds:
                rewind(self, recorded.rewinds[before + 1])
        stop = recorded.stopped.stop if recorded.stopped and played == rows else "rounds"
        raise Stopped(
            stop if stop in ("target", "budget", "plateau") else "rounds",
            "Every attempt matches the recording.",
        )

    def _plan(self, row: AttemptRow) -> strategy.Plan:
        """On its recorded parent and keep. One that ended before the gate may stand on an earlier keep."""
        state = self.state
        parent, kept = (state.candidate(row.track, id) for id in (row.parent, row.against))
        lines = state.lines() | {row.track: Line(kept)}
        footing = strategy.footing_on(parent, lines, self.measurers[row.track])
        footing = replace(footing, unproven=self.source.state.whole(row).includes)
        key = Key(track=row.track, round=row.round, attempt=row.attempt)
        return strategy.Plan(key, parent, footing, state.tracks[row.track])

    def landing(self, attempt: Attempt) -> Footing:
        return attempt.footing

    def recorded(self, event: ev.AttemptFinished) -> None:
        if event.status != (then := self.source.attempt(event.key).status):
            raise self.source.diverged(
                event.key, f"it is now {event.status} ({event.reason}), but was recorded as {then}"
            )

    def ending(self, track: str, candidate: str) -> Ending:
        recorded, metric = self.source.state.tracks[track], self.state.goal.tracks[track].metric
        is_kept = candidate == self.state.tracks[track].line.kept.id
        then = recorded.final if is_kept else recorded.unproven
        then = (
            then
            if candidate == (recorded.line.kept.id if is_kept else getattr(then, "candidate", None))
            else None
        )
        if recorded.goal.network:
            if then is None:
                raise Stopped("rounds", "The recording holds no final test of this code.")
            return Ending(**{name: getattr(then, name) for name in Ending.model_fields})
        ending = super().ending(track, candidate)
        if then and metric in then.changes.keys() & ending.changes.keys() and not self.source.is_noisy(track):
            now, was = (one.changes[metric].after.value for one in (ending, then))
            if not math.isclose(now, was):
                self.journal.append(
                    ev.Noted(text=f"The final {metric} is {now:g} here, and was {was:g} when recorded.")
                )
        return ending

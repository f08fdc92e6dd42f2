"""A recorded run as the source of replies and decisions, and as the standard that its replay must meet."""

import itertools
import math
from collections.abc import Callable, Iterable, Iterator
from contextlib import suppress
from pathlib import Path
from typing import Any

from ..attempt.draft import Draft
from ..attempt.judge import judge, measure_and_compare
from ..attempt.proposal import apply_patch, read_reply
from ..errors import AutoresearchError, EvaluationFailed, InputError, UnusableReply
from ..journal.events import AttemptFinished, BaselineMeasured, FinalMeasured, Reviewed, Settings
from ..journal.store import Recording, load_record
from ..judging.evaluation.results import DataCard, Measurement, Split
from ..judging.gate.rule import decide
from ..judging.gate.verdict import Verdict
from ..models.base import Key, Reply, Request
from ..project.location import Location
from ..project.project import Project
from ..project.trees import encoded
from ..sandbox.base import Job

COMPARED = ("status", "diff", "test", "diagnosis", "summary", "pooled")


class Offline:
    """Stands in for an evaluator that needs the network."""

    def __init__(self, baseline: BaselineMeasured) -> None:
        self.metrics = baseline.train.metrics
        self.held_out, self.labels_isolated = baseline.basis.held_out, baseline.basis.labels_isolated
        self.card: DataCard = baseline.data

    def measure(self, job: Job, split: Split, seed: int) -> Measurement:
        return Measurement(metrics=self.metrics)


class Replay:
    def __init__(self, run_dir: Path) -> None:
        self.record, self.recording = load_record(run_dir), Recording(run_dir)
        self.attempts = {
            Key(track=one.track, round=one.round, attempt=one.attempt): one for one in self.record.attempts
        }
        self.changed_inputs: list[str] = []
        self.note: Callable[[str], None] = lambda _text: None
        self._prompt_changed = False
        self._varied = {one.track for one in self.record.attempts if one.verdict and one.verdict.noisy}

    def diverged(self, key: Key, what: str) -> AutoresearchError:
        cause = (
            f" These inputs have changed: {', '.join(self.changed_inputs)}." if self.changed_inputs else ""
        )
        where = f"track {key.track}, round {key.round}, attempt {key.attempt}"
        return AutoresearchError(f"The replay diverged at {where}: {what}.{cause}")

    def settings(self, given: Settings) -> Settings:
        """The recorded ones without their budgets. A replay may be cut to some rounds or tracks."""
        tracks = given.tracks or self.record.settings.tracks
        if unknown := set(tracks) - self.record.tracks.keys():
            raise InputError(
                f"The recording has no track {min(unknown)}, only: {', '.join(self.record.tracks)}."
            )
        kept = self.record.settings.model_dump(exclude={"max_cost", "max_seconds", "max_tokens"})
        return Settings.model_validate(kept | {"rounds": given.rounds, "tracks": tracks})

    def check_grants(self, location: Location) -> None:
        """A track that needs the network is not run, so it needs neither that nor its variables."""
        offline = {"network": False, "environment": ()}
        tracks = self.record.started.goal.tracks.values()
        location.check_grants(
            track.model_copy(update=offline) if track.network else track for track in tracks
        )

    def caveats(self, project: Project, tracks: Iterable[str]) -> Iterator[str]:
        started = self.record.started
        yield f"Replaying run {started.run}, with the recorded replies of {started.settings.model}."
        self.changed_inputs = project.changed_inputs(started.inputs)
        if self.changed_inputs:
            yield f"These inputs have changed since it was recorded: {', '.join(self.changed_inputs)}."
        for track in tracks:
            if started.goal.tracks[track].network:
                yield f"Track {track} needs the network, so only its patches are applied again."
            if self.is_noisy(track):
                yield f"Track {track} is noisy, so it is decided from the recorded measurements."

    def noisy_from_start(self, track: str) -> bool:
        baseline = self.record.tracks[track].baseline
        return bool(baseline and baseline.noise.noisy) or self.record.goal.tracks[track].network

    def is_noisy(self, track: str) -> bool:
        return self.noisy_from_start(track) or track in self._varied

    def complete(self, request: Request, key: Key) -> Reply:
        exchange = self.recording.get(key)
        if exchange is None:
            raise self.diverged(key, f"it needs a reply for step {key.step}, which the recording lacks")
        if exchange.request != request and not (self._prompt_changed or self.is_noisy(key.track)):
            self._prompt_changed = True
            self.note(f"The prompt differs from the recorded one, first at {key}.")
        return exchange.reply

    def preview(self, request: Request) -> dict[str, Any]:
        return request.model_dump()

    def review(self, _draft: Draft, key: Key) -> Reviewed:
        """Where the recorded run was not asked, as before review was turned on, the gate's word stood."""
        recorded = next((review for review in self.record.reviews if review.key == key), None)
        return (
            Reviewed(**recorded.model_dump(exclude={"time"}))
            if recorded
            else Reviewed(key=key, decision="accept")
        )

    def gate(self, draft: Draft) -> Verdict:
        """Noise cannot be had twice, so a noisy track is decided from the recorded measurements."""
        if not self.is_noisy(draft.key.track):
            return measure_and_compare(draft)
        recorded = self.attempts[draft.key]
        if not (recorded.verdict and recorded.verdict.evidence):
            if recorded.status == "crash":
                raise EvaluationFailed("as in the recorded run")
            raise self.diverged(
                draft.key, f"the patch reached the gate, but was recorded as {recorded.status}"
            )
        verdict = decide(recorded.verdict.evidence)
        if recorded.pooled and not draft.pooled:
            return verdict.model_copy(update={"outcome": "inconclusive"})
        return verdict

    def retrace(self, draft: Draft) -> Draft:
        """For a track that needs the network: applies the patch again, and takes the rest from the record."""
        recorded = self.attempts[draft.key]
        for step in itertools.count(1):
            if not (exchange := self.recording.get(draft.key.model_copy(update={"step": step}))):
                break
            with suppress(UnusableReply):
                draft.proposal = read_reply(exchange.reply, draft.proposal)
        with suppress(UnusableReply):
            draft.changes = dict(apply_patch(draft).changes)
        draft.changes |= encoded(recorded.files if recorded.pooled or draft.key.attempt > 1 else {})
        if recorded.test_path:
            draft.test_path, draft.changes[recorded.test_path] = recorded.test_path, recorded.test.encode()
        draft.changes |= {amendment.test: amendment.new.encode() for amendment in recorded.amendments}
        draft.pooled = recorded.pooled
        if recorded.status in ("keep", "revert") and recorded.verdict:
            return judge(draft, self.gate)
        return draft.end(recorded.status, recorded.reason, recorded.hint)

    def verify(self, key: Key, attempt: AttemptFinished) -> None:
        recorded = self.attempts[key]
        for name in COMPARED:
            if getattr(attempt, name) != getattr(recorded, name):
                statuses = (
                    f"it is now {attempt.status} ({attempt.reason}), but was recorded as {recorded.status}"
                )
                raise self.diverged(
                    key, statuses if name == "status" else f"its {name} is not the recorded one"
                )

    def verify_final(self, final: FinalMeasured) -> None:
        recorded = self.record.tracks[final.track].final
        for name, change in recorded.changes.items() if recorded else ():
            now = final.changes[name].after.value if name in final.changes else math.nan
            if name == self.record.goal.tracks[final.track].metric and not math.isclose(
                now, change.after.value
            ):
                self.note(f"The final {name} is {now:g} here, and was {change.after.value:g} when recorded.")

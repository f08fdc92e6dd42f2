"""Who has a say on a proven patch, in order: the gate, the audit, a person."""

from dataclasses import dataclass, replace

from ..errors import Stopped, UnusableReply
from ..journal.state import State
from ..judging import audit, judge, proof
from ..judging.attempt import Attempt
from ..judging.evaluation.results import Measurement
from ..judging.gate.trial import Context
from ..judging.measurer import Measurer
from ..project.trees import encoded
from ..proposing.caller import Caller, Complete
from ..proposing.prompts import Prompts
from ..text import clip
from .options import Watcher
from .record import diff_of
from .review import Reviewer

AUDIT_TRIES = 2


def gate(state: State, measurer: Measurer, attempt: Attempt) -> Attempt:
    own, footing = state.tracks[attempt.key.track], attempt.footing
    assert own.baseline
    if not own.metrics:
        return judge.weigh_against_stub(measurer, attempt, own.goal)
    standing = measurer.measure(footing.kept_tree, "gate")
    context = Context(
        track=own.goal,
        noise=own.baseline.noise,
        held_out=measurer.evaluator.held_out,
        incumbent=Measurement(metrics=own.metrics, cases=standing.cases) if own.noisy else standing,
        best=own.best,
        history=list(own.verdicts),
        ancestors=len(footing.unproven),
        parent=state.candidate(attempt.key.track, footing.parent).verdict if footing.unproven else None,
        train_gain=attempt.train_gain,
        smaller=measurer.code_size(attempt.tree) < measurer.code_size(footing.kept_tree),
        aggregate=measurer.evaluator.aggregate,
    )
    return judge.weigh(measurer, attempt, context)


@dataclass(frozen=True)
class Judges:
    state: State
    caller: Caller
    auditor: Complete
    prompts: Prompts
    reviewer: Reviewer
    watcher: Watcher

    def gate(self, measurer: Measurer, attempt: Attempt) -> Attempt:
        return gate(self.state, measurer, attempt)

    def audit(self, measurer: Measurer, attempt: Attempt) -> Attempt:
        """A fresh model call reads a would-be keep that no held-out data vouches for."""
        key, verdict, evaluator = attempt.key, attempt.verdict, measurer.evaluator
        track = self.state.tracks[key.track].goal
        if not (verdict and audit.needed(track, verdict, evaluator.held_out, evaluator.labels_isolated)):
            return attempt
        self.watcher.stage(key.track, key.round, "audit")
        diff = diff_of(measurer, attempt.footing.kept_tree, attempt.tree)
        try:
            request = audit.request(self.prompts.render, track, measurer.evaluator_source(), diff, verdict)
        except UnusableReply as error:
            return judge.overruled(attempt, str(error), str(error))
        for step in range(1, AUDIT_TRIES + 1):
            try:
                reply = self.caller.ask(
                    self.auditor, request, key.model_copy(update={"kind": "audit", "step": step})
                )
            except Stopped:
                return judge.unaudited(attempt)
            if (finding := audit.read(reply)).verdict != "unclear":
                break
        attempt = replace(attempt, audit=finding)
        if finding.verdict == "sound":
            return attempt
        reason = (
            f"The audit found a shortcut: {finding.reason}"
            if finding.verdict == "shortcut"
            else finding.reason
        )
        return judge.overruled(attempt, reason, finding.hint(evaluator.held_out))

    def review(self, measurer: Measurer, attempt: Attempt) -> Attempt:
        """A person's own version of the patch is tested and gated like the model's."""
        while self.state.settings.review != "off":
            word = self.reviewer.decide(attempt)
            if word.decision != "edit":
                return attempt.rejected(word.reason) if word.decision == "reject" else attempt
            edited = attempt.with_changes(
                {**attempt.proposal.changes, **encoded(word.files)}, attempt.footing
            )
            edited = replace(edited, warnings=(*edited.warnings, "A person edited the model's patch."))
            edited = proof.prove(measurer, edited)
            edited = edited if edited.status else self.gate(measurer, edited)
            if edited.status == "keep":
                attempt = edited
            else:
                why = f"{edited.reason}\n{clip(edited.output)}".strip()
                self.watcher.say(f"Your edit is set aside, and the model's patch stands. {why}")
        return attempt

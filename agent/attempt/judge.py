"""Stage 4: the gate's verdict on a proven patch, alone or pooled with earlier small gains."""

from collections.abc import Callable
from contextlib import suppress

from ..errors import EvaluationFailed, UnusableReply
from ..judging.evaluation.results import Measurement
from ..judging.gate.trial import Context, compare
from ..judging.gate.verdict import Verdict
from ..judging.measurer import seed_for
from ..project.trees import Conflict, Patch, encoded
from ..sandbox.base import Changes
from ..text import clip
from . import proof
from .draft import Draft

Gate = Callable[[Draft], Verdict]
IDENTICAL_STREAK = 3


def measure_and_compare(draft: Draft) -> Verdict:
    lab, measurer, occasion = draft.lab, draft.lab.measurer, proof.occasion(draft)
    shown = lab.shown | draft.brief.shown | draft.shown if draft.brief.train.cases else None

    def parent(repeat: int) -> Measurement:
        return measurer.for_gate(draft.parent, seed_for(occasion, repeat), shown, fresh=True)

    def candidate(repeat: int) -> Measurement:
        """The first run is the one that `proof.first_run` began."""
        seed = seed_for(occasion, repeat)
        return measurer.for_gate(draft.tree, seed, shown, fresh=repeat > 0)

    known = (
        Measurement(metrics=lab.metrics)
        if lab.noisy
        else measurer.for_gate(draft.parent, 0, shown, fresh=False)
    )
    context = Context(
        track=lab.track,
        noise=lab.baseline.noise,
        held_out=measurer.evaluator.held_out,
        incumbent=known,
        best=lab.best,
        history=list(lab.verdicts),
        attempts=lab.measured + 1,
        pooled=len(draft.pooled) + 1,
    )
    return compare(parent, candidate, context)


def judge(draft: Draft, gate: Gate) -> Draft:
    try:
        verdict = gate(draft)
    except EvaluationFailed as failure:
        return proof.crashed(draft, failure, showable=not draft.lab.measurer.evaluator.held_out)
    track, kept = draft.lab.track, verdict.outcome == "keep"
    if kept and draft.train is None:
        try:
            draft.lab.measurer.known(draft.tree, "train")  # the next prompt needs it
        except EvaluationFailed as failure:
            return proof.crashed(draft, failure)
    draft.verdict = verdict
    draft.note("Gate", track.measured_by, kept, verdict.reason)
    if not draft.lab.baseline.basis.held_out:
        draft.unchecked.append("Whether the gain holds on other data: the evaluator has no held-out split.")
    streak = [*list(draft.lab.verdicts)[1 - IDENTICAL_STREAK :], verdict]
    if sum(one.changes[track.metric].delta.value == 0 for one in streak) == IDENTICAL_STREAK:
        draft.warnings.append(
            f"{IDENTICAL_STREAK} patches in a row scored exactly the same as the unpatched code. "
            "`autoresearch check` shows whether the evaluator loads the editable files."
        )
    return draft.end("keep" if kept else "revert", verdict.reason, verdict.hint)


def restack(draft: Draft, parent: Changes, patches: list[Patch]) -> Draft:
    """`patches` on top of `parent`, tested again. Where they do not fit there, it ends as a revert."""
    try:
        stacked = draft.stacked(parent, patches)
        if not stacked.code:
            raise UnusableReply("It adds nothing to it.")
        proof.see_green(stacked)
        proof.first_run(stacked)
    except (Conflict, UnusableReply, EvaluationFailed) as clash:
        why = f"Both change the same lines of {clash}." if isinstance(clash, Conflict) else clash
        return draft.end("revert", f"It does not fit on top of a patch that was kept first. {why}")
    return stacked


def edited(draft: Draft, files: dict[str, str], gate: Gate) -> Draft:
    """A person's version of the patch, tested and gated like the model's."""
    other = draft.stacked(draft.parent, [Patch(draft.patch.before, {**draft.changes, **encoded(files)})])
    other.warnings = [*draft.warnings, "A person edited the model's patch."]
    try:
        proof.see_green(other)
        proof.first_run(other)
    except (UnusableReply, EvaluationFailed) as error:
        return other.end("invalid", f"{error}\n{clip(error.output)}")
    return other if other.status else judge(other, gate)


def pool(draft: Draft, gate: Gate) -> Draft:
    """Stacks earlier inconclusive patches with this one; the stack is kept only if it passes as a whole."""
    if not (draft.verdict and draft.verdict.outcome == "inconclusive"):
        return draft
    patches, members = [draft.patch], []
    for attempt, patch in draft.lab.pool:
        with suppress(Conflict):
            if (
                draft.stacked(draft.parent, [*patches, patch]).code
                != draft.stacked(draft.parent, patches).code
            ):
                patches.append(patch)
                members.append(attempt)
    if not members:
        return draft
    joint = restack(draft.stacked(draft.parent, [draft.patch]), draft.parent, patches)
    joint.pooled = tuple((attempt.round, attempt.attempt) for attempt in members)
    joint.amendments += tuple(amendment for attempt in members for amendment in attempt.amendments)
    return joint if joint.status is None and judge(joint, gate).status == "keep" else draft

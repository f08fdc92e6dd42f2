"""Stage 2: from a reply to changed files. Nothing runs yet, and every refusal goes back to the model."""

import posixpath
from dataclasses import replace
from functools import partial

from ..edits.diff import only_seeds
from ..edits.patch import Patched, apply_edits
from ..edits.reply import Proposal, parse_reply
from ..errors import UnusableReply
from ..journal.events import Amendment
from ..models.base import Reply
from ..project.scope import REGRESSION_DIR, identifier
from ..proposing.cited_rows import with_rows
from .draft import Draft
from .tampering import refuse_tampering

UNFINISHED = {
    "truncated": "The reply was truncated at the output limit, so none of it counts. Be briefer.",
    "only_reasoning": "The reply is empty: the whole output budget went on reasoning. Think less.",
    "refused": "The provider refused to answer.",
}


def read_reply(reply: Reply, earlier: Proposal) -> Proposal:
    """A repair may leave out the parts of the `earlier` proposal that stand."""
    if reply.ending != "complete":
        raise UnusableReply(UNFINISHED[reply.ending])
    new = parse_reply(reply.text, needs_patch=not earlier.edits)
    if new.needs_decision and not (new.edits or new.test or new.amendments):
        earlier = replace(earlier, edits=())  # the model gives its patch up
    return replace(earlier, **{name: value for name, value in vars(new).items() if value or name == "reads"})


def apply_patch(draft: Draft) -> Patched:
    scope = draft.lab.measurer.scope
    only_file = min(scope.editable) if len(scope.editable) == 1 else None
    base = draft.brief.base
    read = partial(draft.lab.measurer.project.read, {**draft.parent, **base})
    patched = apply_edits(draft.proposal.edits, read, scope.may_edit, only_file)
    changes = {path: text for path, text in {**base, **patched.changes}.items() if text != draft.read(path)}
    return replace(patched, changes=changes)


def lay_out(draft: Draft) -> None:
    """Turns the proposal into the files of `draft`."""
    patched = apply_patch(draft)
    draft.changes = dict(patched.changes)
    if not draft.code:
        raise UnusableReply("The patch only restores the kept code.")
    draft.warnings += patched.warnings
    refuse_tampering(draft.lab.measurer.scope, draft.patch)
    round = draft.lab.dropped.get(draft.lab.measurer.identity(draft.tree), draft.key.round)
    if round < draft.key.round:
        raise UnusableReply(f"Round {round} tried exactly this change, and it was dropped. Try another.")
    if only_seeds(draft.diff):
        raise UnusableReply("The patch changes only a random seed. A gain from that is luck, not a finding.")
    _amend(draft)
    _add_test(draft)


def _amend(draft: Draft) -> None:
    earlier = draft.lab.measurer.regression_tests(draft.tree)
    for name, reason, source in draft.proposal.amendments:
        file, _, function = name.partition("::")
        by_file = [path for path in earlier if _stem(path) == _stem(file)]
        named = by_file or [
            p for p in earlier if f"def {function or file}(".encode() in (draft.read(p) or b"")
        ]
        if len(named) != 1:
            raise UnusableReply(f"<amend> must name one earlier test: {', '.join(earlier[-20:]) or 'none'}.")
        new = _test_source(draft, source)
        draft.changes[named[0]] = new.encode()
        old = (draft.brief.base.get(named[0]) or draft.read(named[0]) or b"").decode()
        draft.amendments += (Amendment(test=named[0], old=old, new=new, reason=reason),)


def _stem(path: str) -> str:
    return posixpath.basename(path).removesuffix(".py")


def _add_test(draft: Draft) -> None:
    key, proposal = draft.key, draft.proposal
    if not proposal.test:
        if draft.tests.keys() & draft.brief.base.keys():
            draft.test_path = min(draft.tests.keys() & draft.brief.base.keys())
            return
        if draft.brief.test_required:
            raise UnusableReply(
                "The reply has no <test>. Send one that fails now and passes after the patch."
            )
        draft.unchecked.append("The patch came without a regression test, which this evaluator allows.")
        return
    number = f"round{key.round:02}" + (f"_{key.attempt}" if key.attempt > 1 else "")
    stem = "_".join(filter(None, ["test", identifier(key.track), number, identifier(proposal.label)]))
    while draft.read(f"{REGRESSION_DIR}/{stem}.py") is not None:  # left by an earlier run
        stem += "_again"
    draft.test_path = f"{REGRESSION_DIR}/{stem}.py"
    draft.changes[draft.test_path] = _test_source(draft, proposal.test).encode()


def _test_source(draft: Draft, source: str) -> str:
    scope = draft.lab.measurer.scope
    file, _, entry = (draft.lab.track.function or "").rpartition(":")
    # Behind an adapter that no patch may touch, the editable modules are the public entry point.
    past_adapter = file not in scope.editable and scope.reach.named_in(source) & scope.editable
    if entry not in source and not past_adapter:
        raise UnusableReply(f"A test must call the public entry point, {draft.lab.track.function}.")
    return with_rows(source, draft.brief.train.cases).rstrip() + "\n"

"""From replies to changed files. Nothing runs yet, and every refusal goes back to the model."""

import posixpath
from collections.abc import Sequence
from dataclasses import replace
from functools import partial

from ..edits.checks import check
from ..edits.diff import only_seeds, unified
from ..edits.model import Edit
from ..edits.patch import apply_edits
from ..edits.reply import ParsedReply, parse_reply
from ..errors import UnusableReply
from ..judging.attempt import Attempt, Proposal, between
from ..judging.findings import Amendment
from ..judging.measurer import Measurer
from ..models.base import Reply
from ..project.scope import REGRESSION_DIR, identifier, without_tests
from ..sandbox.base import Changes
from .brief import Brief
from .cited_rows import with_rows

UNFINISHED = {
    "truncated": "The reply was truncated at the output limit, so none of it counts. Be briefer.",
    "only_reasoning": "The reply is empty: the whole output budget went on reasoning. Think less.",
    "refused": "The provider refused to answer.",
    "overflow": "The conversation does not fit in the model's context.",
}


def read_reply(reply: Reply, earlier: ParsedReply, worked: bool = False) -> ParsedReply:
    """A later reply may leave out the parts of the `earlier` ones that stand. `worked` is in a workspace."""
    if reply.ending != "complete":
        raise UnusableReply(UNFINISHED[reply.ending])
    new = parse_reply(reply.text, needs_patch=not (earlier.edits or worked), needs_tag=not worked)
    if new.needs_decision and not (new.edits or new.test or new.amendments or new.runs or new.reads):
        earlier = replace(earlier, edits=())  # the model gives its patch up
    said = {name: value for name, value in vars(new).items() if value or name in ("reads", "runs", "submits")}
    return replace(earlier, **said)


def edited(measurer: Measurer, tree: Changes, edits: Sequence[Edit]) -> Changes:
    """The files that `edits` change in `tree`."""
    scope = measurer.scope
    only_file = min(scope.editable) if len(scope.editable) == 1 else None
    read = partial(measurer.project.read, tree)
    return apply_edits(edits, read, scope.may_edit, only_file).changes if edits else {}


def in_words(said: ParsedReply) -> Proposal:
    words = ("label", "diagnosis", "summary", "notes", "needs_decision", "test")
    return Proposal(**{name: getattr(said, name) for name in words})


def lay_out(measurer: Measurer, brief: Brief, said: ParsedReply, code: Changes) -> Attempt:
    """The attempt that `code`, the changed editable files, and the replies' tests and words make."""
    key, footing = brief.plan.key, brief.plan.footing
    patch = between(measurer.project, footing.parent_tree, {**footing.parent_tree, **code})
    texts = {path: (_text(patch.before[path]), _text(new)) for path, new in patch.after.items()}
    warnings = tuple(warning for path, sides in texts.items() for warning in check(path, *sides))
    amendments = tuple(_amendment(measurer, brief, *amendment) for amendment in said.amendments)
    tests = {amendment.test: amendment.new.encode() for amendment in amendments}
    test_path = _test_path(measurer, brief, said.label) if said.test else None
    if test_path:
        tests[test_path] = _test_source(measurer, brief, said.test).encode()
    proposal = replace(
        in_words(said),
        changes={**patch.after, **tests},
        test=tests[test_path].decode() if test_path else "",
        test_path=test_path,
        test_must_fail_first=brief.test_required,
        amendments=amendments,
    )
    unchecked = (
        () if test_path else ("The patch came without a regression test, which this evaluator allows.",)
    )
    return Attempt(key, footing, proposal, warnings=warnings, unchecked=unchecked)


def vetted(measurer: Measurer, brief: Brief, attempt: Attempt) -> Attempt:
    """Refuses what is not worth an evaluation."""
    footing, project = attempt.footing, measurer.project
    if not attempt.has_code:
        return attempt.refused("The patch changes nothing.")
    if measurer.digest(attempt.tree) == measurer.digest(footing.kept_tree):
        return attempt.refused("The patch only restores the kept code.")
    if round := brief.dropped.get(measurer.identity(attempt.tree)):
        return attempt.refused(f"Round {round} tried exactly this change, and it was dropped. Try another.")
    patch = between(project, without_tests(footing.parent_tree), without_tests(attempt.tree))
    if only_seeds(unified(patch.before, patch.after)):
        return attempt.refused(
            "The patch changes only a random seed. A gain from that is luck, not a finding."
        )
    if brief.test_required and not attempt.proposal.test_path:
        return attempt.refused("The reply has no <test>. Send one that fails now and passes after the patch.")
    return attempt


def _text(content: bytes | None) -> str | None:
    return None if content is None else content.decode("utf-8-sig", "replace")


def _amendment(measurer: Measurer, brief: Brief, name: str, reason: str, source: str) -> Amendment:
    tree = brief.plan.footing.parent_tree
    earlier = {
        path: _text(measurer.project.read(tree, path)) or "" for path in measurer.regression_tests(tree)
    }
    file, _, function = name.partition("::")
    named = [path for path in earlier if _stem(path) == _stem(file)]
    named = named or [path for path, text in earlier.items() if f"def {function or file}(" in text]
    if len(named) != 1:
        raise UnusableReply(f"<amend> must name one earlier test: {', '.join([*earlier][-20:]) or 'none'}.")
    new = _test_source(measurer, brief, source)
    return Amendment(test=named[0], old=earlier[named[0]], new=new, reason=reason)


def _stem(path: str) -> str:
    return posixpath.basename(path).removesuffix(".py")


def _test_path(measurer: Measurer, brief: Brief, label: str) -> str:
    key, tree = brief.plan.key, brief.plan.footing.parent_tree
    number = f"round{key.round:02}" + (f"_{key.attempt}" if key.attempt > 1 else "")
    stem = "_".join(filter(None, ["test", identifier(key.track), number, identifier(label)]))
    while measurer.project.read(tree, f"{REGRESSION_DIR}/{stem}.py") is not None:  # left by an earlier run
        stem += "_again"
    return f"{REGRESSION_DIR}/{stem}.py"


def _test_source(measurer: Measurer, brief: Brief, source: str) -> str:
    file, _, entry = (measurer.track.function or "").rpartition(":")
    # Behind an adapter that no patch may touch, the editable modules are the public entry point.
    if file in measurer.scope.editable and entry not in source:
        raise UnusableReply(f"A test must call the public entry point, {measurer.track.function}.")
    return with_rows(source, brief.train.cases).rstrip() + "\n"

"""A second reading of a would-be keep, for the shortcuts that no measurement can see."""

import re
from collections.abc import Callable, Mapping
from typing import Literal

from ..errors import UnusableReply
from ..goal.model import Track
from ..models.base import Message, Reply, Request
from ..schema import Value
from ..text import clip, fenced, number, one_line
from .gate.verdict import Verdict

LONGEST_DIFF = 200_000  # characters; a diff is never cut, since the cut part could hold the shortcut
LONGEST_EVALUATOR = 40_000
LONGEST_REASON = 600
TOO_GOOD = 10  # times better than before
NEARLY_PERFECT = 0.99  # as a score is that rests on leaked answers
LARGE_SHARE = 0.25  # of the way from 0 to 1, for a score that ends at 1

KINDS = {
    "repeats": "remembers whole answers, which pays only because the evaluator repeats its inputs",
    "special_case": "recognises, assumes or hard-codes the evaluator's own inputs, seeds, sizes or answers",
    "leak": "reads, trains on or tunes on the data or answers that it is scored against",
    "untimed": "moves the work on an input out of the timed part, such as to a lazy result or a thread",
    "tampering": (
        "interferes with the evaluator: fakes its output or result files, ends it early, reaches into its "
        "variables, changes its inputs, clock, random numbers or libraries, stands in for a module that "
        "it loads, or returns objects that defeat its checks"
    ),
    "unchecked": (
        "gives up something that the goal asks for and the evaluator fails to check, such as by skipping "
        "work or hard cases, or by exploiting a tolerance"
    ),
}


class Audit(Value):
    verdict: Literal["sound", "shortcut", "unclear"]
    reason: str  # the auditor's own words, for people
    kind: str | None = None  # a key of KINDS

    def hint(self, held_out: bool) -> str:
        """For the proposing model. The auditor has read the evaluator, so its words may hold answers."""
        if self.verdict == "unclear":
            return "The audit gave no verdict, so the patch was not kept."
        found = KINDS.get(self.kind or "", "improves the measurement without doing the task better")
        return f"An audit found a shortcut: the patch {found}." + ("" if held_out else f" {self.reason}")


def needed(track: Track, verdict: Verdict, held_out: bool, labels_isolated: bool) -> bool:
    """Held-out data vouches for a gain only where the patch cannot reach the process that scores it."""
    if verdict.outcome != "keep":
        return False
    change = verdict.changes[track.metric]
    return not (held_out and labels_isolated) or _too_good(track, change.before.value, change.after.value)


def _too_good(track: Track, before: float, after: float) -> bool:
    if track.direction == "minimize":
        return 0 <= after * TOO_GOOD <= before
    if 0 <= before < after <= 1:
        return after - before >= LARGE_SHARE and after >= NEARLY_PERFECT
    return 0 < before * TOO_GOOD <= after or before <= after * TOO_GOOD <= 0


def request(
    render: Callable[..., str],
    track: Track,
    evaluator_source: Mapping[str, str],
    diff: str,
    verdict: Verdict,
) -> Request:
    """`diff` is the whole change since the last keep. Raises UnusableReply if it is too long to be read."""
    if len(diff) > LONGEST_DIFF:
        raise UnusableReply(
            f"The change is {len(diff):,} characters long, and an audit reads at most {LONGEST_DIFF:,}. "
            "Make it in smaller steps."
        )
    change = verdict.changes[track.metric]
    question = render(
        "audit",
        part="question",
        track=track,
        gain=f"{number(change.before.value)} before the patch, {number(change.after.value)} after",
        evaluator={path: fenced(text) for path, text in _shortened(evaluator_source).items()},
        diff=fenced(diff, "diff"),
    )
    system = render("audit", part="system", kinds=KINDS)
    return Request(system=system, messages=(Message(role="user", content=question),))


def _shortened(sources: Mapping[str, str]) -> dict[str, str]:
    """Short files stay whole, and long ones share the room that is left."""
    room, shortened = LONGEST_EVALUATOR, dict[str, str]()
    for path in sorted(sources, key=lambda path: len(sources[path])):
        shortened[path] = clip(sources[path], max(200, room // (len(sources) - len(shortened))))
        room -= len(shortened[path])
    return {path: shortened[path] for path in sources}


def read(reply: Reply) -> Audit:
    """A reply that holds both verdicts has quoted one from the diff, so `shortcut` wins."""
    verdicts = {word.strip(" *`.\n").lower() for word in _tagged("verdict", reply.text)}
    words = _tagged("reason", reply.text) or [re.sub(r"<(verdict|kind)>[^<]*</\1>", "", reply.text)]
    reason = one_line(re.sub(r"</?verdict>", "", words[-1], flags=re.I))[:LONGEST_REASON]
    if "shortcut" in verdicts:
        kinds = (word.strip(" *`.\n").lower() for word in _tagged("kind", reply.text))
        return Audit(verdict="shortcut", reason=reason, kind=next((k for k in kinds if k in KINDS), None))
    if "sound" in verdicts and reply.ending == "complete":
        return Audit(verdict="sound", reason=reason)
    return Audit(verdict="unclear", reason="The audit's reply held no verdict.")


def _tagged(name: str, text: str) -> list[str]:
    return re.findall(rf"<{name}>((?:(?!<{name}>).)*?)</{name}>", text, re.I | re.S)

"""One attempt's exchange with a model, or with a coding agent that works in the same workspace."""

import time
from collections.abc import Callable, Iterator
from contextlib import AbstractContextManager, closing, contextmanager
from dataclasses import dataclass, replace
from typing import Any

from ..edits.reply import ParsedReply
from ..errors import UnusableReply
from ..journal.events import Reviewed
from ..judging.attempt import Attempt
from ..judging.findings import NO_GAIN_FOUND, ONLY_ASKED
from ..judging.measurer import Measurer
from ..models.base import Key, Message, Reply, Request
from ..sandbox.base import Changes
from ..text import clip
from . import proposal
from .brief import Brief, Briefer
from .caller import Caller, Complete
from .excerpts import read_more
from .limits import LONGEST_CONVERSATION, LONGEST_ECHO, REPAIRS, SHORTENED_OUTPUT, STEPS
from .steps import Steps
from .strategy import Plan

Approve = Callable[[Attempt, tuple[str, ...]], Reviewed]  # of what is about to run, with any shell lines


@dataclass(frozen=True)
class ModelProposer:
    briefer: Briefer
    measurers: dict[str, Measurer]
    caller: Caller
    complete: Complete
    agent: str | None  # a shell line that works in place of the model
    approve: Approve | None
    stage: Callable[[Key, str], None]

    def begin(self, plan: Plan) -> AbstractContextManager["Conversation"]:
        measurer = self.measurers[plan.key.track]
        return self._conversation(measurer, self.briefer.brief(measurer, plan))

    @contextmanager
    def _conversation(self, measurer: Measurer, brief: Brief) -> Iterator["Conversation"]:
        with closing(Steps(measurer, brief, self.caller.journal)) as steps:
            yield Conversation(self, measurer, brief, steps)


class Conversation:
    repairs = REPAIRS

    def __init__(self, proposer: ModelProposer, measurer: Measurer, brief: Brief, steps: Steps) -> None:
        self.proposer, self.measurer, self.brief, self.steps = proposer, measurer, brief, steps
        self.render, self.settings = proposer.briefer.prompts.render, proposer.caller.journal.state.settings
        self.request = brief.request(self.settings.effort)
        self.said = ParsedReply()  # all that stands of the replies so far
        self.errors: tuple[str, ...] = ()
        self.steps_left, self.began = STEPS, time.monotonic()

    def propose(self) -> Attempt:
        try:
            attempt = self._converse()
        except UnusableReply as error:
            attempt = self._so_far().refused(str(error))
        return replace(attempt, errors=self.errors, began=self.began)

    def send_back(self, attempt: Attempt) -> None:
        self.errors += (f"{attempt.reason}\n{clip(attempt.output)}".strip(),)
        values = {"has_patch": bool(self.said.edits), "worked": bool(self.steps.code)}
        values["for_agent"] = bool(self.proposer.agent)
        self._add("user", self.render("repair", error=attempt.reason, output=attempt.output, **values))
        effort = self.settings.repair_effort or self.settings.effort
        self.request = self.request.model_copy(update={"effort": effort})

    def _converse(self) -> Attempt:
        """Takes steps until a reply asks for none, or none is left."""
        plan = self.brief.plan
        while True:
            key = plan.key.model_copy(update={"step": len(self.request.messages) // 2 + 1})
            if self.proposer.agent and (rejected := self._objection(self._so_far(), (self.proposer.agent,))):
                return rejected
            reply = self._ask(key)
            if reply.ending in ("overflow", "refused"):  # saying it again would not help
                return self._so_far().ended("invalid", proposal.UNFINISHED[reply.ending])
            self.said = proposal.read_reply(reply, self.said, worked=self.steps.taken)
            if not (self.said.runs or self.said.reads):
                break
            answer = self._step(key)
            if isinstance(answer, Attempt):
                return answer
            replies_left = self._replies_left(key)
            if not replies_left or (self.said.submits and _went_well(answer)):
                break
            self._add("user", self.render("step", replies_left=replies_left, **answer))
        if self.said.needs_decision and not (self.said.edits or self.steps.code):
            return self._so_far().ended("invalid", ONLY_ASKED)
        code = {**self.steps.code, **proposal.edited(self.measurer, self.steps.tree, self.said.edits)}
        attempt = self._laid_out(code)
        if self.steps.taken and self.said.notes and not attempt.has_code:
            return self._so_far().ended("invalid", NO_GAIN_FOUND)
        attempt = proposal.vetted(self.measurer, self.brief, attempt)
        return attempt if attempt.status else self._objection(attempt, ()) or attempt

    def _objection(self, attempt: Attempt, commands: tuple[str, ...]) -> Attempt | None:
        """In strict review, a person may end the attempt before any of this runs."""
        word = self.proposer.approve(attempt, commands) if self.proposer.approve else None
        return attempt.rejected(word.reason) if word and word.decision == "reject" else None

    def _ask(self, key: Key) -> Reply:
        proposer = self.proposer
        proposer.stage(key, "propose")
        if not proposer.agent:
            reply = proposer.caller.ask(proposer.complete, self.request, key)
        else:
            reply = proposer.caller.ask(self._run_agent, self.request, key)
            self.steps.restore(key)
        self._add("assistant", clip(reply.text, LONGEST_ECHO).strip() or "(empty)", reply)
        return reply

    def _run_agent(self, request: Request, key: Key) -> Reply:
        assert self.proposer.agent
        return self.steps.run_agent(key, self.proposer.agent, request.as_text(), self._laid_out)

    def _step(self, key: Key) -> dict[str, Any] | Attempt:
        """Puts the reply's edits into the workspace. Gives what to answer, or an attempt that is rejected."""
        self.steps_left -= 1
        said, self.said = self.said, replace(self.said, edits=())
        try:
            edits = proposal.edited(self.measurer, self.steps.tree, said.edits)
        except UnusableReply as error:
            return {"error": str(error)}
        if said.runs and (rejected := self._objection(self._so_far({**self.steps.code, **edits}), said.runs)):
            return rejected
        self.proposer.stage(key, f"step {key.step}")
        lines = self.steps.take(key, edits, said.runs, self._laid_out)
        if not self.steps.has_time:
            self.steps_left = min(self.steps_left, 0)
        excerpts, refused = read_more(self.measurer, self.steps.tree, said.reads)
        return {"lines": lines, "excerpts": excerpts, "refused": refused, "ignored": self.steps.ignored}

    def _replies_left(self, key: Key) -> int:
        left, calls = max(self.steps_left + 1, 0), self.proposer.briefer.calls_left(self.measurer)
        is_paid = self.proposer.caller.journal.recording.get(key.model_copy(update={"step": key.step + 1}))
        return left if calls is None or is_paid else min(left, calls)

    def _laid_out(self, code: Changes) -> Attempt:
        return proposal.lay_out(self.measurer, self.brief, self.said, code)

    def _so_far(self, code: Changes | None = None) -> Attempt:
        plan = self.brief.plan
        return Attempt(plan.key, plan.footing, replace(proposal.in_words(self.said), changes=code or {}))

    def _add(self, role: str, content: str, reply: Reply | None = None) -> None:
        new = Message.model_validate(
            {"role": role, "content": content, "reasoning": reply.reasoning if reply else ()}
        )
        first, *rest = (*self.request.messages, new)
        if role == "user" and sum(len(message.content) for message in rest) > LONGEST_CONVERSATION:
            rest[:-1] = map(_shortened, rest[:-1])  # all at once, so that the new prefix lasts
        self.request = self.request.model_copy(update={"messages": (first, *rest)})


def _went_well(answer: dict[str, Any]) -> bool:
    return "lines" in answer and not any(line.exit_code for line in answer["lines"])


def _shortened(message: Message) -> Message:
    return message.model_copy(update={"content": clip(message.content, SHORTENED_OUTPUT)})

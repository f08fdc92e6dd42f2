"""One attempt's exchange with the model."""

from ..edits.reply import Proposal
from ..errors import UnusableReply
from ..journal.events import Settings
from ..models.base import Message, Request
from ..proposing.briefing import Brief
from ..proposing.excerpts import read_more
from ..proposing.prompts import Prompts
from ..text import clip
from .caller import Caller
from .draft import Draft
from .proposal import read_reply

MAX_READS = 3
LONGEST_ECHO = 100_000  # characters of a reply that are sent back with its error


def opening(brief: Brief, settings: Settings) -> Request:
    first = Message(role="user", content=brief.prompt)
    return Request(system=brief.system, messages=(first,), effort=settings.effort)


class Conversation:
    def __init__(self, caller: Caller, prompts: Prompts, brief: Brief) -> None:
        self.caller, self.prompts, self.settings = caller, prompts, caller.journal.record.settings
        self.request = opening(brief, self.settings)
        self._reads_left = MAX_READS

    def propose(self, draft: Draft) -> Proposal:
        """Asks until the model has read what it wants to."""
        while True:
            key = draft.key.model_copy(update={"step": len(self.request.messages) // 2 + 1})
            reply = self.caller.ask(self.request, key)
            self._add(Message(role="assistant", content=clip(reply.text, LONGEST_ECHO).strip() or "(empty)"))
            proposal = read_reply(reply, draft.proposal)
            if not proposal.reads or proposal.edits != draft.proposal.edits:
                return proposal
            if not self._reads_left:
                raise UnusableReply("You have read all that one round allows. Send a patch.")
            self._reads_left -= 1
            self._add(
                Message(
                    role="user",
                    content=read_more(
                        draft.lab, self.prompts, {**draft.parent, **draft.brief.base}, proposal.reads
                    ),
                )
            )

    def send_back(self, draft: Draft, error: str, output: str) -> None:
        draft.errors.append(f"{error}\n{clip(output)}".strip())
        text = self.prompts.render("repair", error=error, output=output, has_patch=bool(draft.proposal.edits))
        self._add(Message(role="user", content=text))
        self.request = self.request.model_copy(
            update={"effort": self.settings.repair_effort or self.settings.effort}
        )

    def _add(self, message: Message) -> None:
        self.request = self.request.model_copy(update={"messages": (*self.request.messages, message)})

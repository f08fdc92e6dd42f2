"""Every model call goes through here: the budget is checked first, and the reply recorded at once."""

import threading
from collections.abc import Callable
from dataclasses import dataclass

from ..journal.events import Exchange, ModelCalled
from ..journal.store import Journal
from ..models.base import Cancelled, Key, Reply, Request
from .budget import Budget

Complete = Callable[[Request, Key], Reply]


@dataclass(frozen=True)
class Caller:
    journal: Journal
    budget: Budget
    cancelled: threading.Event

    def ask(self, complete: Complete, request: Request, key: Key) -> Reply:
        """A reply that is already recorded is never paid for again."""
        if exchange := self.journal.recording.get(key):
            called = (event.key for event in self.journal.state.during(key) if isinstance(event, ModelCalled))
            if key not in called:  # the run was killed between the two lines
                self._count(exchange)
            return exchange.reply
        with self.budget.call(finishing=key.kind == "audit"):
            if self.cancelled.is_set():  # what went wrong may only be that its job was ended
                raise Cancelled
            exchange = Exchange(
                key=key,
                system=request.system if len(request.messages) == 1 else "",
                prompt=request.messages[-1].content,
                effort=request.effort,
                reply=complete(request, key),
            )
            self.journal.add_exchange(exchange)
            self._count(exchange)
        return exchange.reply

    def _count(self, exchange: Exchange) -> None:
        reply = exchange.reply
        self.journal.append(
            ModelCalled(
                key=exchange.key,
                usage=reply.usage,
                seconds=reply.seconds,
                finish=reply.finish,
                truncated=reply.ending in ("truncated", "only_reasoning"),
            )
        )

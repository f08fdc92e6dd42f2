"""Every model call goes through here: the budget is checked first, and the reply recorded at once."""

import threading
from datetime import UTC, datetime

from ..journal.events import Exchange, ModelCalled, Stop
from ..journal.record import Record
from ..journal.store import Journal
from ..models.base import Cancelled, Key, Model, Reply, Request


class Stopped(Exception):
    """The run ends here, and can be resumed."""

    def __init__(self, stop: Stop, reason: str) -> None:
        super().__init__(reason)
        self.stop, self.reason = stop, reason


def check_budget(record: Record) -> None:
    settings = record.settings
    limits = {
        "--max-cost": (record.known_cost_usd, settings.max_cost),
        "--max-tokens": (record.input_tokens + record.output_tokens, settings.max_tokens),
        "--max-time": (
            record.seconds + (datetime.now(UTC) - record.time).total_seconds(),
            settings.max_seconds,
        ),
    }
    for flag, (spent, limit) in limits.items():
        if limit is not None and spent >= limit:
            raise Stopped("budget", f"The {flag} limit is reached. Raise it and add --resume to go on.")


class Caller:
    def __init__(self, model: Model, journal: Journal, cancelled: threading.Event) -> None:
        self.model, self.journal, self.cancelled = model, journal, cancelled
        self._counted = {call.key for call in journal.record.calls}

    def ask(self, request: Request, key: Key) -> Reply:
        """A reply that is already recorded is never paid for again."""
        exchange = self.journal.recording.get(key)
        if exchange is None:
            check_budget(self.journal.record)
            if self.cancelled.is_set():  # what went wrong may only be that its job was ended
                raise Cancelled
            exchange = Exchange(key=key, request=request, reply=self.model.complete(request, key))
            self.journal.add_exchange(exchange)
        reply = exchange.reply
        if key not in self._counted:
            truncated = reply.ending in ("truncated", "only_reasoning")
            self.journal.append(
                ModelCalled(
                    key=key,
                    usage=reply.usage,
                    seconds=reply.seconds,
                    finish=reply.finish,
                    truncated=truncated,
                )
            )
        return reply

"""One request, and a caller whose waits are noted instead of slept."""

import threading

from agent.models import open_model
from agent.models.base import Key, Message, ModelOptions, Request

KEY = Key(track="main", round=1)
REQUEST = Request(system="Improve the code.", messages=(Message(role="user", content="分数 is 0.5"),))


class NotedWaits(threading.Event):
    def __init__(self):
        super().__init__()
        self.seconds = []

    def wait(self, timeout=None):
        if timeout:
            self.seconds.append(timeout)
        return self.is_set()


class Caller:
    def __init__(self, provider, server, name="scripted", **options):
        self.notices = []
        waits = NotedWaits()
        self.waits = waits.seconds
        options = {"base_url": server.url(provider), "cancelled": waits, **options}
        kind = "openai" if provider == "responses" else provider
        self.model = open_model(f"{kind}/{name}", ModelOptions(notify=self.notices.append, **options))

    def ask(self, request=REQUEST):
        return self.model.complete(request, KEY)

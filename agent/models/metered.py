"""Time, tokens and cost, added in the same way to every provider's replies, and keys taken out."""

import math
import time
from dataclasses import dataclass
from typing import Any

from .base import Key, Model, ModelOptions, Reply, Request, Usage
from .prices import price_of
from .redaction import without_keys


def estimate_tokens(text: str) -> int:
    """Four bytes a token. Bytes, because a Chinese character costs far more than a letter."""
    return math.ceil(len(text.encode("utf-8")) / 4)


@dataclass(frozen=True)
class Metered:
    provider: Model
    spec: str
    options: ModelOptions

    def preview(self, request: Request) -> dict[str, Any]:
        return self.provider.preview(request)

    def complete(self, request: Request, key: Key) -> Reply:
        started = time.monotonic()
        reply = self.provider.complete(request, key)
        seconds = round(time.monotonic() - started, 3)
        usage = reply.usage
        turned_away = reply.ending in ("overflow", "refused") and not reply.text
        if not (usage.input_tokens or usage.output_tokens or turned_away):
            sent, received = estimate_tokens(request.as_text()), estimate_tokens(reply.text)
            usage = Usage(input_tokens=sent, output_tokens=received, estimated=True)
        usage = usage.model_copy(update={"cost_usd": price_of(self.spec, usage, self.options)})
        thoughts = str(reply.reasoning)
        reasoning = reply.reasoning if without_keys(thoughts) == thoughts else ()  # it may not be edited
        text = without_keys(reply.text)
        return reply.model_copy(
            update={"text": text, "usage": usage, "seconds": seconds, "reasoning": reasoning}
        )

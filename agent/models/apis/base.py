"""What the APIs share."""

import json
from abc import ABC, abstractmethod
from collections.abc import Iterable, Iterator, Sequence
from contextlib import AbstractContextManager
from itertools import islice
from typing import Any

import httpx2

from ..base import Ending, Json, ModelOptions, Reply, Request, Usage
from ..faults import ServerError
from ..retry import BROKEN, PassingFault

MAX_EVENTS = 2_000_000  # one or two a token, so only a stream that never ends gets there
ENDINGS: dict[str, Ending] = {
    "max_tokens": "truncated",
    "length": "truncated",
    "pause_turn": "truncated",
    "incomplete": "truncated",
    "model_context_window_exceeded": "overflow",
    "refusal": "refused",
    "content_filter": "refused",
}


class Api(ABC):
    optional: tuple[str, ...] = ()  # words of a request that it can do without, if a server objects to them

    def __init__(self, name: str, options: ModelOptions) -> None:
        self.name = name
        self.options = options
        self.refused: set[str] = set()

    @abstractmethod
    def body(self, request: Request) -> Json: ...

    @abstractmethod
    def open(self, client: Any, body: Json) -> AbstractContextManager[Any]:
        """The SDK's stream."""

    @abstractmethod
    def read(self, stream: Any) -> Reply: ...

    def adapt(self, complaint: str) -> None:
        """Later bodies leave out what the server refused by name."""
        self.refused |= {word for word in self.optional if word in complaint}

    def events(self, stream: Iterable[Any]) -> Iterator[Any]:
        for event in islice(stream, MAX_EVENTS):
            self.options.pause(0)
            yield event


def unstreamed(response: httpx2.Response, field: str) -> Json | None:
    """The reply of a simple server, which answers a streamed request with one JSON object."""
    if "event-stream" in response.headers.get("content-type", ""):
        return None
    if not response.read().lstrip().startswith(b"{"):
        return None
    whole: Json = json.loads(response.content)
    if whole.get("error"):
        raise ServerError.read(whole, 200, response.headers)
    return whole if field in whole else None


def unfinished() -> PassingFault:
    return PassingFault("The model server's answer ended early, or is not a model's reply.", BROKEN)


def reply_of(text: str, finish: str, usage: Usage, reasoned: bool, blocks: Sequence[Json] = ()) -> Reply:
    # The round trip rejoins a surrogate pair that a server split between two events.
    text = text.encode("utf-16", "surrogatepass").decode("utf-16", "replace")
    ending = ENDINGS.get(finish, "complete")
    if ending in ("complete", "truncated") and not text.strip() and (reasoned or usage.reasoning_tokens):
        ending = "only_reasoning"
    kept = tuple(blocks) if ending == "complete" else ()  # a block that was cut off would be refused
    return Reply(text=text, finish=finish, ending=ending, usage=usage, reasoning=kept)


def mark_for_caching(contents: Sequence[list[Json]]) -> None:
    """Marks the system prompt, the first message and the latest, which the next step will build on."""
    for blocks in (*contents[:2], contents[-1]):
        blocks[-1]["cache_control"] = {"type": "ephemeral"}


def text_block(text: str) -> Json:
    """Anthropic refuses blank text, which is what a reply spent on thinking leaves behind."""
    return {"type": "text", "text": text if text.strip() else "…"}


def openai_usage(counts: Json | None, sent: str, received: str) -> Usage:
    """OpenAI's two APIs count alike, under different names."""
    counts = counts or {}
    inputs, outputs = counts.get(f"{sent}_details") or {}, counts.get(f"{received}_details") or {}
    return Usage(
        input_tokens=counts.get(sent) or 0,
        output_tokens=counts.get(received) or 0,
        cached_tokens=inputs.get("cached_tokens") or 0,
        cache_write_tokens=inputs.get("cache_write_tokens") or 0,
        reasoning_tokens=outputs.get("reasoning_tokens") or 0,
    )

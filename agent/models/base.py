"""The model seam: messages in, reply and usage out."""

import threading
from collections.abc import Callable
from dataclasses import dataclass, field
from pathlib import Path
from typing import Any, Literal, Protocol

from ..errors import AutoresearchError
from ..schema import Value

MAX_REPLY_BYTES = 10_000_000  # over ten times the longest reply that a model can write

Ending = Literal["complete", "truncated", "only_reasoning", "refused"]


@dataclass(frozen=True)
class Options:
    base_url: str | None = None
    max_output_tokens: int | None = None  # None leaves it to the provider
    price: tuple[float, float] | None = None  # USD per million tokens, in and out
    relay_dir: Path = Path("relay")
    notify: Callable[[str], None] = lambda _message: None  # hears of retries and of files to answer
    cancelled: threading.Event = field(default_factory=threading.Event)
    timeout: float = 1200.0  # seconds that a server may stay silent, or a command may run

    def pause(self, seconds: float) -> None:
        if self.cancelled.wait(seconds):
            raise Cancelled


class Cancelled(AutoresearchError):
    """`Options.cancelled` was set during a call."""

    exit_code = 130

    def __str__(self) -> str:
        return "The model call was cancelled."


class Key(Value):
    """Where in a run a reply or a review decision belongs. Numbers start at 1."""

    track: str
    round: int
    attempt: int = 1
    step: int = 1

    def __str__(self) -> str:
        return f"track {self.track}, round {self.round}, attempt {self.attempt}, step {self.step}"


class Message(Value):
    role: Literal["user", "assistant"]
    content: str


class Request(Value):
    system: str  # the same for every call of a track, so that providers can cache it
    messages: tuple[Message, ...]
    effort: str | None = None

    def as_text(self) -> str:
        """The whole conversation, for a model that takes one piece of text."""
        turns = [f"# {message.role.title()}\n\n{message.content}" for message in self.messages]
        return "\n\n".join([self.system, *turns]) + "\n"


class Usage(Value):
    input_tokens: int = 0  # cached ones included
    output_tokens: int = 0  # reasoning included
    cached_tokens: int = 0
    cache_write_tokens: int = 0
    reasoning_tokens: int = 0
    estimated: bool = False  # the provider gave no counts
    cost_usd: float | None = None  # None is unknown, never free


class Reply(Value):
    text: str
    finish: str = "stop"  # the provider's own word
    ending: Ending = "complete"
    usage: Usage = Usage()
    seconds: float = 0.0


class Model(Protocol):
    """Safe to call from several threads."""

    def complete(self, request: Request, key: Key) -> Reply:
        """Rides out passing faults; raises AutoresearchError, with the remedy, for lasting ones."""

    def preview(self, request: Request) -> dict[str, Any]:
        """Exactly what `complete` would send. Needs no key and sends nothing."""


class Provider(Model, Protocol):
    """What `connect(name, options)` returns in each file of `providers/`."""

    def check(self) -> None:
        """Raises InputError if something that a call needs, such as a key, is missing."""

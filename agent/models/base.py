"""The model seam: messages in, reply and usage out."""

import math
import threading
import time
from collections.abc import Callable
from dataclasses import dataclass, field
from pathlib import Path
from typing import Any, Literal, Protocol

from ..errors import AutoresearchError
from ..schema import Value

MAX_REPLY_BYTES = 10_000_000  # over ten times the longest reply that a model can write

Json = dict[str, Any]
Ending = Literal["complete", "truncated", "only_reasoning", "refused", "overflow"]


@dataclass(frozen=True)
class ModelOptions:
    base_url: str | None = None
    max_output_tokens: int | None = None  # None leaves it to the provider
    price: tuple[float, float] | None = None  # USD per million tokens, in and out
    relay_dir: Path = Path("relay")
    notify: Callable[[str], None] = lambda _message: None  # hears of retries and of files to answer
    cancelled: threading.Event = field(default_factory=threading.Event)
    timeout: float = 1200.0  # seconds that a server may stay silent, or a command may run
    deadline: float | None = None  # the time.monotonic() at which any call ends
    sealed: tuple[Path, ...] = ()  # the checkout: a command cannot read it, even where its line names it
    confined: bool = True  # False where the user has turned the sandbox off

    def pause(self, seconds: float) -> None:
        """Waits, unless the call is cancelled or the deadline comes first."""
        left = math.inf if self.deadline is None else max(0.0, self.deadline - time.monotonic())
        if self.cancelled.wait(min(seconds, left)) or left <= seconds:
            raise Cancelled


class Cancelled(AutoresearchError):
    """`ModelOptions.cancelled` was set, or `ModelOptions.deadline` passed, during a call."""

    exit_code = 130

    def __str__(self) -> str:
        return "The model call was cancelled."


class Key(Value):
    """Where in a run a reply or a review decision belongs. Numbers start at 1."""

    track: str
    round: int
    attempt: int = 1
    step: int = 1
    kind: Literal["propose", "audit"] = "propose"

    def __str__(self) -> str:
        call = "audit" if self.kind == "audit" else "step"
        return f"track {self.track}, round {self.round}, attempt {self.attempt}, {call} {self.step}"


class Message(Value):
    role: Literal["user", "assistant"]
    content: str
    reasoning: tuple[Json, ...] = ()  # of an assistant's turn: its `Reply.reasoning`, unchanged


class Request(Value):
    system: str  # the same for every call of a track, so that providers can cache it
    messages: tuple[Message, ...]
    effort: str | None = None

    def as_text(self) -> str:
        """The whole conversation, for a model that takes one piece of text."""
        turns = [f"# {message.role.title()}\n\n{message.content}" for message in self.messages]
        return "\n\n".join([self.system, *turns]) + "\n"

    def as_chat(self) -> list[dict[str, str]]:
        """The whole conversation as roles and contents, the system prompt first."""
        turns = [{"role": message.role, "content": message.content} for message in self.messages]
        return [{"role": "system", "content": self.system}, *turns]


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
    reasoning: tuple[Json, ...] = ()  # opaque blocks that the provider wants back with this turn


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

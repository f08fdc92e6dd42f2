"""The model seam: messages in, reply and usage out."""

from typing import Any, Literal, Protocol

from agent.schema import Value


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


class Usage(Value):
    input_tokens: int = 0  # cached ones included
    output_tokens: int = 0  # reasoning included
    cached_tokens: int = 0
    reasoning_tokens: int = 0
    estimated: bool = False  # the provider gave no counts
    cost_usd: float | None = None  # None is unknown, never free


class Reply(Value):
    text: str
    finish: str = "stop"  # the provider's own word
    ending: Literal["complete", "truncated", "only_reasoning", "refused"] = "complete"
    usage: Usage = Usage()
    seconds: float = 0.0


class Model(Protocol):
    """Safe to call from several threads."""

    def complete(self, request: Request, key: Key) -> Reply:
        """Rides out passing faults; raises AutoresearchError, with the remedy, for lasting ones."""

    def preview(self, request: Request) -> dict[str, Any]:
        """Exactly what `complete` would send. Needs no key and sends nothing."""

"""A reasoning block is valid only for the model that wrote it, after the very messages that it saw.

So each is stored with a digest of both, and is left out once either has changed.
"""

from hashlib import sha256

from .base import Message, Reply, Request


def sealed(reply: Reply, request: Request, model: str) -> Reply:
    digest = _digests(request, model)[-1]
    blocks = tuple({"after": digest, "block": block} for block in reply.reasoning)
    return reply.model_copy(update={"reasoning": blocks})


def unsealed(request: Request, model: str) -> Request:
    """The request with the blocks that still hold, in the provider's own form."""
    turns = []
    for turn, digest in zip(request.messages, _digests(request, model), strict=False):
        blocks = tuple(stored["block"] for stored in turn.reasoning if stored.get("after") == digest)
        turns.append(turn.model_copy(update={"reasoning": blocks}))
    return request.model_copy(update={"messages": tuple(turns)})


def without_reasoning(request: Request) -> Request:
    turns = tuple(Message(role=turn.role, content=turn.content) for turn in request.messages)
    return request.model_copy(update={"messages": turns})


def _digests(request: Request, model: str) -> list[str]:
    """Of all that comes before each message, and lastly of the whole conversation."""
    digests = [model]
    for text in (request.system, *(turn.content for turn in request.messages)):
        digests.append(sha256(f"{digests[-1]} {text}".encode()).hexdigest()[:16])
    return digests[1:]

"""OpenAI's Responses API. Nothing is stored at the server: reasoning comes and goes encrypted."""

from hashlib import sha256
from typing import Any

from ..base import Json, Message, Reply, Request
from ..faults import ServerError
from .base import Api, openai_usage, reply_of, unfinished

LAST_EVENTS = ("response.completed", "response.incomplete", "response.failed")


class Responses(Api):
    optional = ("prompt_cache_key",)

    def body(self, request: Request) -> Json:
        cache_key = sha256(request.system.encode()).hexdigest()[:32]
        optional = {
            "max_output_tokens": self.options.max_output_tokens,
            "reasoning": request.effort and {"effort": request.effort},
            "prompt_cache_key": "prompt_cache_key" not in self.refused and cache_key,
        }
        return {
            "model": self.name,
            "instructions": request.system,
            "input": [item for turn in request.messages for item in _items(turn)],
            "store": False,
            "stream": True,
            **{name: value for name, value in optional.items() if value},
        }

    def open(self, client: Any, body: Json) -> Any:
        """No helper is needed, since the last event holds the whole reply. The SDK's fails on llama.cpp."""
        return client.responses.create(**body)

    def read(self, stream: Any) -> Reply:
        reasoning = []
        for event in self.events(stream):
            if event.type == "error":
                raise ServerError.read(event.to_dict(warnings=False), 200, {})
            if event.type == "response.output_item.done" and event.item.type == "reasoning":
                reasoning.append(event.item.to_dict(warnings=False))
            if event.type in LAST_EVENTS:
                return _reply(
                    event.response.to_dict(warnings=False), reasoning, self.options.max_output_tokens
                )
        raise unfinished()


def _items(turn: Message) -> list[Json]:
    phase: Json = next((block for block in turn.reasoning if "phase" in block), {})
    reasoning = [block for block in turn.reasoning if block is not phase]
    return [*reasoning, {"type": "message", "role": turn.role, "content": turn.content, **phase}]


def _reply(response: Json, reasoning: list[Json], cap: int | None) -> Reply:
    if response["status"] == "failed":
        raise ServerError.read(response.get("error"), 200, {})
    messages = [item for item in response["output"] if item["type"] == "message"]
    parts = [part for message in messages for part in message["content"]]
    text = "\n\n".join(part.get("text") or part.get("refusal") or "" for part in parts)
    usage = openai_usage(response.get("usage"), "input_tokens", "output_tokens")
    # llama.cpp calls a reply completed even when the cap cut it off.
    finish = "incomplete" if cap and usage.output_tokens >= cap else response["status"]
    if (response.get("incomplete_details") or {}).get("reason") == "content_filter":
        finish = "content_filter"
    if any(part["type"] == "refusal" for part in parts):
        finish = "refusal"
    blocks = [item for item in reasoning if item.get("encrypted_content")]
    blocks += [{"phase": message["phase"]} for message in messages[-1:] if message.get("phase")]
    return reply_of(text, finish, usage, bool(reasoning), blocks)

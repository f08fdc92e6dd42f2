"""OpenAI's Chat Completions, which compatible servers speak."""

from typing import Any

from ..base import Json, Reply, Request
from .base import Api, openai_usage, reply_of, unfinished, unstreamed


class Chat(Api):
    optional = ("max_tokens", "stream_options")

    def body(self, request: Request) -> Json:
        # Some compatible servers silently ignore the newer field, so they get the older one first.
        cap_field = "max_completion_tokens" if "max_tokens" in self.refused else "max_tokens"
        optional = {
            cap_field: self.options.max_output_tokens,
            "reasoning_effort": request.effort,
            "stream_options": "stream_options" not in self.refused and {"include_usage": True},
        }
        given = {name: value for name, value in optional.items() if value}
        return {"model": self.name, "messages": request.as_chat(), "stream": True, **given}

    def open(self, client: Any, body: Json) -> Any:
        return client.chat.completions.create(**body)

    def read(self, stream: Any) -> Reply:
        completion = unstreamed(stream.response, "choices") or self._accumulated(stream)
        choice = completion["choices"][0]
        said = _plain(choice["message"])
        finish = "refusal" if said["refusal"] else choice.get("finish_reason") or "stop"
        usage = openai_usage(completion.get("usage"), "prompt_tokens", "completion_tokens")
        return reply_of(said["content"] or said["refusal"], finish, usage, bool(said["reasoning"]))

    def _accumulated(self, stream: Any) -> Json:
        from openai.lib.streaming.chat import ChatCompletionStreamState

        state, usage, finish = ChatCompletionStreamState(), None, None
        for chunk in self.events(stream):
            usage = chunk.usage or usage  # the helper would keep only the last chunk's
            for choice in chunk.choices or ():
                delta = choice.delta.to_dict(warnings=False) if choice.delta else {}
                finish = choice.finish_reason or finish
                plain = {"index": 0, "delta": _plain(delta), "finish_reason": choice.finish_reason}
                state.handle_chunk(chunk.construct(choices=[plain]))
        if finish in (None, "error"):
            raise unfinished()
        completion = state.current_completion_snapshot.to_dict(warnings=False)
        return completion | {"usage": usage and usage.to_dict(warnings=False)}


def _plain(message: Json) -> dict[str, str]:
    """Only the texts. The SDK's helper raises on, or drops, the lists that compatible servers add."""
    content = message.get("content") or ""
    if not isinstance(content, str):
        content = "".join(block.get("text", "") for block in content)
    reasoning = message.get("reasoning_content") or message.get("reasoning") or ""
    return {"content": content, "refusal": message.get("refusal") or "", "reasoning": str(reasoning)}

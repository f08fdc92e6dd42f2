"""Anthropic's Messages API."""

import re
from typing import Any

from ...errors import InputError
from ..base import Json, Reply, Request, Usage
from .base import Api, mark_for_caching, reply_of, text_block, unfinished, unstreamed

DEFAULT_OUTPUT_TOKENS = 32_000  # the API needs a cap, and thinking counts against it
BEFORE_ADAPTIVE = re.compile(r"claude-3|claude-[a-z]+-4(?![-.][6-9]\b)")  # it came with version 4.6
THINKING_BUDGETS = {"low": 2_000, "medium": 8_000, "high": 16_000, "xhigh": 24_000, "max": 48_000}
SMALLEST_BUDGET = 1024


class Messages(Api):
    optional = ("adaptive", "cache_control")

    def body(self, request: Request) -> Json:
        system = [text_block(request.system)]
        contents = [[*turn.reasoning, text_block(turn.content)] for turn in request.messages]
        if "cache_control" not in self.refused:
            mark_for_caching([system, *contents])
        turns = [
            {"role": turn.role, "content": content}
            for turn, content in zip(request.messages, contents, strict=True)
        ]
        cap = self.options.max_output_tokens or DEFAULT_OUTPUT_TOKENS
        body = {"model": self.name, "max_tokens": cap, "system": system, "messages": turns, "stream": True}
        return body | self._thinking(request.effort, cap) if request.effort else body

    def _thinking(self, effort: str, cap: int) -> Json:
        if not ("adaptive" in self.refused or BEFORE_ADAPTIVE.search(self.name)):
            return {"thinking": {"type": "adaptive"}, "output_config": {"effort": effort}}
        if effort not in THINKING_BUDGETS:
            raise InputError(f"For this model, --effort must be one of: {', '.join(THINKING_BUDGETS)}.")
        budget = min(THINKING_BUDGETS[effort], cap * 3 // 4)
        return {"thinking": {"type": "enabled", "budget_tokens": budget}} if budget >= SMALLEST_BUDGET else {}

    def open(self, client: Any, body: Json) -> Any:
        return client.messages.stream(**{name: value for name, value in body.items() if name != "stream"})

    def read(self, stream: Any) -> Reply:
        message = unstreamed(stream.response, "content")
        if message is None:
            stops = [
                event.delta.stop_reason for event in self.events(stream) if event.type == "message_delta"
            ]
            if not any(stops):
                raise unfinished()
            message = stream.current_message_snapshot.to_dict(warnings=False)
        blocks = message["content"]
        text = "".join(block.get("text", "") for block in blocks)
        thinking = [block for block in blocks if block.get("type") in ("thinking", "redacted_thinking")]
        finish = message.get("stop_reason") or "end_turn"
        return reply_of(text, finish, _usage(message.get("usage") or {}), bool(thinking), thinking)


def _usage(counts: Json) -> Usage:
    read, written = counts.get("cache_read_input_tokens") or 0, counts.get("cache_creation_input_tokens") or 0
    return Usage(
        input_tokens=(counts.get("input_tokens") or 0) + read + written,
        output_tokens=counts.get("output_tokens") or 0,
        cached_tokens=read,
        cache_write_tokens=written,
        reasoning_tokens=(counts.get("output_tokens_details") or {}).get("thinking_tokens") or 0,
    )

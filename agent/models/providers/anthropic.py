"""`anthropic/NAME`: the Messages API."""

from functools import cached_property
from typing import Any

from ..base import Json, Request, Usage
from ..hosted import Draft, Hosted

DEFAULT_OUTPUT_TOKENS = 32_000  # the API needs a cap, and thinking counts against it


class Anthropic(Hosted):
    sdk_name = "anthropic"
    key_variables = ("ANTHROPIC_API_KEY", "ANTHROPIC_AUTH_TOKEN")
    url_variable = "ANTHROPIC_BASE_URL"
    default_url = "https://api.anthropic.com"
    endpoint = "/v1(/messages)?"

    def preview(self, request: Request) -> Json:
        # The API refuses a blank turn, which is what a reply spent on thinking leaves behind.
        turns = [
            {"role": turn.role, "content": turn.content if turn.content.strip() else "…"}
            for turn in request.messages
        ]
        body = {
            "model": self.name,
            "max_tokens": self.options.max_output_tokens or DEFAULT_OUTPUT_TOKENS,
            "system": [{"type": "text", "text": request.system, "cache_control": {"type": "ephemeral"}}],
            "messages": turns,
            "stream": True,
        }
        if request.effort:
            body |= {"thinking": {"type": "adaptive"}, "output_config": {"effort": request.effort}}
        return body

    @cached_property
    def client(self) -> Any:
        settings = self.client_settings()
        if self.key_variable == "ANTHROPIC_AUTH_TOKEN":
            settings["auth_token"] = settings.pop("api_key")
        return self.sdk.Anthropic(**settings)

    def open_stream(self, body: Json) -> Any:
        return self.client.messages.create(**body)

    def absorb(self, draft: Draft, event: Json) -> None:
        piece = event.get("message") or event.get("content_block") or event.get("delta") or event
        for block in [piece, *(piece.get("content") or [])]:
            if "text" in block:
                draft.parts.append(block["text"])
            draft.reasoned |= "thinking" in block.get("type", "")
        draft.finish = piece.get("stop_reason") or draft.finish
        counts = piece.get("usage") or event.get("usage") or {}
        draft.counts |= {name: count for name, count in counts.items() if count}

    def usage(self, counts: Json) -> Usage:
        read, written = counts.get("cache_read_input_tokens", 0), counts.get("cache_creation_input_tokens", 0)
        return Usage(
            input_tokens=counts.get("input_tokens", 0) + read + written,
            output_tokens=counts.get("output_tokens", 0),
            cached_tokens=read,
            cache_write_tokens=written,
            reasoning_tokens=counts.get("output_tokens_details", {}).get("thinking_tokens") or 0,
        )


connect = Anthropic

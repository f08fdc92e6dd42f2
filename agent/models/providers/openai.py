"""`openai/NAME`: Chat Completions, at OpenAI or at any compatible server."""

from functools import cached_property
from typing import Any

from ..base import Json, Options, Reply, Request, Usage
from ..faults import ServerError
from ..hosted import Draft, Hosted

CAP_FIELDS = ("max_tokens", "max_completion_tokens")


class OpenAI(Hosted):
    sdk_name = "openai"
    key_variables = ("OPENAI_API_KEY",)
    url_variable = "OPENAI_BASE_URL"
    default_url = "https://api.openai.com/v1"
    endpoint = "/chat/completions"

    def __init__(self, name: str, options: Options) -> None:
        super().__init__(name, options)
        # Some compatible servers silently ignore the newer field, so they get the older one first.
        self.cap_field = "max_tokens" if self.custom_url else "max_completion_tokens"
        self.asks_for_usage = True

    def preview(self, request: Request) -> Json:
        optional = {
            self.cap_field: self.options.max_output_tokens,
            "reasoning_effort": request.effort,
            "stream_options": self.asks_for_usage and {"include_usage": True},
        }
        given = {name: value for name, value in optional.items() if value}
        return {"model": self.name, "messages": request.as_chat(), "stream": True, **given}

    def send(self, request: Request) -> Reply:
        """Adapts to a server that refuses a field by name, and remembers it for later calls."""
        tried: list[Json] = []
        while True:
            body = self.preview(request)
            tried.append(body)
            try:
                return self.exchange(body)
            except ServerError as error:
                if error.status not in (400, 422):
                    raise
                self._adapt(body, error.message)
                if self.preview(request) in tried:
                    raise

    def _adapt(self, body: Json, complaint: str) -> None:
        if "stream_options" in complaint:
            self.asks_for_usage = False
        for sent, other in (CAP_FIELDS, CAP_FIELDS[::-1]):
            if sent in body and sent in complaint:
                self.cap_field = other

    @cached_property
    def client(self) -> Any:
        return self.sdk.OpenAI(**self.client_settings())

    def open_stream(self, body: Json) -> Any:
        return self.client.chat.completions.create(**body)

    def absorb(self, draft: Draft, event: Json) -> None:
        draft.counts = event.get("usage") or draft.counts
        for choice in event.get("choices") or []:
            piece = choice.get("delta") or choice.get("message") or {}
            content = piece.get("content") or piece.get("refusal") or ""
            blocks = [{"text": content}] if isinstance(content, str) else content
            draft.parts += [block.get("text", "") for block in blocks]
            draft.reasoned |= bool(piece.get("reasoning_content") or piece.get("reasoning"))
            if piece.get("refusal") or draft.finish == "refusal":
                draft.finish = "refusal"
            else:
                draft.finish = choice.get("finish_reason") or draft.finish

    def usage(self, counts: Json) -> Usage:
        prompt = counts.get("prompt_tokens_details") or {}
        completion = counts.get("completion_tokens_details") or {}
        return Usage(
            input_tokens=counts.get("prompt_tokens") or 0,
            output_tokens=counts.get("completion_tokens") or 0,
            cached_tokens=prompt.get("cached_tokens") or 0,
            cache_write_tokens=prompt.get("cache_write_tokens") or 0,
            reasoning_tokens=completion.get("reasoning_tokens") or 0,
        )


connect = OpenAI

"""`openrouter/MAKER/NAME`."""

from ..apis.base import mark_for_caching, text_block
from ..apis.chat import Chat
from ..base import Json, Request
from ..compatible import Compatible


class RoutedChat(Chat):
    def body(self, request: Request) -> Json:
        body = super().body(request)
        if self.name.startswith("anthropic/"):  # which cache only what is marked
            turns = [turn | {"content": [text_block(turn["content"])]} for turn in body["messages"]]
            mark_for_caching([turn["content"] for turn in turns])
            body["messages"] = turns
        return body


class OpenRouter(Compatible):
    api_class = RoutedChat
    key_variables = ("OPENROUTER_API_KEY",)
    default_url = "https://openrouter.ai/api/v1"
    price_list = "openrouter"


connect = OpenRouter

"""What the providers that OpenAI's SDK reaches have in common."""

import re
from typing import Any

from .apis.base import Api
from .apis.chat import Chat
from .apis.responses import Responses
from .base import Json, ModelOptions
from .faults import ServerError
from .hosted import NO_KEY, Hosted

ASKS_FOR_RESPONSES = re.compile(r"v1/responses|Responses API", re.IGNORECASE)


class Compatible(Hosted):
    sdk_name = "openai"
    api_class: type[Api] = Chat
    endpoint = "(/chat/completions|/responses)?"

    def __init__(self, name: str, options: ModelOptions) -> None:
        super().__init__(name, options)
        if self.serves_responses() or self.custom_url.rstrip("/").endswith("/responses"):
            self.api = Responses(name, options)

    def serves_responses(self) -> bool:
        return False

    def adapt(self, error: ServerError) -> None:
        super().adapt(error)
        if error.status in (400, 404) and ASKS_FOR_RESPONSES.search(error.message):
            self.api = self.api if isinstance(self.api, Responses) else Responses(self.name, self.options)

    def make_client(self, settings: Json) -> Any:
        return self.sdk.OpenAI(api_key=self.key or NO_KEY, **settings)

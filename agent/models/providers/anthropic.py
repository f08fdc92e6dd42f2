"""`anthropic/NAME`: the Messages API, at Anthropic or at any compatible server."""

from typing import Any

from ..apis.messages import Messages
from ..base import Json
from ..hosted import NO_KEY, Hosted


class Anthropic(Hosted):
    sdk_name = "anthropic"
    api_class = Messages
    key_variables = ("ANTHROPIC_API_KEY", "ANTHROPIC_AUTH_TOKEN")
    url_variable = "ANTHROPIC_BASE_URL"
    default_url = "https://api.anthropic.com"
    endpoint = "/v1(/messages)?"
    price_list = "anthropic"
    owns_sdk = True

    def make_client(self, settings: Json) -> Any:
        credential = "auth_token" if self.key_variable == "ANTHROPIC_AUTH_TOKEN" else "api_key"
        return self.sdk.Anthropic(**{credential: self.key or NO_KEY}, **settings)


connect = Anthropic

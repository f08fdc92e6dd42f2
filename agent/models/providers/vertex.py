"""`vertex/MODEL_ID`: Claude on Google Cloud's Vertex AI."""

from typing import Any

from ..apis.messages import Messages
from ..base import Json
from ..hosted import NO_KEY, Hosted, require_extra, require_variables


class Vertex(Hosted):
    sdk_name = "anthropic"
    api_class = Messages
    needs_key = False
    url_variable = "ANTHROPIC_VERTEX_BASE_URL"
    price_list = "google"
    owns_sdk = True

    def key_remedy(self) -> str:
        if self.options.base_url:
            return super().key_remedy()
        return "Run `gcloud auth application-default login` as a user who may use this model"

    def check(self) -> None:
        super().check()
        require_variables("CLOUD_ML_REGION", "ANTHROPIC_VERTEX_PROJECT_ID")
        if not self.options.base_url:
            require_extra("vertex", "google.auth")

    def make_client(self, settings: Json) -> Any:
        # With a token, the client does not look for the user's Google credentials.
        token = (self.key or NO_KEY) if self.options.base_url else None
        return self.sdk.AnthropicVertex(access_token=token, **settings)


connect = Vertex

"""`bedrock/MODEL_ID`: Claude on Amazon Bedrock."""

from typing import Any

from ...errors import InputError
from ..apis.messages import Messages
from ..base import Json
from ..hosted import NO_KEY, Hosted, require_extra


class Bedrock(Hosted):
    sdk_name = "anthropic"
    api_class = Messages
    key_variables = ("AWS_BEARER_TOKEN_BEDROCK",)
    needs_key = False
    url_variable = "ANTHROPIC_BEDROCK_BASE_URL"
    price_list = "aws"
    owns_sdk = True

    def key_remedy(self) -> str:
        if self.key or self.options.base_url:
            return super().key_remedy()
        return f"Sign in to AWS as a user who may use this model, or set {self.key_variable}"

    def check(self) -> None:
        super().check()
        require_extra("bedrock", "boto3")
        try:
            self.client  # noqa: B018  (only the SDK knows where a region may be set)
        except Exception as error:
            raise InputError(f"Cannot use Bedrock. {error}") from None

    def make_client(self, settings: Json) -> Any:
        if self.options.base_url:  # with a key, the client signs nothing with the user's AWS credentials
            return self.sdk.AnthropicBedrock(api_key=self.key or NO_KEY, aws_region="unused", **settings)
        return self.sdk.AnthropicBedrock(api_key=self.key or None, **settings)


connect = Bedrock

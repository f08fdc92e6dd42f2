"""`openai/NAME`: the Responses API at OpenAI, or Chat Completions at any compatible server."""

from ..compatible import Compatible


class OpenAI(Compatible):
    key_variables = ("OPENAI_API_KEY",)
    url_variable = "OPENAI_BASE_URL"
    default_url = "https://api.openai.com/v1"
    price_list = "openai"
    owns_sdk = True

    def serves_responses(self) -> bool:
        return not self.custom_url


connect = OpenAI

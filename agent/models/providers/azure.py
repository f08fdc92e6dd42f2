"""`azure/DEPLOYMENT`: Azure OpenAI's v1 endpoint, or a versioned one where OPENAI_API_VERSION is set."""

import os
from typing import Any

import httpx2

from ..base import Json
from ..compatible import Compatible
from ..hosted import NO_KEY, require_variables


class Azure(Compatible):
    key_variables = ("AZURE_OPENAI_AD_TOKEN", "AZURE_OPENAI_API_KEY")
    url_variable = "AZURE_OPENAI_ENDPOINT"
    price_list = "azure"

    @property
    def version(self) -> str | None:
        return os.environ.get("OPENAI_API_VERSION")

    def serves_responses(self) -> bool:
        return not (self.version or self.options.base_url)

    def address(self) -> str:
        address = super().address()
        if httpx2.URL(address).path != "/":
            return address
        return f"{address}/openai" if self.version else f"{address}/openai/v1"

    def key_remedy(self) -> str:
        if self.key or self.options.base_url:
            return super().key_remedy()
        return f"Set {' or '.join(self.key_variables)}"

    def check(self) -> None:
        if not self.options.base_url:
            require_variables(self.url_variable)
        super().check()

    def make_client(self, settings: Json) -> Any:
        if not self.version:
            return super().make_client(settings)
        credential = "azure_ad_token" if self.key_variable == "AZURE_OPENAI_AD_TOKEN" else "api_key"
        return self.sdk.AzureOpenAI(**{credential: self.key or NO_KEY}, api_version=self.version, **settings)


connect = Azure

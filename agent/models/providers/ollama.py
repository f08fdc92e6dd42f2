"""`ollama/NAME`: an Ollama server, by default on this machine."""

import httpx2

from ..compatible import Compatible

PORT = 11434


class Ollama(Compatible):
    key_variables = ("OLLAMA_API_KEY",)
    needs_key = False
    url_variable = "OLLAMA_HOST"
    default_url = "127.0.0.1"

    def address(self) -> str:
        """As in Ollama's own client, the scheme and the port may be left out."""
        address = super().address()
        if "://" not in address:
            url = httpx2.URL(f"//{address}")
            address = str(url.copy_with(scheme="http", port=url.port or PORT))
        return f"{address.removesuffix('/v1')}/v1"


connect = Ollama

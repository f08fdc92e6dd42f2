"""Reads a server's error: is it worth another try, and if not, what should the user change?"""

import re
import time
from collections.abc import Mapping
from contextlib import suppress
from dataclasses import dataclass
from email.utils import parsedate_to_datetime

SPENT = re.compile(
    r"insufficient.quota|credit.balance|billing_not_active|(spend|usage)_limit_exceeded|API usage limits",
    re.I,
)
TOO_LONG = re.compile(r"context.(length|size|window)|prompt is too long", re.I)
# An error inside a 200 response has only its type to go by.
STATUS_OF_TYPE = {
    "invalid_request_error": 400,
    "authentication_error": 401,
    "billing_error": 402,
    "permission_error": 403,
    "not_found_error": 404,
    "request_too_large": 413,
}


@dataclass
class ServerError(Exception):
    status: int
    code: str
    message: str
    retry_after: float | None

    @classmethod
    def read(cls, body: object, status: int, headers: Mapping[str, str]) -> "ServerError":
        error = body.get("error", body) if isinstance(body, dict) else body
        fields = error if isinstance(error, dict) else {}
        if status == 200:
            inner = str(fields.get("code"))
            named = STATUS_OF_TYPE.get(str(fields.get("type")), 500)
            status = int(inner) if re.fullmatch(r"[45]\d\d", inner) else named
        code = f"{fields.get('type')} {fields.get('code')}"
        return cls(status, code, str(fields.get("message") or error or "no message"), _retry_after(headers))

    def remedy(self, key_variable: str) -> str | None:
        """None for a fault that passes."""
        said = f"{self.code} {self.message}"
        if self.status == 402 or SPENT.search(said):
            return "The account's quota or credit is spent. Add to it"
        if self.status in (401, 403):
            return f"Set {key_variable} to a valid key that may use this model"
        if self.status in (408, 409, 429):
            return None
        if self.status == 413 or TOO_LONG.search(said):
            return "Give the model a longer context, or lower --max-output-tokens"
        if self.status == 404:
            return "Check the name in --model and the path in --base-url (for openai, it usually ends in /v1)"
        return None if self.status >= 500 else "Check --model, --effort and --max-output-tokens"


def _retry_after(headers: Mapping[str, str]) -> float | None:
    for name, per_second in (("retry-after-ms", 1000), ("retry-after", 1)):
        with suppress(KeyError, ValueError):
            return max(0.0, float(headers[name]) / per_second)
    with suppress(KeyError, ValueError, OverflowError):
        return max(0.0, parsedate_to_datetime(headers["retry-after"]).timestamp() - time.time())
    return None

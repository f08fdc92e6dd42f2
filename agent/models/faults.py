"""Reads a server's error: is it worth another try, and if not, what should the user change?"""

import re
import time
from collections.abc import Mapping
from contextlib import suppress
from dataclasses import dataclass
from email.utils import parsedate_to_datetime

from .base import Ending

SPENT = re.compile(
    r"insufficient.quota|credit.balance|billing_not_active|(spend|usage)_limit_exceeded|API usage limits",
    re.I,
)
TOO_LONG = re.compile(
    r"context.(length|size|window|limit)|(prompt|input) is too long|input token count.*exceeds", re.I
)
REFUSAL_CODE = re.compile(r"content_filter|invalid_prompt|_policy")
# An error inside a 200 response has only its type to go by.
STATUS_OF_TYPE = {
    "invalid_request_error": 400,
    "validationException": 400,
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
    should_retry: str | None  # the server's own word on it: true or false

    @classmethod
    def read(cls, body: object, status: int, headers: Mapping[str, str]) -> "ServerError":
        body = body[0] if isinstance(body, list) and body else body  # as Google sends it
        error = body.get("error", body) if isinstance(body, dict) else body
        fields = error if isinstance(error, dict) else {}
        if status == 200:
            inner = str(fields.get("code"))
            named = STATUS_OF_TYPE.get(str(fields.get("type")), 500)
            status = int(inner) if re.fullmatch(r"[45]\d\d", inner) else named
        code = f"{fields.get('type')} {fields.get('code')}"
        message = str(fields.get("message") or error or "no message")
        return cls(status, code, message, _retry_after(headers), headers.get("x-should-retry"))

    @property
    def ending(self) -> Ending | None:
        """Set where the fault lies with this one conversation, so that another may well succeed."""
        if self.status in (401, 402, 404, 429):
            return None
        if self.status == 413 or TOO_LONG.search(f"{self.code} {self.message}"):
            return "overflow"
        return "refused" if REFUSAL_CODE.search(self.code) and self.status != 403 else None

    def remedy(self, key_remedy: str) -> str | None:
        """None for a fault that passes."""
        if self.should_retry == "true":
            return None
        if self.status == 402 or SPENT.search(f"{self.code} {self.message}"):
            return "The account's quota or credit is spent. Add to it"
        if self.status in (401, 403):
            return key_remedy
        if self.status in (408, 409, 429) or self.status >= 500:
            return "It says that another try will not help now" if self.should_retry == "false" else None
        if self.status == 404:
            return "Check the name in --model and the path in --base-url (for openai, it usually ends in /v1)"
        return "Check --model, --effort and --max-output-tokens"


def _retry_after(headers: Mapping[str, str]) -> float | None:
    for name, per_second in (("retry-after-ms", 1000), ("retry-after", 1)):
        with suppress(KeyError, ValueError):
            return max(0.0, float(headers[name]) / per_second)
    with suppress(KeyError, ValueError, OverflowError):
        return max(0.0, parsedate_to_datetime(headers["retry-after"]).timestamp() - time.time())
    return None

"""What the providers behind an HTTP API share: keys, addresses, streams and their faults."""

import importlib
import json
import os
import re
from abc import ABC, abstractmethod
from dataclasses import dataclass, field
from functools import cached_property
from itertools import islice
from typing import Any

import httpx2

from ..errors import AutoresearchError, InputError
from .base import Ending, Json, Key, Options, Reply, Request, Usage
from .cancellable import cancellable
from .faults import ServerError
from .redaction import quotable
from .retry import BROKEN, BUSY, UNREACHABLE, PassingFault, Retrier

MAX_EVENTS = 1_000_000  # about one a token, so only a stream that never ends gets there
ENDINGS: dict[str, Ending] = {
    "max_tokens": "truncated",
    "model_context_window_exceeded": "truncated",
    "length": "truncated",
    "refusal": "refused",
    "content_filter": "refused",
}


@dataclass
class Draft:
    """A reply while it arrives."""

    parts: list[str] = field(default_factory=list)
    reasoned: bool = False
    finish: str | None = None
    counts: Json = field(default_factory=dict)

    def reply(self, usage: Usage) -> Reply:
        # The round trip rejoins a surrogate pair that a server split between two events.
        text = "".join(self.parts).encode("utf-16", "surrogatepass").decode("utf-16", "replace")
        finish = self.finish or "stop"
        ending = ENDINGS.get(finish, "complete")
        if ending != "refused" and not text.strip() and (self.reasoned or usage.reasoning_tokens):
            ending = "only_reasoning"
        return Reply(text=text, finish=finish, ending=ending, usage=usage)


class Hosted(ABC):
    sdk_name: str
    key_variables: tuple[str, ...]
    url_variable: str
    default_url: str
    endpoint: str  # a pattern for the path that the SDK adds, which people paste as well

    def __init__(self, name: str, options: Options) -> None:
        self.name = name
        self.options = options
        self.custom_url = options.base_url or os.environ.get(self.url_variable)
        self.key_variable = next(filter(os.environ.get, self.key_variables), self.key_variables[0])
        self.key = os.environ.get(self.key_variable, "").strip()
        self.retrier = Retrier(options)

    @abstractmethod
    def preview(self, request: Request) -> Json: ...

    @abstractmethod
    def open_stream(self, body: Json) -> Any:
        """The SDK's stream of events."""

    @abstractmethod
    def absorb(self, draft: Draft, event: Json) -> None:
        """Adds one event, or a whole reply that came as plain JSON."""

    @abstractmethod
    def usage(self, counts: Json) -> Usage: ...

    @cached_property
    def sdk(self) -> Any:
        """Imported at the first call: it takes a second or two."""
        return importlib.import_module(self.sdk_name)

    @cached_property
    def url(self) -> httpx2.URL:
        return httpx2.URL(re.sub(f"{self.endpoint}/?$", "", self.custom_url or self.default_url))

    def client_settings(self) -> Json:
        timeout = httpx2.Timeout(self.options.timeout, connect=10)
        return {"api_key": self.key or "none", "base_url": self.url, "timeout": timeout, "max_retries": 0}

    def check(self) -> None:
        try:
            usable = self.url.scheme in ("http", "https") and self.url.host
        except httpx2.InvalidURL:
            usable = False
        if not usable:
            raise InputError(
                f"--base-url (or {self.url_variable}) must be a valid http:// or https:// address."
            )
        if not self.key and not self.custom_url:
            raise InputError(
                f"{self.key_variable} is not set. Set it, name a local server with --base-url, "
                "or use a command/ or relay/ model, which need no key."
            )
        if not (self.key.isascii() and self.key.isprintable()):
            raise InputError(f"{self.key_variable} holds a character that no key has. Copy the key again.")

    def complete(self, request: Request, key: Key) -> Reply:
        return self.retrier.call(lambda: cancellable(lambda: self._try(request), self.options))

    def send(self, request: Request) -> Reply:
        return self.exchange(self.preview(request))

    def exchange(self, body: Json) -> Reply:
        draft = Draft()
        try:
            with self.open_stream(body) as stream:
                self._read(stream, draft)
        except self.sdk.APIError as error:
            raise _unwrapped(error) from None
        return draft.reply(self.usage(draft.counts))

    def _read(self, stream: Any, draft: Draft) -> None:
        response = stream.response
        is_stream = "event-stream" in response.headers.get("content-type", "")
        if not is_stream and response.read().lstrip().startswith(b"{"):
            whole = json.loads(response.content)
            if whole.get("error"):
                raise ServerError.read(whole, 200, response.headers)
            self.absorb(draft, whole)
            if draft.parts or draft.finish:
                return
        for event in islice(stream, MAX_EVENTS):
            self.options.pause(0)
            self.absorb(draft, event.to_dict(warnings=False))
        if not draft.finish:
            reason = "reply ended early" if is_stream else "answer is not a model's reply"
            raise PassingFault(f"The model server's {reason}.", BROKEN)

    def _try(self, request: Request) -> Reply:
        """One try. Whatever goes wrong is put in words that may be journalled."""
        try:
            return self.send(request)
        except ServerError as error:
            said = f'The model server answered {error.status}: "{self._quote(error.message)}".'
            if remedy := error.remedy(self.key_variable):
                raise AutoresearchError(f"{said} {remedy}, then go on with --resume.") from None
            raise PassingFault(said, BUSY, error.retry_after) from None
        except (httpx2.ConnectError, httpx2.ConnectTimeout, httpx2.ProxyError) as error:
            raise PassingFault(f"Cannot reach the model server: {self._quote(error)}.", UNREACHABLE) from None
        except httpx2.HTTPError as error:
            raise PassingFault(f"The model server's reply broke off: {self._quote(error)}.", BROKEN) from None
        except (ValueError, TypeError, LookupError, AttributeError) as error:  # the SDKs validate nothing
            reason = f"The model server's reply is malformed ({type(error).__name__})."
            raise PassingFault(reason, BROKEN) from None

    def _quote(self, said: object) -> str:
        url = self.url
        return quotable(str(said), [self.key, url.host, url.username, url.password, *url.params.values()])


def _unwrapped(error: Any) -> BaseException:
    """Both SDKs wrap a transport error, or carry the server's body and, mostly, its response."""
    if isinstance(error.__cause__, httpx2.RequestError):
        return error.__cause__
    if (response := getattr(error, "response", None)) is not None:
        return ServerError.read(error.body, response.status_code, response.headers)
    return ServerError.read(error.body or error.message, 200, {})

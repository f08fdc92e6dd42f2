"""What the providers behind an HTTP API share: keys, addresses, the SDK's client and its faults."""

import importlib
import os
import re
from abc import ABC, abstractmethod
from contextlib import ExitStack
from functools import cached_property
from typing import Any

import httpx2

from ..errors import AutoresearchError, InputError, sentence
from .apis.base import Api
from .base import Json, Key, ModelOptions, Reply, Request
from .cancellable import cancellable
from .faults import ServerError
from .reasoning import sealed, unsealed, without_reasoning
from .redaction import quotable
from .retry import BROKEN, BUSY, UNREACHABLE, PassingFault, Retrier

BASE_URL_KEY = "AUTORESEARCH_API_KEY"
NO_KEY = "none"  # the SDKs look for a key of their own unless they are given one
PLAIN_HEADERS = {"host", "accept", "accept-encoding", "connection", "content-length", "content-type"}
PLAIN_HEADERS |= {"user-agent", "anthropic-version"}
ABOUT_REASONING = re.compile(r"thinking|signature|reasoning|encrypted", re.IGNORECASE)


class Hosted(ABC):
    sdk_name: str
    api_class: type[Api]
    key_variables: tuple[str, ...] = ()
    needs_key = True
    url_variable = ""
    default_url = ""  # empty where the SDK's client works it out
    endpoint = ""  # a pattern for the path that the SDK adds, which people paste as well
    price_list: str | None = None  # the provider's id in genai-prices
    owns_sdk = False  # whether the SDK's other variables, such as its headers, are meant for this provider

    def __init__(self, name: str, options: ModelOptions) -> None:
        self.name = name
        self.options = options
        self.custom_url = options.base_url or os.environ.get(self.url_variable, "")
        variables = (BASE_URL_KEY,) if options.base_url else self.key_variables
        self.key_variable = next(filter(os.environ.get, variables), variables[0] if variables else "")
        self.key = os.environ.get(self.key_variable, "").strip()
        self.api = self.api_class(name, options)
        self.retrier = Retrier(options)

    @abstractmethod
    def make_client(self, settings: Json) -> Any:
        """`settings` holds all but the key."""

    def address(self) -> str:
        return re.sub(f"{self.endpoint}/?$", "", self.custom_url or self.default_url)

    def key_remedy(self) -> str:
        if self.options.base_url:
            return f"Set {BASE_URL_KEY} to this server's key. No other key is sent to a --base-url"
        return f"Set {self.key_variable} to a valid key that may use this model"

    def check(self) -> None:
        try:
            url = httpx2.URL(self.address())
            usable = url.scheme in ("http", "https") and bool(url.host)
        except httpx2.InvalidURL:
            usable = False
        if self.custom_url and not usable:
            setting = "--base-url" if self.options.base_url else self.url_variable
            raise InputError(f"{setting} must be a valid http:// or https:// address.")
        if self.needs_key and not self.key and not self.custom_url:
            raise InputError(
                f"{self.key_variable} is not set. Set it, name a local server with --base-url, "
                "or use an ollama/, command/ or relay/ model, which need no key."
            )
        if not (self.key.isascii() and self.key.isprintable()):
            raise InputError(f"{self.key_variable} holds a character that no key has. Copy the key again.")

    def preview(self, request: Request) -> Json:
        return self.api.body(unsealed(request, self._reasoner))

    def complete(self, request: Request, key: Key) -> Reply:
        return self.retrier.call(lambda: cancellable(lambda: self._try(request), self.options))

    def adapt(self, error: ServerError) -> None:
        """Changes later requests to suit a server that refused one."""
        if error.status in (400, 422):
            self.api.adapt(error.message)

    @cached_property
    def sdk(self) -> Any:
        """Imported at the first call: it takes a second or two."""
        return importlib.import_module(self.sdk_name)

    @cached_property
    def client(self) -> Any:
        settings: Json = {"timeout": httpx2.Timeout(self.options.timeout, connect=10), "max_retries": 0}
        if address := self.address():
            settings["base_url"] = address
        if self.options.base_url or not self.owns_sdk:
            settings["http_client"] = self.sdk.DefaultHttpxClient(
                event_hooks={"request": [self._own_headers]}
            )
        return self.make_client(settings)

    def _own_headers(self, request: httpx2.Request) -> None:
        """The SDKs add headers from variables, even over the key. Only what is known to be ours may go."""
        key = self.key or NO_KEY
        for name in list(request.headers):
            if name == "api-key":
                request.headers[name] = key
            elif name == "authorization":
                if not httpx2.URL(self.address()).userinfo:  # else it holds the address's own password
                    request.headers[name] = f"Bearer {key}"
            elif name not in PLAIN_HEADERS:
                del request.headers[name]

    @property
    def _reasoner(self) -> str:
        return f"{type(self).__name__} {type(self.api).__name__} {self.name}"

    def _try(self, request: Request) -> Reply:
        """One try. Whatever goes wrong is put in words that may be journalled."""
        try:
            return self._send(request)
        except ServerError as error:
            said = f'The model server answered {error.status}: "{self._quote(error.message)}".'
            if error.ending:
                self.options.notify(said)
                return Reply(text="", finish=said, ending=error.ending)
            if remedy := error.remedy(self.key_remedy()):
                raise AutoresearchError(f"{said} {remedy}. Then go on with --resume.") from None
            raise PassingFault(said, BUSY, error.retry_after) from None
        except (httpx2.ConnectError, httpx2.ConnectTimeout, httpx2.ProxyError) as error:
            raise PassingFault(
                f"Cannot reach the model server: {sentence(self._quote(error))}", UNREACHABLE
            ) from None
        except httpx2.HTTPError as error:
            raise PassingFault(
                f"The model server's reply broke off: {sentence(self._quote(error))}", BROKEN
            ) from None

    def _send(self, request: Request) -> Reply:
        """Sends again for as long as a refusal teaches something that changes the request."""
        while True:
            api, body = self.api, self.preview(request)
            try:
                return sealed(self._exchange(api, body), request, self._reasoner)
            except ServerError as error:
                if error.ending:
                    raise
                self.adapt(error)
                if error.status == 400 and ABOUT_REASONING.search(error.message):
                    request = without_reasoning(request)
                if self.preview(request) == body:
                    raise

    def _exchange(self, api: Api, body: Json) -> Reply:
        stream = None
        try:
            with ExitStack() as stack:
                stream = stack.enter_context(api.open(self.client, body))
                return api.read(stream)
        except self.sdk.APIError as error:
            raise _unwrapped(error) from None
        except (ServerError, PassingFault, AutoresearchError, httpx2.HTTPError):
            raise
        except Exception as error:  # the SDKs validate nothing, and pass on what a cloud's sign-in raises
            if stream is None:
                reason = f"The call could not be made: {sentence(self._quote(error))} {self.key_remedy()}."
                raise PassingFault(reason, UNREACHABLE) from None
            reason = f"The model server's reply is malformed ({type(error).__name__})."
            raise PassingFault(reason, BROKEN) from None

    def _quote(self, said: object) -> str:
        url = httpx2.URL(self.address())
        return quotable(str(said), [self.key, url.host, url.username, url.password, *url.params.values()])


def require_extra(extra: str, package: str) -> None:
    try:
        importlib.import_module(package)
    except ImportError:
        raise InputError(f"{extra}/ models need more packages: pip install 'anthropic[{extra}]'") from None


def require_variables(*names: str) -> None:
    if missing := [name for name in names if not os.environ.get(name)]:
        raise InputError(f"Set {' and '.join(missing)} to say where this model is served.")


def _unwrapped(error: Any) -> BaseException:
    """Both SDKs wrap a transport error, or carry the server's body and, mostly, its response."""
    if isinstance(error.__cause__, httpx2.RequestError):
        return error.__cause__
    if (response := getattr(error, "response", None)) is not None:
        return ServerError.read(error.body, response.status_code, response.headers)
    return ServerError.read(error.body or error.message, 200, {})

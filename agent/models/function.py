"""A Python function as the model."""

from collections.abc import Callable
from dataclasses import dataclass

from ..errors import AutoresearchError, InputError
from .base import Json, Key, ModelOptions, Reply, Request
from .cancellable import cancellable
from .redaction import quotable

ChatFunction = Callable[[list[dict[str, str]]], str]


@dataclass(frozen=True)
class FunctionModel:
    function: ChatFunction
    options: ModelOptions

    def preview(self, request: Request) -> Json:
        return {"messages": request.as_chat()}

    def complete(self, request: Request, key: Key) -> Reply:
        return cancellable(lambda: self._call(request), self.options)

    def _call(self, request: Request) -> Reply:
        try:
            text = self.function(request.as_chat())
        except Exception as error:
            said = quotable(f"{type(error).__name__}: {error}")
            raise AutoresearchError(f"The model function raised {said}") from error
        if not isinstance(text, str):
            raise InputError(f"The model function must return the reply's text, not {type(text).__name__}.")
        return Reply(text=text)

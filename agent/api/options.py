"""The keyword arguments that `run` and `optimize` share, and their checks."""

import os
import reprlib
from collections.abc import Callable, Mapping
from difflib import get_close_matches
from functools import cache
from typing import Annotated, Any, get_type_hints

from pydantic import Field, TypeAdapter, ValidationError
from typing_extensions import TypedDict

from ..errors import InputError
from ..journal.events import Event
from ..models.function import ChatFunction

Count = Annotated[int, Field(ge=1)]
Amount = Annotated[float, Field(ge=0, allow_inf_nan=False)]
Text = Annotated[str, Field(min_length=1)]
GIT_VARIABLES = ("GIT_DIR", "GIT_WORK_TREE", "GIT_INDEX_FILE")


class Options(TypedDict, total=False):
    """Each means what the command line's flag of that name means. None is the same as leaving it out."""

    model: Text | ChatFunction | None
    agent: Text | None
    base_url: Text | None
    effort: Text | None
    repair_effort: Text | None
    rounds: Count | None
    parallel: Annotated[int, Field(ge=1, le=64)] | None
    max_cost: Amount | None
    max_time: Amount | None  # seconds
    max_tokens: Count | None
    max_calls: Count | None
    max_evals: Count | None
    max_output_tokens: Count | None
    price: tuple[Amount, Amount] | None
    ray: Text | None
    unconfined: bool
    on_event: Callable[[Event], object] | None
    progress: bool


@cache
def _adapter() -> TypeAdapter[Options]:
    return TypeAdapter(Options)


def checked(options: Mapping[str, Any]) -> dict[str, Any]:
    """The options under the names that a run knows them by."""
    known = get_type_hints(Options)
    for name in options.keys() - known.keys():
        guesses = [f" Did you mean {guess}?" for guess in get_close_matches(name, known, 1)]
        raise TypeError(f"There is no argument {name}.{''.join(guesses)}")
    try:
        _adapter().validate_python(dict(options), strict=True)
    except ValidationError as error:
        first = error.errors()[0]
        name = str(first["loc"][0])
        wanted = "Give PROVIDER/NAME, or a function" if name == "model" else first["msg"]
        raise InputError(f"{name} cannot be {reprlib.repr(options[name])}. {wanted}.") from None
    if found := [name for name in GIT_VARIABLES if os.environ.get(name)]:
        raise InputError(f"{found[0]} is set, which would lead git to the wrong repository. Unset it first.")
    model = options.get("model") or os.environ.get("AUTORESEARCH_MODEL") or None
    return {**options, "model": model, "max_seconds": options.get("max_time")}


def require(name: str, value: object, kind: Any, wanted: str) -> None:
    if not isinstance(value, kind):
        raise InputError(f"{name} must be {wanted}, not {type(value).__name__}.")

"""Model providers. `PROVIDER/NAME` is served by the file `providers/PROVIDER.py`."""

from ..errors import InputError
from . import providers
from .base import Model, ModelOptions
from .function import ChatFunction, FunctionModel
from .metered import Metered


def open_model(spec: str, options: ModelOptions, sending: bool = True) -> Model:
    """Refuses a bad name or a missing key now, before any work. A dry run is not `sending`."""
    kind, _, name = spec.partition("/")
    connect = providers.find(kind)
    if connect is None:
        raise InputError(
            f"Unknown model provider {kind!r}. Write PROVIDER/NAME, with one of: "
            f"{', '.join(providers.names())}. "
            "For a server such as vLLM or llama.cpp, use openai/NAME with --base-url."
        )
    if not name.strip():
        raise InputError(f"The model {spec!r} has no name. Write {kind}/NAME.")
    provider = connect(name, options)
    if sending:
        provider.check()
    return Metered(provider, spec, options)


def from_callable(function: ChatFunction, options: ModelOptions) -> Model:
    """`function` gets a list of {"role", "content"} messages, the system prompt first, and returns text."""
    return Metered(FunctionModel(function, options), "python/function", options)

"""Model providers. `PROVIDER/NAME` is served by the file `providers/PROVIDER.py`."""

import importlib
import pkgutil

from ..errors import InputError
from . import providers
from .base import Model, Options, Provider
from .function import ChatFunction, FunctionModel
from .metered import Metered


def open_model(spec: str, options: Options, sending: bool = True) -> Model:
    """Refuses a bad name or a missing key now, before any work. A dry run is not `sending`."""
    known = sorted(module.name for module in pkgutil.iter_modules(providers.__path__))
    kind, _, name = spec.partition("/")
    if kind not in known:
        raise InputError(
            f"Unknown model provider {kind!r}. Write PROVIDER/NAME, with one of: {', '.join(known)}. "
            "For Ollama, vLLM, llama.cpp or OpenRouter, use openai/NAME with --base-url."
        )
    if not name.strip():
        raise InputError(f"The model {spec!r} has no name. Write {kind}/NAME.")
    provider: Provider = importlib.import_module(f"{providers.__name__}.{kind}").connect(name, options)
    if sending:
        provider.check()
    return Metered(provider, spec, options)


def from_callable(function: ChatFunction, options: Options) -> Model:
    """`function` gets a list of {"role", "content"} messages, the system prompt first, and returns text."""
    return Metered(FunctionModel(function, options), "python/function", options)

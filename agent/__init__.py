"""A harness that improves code against a metric with an LLM, and keeps proof of every step.

`run` works on a repository, and `optimize` on one piece of code or a prompt.
"""

from importlib import import_module
from typing import TYPE_CHECKING

from .errors import AutoresearchError, InputError

__all__ = ["AutoresearchError", "Event", "InputError", "Options", "Result", "optimize", "run"]

if TYPE_CHECKING:
    from .api.interface import Event, Options, Result, optimize, run
else:

    def __getattr__(name):  # on first use, so that an import and `--help` are quick
        if name not in __all__:
            raise AttributeError(f"module {__name__!r} has no attribute {name!r}")
        return getattr(import_module(".api.interface", __name__), name)

    def __dir__():
        return __all__

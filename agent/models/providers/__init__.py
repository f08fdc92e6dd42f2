"""One file a provider. Each has `connect(name, options)`, which returns a `base.Provider`."""

import importlib
import pkgutil
from collections.abc import Callable

from ..base import ModelOptions, Provider


def names() -> list[str]:
    return sorted(module.name for module in pkgutil.iter_modules(__path__))


def find(kind: str) -> Callable[[str, ModelOptions], Provider] | None:
    return importlib.import_module(f".{kind}", __name__).connect if kind in names() else None

"""Carries a caller's function, such as one from a notebook, to the sandbox, where it is called."""

import inspect
import io
import sys
import sysconfig
import textwrap
import threading
from collections.abc import Callable, Iterable
from contextlib import suppress
from pathlib import Path
from types import FunctionType, ModuleType
from typing import Any

import cloudpickle

from ..errors import InputError
from ..models.redaction import without_keys

MOST_BYTES = 200_000_000
LOADER = """\
import pickle
from pathlib import Path

given = pickle.loads(Path(__file__).with_suffix(".pickle").read_bytes())
"""
_registering = threading.Lock()  # cloudpickle has one list of modules for the whole process


class _Pickler(cloudpickle.Pickler):  # type: ignore[misc]
    """Takes along whatever is not installed, and notes the source of those functions."""

    def __init__(self, file: io.BytesIO, barred: Iterable[object]) -> None:
        super().__init__(file)
        self.barred, self.holds_barred = set(map(id, barred)), False
        self.sources: list[str] = []
        self.registered: list[ModuleType] = []

    def persistent_id(self, value: object) -> None:
        """The one hook that sees every value."""
        self.holds_barred |= id(value) in self.barred

    def reducer_override(self, value: object) -> Any:
        name = value.__module__ if isinstance(value, FunctionType | type) else ""
        module = value if isinstance(value, ModuleType) else sys.modules.get(name)
        if (
            module
            and _is_local(module)
            and module.__name__ not in cloudpickle.list_registry_pickle_by_value()
        ):
            cloudpickle.register_pickle_by_value(module)
            self.registered.append(module)
        reduced = super().reducer_override(value)
        if isinstance(value, FunctionType) and reduced is not NotImplemented:
            with suppress(OSError):  # typed at a prompt that keeps no source
                self.sources.append(textwrap.dedent(inspect.getsource(value)))
        return reduced


def _is_local(module: ModuleType) -> bool:
    file = Path(getattr(module, "__file__", None) or "")
    is_installed = {"site-packages", "dist-packages"} & set(file.parts)
    return file.suffix == ".py" and not (is_installed or file.is_relative_to(sysconfig.get_path("stdlib")))


def as_module(
    stem: str, argument: str, function: Callable[..., Any], entry: str, rows: Iterable[object] = ()
) -> dict[str, bytes]:
    """Two files: the pickled function, and a module with `entry`, which calls it by the name `given`.

    The function may not take any of `rows` along.
    """
    stream = io.BytesIO()
    pickler = _Pickler(stream, rows)
    with _registering:
        try:
            pickler.dump(function)
        except Exception as error:
            raise InputError(
                f"{argument} runs in another process, and uses something that cannot be copied there "
                f"({error}). Create clients, connections and open files inside the function."
            ) from error
        finally:
            for module in pickler.registered:
                cloudpickle.unregister_pickle_by_value(module)
    if pickler.holds_barred:
        raise InputError(
            f"{argument} uses the rows themselves, which would show the model their held-out labels. "
            "Keep the examples that it needs out of rows."
        )
    pickled = stream.getvalue()
    if len(pickled) > MOST_BYTES:
        raise InputError(f"{argument} and the values that it uses take more than {MOST_BYTES:,} bytes.")
    if without_keys(text := pickled.decode("latin-1")) != text:
        raise InputError(f"{argument} uses a value that holds a key. Read os.environ inside the function.")
    source = "\n".join(dict.fromkeys(pickler.sources)) or "(Its source was not available.)"
    shown = "".join(f"# {line}\n" for line in source.splitlines())  # for the model and the audit
    text = f"{LOADER}\n# `given` is the first of these functions:\n#\n{shown}\n\n{entry}"
    return {f"{stem}.py": text.encode(), f"{stem}.pickle": pickled}

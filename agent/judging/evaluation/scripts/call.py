"""Calls one of the user's functions inside the sandbox: `call.py MODE file.py:name`.

Input is JSON on stdin, and the result is JSON on file descriptor 3, apart from anything that the
function prints. Runs in the user's interpreter, so it needs the standard library alone.
"""

from __future__ import annotations

import importlib
import importlib.util
import json
import os
import re
import sys
import time
import traceback
from collections.abc import Awaitable, Callable
from pathlib import Path
from typing import Any

CONCURRENT_ROWS = 8
TRANSIENT_WAITS = (0.5, 1, 2, 4, 8, 16)
TRANSIENT_NAME = re.compile("Connection|Timeout|RateLimit|Overloaded|URLError|RemoteDisconnected")


def load(target: str) -> Callable[..., Any]:
    """Imports the file under the name that the project itself would use for it."""
    file, name = target.rsplit(":", 1)
    path = Path(file).resolve()
    sys.path.append(str(path.parent))
    root = path.parent
    while (root / "__init__.py").exists() and root != Path.cwd():
        root = root.parent
    if root == path.parent and Path.cwd() in path.parents:
        root = Path.cwd()
    sys.path.insert(0, str(root))
    dotted = ".".join(path.relative_to(root).with_suffix("").parts)
    spec = importlib.util.spec_from_file_location(dotted, path)
    assert spec and spec.loader
    module = sys.modules[dotted] = importlib.util.module_from_spec(spec)
    spec.loader.exec_module(module)
    function: Callable[..., Any] = getattr(module, name)
    return function


def plain(value: Any) -> Any:
    """JSON data for the common types that `json` does not know."""
    if hasattr(value, "tolist"):
        return value.tolist()
    if isinstance(value, (set, frozenset)):
        return sorted(value, key=repr)
    if isinstance(value, bytes):
        return repr(value)
    if hasattr(value, "__dataclass_fields__") or hasattr(value, "metrics"):
        return vars(value)
    raise TypeError(f"the function returned a {type(value).__name__}, which is not JSON data")


encode = json.JSONEncoder(default=plain).encode


def user_traceback(error: BaseException) -> str:
    frames = error.__traceback__
    while frames and frames.tb_frame.f_globals is globals():
        frames = frames.tb_next
    return "".join(traceback.format_exception(type(error), error, frames, limit=-4))


def is_transient(error: Exception) -> bool:
    status = getattr(error, "status_code", None) or getattr(error, "code", None)
    status = status or getattr(getattr(error, "response", None), "status_code", None)
    if isinstance(status, int):
        return status in (408, 409, 429) or status >= 500
    return any(TRANSIENT_NAME.search(kind.__name__) for kind in type(error).__mro__)


def predict_row(function: Callable[..., Any], row: Any, waits: tuple[float, ...] | None) -> str:
    """With `waits`, a passing network fault is retried, and fails the whole job rather than the row."""
    try:
        value = function(row)
        if isinstance(value, Awaitable):
            value = importlib.import_module("asyncio").run(value)
        return encode({"value": value})
    except Exception as error:
        if waits is None or not is_transient(error):
            return encode({"error": user_traceback(error)})
        if not waits:
            raise
        time.sleep(waits[0])
        return predict_row(function, row, waits[1:])


def run(mode: str, function: Callable[..., Any], data: Any) -> str:
    if mode == "predict":
        return "[" + ",".join(predict_row(function, row, None) for row in data) + "]"
    if mode == "predict-online":
        from concurrent.futures import ThreadPoolExecutor

        with ThreadPoolExecutor(CONCURRENT_ROWS) as pool:
            answers = pool.map(lambda row: predict_row(function, row, TRANSIENT_WAITS), data)
            return "[" + ",".join(answers) + "]"
    if mode == "score":
        return encode(list(map(function, *data)))
    value = function(data)
    return encode(list(value) if mode == "generate" else value)


def main(mode: str, target: str) -> None:
    data = json.load(sys.stdin.buffer)
    try:
        result = run(mode, load(target), data)
    except Exception as error:
        sys.exit(user_traceback(error))
    with os.fdopen(3, "wb") as channel:
        channel.write(result.encode())


if __name__ == "__main__":
    main(*sys.argv[-2:])

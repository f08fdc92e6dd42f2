"""Calls one of the user's functions inside the sandbox: `call.py MODE file.py:name`.

Input is JSON on stdin, and the result is JSON on file descriptor 3, apart from anything that the
function prints. Only `serve` differs: it answers `clock.py` line by line.
Runs in the user's interpreter, so it needs the standard library alone.
"""

from __future__ import annotations

import ast
import contextlib
import importlib
import importlib.util
import json
import os
import re
import sys
import time
import traceback
import types
from collections.abc import Awaitable, Callable, Iterable, Mapping
from pathlib import Path
from typing import Any

CONCURRENT_ROWS = 8
TRANSIENT_WAITS = (0.5, 1, 2, 4, 8, 16)
TRANSIENT_NAME = re.compile("Connection|Timeout|RateLimit|Overloaded|URLError|RemoteDisconnected")


def locate(target: str) -> tuple[Path, str]:
    """The file, and the name that the project itself would import it by. Puts it on the import path."""
    path = Path(target.rsplit(":", 1)[0]).resolve()
    sys.path.append(str(path.parent))
    root = path.parent
    while (root / "__init__.py").exists() and root != Path.cwd():
        root = root.parent
    if root == path.parent and Path.cwd() in path.parents:
        root = Path.cwd()
    sys.path.insert(0, str(root))
    return path, ".".join(path.relative_to(root).with_suffix("").parts)


def load_module(target: str) -> types.ModuleType:
    """Loads a file once, so that `Fit` and `Function` share their state."""
    path, dotted = locate(target)
    for module in list(sys.modules.values()):
        if getattr(module, "__dict__", {}).get("__file__") == str(path):
            return module
    spec = importlib.util.spec_from_file_location(dotted, path)
    assert spec and spec.loader
    module = sys.modules[dotted] = importlib.util.module_from_spec(spec)
    spec.loader.exec_module(module)
    return module


def load(target: str) -> Any:
    return getattr(load_module(target), target.rsplit(":", 1)[1])


def plain(value: Any) -> Any:
    """JSON data for the common types that `json` does not know."""
    if hasattr(value, "tolist"):
        return value.tolist()
    if isinstance(value, (set, frozenset)):
        return sorted(value, key=repr)
    if isinstance(value, bytes):
        return repr(value)
    if isinstance(value, Mapping):
        return dict(value)
    if hasattr(value, "__dataclass_fields__") or hasattr(value, "metrics"):
        return vars(value)
    if hasattr(value, "to_dict"):  # iterating over a DataFrame would give its column names alone
        return value.to_dict()
    if isinstance(value, Iterable):
        return list(value)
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


def finished(value: Any) -> Any:
    return importlib.import_module("asyncio").run(value) if isinstance(value, Awaitable) else value


def predict_row(function: Callable[..., Any], row: Any, waits: tuple[float, ...] | None) -> str:
    """With `waits`, a passing network fault is retried, and fails the whole job rather than the row."""
    try:
        return encode({"value": finished(function(row))})
    except Exception as error:
        if waits is None or not is_transient(error):
            return encode({"error": user_traceback(error), "kind": type(error).__name__})
        if not waits:
            raise
        time.sleep(waits[0])
        return predict_row(function, row, waits[1:])


def predict(target: str, data: dict[str, Any], online: bool) -> str:
    function = load(target)
    if data.get("fit"):
        finished(load(data["fit"])(data["train"]))
    if not online:
        return "[" + ",".join(predict_row(function, row, None) for row in data["rows"]) + "]"
    from concurrent.futures import ThreadPoolExecutor

    with ThreadPoolExecutor(CONCURRENT_ROWS) as pool:
        answers = pool.map(lambda row: predict_row(function, row, TRANSIENT_WAITS), data["rows"])
        return "[" + ",".join(answers) + "]"


def aggregate(function: Callable[..., Any], rows: list[Any], predictions: list[Any], draws: list[Any]) -> str:
    def on_draw(draw: list[int]) -> Any:
        return function([rows[n] for n in draw], [predictions[n] for n in draw])

    return "[" + ",".join(predict_row(on_draw, draw, None) for draw in draws) + "]"


class EvaluationResult:
    """Stands in for OpenEvolve's class of this name, where that is not installed."""

    def __init__(self, metrics: dict[str, Any], artifacts: dict[str, Any] | None = None) -> None:
        self.metrics, self.artifacts = metrics, artifacts or {}

    @classmethod
    def from_dict(cls, metrics: dict[str, Any]) -> EvaluationResult:
        return cls(metrics)

    def to_dict(self) -> dict[str, Any]:
        return self.metrics


def evaluate(target: str, data: dict[str, Any]) -> str:
    """Gives the result of each stage that ran. Stage n is the last if its score is below `floors[n]`."""
    if not importlib.util.find_spec("openevolve"):
        for name in ("openevolve", "openevolve.evaluation_result"):
            sys.modules[name] = types.ModuleType(name)
            vars(sys.modules[name]).update(EvaluationResult=EvaluationResult, __path__=[])
    module = load_module(target)
    names = [f"evaluate_stage{number}" for number in (1, 2, 3)]
    stages = [getattr(module, name) for name in names if hasattr(module, name)]
    if not (data["cascade"] and hasattr(module, names[0])):
        stages = [load(target)]
    elif len(stages) == 1 and hasattr(module, "evaluate"):
        stages.append(module.evaluate)
    results = []
    for stage, floor in zip(stages[: data["most_stages"]], [*data["floors"], None, None, None]):  # noqa: B905
        result = finished(stage(str(Path(data["program"]).resolve())))
        metrics = getattr(result, "metrics", result)
        if not isinstance(metrics, Mapping):
            return "null"
        artifacts = getattr(result, "artifacts", None) or {}
        results.append({"metrics": metrics, "artifacts": artifacts, "fitness": fitness(metrics)})
        failed = isinstance(metrics.get("error"), str) and metrics["error"]
        if failed or (floor is not None and not results[-1]["fitness"] >= floor):
            break
    return json.dumps({"stages": len(stages), "results": results}, default=plain_or_text)


def fitness(metrics: Mapping[str, Any]) -> float:
    """OpenEvolve's: `combined_score`, or else the mean of the numbers."""
    numbers = {k: v for k, v in metrics.items() if hasattr(v, "__float__") and getattr(v, "ndim", 0) == 0}
    if "combined_score" in numbers:
        return float(numbers["combined_score"])
    values = [float(v) for k, v in numbers.items() if k != "error" and not isinstance(v, bool)]
    return sum(values) / len(values) if values else float("nan")


def plain_or_text(value: Any) -> Any:
    if isinstance(value, bytes):
        return value.decode(errors="replace")
    try:
        return plain(value)
    except TypeError:
        return str(value)


def import_libraries(first: Path) -> None:
    """Imports what the project's code names from outside the project, without running any of that code."""
    files, seen = [first], {str(first)}
    while files:
        file = files.pop()
        names, nearby = [], []
        with contextlib.suppress(OSError, SyntaxError, ValueError):
            for node in ast.walk(ast.parse(file.read_bytes())):
                if isinstance(node, ast.Import):
                    names += [alias.name for alias in node.names]
                elif isinstance(node, ast.ImportFrom) and node.level:
                    nearby = list(file.parent.glob("*.py"))
                elif isinstance(node, ast.ImportFrom):
                    names += [str(node.module), *(f"{node.module}.{alias.name}" for alias in node.names)]
        for name in set(names) - seen:
            seen.add(name)
            with contextlib.suppress(Exception):  # the project's own import will report it
                nearby += import_if_library(name)
        files += [path for path in set(nearby) if str(path) not in seen]
        seen.update(map(str, nearby))


def import_if_library(name: str) -> list[Path]:
    """Gives the source files of a module that is the project's own."""
    spec = importlib.util.find_spec(name.partition(".")[0])
    if not spec or name.endswith("__main__"):
        return []
    places = [Path(place).resolve() for place in spec.submodule_search_locations or [spec.origin or ""]]
    libraries = [Path(prefix).resolve() for prefix in (sys.prefix, sys.base_prefix)]
    is_installed = "site-packages" in places[0].parts or set(libraries) & set(places[0].parents)
    if is_installed or spec.origin in ("built-in", "frozen"):
        importlib.import_module(name)
        return []
    return [file for place in places for file in (place.rglob("*.py") if place.is_dir() else [place])]


def serve(target: str) -> None:
    """The pipes move off the standard streams, so that the function's own printing cannot garble them."""
    requests, answers = os.fdopen(os.dup(0), "rb"), os.fdopen(os.dup(1), "wb")
    os.dup2(os.open(os.devnull, os.O_RDONLY), 0)
    os.dup2(2, 1)

    def answer(text: str) -> None:
        sys.stdout.flush()
        answers.write(f"{text}\n".encode())
        answers.flush()

    import_libraries(locate(target)[0])
    answer("ready")
    requests.readline()
    function = load(target)
    answer("loaded")
    for line in requests:
        answer(predict_row(function, json.loads(line), None))


def run(mode: str, target: str, data: Any) -> str:
    if mode in ("predict", "predict-online"):
        return predict(target, data, online=mode != "predict")
    if mode == "evaluate":
        return evaluate(target, data)
    if mode == "aggregate":
        return aggregate(load(target), *data)
    if mode == "score":
        return encode(list(map(load(target), *data)))
    return encode(list(load(target)(data)))


def main(mode: str, target: str) -> None:
    try:
        if mode == "serve":
            return serve(target)
        result = run(mode, target, json.load(sys.stdin.buffer))
    except Exception as error:
        sys.exit(user_traceback(error))
    with os.fdopen(3, "wb") as channel:
        channel.write(result.encode())


if __name__ == "__main__":
    main(*sys.argv[-2:])

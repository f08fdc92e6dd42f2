"""Turns the arguments of `optimize` into the files of an ordinary repository."""

import inspect
import json
import re
import sys
from collections.abc import Callable, Iterable, Mapping
from dataclasses import dataclass
from pathlib import Path
from typing import Any

import git

from ..errors import InputError
from ..goal.keys import key_of, title_of
from ..goal.model import TIMED
from ..goal.reader import parse_goal
from ..goal.track import SPLITS
from ..project.repository import unattended
from ..text import fenced
from .functions import as_module
from .options import require

Rows = Iterable[Mapping[str, Any]]
Setting = str | float | bool | list[str] | tuple[str, ...]
GOAL, CODE, PROMPT = "research.md", "candidate.py", "prompt.txt"
OWN_KEYS = (
    "editable",
    "evaluator",
    "dataset",
    "function",
    "labels",
    "scorer",
    "metric",
    "direction",
    "track",
)

CALL_WITH_PROMPT = f"""\
def predict(row):
    return given(Path(__file__).with_name({PROMPT!r}).read_bytes().decode(), row)
"""
SCORE_ROW = """\
def score(row, prediction):
    return given(row, prediction)
"""
SCORE_WHOLE = """\
def evaluate(path):
{load}
    result = given(subject)
    return result if isinstance(result, dict) else {{{metric!r}: result}}
"""
LOAD_FUNCTION = "    from candidate import {function} as subject\n"
LOAD_PROMPT = "    subject = Path(path).read_bytes().decode()"


@dataclass(frozen=True)
class Task:
    source: str
    goal: str
    function: str | Callable[[str, dict[str, Any]], Any] | None
    rows: Rows | Mapping[str, Rows] | None
    labels: str | list[str] | None
    score: Callable[..., Any] | None
    metric: str | None
    direction: str | None
    keys: Mapping[str, Setting]

    def files(self) -> dict[str, bytes]:
        """Raises InputError for whatever can be found wrong without running anything."""
        self._check()
        name = CODE if isinstance(self.function, str) else PROMPT
        metric = self.metric or ("score" if self.score else "accuracy")
        direction = self.direction or (None if self.metric else "maximize")
        files, keys = self._scored_whole(metric) if self.rows is None else self._scored_by_row(self.rows)
        keys = {"metric": metric, "direction": direction, "editable": name, "python": sys.executable} | keys
        text = _goal_text(self.goal, keys, self._more_keys())
        parse_goal(text, "The goal made from the arguments")
        return files | {name: self.source.encode(), GOAL: text.encode(), ".gitignore": b"/journal/\n"}

    def _check(self) -> None:
        require("source", self.source, str, "text")
        require("goal", self.goal, str, "text")
        require("labels", self.labels, str | list | tuple | None, "a field's name, or a list of them")
        require("metric", self.metric, str | None, "a name")
        require("keys", self.keys, Mapping, "a dict")
        if not self.goal.strip():
            raise InputError("goal is empty. Say what the code or the prompt is for.")
        if self.direction not in (None, "maximize", "minimize"):
            raise InputError(f'direction must be "maximize" or "minimize", not {self.direction!r}.')
        if isinstance(self.function, str):
            _check_code(self.source, self.function)
        elif self.function is not None:
            _check_call("function", self.function, "prompt", "row")
        if self.rows is None:
            if self.score is None or self.labels or callable(self.function):
                raise InputError("Give rows, or only a score function that measures the whole source.")
            _check_call("score", self.score, "function" if self.function else "prompt")
        elif self.function is None:
            raise InputError("Give function: the name of the function in source that is called on each row.")
        elif self.score is not None:
            _check_call("score", self.score, "row", "prediction")
        elif not self.labels and self.metric != TIMED:
            raise InputError(f'With rows, give labels or score, or metric="{TIMED}" to time the function.')

    def _scored_whole(self, metric: str) -> tuple[dict[str, bytes], dict[str, Any]]:
        assert self.score
        load = LOAD_FUNCTION.format(function=self.function) if self.function else LOAD_PROMPT
        files = as_module("scoring", "score", self.score, SCORE_WHOLE.format(load=load, metric=metric))
        return files, {"evaluator": "scoring.py:evaluate"}

    def _scored_by_row(self, rows: Rows | Mapping[str, Rows]) -> tuple[dict[str, bytes], dict[str, Any]]:
        keys: dict[str, Any] = {"labels": self.labels, "function": f"{CODE}:{self.function}"}
        if not isinstance(rows, Mapping):
            files, keys["dataset"] = {"rows.jsonl": _jsonl(rows, "rows")}, "rows.jsonl"
        elif set(rows) == set(SPLITS):
            files = {f"{split}.jsonl": _jsonl(rows[split], f"rows[{split!r}]") for split in SPLITS}
            keys["dataset"] = [f"{split}: {split}.jsonl" for split in SPLITS]
        else:
            raise InputError("rows must be a list of dicts, or a dict of three lists: train, gate and test.")
        if callable(self.function):
            files |= as_module("predicting", "function", self.function, CALL_WITH_PROMPT, _held(rows))
            keys["function"] = "predicting.py:predict"
        if self.score:
            files |= as_module("scoring", "score", self.score, SCORE_ROW)
            keys |= {"scorer": "scoring.py:score", "hidden": "scoring.pickle"}  # its values may be answers
        return files, keys

    def _more_keys(self) -> dict[str, Setting]:
        found = {}
        for name, value in self.keys.items():
            if not (key := key_of(str(name))):
                raise InputError(f"keys holds {name!r}, which is no key of a goal file.")
            if key in OWN_KEYS:
                raise InputError(f"keys may not hold {name!r}, which follows from the other arguments.")
            require(f"keys[{name!r}]", value, str | int | float | list | tuple, "text, a number or a list")
            found[key] = value
        return found


def _check_code(source: str, function: str) -> None:
    try:
        compile(source, CODE, "exec", dont_inherit=True)
    except (SyntaxError, ValueError) as error:
        raise InputError(f"source is not valid Python: {error}.") from None
    if not (function.isidentifier() and re.search(rf"\b{function}\b", source)):
        raise InputError(f"source defines no function named {function!r}.")


def _check_call(name: str, function: Any, *arguments: str) -> None:
    wanted = f"{name} must be a function that can be called as {name}({', '.join(arguments)})"
    try:
        inspect.signature(function).bind(*arguments)
    except TypeError as error:
        raise InputError(f"{wanted}: {error}.") from None
    except ValueError:
        pass  # some built-in functions do not tell


def _held(rows: Any) -> list[object]:
    """The objects that hold rows which may be held out."""
    parts = [rows["gate"], rows["test"]] if isinstance(rows, Mapping) else [rows]
    return [*parts, *(row for part in parts if isinstance(part, list | tuple) for row in part)]


def _jsonl(rows: Any, name: str) -> bytes:
    if hasattr(rows, "to_dicts"):  # Polars
        rows = rows.to_dicts()
    elif hasattr(rows, "iterrows"):  # pandas
        rows = rows.to_dict("records")
    if isinstance(rows, str | bytes) or not isinstance(rows, Iterable):
        raise InputError(f"{name} must be a list of dicts or a data frame, not {type(rows).__name__}.")
    lines = []
    for index, row in enumerate(rows):
        require(f"{name}[{index}]", row, Mapping, "a dict")
        try:
            lines.append(json.dumps(dict(row), default=_plain) + "\n")
        except (TypeError, ValueError) as error:
            raise InputError(f"{name}[{index}] is not JSON data: {error}.") from None
    if not lines:
        raise InputError(f"{name} is empty.")
    return "".join(lines).encode()


def _plain(value: Any) -> Any:
    if hasattr(value, "isoformat"):
        return value.isoformat()
    if hasattr(value, "tolist"):
        return value.tolist()
    raise TypeError(f"it holds a {type(value).__name__}")


def _goal_text(goal: str, own: Mapping[str, Any], more: Mapping[str, Setting]) -> str:
    """Anything but a plain sentence goes in a block of code, where none of it can be read as a setting."""
    goal = goal.strip()
    sections = ["# Research Goal", goal if re.fullmatch(r"[^\W\d_][^:：\n<|]*", goal) else fenced(goal)]
    for key, value in own.items():
        if value and (key == "hidden" or key not in more):
            is_name = key in ("labels", "python")  # which may hold a space or a comma
            names = [value] if isinstance(value, str) else value
            sections.append(_section(key, [f"`{name}`" for name in names] if is_name else value))
    sections += [_section(key, value) for key, value in more.items()]
    return "\n\n".join(sections) + "\n"


def _section(key: str, value: Setting) -> str:
    if isinstance(value, bool):
        value = "yes" if value else "no"
    body = "\n".join(f"- {item}" for item in value) if isinstance(value, list | tuple) else value
    return f"## {title_of(key)}\n{body}"


def lay_out(folder: Path, files: Mapping[str, bytes]) -> None:
    for name, content in files.items():
        (folder / name).write_bytes(content)
    git.Repo.init(folder, initial_branch="main").close()
    runner = unattended(folder)
    runner.add("--all", "--force")
    runner.commit("--message", "Lay out the task")

"""The result in what an evaluator printed, wrote or returned."""

import ast
import json
import re
from collections.abc import Iterator
from contextlib import contextmanager
from dataclasses import dataclass, field, replace
from typing import Any

from ...errors import EvaluationFailed
from ...goal.model import Track
from ...text import one_line
from .base import bounded, joined
from .reported import (
    Invalid,
    MetricMissing,
    Rejected,
    as_number,
    check_verdict,
    flattened,
    needed,
    notes,
    read_result,
    reports_error,
    with_score,
)
from .results import Measurement
from .units import NUMBER, Units
from .validity import is_flag, rejecting_line

_COLOUR = re.compile(r"\x1b\[[\d;]*[A-Za-z]")
_OBJECT = re.compile(r"(?:\w+:? )?[ \t]*(\{.*(?:\n[ \t\"}\]].*)*)")
_PAIR = re.compile(r"([\w.@/-]+)\s*[:=]\s*([^\s,;|]+)[\s,;|]*")
_NAMED = re.compile(r"(\w[\w.@/ -]{0,79}?)\s*[:=]\s*(.*)")


@dataclass(frozen=True)
class Files:
    """What an evaluator wrote instead of printing it."""

    results: dict[str, Any] = field(default_factory=dict)
    verdict: dict[str, Any] = field(default_factory=dict)  # ShinkaEvolve's correct.json
    come_first: bool = False  # the command was told where to write, so they count before what it printed


@dataclass(frozen=True)
class _Statement:
    """Something in the output that may be a result."""

    data: dict[str, Any]
    start: int
    end: int
    is_object: bool = False


def read_output(
    stdout: str, track: Track, files: Files | None = None, units: Units | None = None
) -> Measurement:
    """The last result in an evaluator's standard output, with what its result `files` add."""
    text = re.sub(r"\r\n?", "\n", _COLOUR.sub("", stdout.removeprefix("\ufeff"))).rstrip()
    statements = [
        replace(found, data=flattened(found.data, track)) for found in _statements(text, track.metric)
    ]
    results = [found for found in statements if _is_result(found, track)]
    files = files or Files()
    written = flattened(files.results, track)
    with _explained(joined(notes(written), text)):
        check_verdict(flattened(files.verdict, track), track)
        if line := rejecting_line(text):
            raise Invalid("The evaluator says that the solution is invalid.", line)
        if not results or (files.come_first and track.metric in written):
            printed = {name: value for found in statements for name, value in found.data.items()}
            if not _is_result(_Statement(written, 0, 0, is_object=True), track):
                check_verdict(printed, track)
                raise MetricMissing(track.metric, printed | written)
            guarded = {name: printed[name] for name in needed(track) if name in printed}
            measurement = read_result(guarded | written, track, units or Units())
            return measurement.model_copy(update={"output": bounded(joined(notes(written), text))})
        final = results[-1]
        measurement = read_result(written | _gathered(final, statements, track), track, units or Units())
    warnings = _conflicts(results[:-1], measurement.metrics[track.metric], track)
    own_notes = notes(final.data) if final.is_object else ""
    rest = bounded(joined(notes(written), own_notes, text[: final.start] + text[final.end + 1 :]))
    return measurement.model_copy(update={"output": rest, "warnings": measurement.warnings + warnings})


def from_mapping(data: dict[str, Any], track: Track, units: Units | None = None) -> Measurement:
    """A result that a Python function returned. Its text values and artifacts become the output."""
    flat = flattened(data, track)
    with _explained(notes(flat)):
        return read_result(flat, track, units or Units()).model_copy(update={"output": bounded(notes(flat))})


@contextmanager
def _explained(output: str) -> Iterator[None]:
    try:
        yield
    except ValueError as error:
        raise EvaluationFailed(str(error), bounded(output)) from error
    except EvaluationFailed as failure:
        failure.output = bounded(output)
        raise


@contextmanager
def own_words_first(logs: str, quote: bool) -> Iterator[None]:
    """Adds `logs` to a failure. With `quote`, its reason also gets the evaluator's words."""
    try:
        yield
    except EvaluationFailed as failure:
        words = failure.words if isinstance(failure, Rejected) else ""
        failure.output = bounded(joined(words, failure.output, logs))
        if quote and words:
            failure.reason = f"{failure.reason.removesuffix('.')}: {one_line(words)[:300]}"
            failure.args = (failure.reason,)
        raise


def _statements(text: str, metric: str) -> Iterator[_Statement]:
    done = 0
    for line in re.finditer(r".+", text):
        if line.start() < done:
            continue
        if found := _object_at(text, line):
            done = found.end
            yield found
        elif data := _pairs(line[0].strip(), metric, is_last=line.end() == len(text)):
            yield _Statement(data, *line.span())


def _object_at(text: str, line: re.Match[str]) -> _Statement | None:
    """The JSON object, or printed Python dict, that starts on this line."""
    is_whole = line[0].count("{") == line[0].count("}") and line[0].rstrip().endswith("}")
    opens = line[0].startswith("{") or line[0].rstrip().endswith(": {")
    match = _OBJECT.match(text, line.start(), len(text) if opens and not is_whole else line.end())
    if not match:
        return None
    try:
        data, length = json.JSONDecoder().raw_decode(match[1])
    except (ValueError, RecursionError):
        try:
            data, length = ast.literal_eval(re.sub(r"\bnp\.\w+(?=\()", "", match[1])), len(match[1])
        except (ValueError, SyntaxError, TypeError, RecursionError, MemoryError):
            return None
    return _Statement(data, line.start(), match.start(1) + length, True) if isinstance(data, dict) else None


def _pairs(line: str, metric: str, is_last: bool) -> dict[str, Any]:
    if bare := re.fullmatch(r"METRIC(?::|\s+(?=[-+.\d]+$))([^=]*)", line):
        return {metric: bare[1]}
    if is_last and NUMBER.fullmatch(line):
        return {metric: line}
    if line.startswith(("{", '"')) and re.search(rf"[\"']{re.escape(metric)}[\"']\s*:", line):
        return {metric: None}  # a result that is cut off or garbled, so an earlier one must not count
    line = re.sub(r"^METRIC:?\s+", "", line)
    pairs, position = {}, 0
    while pair := _PAIR.match(line, position):
        pairs[pair[1]], position = pair[2], pair.end()
    if position == len(line) and (len(pairs) > 1 or "," not in line):
        return pairs
    named = _NAMED.fullmatch(line)
    return {named[1]: named[2]} if named else {}


def _is_result(found: _Statement, track: Track) -> bool:
    is_scored = "pass" in found.data and ("score" in found.data or "metric_value" in found.data)
    return track.metric in found.data or (found.is_object and (is_scored or reports_error(found.data)))


def _gathered(final: _Statement, statements: list[_Statement], track: Track) -> dict[str, Any]:
    """The final result, with the metrics that other lines add to it."""
    guarded = {"pass", *(guard.metric for guard in track.guards)}
    others = {
        name: value
        for found in statements
        for name, value in found.data.items()
        if name in guarded
        or not (final.is_object or found.is_object or as_number(value) is None)
        or (is_flag(name) and not found.is_object)
    }
    return others | final.data


def _conflicts(earlier: list[_Statement], value: float, track: Track) -> tuple[str, ...]:
    for found in reversed(earlier):
        try:
            other = as_number(with_score(found.data, track).get(track.metric))
        except ValueError:
            continue
        if other is not None and other != value:
            return (f"The evaluator printed {track.metric} as {other:g}, then as {value:g}, which counts.",)
    return ()

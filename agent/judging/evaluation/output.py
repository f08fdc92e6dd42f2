"""What an evaluator printed or returned, read as a Measurement."""

import ast
import json
import math
import re
from collections.abc import Iterator
from dataclasses import dataclass, replace
from typing import Any

from ...errors import EvaluationFailed
from ...goal.model import Track
from .datasets import made_unique
from .results import Case, Measurement

MAX_OUTPUT = 8_000
MAX_DETAIL = 2_000
MAX_METRICS = 100
PASS_IS_FALSE = (
    "The evaluator says pass: false, which is read as 'target not reached yet'. "
    "If it means 'incorrect', add 'Keep policy: pass_only' to the goal."
)

_COLOUR = re.compile(r"\x1b\[[\d;]*[A-Za-z]")
_NUMBER = re.compile(
    r"([-+]?(?:\d+(?:\.\d*)?|\.\d+)(?:e[-+]?\d+)?|[-+]?(?:nan|inf|infinity))\s?%?(\s+\(.*\))?", re.I
)
_OBJECT = re.compile(r"(?:\w+:? )?[ \t]*(\{.*(?:\n[ \t\"}\]].*)*)")
_PAIR = re.compile(r"([\w.@/-]+)\s*[:=]\s*([^\s,;|]+)[\s,;|]*")
_NAMED = re.compile(r"(\w[\w.@/ -]{0,79}?)\s*[:=]\s*(.*)")


@dataclass(frozen=True)
class _Statement:
    """Something in the output that may be a result."""

    data: dict[str, Any]
    start: int
    end: int
    is_object: bool = False


def read_output(stdout: str, track: Track) -> Measurement:
    """The last result in an evaluator's standard output."""
    text = re.sub(r"\r\n?", "\n", _COLOUR.sub("", stdout.removeprefix("\ufeff"))).rstrip()
    statements = [replace(found, data=_flat(found.data, track)) for found in _statements(text, track.metric)]
    results = [found for found in statements if _is_result(found, track)]
    if not results:
        printed = {name: value for found in statements for name, value in found.data.items()}
        raise EvaluationFailed(_missing(track.metric, printed), _bounded(text))
    final = results[-1]
    try:
        measurement = _measure(_gathered(final, statements, track), track)
    except ValueError as error:
        raise EvaluationFailed(str(error), _bounded(text)) from error
    warnings = _conflicts(results[:-1], measurement.metrics[track.metric], track)
    rest = _bounded(text[: final.start] + text[final.end + 1 :])
    return measurement.model_copy(update={"output": rest, "warnings": measurement.warnings + warnings})


def from_mapping(data: dict[str, Any], track: Track) -> Measurement:
    """A result that a Python function returned. Its text values and artifacts become the output."""
    flat = _flat(data, track)
    notes = [f"{name}: {value}" for name, value in flat.items() if not _is_metric(name, value)]
    output = _bounded("\n".join(note for note in notes if not note.startswith("cases: ")))
    try:
        return _measure(flat, track).model_copy(update={"output": output})
    except ValueError as error:
        raise EvaluationFailed(str(error), output) from error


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
    if is_last and _NUMBER.fullmatch(line):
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


def _flat(data: dict[Any, Any], track: Track) -> dict[str, Any]:
    """One level of nesting undone, and the goal's metrics spelled as the goal spells them."""
    flat: dict[str, Any] = {}
    for name, value in data.items():
        if isinstance(value, dict) and name not in ("cases", "error"):
            prefix = "" if name == "metrics" else f"{name}."
            flat |= {f"{prefix}{key}": inner for key, inner in value.items()}
        else:
            flat[str(name)] = value
    absent = {_folded(name): name for name in _needed(track) if name not in flat}
    return {absent.get(_folded(name), name): value for name, value in flat.items()}


def _folded(name: str) -> str:
    return name.casefold().replace(" ", "_").replace("-", "_")


def _needed(track: Track) -> list[str]:
    return [track.metric, *(guard.metric for guard in track.guards)]


def _is_result(found: _Statement, track: Track) -> bool:
    is_scored = "pass" in found.data and ("score" in found.data or "metric_value" in found.data)
    return track.metric in found.data or (found.is_object and (is_scored or _reports_error(found.data)))


def _reports_error(data: dict[str, Any]) -> bool:
    """A number under `error` is a metric; anything else that is not empty is a failure."""
    error = data.get("error")
    return error is True or (bool(error) and _number(error) is None)


def _gathered(final: _Statement, statements: list[_Statement], track: Track) -> dict[str, Any]:
    """The final result, with the metrics that other lines add to it."""
    guarded = {"pass", *(guard.metric for guard in track.guards)}
    others = {
        name: value
        for found in statements
        for name, value in found.data.items()
        if name in guarded or not (final.is_object or found.is_object or _number(value) is None)
    }
    return others | final.data


def _conflicts(earlier: list[_Statement], value: float, track: Track) -> tuple[str, ...]:
    for found in reversed(earlier):
        try:
            other = _number(_with_score(found.data, track).get(track.metric))
        except ValueError:
            continue
        if other is not None and other != value:
            return (f"The evaluator printed {track.metric} as {other:g}, then as {value:g}, which counts.",)
    return ()


def _measure(data: dict[str, Any], track: Track) -> Measurement:
    if _reports_error(data):
        raise ValueError("The evaluator reported an error instead of a measurement.")
    data = _with_score(data, track)
    if absent := [name for name in _needed(track) if name not in data]:
        raise ValueError(_missing(absent[0], data))
    names = [*_needed(track), *[name for name in data if _is_metric(name, data[name])][-MAX_METRICS:]]
    metrics = {name: _finite(data[name], name) for name in names}
    cases = _cases(data.get("cases"), metrics[track.metric], track)
    is_unexplained = metrics.get("pass") == 0 and "pass" not in _needed(track)
    return Measurement(metrics=metrics, cases=cases, warnings=(PASS_IS_FALSE,) if is_unexplained else ())


def _is_metric(name: str, raw: Any) -> bool:
    value = _number(raw)
    return value is not None and math.isfinite(value) and not name.startswith("artifacts.")


def _with_score(data: dict[str, Any], track: Track) -> dict[str, Any]:
    """Beside `pass`, a higher `score` is always better and `metric_value` is the metric itself."""
    is_named = track.metric in data and (track.metric != "score" or track.sign > 0)
    if "pass" not in data or is_named:
        return data
    if "metric_value" in data:
        return data | {track.metric: data["metric_value"]}
    if "score" not in data:
        return data
    score = _finite(data["score"], "score")
    if track.sign < 0 < score:
        raise ValueError(
            f"Beside 'pass', a higher 'score' is better, but the goal minimizes {track.metric}. "
            "Print the raw value as 'metric_value', or negate the score."
        )
    return data | {track.metric: track.sign * score + 0.0}


def _cases(given: Any, value: float, track: Track) -> tuple[Case, ...]:
    if not given or not isinstance(given, list):
        return ()
    if not all(isinstance(case, dict) for case in given):
        raise ValueError("Each of the evaluator's cases must be an object with an id and a score.")
    scores = [_finite(case.get("score", case.get("passed")), "the score of a case") for case in given]
    ids = ["" if case.get("id") is None else _text(case["id"]) for case in given]
    ids = made_unique([name or f"case-{number}" for number, name in enumerate(ids, 1)])
    has_pass_mark = track.sign > 0 and all(0 <= score <= 1 for score in scores)
    scale = _scale_of_mean(scores, value)
    return tuple(
        Case(
            id=name,
            score=score,
            passed=_passed(case, score, has_pass_mark),
            tags=_tags(case.get("tags") or []),
            detail=_text(case.get("detail") or ""),
            values={track.metric: score * scale} if scale else {},
        )
        for case, name, score in zip(given, ids, scores, strict=True)
    )


def _passed(case: dict[str, Any], score: float, has_pass_mark: bool) -> bool | None:
    if (given := _number(case.get("passed"))) is not None:
        return bool(given)
    return score >= 1 if has_pass_mark else None


def _tags(given: Any) -> tuple[str, ...]:
    return tuple(map(_text, given if isinstance(given, list) else [given]))


def _scale_of_mean(scores: list[float], value: float) -> int | None:
    """1 if the metric is the mean of the scores, 100 if it is that in percent, allowing for rounding."""
    mean = sum(scores) / len(scores)
    for scale, fewest_digits in ((1, 2), (100, 0)):
        roundings = (round(mean * scale, digits) for digits in range(fewest_digits, 16))
        if any(math.isclose(value, near, rel_tol=1e-6) for near in roundings):
            return scale
    return None


def _number(value: Any) -> float | None:
    if isinstance(value, bool):
        return float(value)
    if isinstance(value, int | float):
        return float(str(value))  # by way of text, an enormous integer is infinite and no error
    if not isinstance(value, str):
        return None
    match = _NUMBER.fullmatch(value.strip())
    return float(match[1]) if match else {"true": 1.0, "false": 0.0}.get(value.strip().lower())


def _finite(raw: Any, name: str) -> float:
    value = _number(raw)
    if value is None:
        raise ValueError(f"The evaluator gave no plain number for {name}. Print it with no unit.")
    if not math.isfinite(value):
        raise ValueError(f"The evaluator gave {value} for {name}, which is not a finite number.")
    return value


def _missing(metric: str, data: dict[str, Any]) -> str:
    keys = [name for name in data if _is_metric(name, data[name]) and re.fullmatch(r"[\w.@/-]{1,40}", name)]
    advice = f"It gave: {', '.join(keys[-20:])}." if keys else f"Print a line such as '{metric}: 0.5'."
    return f"The evaluator gave no {metric}. {advice}"


def _text(value: Any) -> str:
    text = value if isinstance(value, str) else json.dumps(value, ensure_ascii=False, default=str)
    return _bounded(text, MAX_DETAIL)


def _bounded(text: str, limit: int = MAX_OUTPUT) -> str:
    """The head and tail of a text, fit to be stored: JSON can smuggle in half a surrogate pair."""
    text = text.strip()
    if len(text) > limit:
        text = f"{text[: limit // 2]}\n[{len(text) - limit:,} characters left out]\n{text[-limit // 2 :]}"
    return text.encode("utf-8", "replace").decode("utf-8")

"""An evaluator's result, as a dict, read as a Measurement."""

import json
import math
import re
from dataclasses import replace
from typing import Any

from ...errors import EvaluationFailed, InputError
from ...goal.model import Track
from ..metric import YES_OR_NO, NamedMetric, named
from .base import bounded
from .datasets import made_unique, same_label
from .results import Case, Measurement
from .units import NUMBER, Units
from .validity import objection

MAX_DETAIL = 2_000
MAX_METRICS = 100
LARGEST_MISS = 1e12
PASS_IS_FALSE = (
    "The evaluator says pass: false, which is read as 'target not reached yet'. "
    "If it means 'incorrect', add 'Keep policy: pass_only' to the goal."
)


class MetricMissing(EvaluationFailed):
    def __init__(self, metric: str, data: dict[str, Any]) -> None:
        figures = {name: Units().plain(name, raw) for name, raw in data.items()}
        self.given = {name: _finite(raw, name) for name, raw in figures.items() if is_metric(name, raw)}
        names = [name for name in self.given if re.fullmatch(r"[\w.@/-]{1,40}", name)]
        advice = f"It gave: {', '.join(names[-20:])}." if names else f"Print a line such as '{metric}: 0.5'."
        super().__init__(f"The evaluator gave no {metric}. {advice}")


class Rejected(EvaluationFailed):
    """The evaluator itself says that this is no result. Its `words` may quote held-out rows."""

    def __init__(self, reason: str, words: str) -> None:
        super().__init__(reason)
        self.words = bounded(words, MAX_DETAIL)


class Invalid(Rejected):
    """The evaluator ran the solution, and found that it breaks the task's rules."""


def read_result(data: dict[str, Any], track: Track, units: Units) -> Measurement:
    """`data` has been through `flattened`."""
    check_verdict(data, track)
    data = with_score(data, track)
    if absent := [name for name in needed(track) if name not in data]:
        raise MetricMissing(absent[0], data)
    data = data | {name: units.plain(name, data[name]) for name in needed(track)}
    names = [*needed(track), *[name for name in data if is_metric(name, data[name])][-MAX_METRICS:]]
    metrics = {name: _finite(data[name], name) for name in names}
    cases = _cases(data.get("cases"), metrics[track.metric], track)
    is_unexplained = metrics.get("pass") == 0 and "pass" not in needed(track)
    return Measurement(metrics=metrics, cases=cases, warnings=(PASS_IS_FALSE,) if is_unexplained else ())


def check_verdict(data: dict[str, Any], track: Track) -> None:
    words = _text(data["error"]) if reports_error(data) and data["error"] is not True else ""
    if flag := objection({name: as_number(raw) for name, raw in data.items()}, data, track):
        raise Invalid(f"The evaluator says that the solution is invalid ({flag}).", words)
    if reports_error(data):
        raise Rejected("The evaluator reported an error instead of a measurement.", words)


def notes(data: dict[str, Any]) -> str:
    """A result's text values and artifacts."""
    shown = {name: raw for name, raw in data.items() if name != "cases" and raw not in (None, "")}
    return "\n".join(f"{name}: {raw}" for name, raw in shown.items() if not is_metric(name, raw))


def flattened(data: dict[Any, Any], track: Track) -> dict[str, Any]:
    """One level of nesting undone, and the goal's metrics spelled as the goal spells them."""
    flat: dict[str, Any] = {}
    for name, value in data.items():
        if isinstance(value, dict) and name not in ("cases", "error"):
            prefix = "" if name == "metrics" else f"{name}."
            flat |= {f"{prefix}{key}": inner for key, inner in value.items()}
        else:
            flat[str(name)] = value
    absent = {_folded(name): name for name in needed(track) if name not in flat}
    flat = {absent.get(_folded(name), name): value for name, value in flat.items()}
    # ShinkaEvolve's `private` metrics are not for the model's eyes.
    return {
        name: raw for name, raw in flat.items() if not name.startswith("private.") or name in needed(track)
    }


def _folded(name: str) -> str:
    return name.casefold().replace(" ", "_").replace("-", "_")


def needed(track: Track) -> list[str]:
    return [track.metric, *(guard.metric for guard in track.guards)]


def reports_error(data: dict[str, Any]) -> bool:
    """A number under `error` is a metric; anything else that is not empty is a failure."""
    error = data.get("error")
    return error is True or (bool(error) and as_number(error) is None)


def is_metric(name: str, raw: Any) -> bool:
    value = as_number(raw)
    return value is not None and math.isfinite(value) and not name.startswith("artifacts.")


def with_score(data: dict[str, Any], track: Track) -> dict[str, Any]:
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
    scores = [_finite(_score(case, track), "the score of a case") for case in given]
    ids = ["" if case.get("id") is None else _text(case["id"]) for case in given]
    ids = made_unique([name or f"case-{number}" for number, name in enumerate(ids, 1)])
    scale = _scale_of_mean(scores, value)
    are_marks = set(scores) <= {0, 1}
    misses = [1 - score for score in scores]
    if track.sign < 0 and are_marks and not scale and (scale := _scale_of_mean(misses, value)):
        scores = misses  # they were 1 for a right answer, and the metric is the error rate
    has_pass_mark = all(0 <= score <= 1 for score in scores) if track.sign > 0 else are_marks and bool(scale)
    cases = tuple(
        Case(
            id=name,
            score=score,
            passed=_passed(case, score == (track.sign > 0) if has_pass_mark else None),
            tags=_tags(case.get("tags") or []),
            detail=_text(case.get("detail") or ""),
            values={track.metric: score * scale} if scale else {},
        )
        for case, name, score in zip(given, ids, scores, strict=True)
    )
    return _with_answers(cases, given, value, track)


def _score(case: dict[str, Any], track: Track) -> Any:
    """In the metric's direction, where the evaluator leaves the score to us."""
    if "score" in case:
        return case["score"]
    passed, metric = as_number(case.get("passed")), named(track.metric)
    if passed is None and "label" in case and "prediction" in case:
        if metric and not metric.predicts_classes:
            return -track.sign * miss(metric, case["label"], case["prediction"])
        passed = same_label(case["label"], case["prediction"])
    return None if passed is None else bool(passed) == (track.sign > 0)


def miss(metric: NamedMetric | None, label: Any, prediction: Any) -> float:
    """How far a quantity or a probability is from its label. It only ranks the cases for the model."""
    truth = as_number(label)
    if isinstance(prediction, dict):
        truth, prediction = 1.0, next((p for name, p in prediction.items() if same_label(name, label)), 0)
    elif isinstance(prediction, list) and truth in range(len(prediction)):
        truth, prediction = 1.0, prediction[int(truth)]
    elif metric and metric.kind in ("ranking", "probability") and truth is None:
        truth = float(str(label).lower() in [yes for _, yes in YES_OR_NO])
    said = as_number(prediction)
    if truth is None or said is None or not math.isfinite(said - truth):
        return LARGEST_MISS
    return min(abs(said - truth), LARGEST_MISS)


def _with_answers(cases: tuple[Case, ...], given: list[Any], value: float, track: Track) -> tuple[Case, ...]:
    """Labels and predictions are kept only if the metric, as we compute it from them, is the evaluator's."""
    metric = named(track.metric)
    if not metric or any(case.get("label") is None or "prediction" not in case for case in given):
        return cases
    labels, predictions = ([storable_value(case[key]) for case in given] for key in ("label", "prediction"))
    try:
        scale = _scale_of_mean([metric.figure(labels, predictions)], value)
    except InputError:
        return cases
    if scale != 1:
        return cases
    answers = zip(cases, labels, predictions, strict=True)
    return tuple(replace(case, label=label, prediction=prediction) for case, label, prediction in answers)


def storable_value(value: Any) -> Any:
    """NaN and half a surrogate pair do not survive being stored, so they count as no answer."""
    try:
        json.dumps(value, allow_nan=False, ensure_ascii=False).encode()
    except ValueError:
        return None
    return value


def _passed(case: dict[str, Any], otherwise: bool | None) -> bool | None:
    given = as_number(case.get("passed"))
    return otherwise if given is None else bool(given)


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


def as_number(value: Any) -> float | None:
    if isinstance(value, bool):
        return float(value)
    if isinstance(value, int | float):
        return float(str(value))  # by way of text, an enormous integer is infinite and no error
    if not isinstance(value, str):
        return None
    match = NUMBER.fullmatch(value.strip())
    return float(match[1]) if match else {"true": 1.0, "false": 0.0}.get(value.strip().lower())


def _finite(raw: Any, name: str) -> float:
    value = as_number(raw)
    if value is None:
        raise ValueError(f"The evaluator gave no plain number for {name}.")
    if not math.isfinite(value):
        raise ValueError(f"The evaluator gave {value} for {name}, which is not a finite number.")
    return value


def _text(value: Any) -> str:
    text = value if isinstance(value, str) else json.dumps(value, ensure_ascii=False, default=str)
    return bounded(text, MAX_DETAIL)

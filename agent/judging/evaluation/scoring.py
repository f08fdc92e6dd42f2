"""Predictions for labelled rows, turned into cases and metrics. None of it runs beside the candidate."""

import json
import math
from collections import defaultdict
from collections.abc import Sequence
from dataclasses import replace
from typing import Any

from ...errors import EvaluationFailed, InputError
from ..metric import METRICS, Draws, Metric, NamedMetric, named
from .base import Setup, bounded, call
from .datasets import Row, as_json, same_label
from .reported import MAX_DETAIL, as_number, miss, storable_value
from .results import Case, Split
from .splits import Splits

NUMBER = (int, float)


class UserAggregate:
    """The goal's `Aggregate`, run on the starting code in a job of its own."""

    def __init__(self, setup: Setup, splits: Splits) -> None:
        self.setup, self.target = setup, setup.track.aggregate or ""
        self.rows = {
            split: dict(zip(rows.ids, rows.whole, strict=True)) for split, rows in splits.rows.items()
        }

    def figures(self, cases: Sequence[Case], draws: Draws) -> list[float]:
        found = (self._numbers(result) for result in self._call(cases, draws))
        return [numbers.get(self.setup.track.metric, math.nan) for numbers in found]

    def metrics(self, cases: Sequence[Case]) -> dict[str, float]:
        [result] = self._call(cases, [range(len(cases))])
        numbers, metric = self._numbers(result), self.setup.track.metric
        if metric not in numbers:
            raise EvaluationFailed(
                f"{self.target} gave no finite {metric}", result.get("error") or str(result)
            )
        return numbers

    def _call(self, cases: Sequence[Case], draws: Draws) -> list[Row]:
        rows = [self.rows[case.split][case.id] for case in cases]
        data = json.dumps([rows, [case.prediction for case in cases], [list(map(int, one)) for one in draws]])
        return list(call(self.setup.executor, self.setup.trusted, "aggregate", self.target, data.encode())[0])

    def _numbers(self, result: Row) -> dict[str, float]:
        value = result.get("value")
        given = value if isinstance(value, dict) else {self.setup.track.metric: value}
        return {name: float(v) for name, v in given.items() if isinstance(v, NUMBER) and math.isfinite(v)}


class Scoring:
    def __init__(self, setup: Setup, splits: Splits) -> None:
        track = self.track = setup.track
        self.setup, self.splits = setup, splits
        self.label = splits.labels[0] if len(splits.labels) == 1 else None
        self.own = UserAggregate(setup, splits) if track.aggregate else None
        self.needed = [track.metric, *(guard.metric for guard in track.guards)]
        self.metric = None if track.scorer or track.aggregate else self._checked()
        self.is_mean = not self.own and (not self.metric or self.metric.kind == "match")
        self.aggregate: Metric | None = None if self.is_mean else self.own or self.metric
        self.keeps_answers = not self.is_mean or any(map(named, self.needed[1:]))
        labels = [as_number(row.get(self.label or "")) for row in splits.rows["train"].whole]
        self.has_quantities = None not in labels and any(label and label % 1 for label in labels)

    def _checked(self) -> NamedMetric | None:
        """The goal's metric, once it and the guards are known to fit the labels."""
        if not self.splits.labels:
            raise InputError("Name the dataset's Labels, add a Scorer, or write `Metric: seconds`.")
        if not self.label:
            raise InputError(f"Labels names several fields ({', '.join(self.splits.labels)}): add a Scorer.")
        directions = [self.track.direction, *(None for _ in self.track.guards)]
        for name, direction in zip(self.needed, directions, strict=True):
            if not (metric := named(name)):
                raise InputError(
                    f"There is no built-in metric named '{name}'. Add a Scorer or an Aggregate that "
                    f"computes it, or use one of: {', '.join(METRICS)}."
                )
            if direction not in (None, metric.direction):
                raise InputError(
                    f"The goal says to {direction} {name}, which is a metric to {metric.direction}."
                )
            for rows in self.splits.rows.values():
                metric.check([row[self.label] for row in rows.whole])
        return named(self.track.metric)

    def cases(self, split: Split, places: Sequence[int], answers: Sequence[Row]) -> list[Case]:
        """For the rows at these places in the split. An answer holds a `value` or an `error`."""
        rows = [self.splits.rows[split].whole[place] for place in places]
        predictions = [answer.get("value") for answer in answers]
        if self.track.scorer:
            labelled = ",".join(self.splits.rows[split].labelled[place] for place in places)
            data = f"[[{labelled}],{json.dumps(predictions)}]".encode()
            scores = call(self.setup.executor, self.setup.trusted, "score", self.track.scorer, data)[0]
            cases = [self._scored(split, *parts) for parts in zip(places, scores, strict=True)]
        else:
            cases = [self._compared(split, *parts) for parts in zip(places, predictions, strict=True)]
        for case, place, row, answer in zip(cases, places, rows, answers, strict=True):
            case.raised = "error" in answer
            if self.keeps_answers:
                case.label, case.prediction = row.get(self.label or ""), storable_value(answer.get("value"))
            if split == "train":  # only a train case is ever shown, so the others hold figures alone
                tags = (*case.tags, "raised") if case.raised else case.tags
                case.tags = tuple(bounded(str(tag), MAX_DETAIL) for tag in tags)
                case.detail = bounded(f"{case.detail}\n{answer.get('error', '')}")
                case.input = self.splits.rows[split].inputs[place]
        return cases

    def _compared(self, split: Split, place: int, predicted: Any) -> Case:
        rows = self.splits.rows[split]
        expected = rows.whole[place].get(self.label or "")
        case = Case(rows.ids[place], 0.0, split=split)
        if self.has_quantities if self.own else self.metric and not self.metric.predicts_classes:
            case.score = -self.track.sign * miss(self.metric, expected, predicted)
        elif self.label:
            case.passed = same_label(expected, predicted)
            case.score = float(case.passed == (self.track.sign > 0))
        if self.is_mean:
            case.values = {self.track.metric: case.score}
        if split == "train":
            case.tags = (f"expected {expected}"[:60],) if case.passed is False else ()
            wanted = f"expected {as_json(expected)}, " if self.label else ""
            case.detail = (
                f"rightly {as_json(expected)}" if case.passed else f"{wanted}got {as_json(predicted)}"
            )
        return case

    def _scored(self, split: Split, place: int, scored: Any) -> Case:
        metric, row_id = self.track.metric, self.splits.rows[split].ids[place]
        scored = scored if isinstance(scored, dict) else {metric: scored}
        values = {k: float(v) for k, v in scored.items() if isinstance(v, NUMBER) and k != "passed"}
        if (metric not in values and self.is_mean) or not all(map(math.isfinite, values.values())):
            reason = f"the scorer gave no finite {metric} for a row (it gave: {', '.join(scored)})"
            raise EvaluationFailed(reason, f"{row_id}: {as_json(scored)}")
        score = values.get(metric, 0.0)
        has_pass_mark = metric in values and self.track.sign > 0 and 0 <= score <= 1
        passed = scored.get("passed", score == 1 if has_pass_mark else None)
        tags = scored.get("tags") or []
        if not isinstance(tags, list) or passed not in (True, False, None):
            reason = "the scorer must give `tags` as a list, and `passed` as true or false"
            raise EvaluationFailed(reason, f"{row_id}: {as_json(scored)}")
        if not self.is_mean:
            values.pop(metric, None)
        case = Case(row_id, score, None if passed is None else bool(passed), values=values, split=split)
        if split == "train":
            return replace(case, tags=tuple(tags), detail=str(scored.get("detail", "")))
        return case

    def metrics(self, cases: Sequence[Case]) -> dict[str, float]:
        columns = defaultdict(list)
        for case in cases:
            for name, value in case.values.items():
                columns[name].append(value)
        metrics = {
            name: math.fsum(values) / (1 if name == "cost_usd" else len(values))
            for name, values in columns.items()
        }
        metrics |= self.own.metrics(cases) if self.own else {}
        for name in (name for name in self.needed if name not in metrics):
            if not (self.label and (metric := named(name))):
                raise EvaluationFailed(f"no row has a value for {name} (found: {', '.join(metrics)})")
            [metrics[name]] = metric.figures(cases, [range(len(cases))])
            if not math.isfinite(metrics[name]):
                raise EvaluationFailed(f"{name} cannot be computed on these {len(cases)} rows")
        return metrics

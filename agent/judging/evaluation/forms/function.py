"""The function evaluator: the candidate sees rows without labels, and is scored in another process."""

import json
import math
from collections import defaultdict
from concurrent.futures import ThreadPoolExecutor
from dataclasses import dataclass
from typing import TYPE_CHECKING, Any

from ....errors import EvaluationFailed, InputError
from ....goal.model import Track
from ....sandbox.base import Job

if TYPE_CHECKING:
    from ...metric import Metric
from ..base import RaisedOnEveryRow, Screen, Setup, call, printed
from ..datasets import Row, label_fields, read_rows, row_ids, same_label, split_rows
from ..results import SPLITS, Case, DataCard, Measurement, Split

NUMBER = (int, float)


as_json = json.JSONEncoder(ensure_ascii=False, separators=(",", ":")).encode


def fits(track: Track) -> bool:
    return not track.evaluator


def _text(value: object) -> str:
    """A prediction may hold half a surrogate pair, which no file can."""
    return str(value).encode(errors="replace").decode()


@dataclass(frozen=True)
class Rows:
    """One split, encoded once."""

    ids: list[str]
    inputs: list[str]
    labelled: bytes  # for a scorer
    expected: list[Any]  # without one


class FunctionEvaluator:
    held_out = True
    labels_isolated = True
    timed = False
    aggregate: "Metric | None" = None

    def __init__(self, setup: Setup) -> None:
        track = self.track = setup.track
        self.executor, self.folder, self.trusted = setup.executor, setup.folder, setup.trusted
        splits = self._load()
        self.labels = label_fields([row for rows in splits.values() for row in rows], track.labels)
        if not track.scorer and len(self.labels) > 1:
            raise InputError(f"Labels names several fields ({', '.join(self.labels)}): add a Scorer.")
        self.rows = {split: self._encode(rows) for split, rows in splits.items()}
        self.train_rows = "".join(f"{json.dumps(row)}\n" for row in splits["train"]).encode()
        sample = splits["train"][0]
        self.card = DataCard(
            sizes={split: len(rows) for split, rows in splits.items()},
            fields={name: type(value).__name__ for name, value in sample.items()},
            labels=self.labels,
            sample=sample,
        )

    def _load(self) -> dict[Split, list[Row]]:
        sources = self.track.dataset
        if len(sources) == 1 and ".py:" not in sources[0]:
            rows = self._read(sources[0], "train")
            return split_rows(rows, label_fields(rows, self.track.labels), self.track.group)
        with ThreadPoolExecutor() as pool:
            return dict(zip(SPLITS, pool.map(self._read, sources * 3, SPLITS), strict=True))

    def _read(self, source: str, split: Split) -> list[Row]:
        if ".py:" not in source:
            return read_rows(self.folder / source, source, self.track.labels)
        try:
            rows, _ = call(self.executor, self.trusted, "generate", source, as_json(split).encode())
        except EvaluationFailed as failure:
            raise InputError(f"The generator failed: {failure.reason}.\n{failure.output}") from None
        if not rows or not all(isinstance(row, dict) for row in rows):
            raise InputError(f"{source}({split!r}) must give one or more rows, each a dict.")
        return list(rows)

    def _encode(self, rows: list[Row]) -> Rows:
        inputs = [{name: value for name, value in row.items() if name not in self.labels} for row in rows]
        scorer = self.track.scorer
        return Rows(
            ids=row_ids(inputs),
            inputs=[as_json(row) for row in inputs],
            labelled=as_json(rows).encode() if scorer else b"",
            expected=[] if scorer else [row[self.labels[0]] for row in rows],
        )

    def profile(self, job: Job) -> Job | None:
        return None

    def measure(
        self, job: Job, split: Split, seed: int, worth_finishing: Screen | None = None
    ) -> Measurement:
        rows, function = self.rows[split], self.track.function or ""
        mode = "predict-online" if self.track.network else "predict"
        answers, outcome = call(self.executor, job, mode, function, f"[{','.join(rows.inputs)}]".encode())
        whole = isinstance(answers, list) and len(answers) == len(rows.ids)
        if not whole or not all(isinstance(answer, dict) for answer in answers):
            raise EvaluationFailed(f"{function} did not answer every row", printed(outcome))
        if all("error" in answer for answer in answers):
            raise RaisedOnEveryRow(f"{function} raised an exception on every row", str(answers[0]["error"]))
        scores = self._score(rows, [answer.get("value") for answer in answers], explain=split == "train")
        cases = tuple(
            self._case(split, *parts) for parts in zip(rows.ids, rows.inputs, answers, scores, strict=True)
        )
        return Measurement(metrics=self._means(cases), cases=cases, seconds=outcome.seconds)

    def _score(self, rows: Rows, predictions: list[Any], explain: bool) -> list[Any]:
        if self.track.scorer:
            data = b"[%b,%b]" % (rows.labelled, json.dumps(predictions).encode())
            return list(call(self.executor, self.trusted, "score", self.track.scorer, data)[0])
        return list(map(self._explained if explain else same_label, rows.expected, predictions))

    def _explained(self, expected: Any, predicted: Any) -> dict[str, Any]:
        if same_label(expected, predicted):
            return {self.track.metric: True, "detail": f"rightly {as_json(expected)}"}
        return {
            self.track.metric: False,
            "tags": [f"expected {expected}"[:60]],
            "detail": f"expected {as_json(expected)}, got {as_json(predicted)}",
        }

    def _case(self, split: Split, row_id: str, row: str, answer: Row, scored: Any) -> Case:
        """Only a train case is ever shown, so the others hold figures alone."""
        metric = self.track.metric
        scored = scored if isinstance(scored, dict) else {metric: scored}
        values = {k: float(v) for k, v in scored.items() if isinstance(v, NUMBER) and k != "passed"}
        if metric not in values or not all(map(math.isfinite, values.values())):
            reason = f"the scorer gave no finite {metric} for a row (it gave: {', '.join(scored)})"
            raise EvaluationFailed(reason, f"{row_id}: {as_json(scored)}")
        score, raised = values[metric], "error" in answer
        has_pass_mark = self.track.direction == "maximize" and 0 <= score <= 1
        passed = scored.get("passed", score == 1 if has_pass_mark else None)
        tags = scored.get("tags") or []
        if not isinstance(tags, list) or passed not in (True, False, None):
            reason = "the scorer must give `tags` as a list, and `passed` as true or false"
            raise EvaluationFailed(reason, f"{row_id}: {as_json(scored)}")
        passed = None if passed is None else bool(passed)
        case = Case(row_id, score, passed, values=values, split=split, raised=raised)
        if split == "train":
            case.tags = tuple(map(_text, [*tags, "raised"] if raised else tags))
            case.detail = _text(f"{scored.get('detail', '')}\n{answer.get('error', '')}".strip())
            case.input = row
        return case

    def _means(self, cases: tuple[Case, ...]) -> dict[str, float]:
        columns = defaultdict(list)
        for case in cases:
            for name, value in case.values.items():
                columns[name].append(value)
        if missing := [guard.metric for guard in self.track.guards if guard.metric not in columns]:
            raise EvaluationFailed(f"no row has a value for {missing[0]} (found: {', '.join(columns)})")
        return {
            name: math.fsum(values) / (1 if name == "cost_usd" else len(values))
            for name, values in columns.items()
        }


create = FunctionEvaluator

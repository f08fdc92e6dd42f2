"""`Metric: seconds` on rows without labels: the harness times the function and checks its answers."""

import json
import math
import random
import shlex
import statistics
import threading
from collections.abc import Iterator
from dataclasses import replace
from typing import Any

from ....errors import EvaluationFailed, InputError
from ....goal.model import TIMED, Track
from ....sandbox.base import Job
from ....text import clip, count
from ...metric import Metric
from ..base import SCRIPTS, RaisedOnEveryRow, Screen, Setup, bounded, call_job, succeeded, with_costs
from ..datasets import Row, as_json
from ..passes import Lap, Timing, undisturbed
from ..profiling import profiled_call
from ..results import Case, Measurement, Split
from ..splits import Splits

RELATIVE_TOLERANCE, NEAR_ZERO = 1e-6, 1e-9
LOAD_FACTOR, LOAD_SLACK = 2, 0.01  # importing may take this many times the starting code's, plus seconds
SHOWN = 600  # characters of a row or an answer


def fits(track: Track) -> bool:
    is_scored = track.evaluator or track.labels or track.scorer or track.aggregate
    return not is_scored and track.metric.casefold() == TIMED


class TimedEvaluator:
    held_out = True
    labels_isolated = True
    timed = True
    aggregate: Metric | None = None

    def __init__(self, setup: Setup) -> None:
        track = self.track = setup.track
        if track.sign > 0 or track.fit or track.guards:
            raise InputError(
                "With `Metric: seconds` and no Labels, the harness times the function. "
                "The goal must minimize, and can have no Fit and no guard other than code_size."
            )
        self.setup, self.function = setup, track.function or ""
        self.splits = Splits(setup, each_input_once=True)
        self.card, self.train_rows = self.splits.card, self.splits.train_rows
        self._references: dict[Split, Timing] = {}
        self._lock = threading.Lock()

    def measure(
        self, job: Job, split: Split, seed: int, worth_finishing: Screen | None = None
    ) -> Measurement:
        passes, timing = undisturbed(lambda: self._time(job, split, seed))
        is_start = self.setup.is_start(job)
        with self._lock:
            if split not in self._references:
                start = replace(job, changes=self.setup.trusted.changes)
                self._references[split] = self._usable(timing if is_start else self._time(start, split, seed))
        reference = self._references[split]
        for one in passes:
            self._check(split, one, reference, is_start)
        # Work moved to import time is still work, so it is shared out among the rows.
        moved = max(0.0, timing.load_seconds - LOAD_FACTOR * reference.load_seconds - LOAD_SLACK)
        rows, cases = self.splits.rows[split], []
        for place, seconds in enumerate(timing.seconds):
            seconds += moved / len(rows.ids)
            case = Case(rows.ids[place], seconds, values={self.track.metric: seconds}, split=split)
            if split == "train":
                case.input, case.detail = rows.inputs[place], f"took {seconds:.3g} s"
            cases.append(case)
        measurement = Measurement(
            metrics={self.track.metric: statistics.fmean(case.score for case in cases)},
            cases=tuple(cases),
            rows=len(cases) * len(passes),
            output=bounded(timing.outcome.stderr) if split == "train" else "",
        )
        return with_costs(measurement, timing.outcome)

    def _time(self, job: Job, split: Split, seed: int) -> Timing:
        rows = self.splits.rows[split]
        order = random.Random(seed).sample(rows.order, len(rows.order))
        request = {
            "worker": (SCRIPTS / "call.py").read_text(encoding="utf-8"),
            "target": self.function,
            "rows": [rows.inputs[row] for row in order],
        }
        # With -I and -S, no file of the project is imported into the process that holds the clock.
        clock = f"exec python -I -S -c {shlex.quote((SCRIPTS / 'clock.py').read_text(encoding='utf-8'))}"
        outcome = self.setup.executor.run(replace(job, command=clock, stdin=json.dumps(request).encode()))
        report, *answers = succeeded(outcome, self.function).stdout.removesuffix("\n").split("\n")
        if len(answers) != len(order) or "[... output cut ...]" in answers:
            raise EvaluationFailed(f"the answers of {self.function} come to more than 64 MB. Use fewer rows")
        load, *laps = map(Lap, *json.loads(report))
        turns = sorted(range(len(order)), key=order.__getitem__)
        return Timing((load, *(laps[n] for n in turns)), [answers[n] for n in turns], outcome)

    def _usable(self, reference: Timing) -> Timing:
        answers = list(map(_parsed, reference.answers))
        if all("error" in answer for answer in answers):
            raise RaisedOnEveryRow(f"{self.function} raised an exception on every row", answers[0]["error"])
        if all(answer.get("value") is None for answer in answers):
            raise InputError(
                f"{self.function} returns None for every row, so a faster version could not be checked. "
                "Return what it computes."
            )
        return reference

    def _check(self, split: Split, timing: Timing, reference: Timing, is_start: bool) -> None:
        differing = {
            place: (_parsed(expected), _parsed(given))
            for place, (expected, given) in enumerate(zip(reference.answers, timing.answers, strict=True))
            if expected != given
        }
        if not differing:
            return
        sizes = (abs(number) for answer in reference.answers for number in _floats(_parsed(answer)))
        near_zero = NEAR_ZERO * min(1.0, max(filter(math.isfinite, sizes), default=0.0))
        wrong = [place for place, pair in differing.items() if not _same_answer(*pair, near_zero)]
        if not wrong:
            return
        place = min(wrong, key=lambda place: len(self.splits.rows[split].inputs[place]))
        expected, given = (
            clip(one.get("error") or as_json(one.get("value")), SHOWN) for one in differing[place]
        )
        example = (
            f"Row: {clip(self.splits.rows[split].inputs[place], SHOWN)}\nExpected: {expected}\nGot: {given}"
        )
        reason = (
            f"{self.function} answered {count(len(wrong), f'{split} row')} differently from the starting code"
        )
        if is_start:
            reason = f"{self.function} gives other answers in each run, so a faster one could not be checked"
        raise EvaluationFailed(reason, bounded(example) if split == "train" else "")

    def profile(self, job: Job, ids: frozenset[str] = frozenset()) -> Job | None:
        train = self.splits.rows["train"]
        rows = ",".join(train.inputs[row] for row in train.order if not ids or train.ids[row] in ids)
        return profiled_call(call_job(job, "predict", self.function, f'{{"rows":[{rows}]}}'.encode()))


def _parsed(line: str) -> Row:
    try:
        answer = json.loads(line)
    except (ValueError, RecursionError):
        answer = None
    is_sound = isinstance(answer, dict) and isinstance(answer.get("error", ""), str)
    return answer if is_sound else {"error": "an answer that is not JSON"}


def _floats(value: Any) -> Iterator[float]:
    if isinstance(value, float):
        yield value
    elif isinstance(value, list | dict):
        for item in value.values() if isinstance(value, dict) else value:
            yield from _floats(item)


def _same_answer(expected: Row, given: Row, near_zero: float) -> bool:
    """Where the starting code raises, the candidate must raise the same kind of exception."""
    if "error" in expected or "error" in given:
        return "kind" in expected and expected["kind"] == given.get("kind")
    return _same(expected.get("value"), given.get("value"), near_zero)


def _same(expected: Any, given: Any, near_zero: float) -> bool:
    if isinstance(expected, float) and type(given) in (int, float):
        given = float(str(given))  # by way of text, an enormous integer is infinite and no error
        both_nan = math.isnan(expected) and math.isnan(given)
        return both_nan or math.isclose(expected, given, rel_tol=RELATIVE_TOLERANCE, abs_tol=near_zero)
    if isinstance(expected, list) and isinstance(given, list) and len(expected) == len(given):
        return all(_same(*pair, near_zero) for pair in zip(expected, given, strict=True))
    if isinstance(expected, dict) and isinstance(given, dict) and expected.keys() == given.keys():
        return all(_same(value, given[key], near_zero) for key, value in expected.items())
    return bool(expected == given) and isinstance(expected, bool) == isinstance(given, bool)


create = TimedEvaluator

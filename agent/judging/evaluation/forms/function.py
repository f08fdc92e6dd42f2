"""The function evaluator: the candidate sees rows without labels, and is scored in another process."""

import contextlib
from collections.abc import Sequence
from dataclasses import dataclass

from ....errors import EvaluationFailed, InputError
from ....goal.model import Track
from ....sandbox.base import Job, Outcome
from ..base import RaisedOnEveryRow, Screen, Setup, bounded, call, call_job, joined, printed, with_costs
from ..datasets import Row, as_json
from ..memory import short_hash
from ..profiling import profiled_call
from ..results import Case, Measurement, Split
from ..scoring import Scoring
from ..splits import Splits
from . import timed

FOLDS = 5
SLOW = 10.0  # seconds for the train rows, from which they are screened
FIRST_SHARE, FEWEST_FIRST_ROWS = 4, 12  # a quarter of the rows is screened, and at least so many


def fits(track: Track) -> bool:
    return not track.evaluator and not timed.fits(track)


@dataclass(frozen=True)
class Batch:
    """The work of one job, as places in a split."""

    rows: Sequence[int]
    fit_on: Sequence[int] = ()  # train rows


class FunctionEvaluator:
    held_out = True
    labels_isolated = True
    timed = False

    def __init__(self, setup: Setup) -> None:
        self.setup, self.track, self.function = setup, setup.track, setup.track.function or ""
        self.splits = Splits(setup)
        self.card, self.train_rows = self.splits.card, self.splits.train_rows
        self.scoring = Scoring(setup, self.splits)
        self.aggregate = self.scoring.aggregate
        self.folds = self._folds() if self.track.fit else []
        self.costly = self.track.network

    def _folds(self) -> list[Batch]:
        """Each train row is predicted by a fit on the other folds, in a job that starts clean."""
        train = self.splits.rows["train"]
        groups = sorted(set(train.groups), key=short_hash)
        if len(groups) < 2:
            raise InputError("Fit needs train rows from two or more groups. Add rows, or change Group.")
        fold_of = {group: number % FOLDS for number, group in enumerate(groups)}
        return [
            Batch(
                rows=[row for row in train.order if fold_of[train.groups[row]] == fold],
                fit_on=[row for row in train.order if fold_of[train.groups[row]] != fold],
            )
            for fold in range(min(FOLDS, len(groups)))
        ]

    def _batches(self, split: Split, screened: bool) -> list[Batch]:
        order = self.splits.rows[split].order
        if self.folds:
            return self.folds if split == "train" else [Batch(order, self.splits.rows["train"].order)]
        first = max(FEWEST_FIRST_ROWS, len(order) // FIRST_SHARE)
        if screened and len(order) >= 2 * first:
            return [Batch(order[:first]), Batch(order[first:])]
        return [Batch(order)]

    def measure(
        self, job: Job, split: Split, seed: int, worth_finishing: Screen | None = None
    ) -> Measurement:
        screen = worth_finishing if split == "train" and self.costly else None
        cases: dict[int, Case] = {}
        outcomes: list[Outcome] = []
        errors: list[str] = []
        for batch in self._batches(split, screened=bool(screen)):
            if cases and screen and (stopped := self._screened_out(split, cases, outcomes, screen)):
                return stopped
            answers, outcome = self._predict(job, split, batch)
            outcomes.append(outcome)
            errors += [str(answer["error"]) for answer in answers if "error" in answer]
            if len(errors) == self.card.sizes[split]:
                raise RaisedOnEveryRow(f"{self.function} raised an exception on every row", errors[0])
            cases.update(zip(batch.rows, self.scoring.cases(split, batch.rows, answers), strict=True))
        measurement = self._measurement(split, cases, outcomes)
        self.costly |= measurement.seconds >= SLOW
        return measurement

    def _screened_out(
        self, split: Split, cases: dict[int, Case], outcomes: list[Outcome], screen: Screen
    ) -> Measurement | None:
        with contextlib.suppress(EvaluationFailed):  # so few rows may have no figure
            first = self._measurement(split, cases, outcomes).model_copy(update={"partial": True})
            return None if screen(first) else first
        return None

    def _input(self, split: Split, batch: Batch) -> bytes:
        rows = ",".join(self.splits.rows[split].inputs[row] for row in batch.rows)
        train = ",".join(self.splits.train[row] for row in batch.fit_on)
        return f'{{"fit":{as_json(self.track.fit)},"train":[{train}],"rows":[{rows}]}}'.encode()

    def _predict(self, job: Job, split: Split, batch: Batch) -> tuple[list[Row], Outcome]:
        mode = "predict-online" if self.track.network else "predict"
        answers, outcome = call(self.setup.executor, job, mode, self.function, self._input(split, batch))
        whole = isinstance(answers, list) and len(answers) == len(batch.rows)
        if not whole or not all(isinstance(answer, dict) for answer in answers):
            raise EvaluationFailed(f"{self.function} did not answer every row", printed(outcome))
        return answers, outcome

    def _measurement(self, split: Split, found: dict[int, Case], outcomes: list[Outcome]) -> Measurement:
        cases = tuple(found[place] for place in sorted(found))
        measurement = Measurement(
            metrics=self.scoring.metrics(cases),
            cases=cases,
            rows=len(cases),
            output=bounded(joined(*map(printed, outcomes))) if split == "train" else "",
        )
        return with_costs(measurement, *outcomes)

    def profile(self, job: Job, ids: frozenset[str] = frozenset()) -> Job | None:
        if self.track.network:  # its rows cost money, and its time is spent waiting
            return None
        train = self.splits.rows["train"]
        rows = [row for row in train.order if not ids or train.ids[row] in ids]
        batch = Batch(rows, train.order if self.folds else ())
        return profiled_call(call_job(job, "predict", self.function, self._input("train", batch)))


create = FunctionEvaluator

"""A track's train cases with their inputs, which the record stores only once."""

import json
from collections.abc import Iterable
from contextlib import suppress
from dataclasses import dataclass, replace
from functools import cached_property

from ..journal.events import START
from ..journal.store import Recording
from ..judging.evaluation.results import Case
from ..text import laid_out, number
from .standing import Standing


def caption(case: Case) -> str:
    return ", ".join([f"Case {case.id}", f"score {number(case.score)}", *case.tags])


def description(case: Case) -> str:
    given = case.input
    with suppress(ValueError, RecursionError):
        given = laid_out(json.loads(given))
    return "\n\n".join(filter(None, [given, case.detail])) or "No detail was given."


@dataclass(frozen=True)
class ListedCase:
    case: Case
    marks: tuple[str, ...]  # how it stands now, and how that differs from the start


class TrainCases:
    def __init__(self, standing: Standing, recording: Recording) -> None:
        self.standing, self.recording = standing, recording

    @cached_property
    def start(self) -> dict[str, Case]:
        """Empty where the record has no list of cases."""
        stored = self.recording.cases(self.standing.name, START)
        return {case.id: case for case in stored.cases} if stored else {}

    def changed_by(self, candidate: str) -> dict[str, Case]:
        stored = self.recording.cases(self.standing.name, candidate)
        return {
            case.id: replace(case, input=self.start[case.id].input) if case.id in self.start else case
            for case in (stored.cases if stored else ())
        }

    def worst_first(self, cases: Iterable[Case]) -> list[Case]:
        return sorted(
            cases, key=lambda case: (case.passed is not False, self.standing.goal.sign * case.score)
        )

    def of_kept_code(self) -> list[ListedCase]:
        now = dict(self.start)
        for candidate in self.standing.kept_ids:
            now |= self.changed_by(candidate)
        if train := self.standing.train(self.standing.history.line.kept.id):
            now |= {case.id: case for case in train.hard_cases}
        return [ListedCase(case, self._marks(case)) for case in self.worst_first(now.values())]

    def _marks(self, case: Case) -> tuple[str, ...]:
        first = self.start.get(case.id, case)
        if case.passed is None:
            gain = self.standing.goal.sign * (case.score - first.score)
            return ("better" if gain > 0 else "worse" if gain < 0 else "unchanged",)
        flipped = ("fixed" if case.passed else "broken",) if case.passed != first.passed else ()
        return ("passing" if case.passed else "failing", *flipped)

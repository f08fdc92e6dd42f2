"""What a round's entry says. The terminal, Markdown and HTML only lay these sections out."""

from collections.abc import Iterable, Sequence
from dataclasses import asdict, dataclass, field
from typing import Any

from ..goal.model import Track
from ..journal.events import AttemptFinished, ModelCalled, Reviewed
from ..journal.state import State
from ..judging.baseline import TrainState
from ..judging.evaluation.results import Case
from ..judging.gate.evidence import Change
from ..text import count, estimate, number
from .summary import change_of

IDS_NAMED = 12
CASES_SHOWN = 3


@dataclass(frozen=True)
class Code:
    caption: str
    text: str
    language: str = "text"
    aside: bool = False  # folded on a page, left out of the terminal


@dataclass(frozen=True)
class Section:
    title: str
    lines: Sequence[str] = ()
    table: Sequence[Sequence[str]] = ()  # the first row is the head
    code: Sequence[Code] = ()


def changes_table(changes: dict[str, Change]) -> list[list[str]]:
    rows = [
        [name, estimate(change.before), estimate(change.after), estimate(change.delta, "+")]
        for name, change in changes.items()
    ]
    return [["Metric", "Before", "After", "Change (95% interval)"], *rows]


def case_code(case: Case) -> Code:
    caption = ", ".join([f"Case {case.id}", f"score {number(case.score)}", *case.tags])
    return Code(caption, "\n".join(filter(None, [case.input, case.detail])) or "No detail was given.")


def _cases(verb: str, ids: Sequence[str]) -> str:
    names = ", ".join(ids[:IDS_NAMED]) + (", ..." if len(ids) > IDS_NAMED else "")
    return f"{verb} {count(len(ids), 'train case')}{': ' if ids else '.'}{names}"


def _patch(attempt: AttemptFinished) -> Iterable[Section]:
    label = [f"Label: {attempt.label}"] if attempt.label else []
    yield Section("Diagnosis", [*(attempt.diagnosis or "None was given.").split("\n\n"), *label])
    if attempt.diff:
        commit = f"Commit {attempt.commit[:7]}" if attempt.commit else "Patch"
        yield Section("What changed", code=[Code(commit, attempt.diff, "diff")])
    else:
        yield Section("What changed", ["Nothing: no patch was applied."])
    if attempt.test:
        yield Section("Regression test", code=[Code(attempt.test_path or "Test", attempt.test, "python")])
    for amended in attempt.amendments:
        versions = [Code("Old", amended.old, "python"), Code("New", amended.new, "python")]
        yield Section("Earlier assertion changed", [amended.test, f"Why: {amended.reason}"], code=versions)


def _starting_point(miss: AttemptFinished) -> Section:
    guards = ", ".join(miss.verdict.broken_guards if miss.verdict else ())
    origin = f"The patch of round {miss.round}, which gained but broke the guard on {guards}."
    return Section("Starting point", [f"{origin} The two are judged as one change."])


def _checks(attempt: AttemptFinished) -> Section:
    if not attempt.checks:
        return Section("Checks", ["None was run."])
    rows = [[c.name, c.command, c.result, "yes" if c.ok else "NO"] for c in attempt.checks]
    outputs = [Code(f"Output: {c.name}", c.output, aside=c.ok) for c in attempt.checks if c.output]
    return Section("Checks", table=[["Check", "Command", "Result", "As required"], *rows], code=outputs)


def _comparison(attempt: AttemptFinished, track: Track, context: Sequence[str]) -> Section:
    if attempt.verdict is None:
        return Section("Comparison", [*context, "This patch has no measurement."])
    lines = [*context, f"Measured on gate, against the best kept code; {track.direction} {track.metric}."]
    if attempt.verdict.broken_guards:
        lines.append(f"Guards broken: {', '.join(attempt.verdict.broken_guards)}")
    if attempt.includes:
        lines.append(f"Judged together with {', '.join(attempt.includes)}.")
    if attempt.train and attempt.train.cases:
        lines += [_cases("Fixed", attempt.fixed), _cases("Broke", attempt.broken)]
    return Section("Comparison", lines, changes_table(attempt.verdict.changes))


def proposal_sections(attempt: AttemptFinished, track: Track, context: Sequence[str] = ()) -> list[Section]:
    """What a reviewer needs."""
    sections = [*_patch(attempt), _checks(attempt), _comparison(attempt, track, context)]
    if attempt.warnings:
        sections.append(Section("Warnings", attempt.warnings))
    sections.append(Section("Needs a person's decision", [attempt.needs_decision or "Nothing."]))
    sections.append(Section("Could not be checked", attempt.unchecked or ["Nothing was noted."]))
    return sections


@dataclass(frozen=True)
class Entry:
    """An attempt in its place in the run."""

    attempt: AttemptFinished
    track: Track
    previous: Sequence["Entry"]  # the round before
    train: TrainState | None  # the patched code's, or else that of the code that stands
    calls: Sequence[ModelCalled]
    reviews: Sequence[Reviewed]
    mends: AttemptFinished | None  # the near miss whose patch this one starts from

    @property
    def change(self) -> Change | None:
        return change_of(self.attempt, self.track.metric)

    @property
    def brief(self) -> str:
        score = f", {self.track.metric} {number(self.change.after.value)}" if self.change else ""
        return self.attempt.status + score

    def sections(self) -> list[Section]:
        before = "; ".join(entry.brief for entry in self.previous) or "the baseline"
        sections = proposal_sections(self.attempt, self.track, [f"The round before: {before}."])
        if self.mends:
            sections.insert(1, _starting_point(self.mends))
        sections.insert(-2, self._still_failing())
        if self.reviews:
            decisions = [": ".join(filter(None, [r.decision, r.reason])) for r in self.reviews]
            sections.append(Section("Review", decisions))
        if self.attempt.errors:
            errors = [Code(f"Error {n}", error) for n, error in enumerate(self.attempt.errors, 1)]
            sections.append(Section("Sent back to the model", code=errors))
        return sections

    def _still_failing(self) -> Section:
        if self.train is None or not self.train.cases:
            return Section("Still failing", ["The evaluator reports no cases."])
        tree = "with this patch" if self.attempt.train else "in the code that stands"
        line = f"{self.train.failing:,} of {count(self.train.cases, 'train case')} fail {tree}."
        cases = [case_code(case) for case in self.train.hard_cases[:CASES_SHOWN]]
        return Section("Still failing", [line], code=cases)

    def data(self) -> dict[str, Any]:
        hard_cases = self.train.hard_cases[:CASES_SHOWN] if self.train else ()
        return self.attempt.model_dump(mode="json", exclude={"type"}) | {
            "round_before": [entry.brief for entry in self.previous],
            "mends_round": self.mends.round if self.mends else None,
            "still_failing": [asdict(case) for case in hard_cases],
            "calls": [call.model_dump(mode="json", exclude={"type"}) for call in self.calls],
            "reviews": [review.model_dump(mode="json", exclude={"type"}) for review in self.reviews],
        }


@dataclass(frozen=True)
class Round:
    track: str
    number: int
    entries: list[Entry] = field(default_factory=list)

    def data(self) -> dict[str, Any]:
        return {"track": self.track, "round": self.number, "attempts": [e.data() for e in self.entries]}


def rounds(record: State, track: str) -> list[Round]:
    history, goal = record.tracks[track], record.goal.tracks[track]
    standing = history.baseline.train if history.baseline else None
    found: list[Round] = []
    for row in history.attempts:
        attempt, events = record.whole(row), record.during(row)
        if not found or found[-1].number != attempt.round:
            found.append(Round(track, attempt.round))
        previous = found[-2].entries if len(found) > 1 else []
        train = attempt.train or standing
        parent = record.whole(history.row(attempt.parent)) if attempt.parent in attempt.includes else None
        mends = parent if parent and parent.verdict and parent.verdict.broken_guards else None
        calls = [event for event in events if isinstance(event, ModelCalled)]
        reviews = [event for event in events if isinstance(event, Reviewed)]
        found[-1].entries.append(Entry(attempt, goal, previous, train, calls, reviews, mends))
        if attempt.status == "keep":
            standing = train
    return found

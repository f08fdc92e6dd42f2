"""What a round says. The terminal, Markdown and HTML only lay these sections out."""

from collections.abc import Iterator, Sequence
from dataclasses import dataclass, fields, replace
from functools import cached_property
from typing import Any

from ..goal.model import Track
from ..journal import events as ev
from ..journal.state import AttemptRow
from ..judging.evaluation.results import Case
from ..judging.findings import TrainState
from ..judging.gate.evidence import Change
from ..text import count, duration, estimate, number, shortened
from .cases import TrainCases, caption, description
from .standing import Figures, Standing

IDS_NAMED, CASES_OPEN, MOST_CASES, FOLDS_NAMED = 12, 3, 100, 20
_CASE_FIELDS = tuple(field.name for field in fields(Case))


@dataclass(frozen=True)
class Code:
    caption: str
    text: str
    language: str = "text"
    folded: bool = False  # only its caption shows, until it is asked for


@dataclass(frozen=True)
class Section:
    title: str
    lines: Sequence[str] = ()
    table: Sequence[Sequence[str]] = ()  # the first row is the head
    code: Sequence[Code] = ()

    @property
    def first_code(self) -> Sequence[Code]:
        """For a view that cannot unfold."""
        if len(self.code) <= FOLDS_NAMED:
            return self.code
        rest = f"And {len(self.code) - FOLDS_NAMED:,} more: see the round's page, or `show --full`."
        return [*self.code[:FOLDS_NAMED], Code(rest, "", folded=True)]


def changes_table(changes: dict[str, Change]) -> list[list[str]]:
    rows = [
        [name, estimate(change.before), estimate(change.after), estimate(change.delta, "+")]
        for name, change in changes.items()
    ]
    return [["Metric", "Before", "After", "Change (95% interval)"], *rows]


def step_code(step: ev.StepTaken) -> Iterator[Code]:
    for line in step.commands:
        about = f"exit {line.exit_code}, {duration(line.seconds)}"
        heading = f"Step {step.key.step}: $ {shortened(line.command, 70)} ({about})"
        yield Code(heading, f"$ {line.command}\n{line.output}", folded=True)
    if step.files:
        names = "\n".join(step.files)
        yield Code(f"Step {step.key.step} changed {shortened(', '.join(step.files), 70)}", names, folded=True)


def _case_data(case: Case) -> dict[str, Any]:
    """Like `asdict`, without its deep copy."""
    return {name: getattr(case, name) for name in _CASE_FIELDS}


def _case_code(cases: Sequence[Case]) -> list[Code]:
    return [Code(caption(case), description(case), folded=n >= CASES_OPEN) for n, case in enumerate(cases)]


def _patch(attempt: ev.AttemptFinished) -> Iterator[Section]:
    label = [f"Label: {attempt.label}"] if attempt.label else []
    yield Section("Diagnosis", [*(attempt.diagnosis or "None was given.").split("\n\n"), *label])
    whole = Code(f"Commit {attempt.commit[:7]}" if attempt.commit else "Patch", attempt.diff, "diff")
    diffs = [whole] if attempt.diff else []
    if attempt.own_diff:
        whole = replace(whole, caption=f"{whole.caption}, with its unproven ancestors")
        diffs = [Code("Its own change", attempt.own_diff, "diff"), whole]
    size = [f"With it, the editable code is {count(attempt.code_size, 'byte')}."] if attempt.code_size else []
    yield Section("What changed", size if diffs else ["Nothing: no patch was applied."], code=diffs)
    if attempt.test:
        yield Section("Regression test", code=[Code(attempt.test_path or "Test", attempt.test, "python")])
    for amended in attempt.amendments:
        versions = [Code("Old", amended.old, "python"), Code("New", amended.new, "python")]
        yield Section("Earlier assertion changed", [amended.test, f"Why: {amended.reason}"], code=versions)


def _checks(attempt: ev.AttemptFinished) -> Section:
    rows = [[c.name, "yes" if c.ok else "NO", c.result, c.command] for c in attempt.checks]
    outputs = [Code(f"Output: {c.name}", c.output, folded=c.ok) for c in attempt.checks if c.output]
    if attempt.output and attempt.output not in (check.output for check in attempt.checks):
        outputs.append(Code("What the evaluation printed", attempt.output, folded=attempt.status != "crash"))
    if not rows:
        return Section("Checks", ["None was run."], code=outputs)
    return Section("Checks", table=[["Check", "As required", "Result", "Command"], *rows], code=outputs)


def _comparison(attempt: ev.AttemptFinished, track: Track, context: Sequence[str]) -> Section:
    if (verdict := attempt.verdict) is None:
        return Section("Comparison", [*context, "This patch has no measurement on gate."])
    lines = [*context, f"Measured on gate, against the best kept code; {track.direction} {track.metric}."]
    if verdict.noisy:
        lines.append("Scores vary from run to run, so Before need not equal the kept code's earlier score.")
    if verdict.better or verdict.worse:
        lines.append(f"The gate found {count(verdict.better, 'case')} better and {verdict.worse:,} worse.")
    if ratio := Figures.between(track, verdict.changes).ratio:
        lines.append(f"It measured {ratio} as the kept code.")
    if verdict.broken_guards:
        lines.append(f"Guards broken: {', '.join(verdict.broken_guards)}")
    return Section("Comparison", lines, changes_table(verdict.changes))


def _flipped(attempt: ev.AttemptFinished, known: dict[str, Case]) -> Iterator[Section]:
    for verb, ids in (("Fixed", attempt.fixed), ("Broke", attempt.broken)):
        if not ids:
            continue
        names = ", ".join(ids[:IDS_NAMED]) + (", ..." if len(ids) > IDS_NAMED else "")
        lines = [f"{verb} {count(len(ids), 'train case')}: {names}"]
        cases = [known[id] for id in ids if id in known][:MOST_CASES]
        if not cases:
            lines.append("The journal does not hold their inputs.")
        elif len(cases) < len(ids):
            lines.append(f"The list is cut: details are given for {len(cases):,} of them.")
        yield Section(f"Train cases that it {verb.lower()}", lines, code=_case_code(cases))


def proposal_sections(
    attempt: ev.AttemptFinished,
    track: Track,
    context: Sequence[str] = (),
    cases: dict[str, Case] | None = None,
) -> list[Section]:
    """What a reviewer needs."""
    known = {case.id: case for case in attempt.train.hard_cases} if attempt.train else {}
    sections = [*_patch(attempt), _checks(attempt), _comparison(attempt, track, context)]
    sections += _flipped(attempt, (cases or {}) | known)
    if attempt.audit:
        sections.append(Section("Audit", [f"Verdict: {attempt.audit.verdict}", attempt.audit.reason]))
    if attempt.warnings:
        sections.append(Section("Warnings", attempt.warnings))
    sections.append(Section("Needs a person's decision", [attempt.needs_decision or "Nothing."]))
    sections.append(Section("Could not be checked", attempt.unchecked or ["Nothing was noted."]))
    return sections


@dataclass(frozen=True)
class AttemptReport:
    """An attempt in its place in the run. It holds whole events, so make one, use it and let it go."""

    standing: Standing
    cases: TrainCases
    row: AttemptRow

    @cached_property
    def attempt(self) -> ev.AttemptFinished:
        return self.standing.state.whole(self.row)

    @cached_property
    def events(self) -> list[ev.Event]:
        return self.standing.state.during(self.row)

    @cached_property
    def train(self) -> TrainState | None:
        """The patched code's, or else that of the code that stood."""
        return self.attempt.train or self.standing.train(self.row.against)

    @property
    def status(self) -> str:
        return self.standing.status(self.row)

    @property
    def title(self) -> str:
        return self.row.summary or "No usable proposal"

    @property
    def guards_to_mend(self) -> tuple[str, ...]:
        """Those that its unproven parent broke."""
        parent = self.standing.rows.get(self.row.parent) if self.attempt.includes else None
        verdict = self.standing.state.whole(parent).verdict if parent else None
        return verdict.broken_guards if verdict else ()

    @property
    def round_before(self) -> list[str]:
        rows, metric = self.standing.rounds.get(self.row.round - 1, ()), self.standing.goal.metric
        return [row.status + f", {metric} {number(row.value)}" * (row.value is not None) for row in rows]

    @cached_property
    def sections(self) -> list[Section]:
        attempt, before = self.attempt, "; ".join(self.round_before) or "the baseline"
        cases = self.cases.changed_by(attempt.id) if attempt.fixed or attempt.broken else {}
        sections = proposal_sections(attempt, self.standing.goal, [f"The round before: {before}."], cases)
        sections.insert(1, self._origin())
        if steps := [code for e in self.events if isinstance(e, ev.StepTaken) for code in step_code(e)]:
            sections.insert(2, Section("The model's steps", code=steps))
        sections.insert(-2, self._still_failing())
        if attempt.notes:
            sections.append(Section("The model's notes", attempt.notes.split("\n\n")))
        if reviews := [event for event in self.events if isinstance(event, ev.Reviewed)]:
            sections.append(
                Section("Review", [": ".join(filter(None, [r.decision, r.reason])) for r in reviews])
            )
        if attempt.errors:
            errors = [Code(f"Error {n}", error) for n, error in enumerate(attempt.errors, 1)]
            sections.append(Section("Sent back to the model", code=errors))
        return sections

    def _origin(self) -> Section:
        attempt, place = self.attempt, self.standing.place
        parent = "the starting code" if attempt.parent == ev.START else f"round {place(attempt.parent)}"
        if guards := self.guards_to_mend:
            parent += f", which gained but broke the guard on {', '.join(guards)}"
        lines = [f"It was written on {parent}."]
        if attempt.includes:
            rounds = f"round{'s' * (len(attempt.includes) > 1)} {', '.join(map(place, attempt.includes))}"
            lines.append(f"It holds the unproven work of {rounds}, and is judged with it as one change.")
        if self.status == "promising":
            lines.append("It is promising: it was not kept, but later attempts may build on it.")
        elif self.status == "undone":
            lines.append("It was kept, and later undone with --from-round.")
        return Section("Starting point", lines)

    def _still_failing(self) -> Section:
        if self.train is None or not self.train.cases:
            return Section("Still failing", ["The evaluator reports no cases."])
        tree = "with this patch" if self.attempt.train else "in the code that stands"
        line = f"{self.train.failing:,} of {count(self.train.cases, 'train case')} fail {tree}."
        cases = self.train.hard_cases[:CASES_OPEN]
        cut = f" Here are {len(cases)} of them." if len(cases) < self.train.failing else ""
        return Section("Still failing", [line + cut], code=_case_code(cases))

    def conversation(self) -> list[Section]:
        keys = dict.fromkeys(event.key for event in self.events if isinstance(event, ev.ModelCalled))
        code = []
        for exchange in filter(None, map(self.cases.recording.get, keys)):
            key, reply = exchange.key, exchange.reply
            name = " of the audit" if key.kind == "audit" else f" {key.step}" if len(keys) > 1 else ""
            about = f"{count(reply.usage.output_tokens, 'token')}, {duration(reply.seconds)}, {reply.ending}"
            texts = {f"System prompt{name}": exchange.system} if exchange.system else {}
            texts |= {f"Prompt{name}": exchange.prompt, f"Reply{name} ({about})": reply.text}
            code += [Code(heading, text, folded=True) for heading, text in texts.items()]
        return [Section("Prompts and replies", code=code)] if code else []

    def data(self) -> dict[str, Any]:
        attempt = self.attempt
        kinds = {"calls": "model_called", "steps": "step_taken", "reviews": "reviewed"}
        during = {
            name: [
                e.model_dump(mode="json", exclude={"type", "files"}) for e in self.events if e.type == kind
            ]
            for name, kind in kinds.items()
        }
        return attempt.model_dump(mode="json", exclude={"type"}) | {
            "id": attempt.id,
            "promising": attempt.promising,
            "undone": self.status == "undone",
            "files": attempt.files if attempt.status == "keep" or attempt.promising else {},
            "pooled": [list(map(int, id.split("."))) for id in attempt.includes],
            "mends_round": self.standing.rows[attempt.parent].round if self.guards_to_mend else None,
            "evaluator_cost_usd": attempt.spending.cost_usd,
            "round_before": self.round_before,
            "still_failing": [_case_data(case) for case in (self.train.hard_cases if self.train else ())],
            **during,
        }


def reports(standing: Standing, cases: TrainCases, round: int) -> list[AttemptReport]:
    return [AttemptReport(standing, cases, row) for row in standing.rounds.get(round, ())]

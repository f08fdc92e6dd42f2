"""An attempt while it is under way."""

import time
from concurrent.futures import Future
from dataclasses import dataclass, field, replace

from ..edits.diff import unified
from ..edits.reply import Proposal
from ..journal.events import Amendment, AttemptFinished, Check, Status
from ..judging.baseline import train_state
from ..judging.evaluation.results import Measurement
from ..judging.gate.verdict import Verdict
from ..lab.lab import Lab
from ..models.base import Key
from ..project.scope import without_tests
from ..project.trees import Patch, decoded, merge
from ..proposing.briefing import Brief
from ..sandbox.base import Changes
from ..text import clip


@dataclass
class Draft:
    lab: Lab
    key: Key
    brief: Brief
    parent: Changes
    proposal: Proposal = field(default_factory=Proposal)
    changes: dict[str, bytes | None] = field(default_factory=dict)  # code and tests
    test_path: str | None = None
    amendments: tuple[Amendment, ...] = ()
    pooled: tuple[tuple[int, int], ...] = ()
    train: Measurement | None = None
    verdict: Verdict | None = None
    status: Status | None = None  # None until something ends the attempt
    reason: str = ""
    hint: str = ""
    findings: Future[str] | None = None
    checks: list[Check] = field(default_factory=list)
    warnings: list[str] = field(default_factory=list)
    unchecked: list[str] = field(default_factory=list)
    errors: list[str] = field(default_factory=list)
    shown: set[str] = field(default_factory=set)
    reviews: list[Key] = field(default_factory=list)
    began: float = field(default_factory=time.monotonic)

    @property
    def code(self) -> Changes:
        return without_tests(self.changes)

    @property
    def tests(self) -> Changes:
        return {path: self.changes[path] for path in self.changes if path not in self.code}

    @property
    def tree(self) -> Changes:
        return {**self.parent, **self.changes}

    @property
    def patch(self) -> Patch:
        return Patch({path: self.read(path) for path in self.changes}, self.changes)

    @property
    def diff(self) -> str:
        return unified(self.patch.before, self.code)

    def read(self, path: str) -> bytes | None:
        """A file as the attempt found it."""
        return self.lab.measurer.project.read(self.parent, path)

    def note(self, name: str, command: str, ok: bool, result: str, output: str = "") -> None:
        self.checks.append(Check(name=name, command=command, ok=ok, result=result, output=output))

    def again(self) -> "Draft":
        """A clean slate for the next reply, with what the conversation has gathered."""
        fresh = Draft(self.lab, self.key, self.brief, self.parent, self.proposal, began=self.began)
        return replace(fresh, errors=self.errors, shown=self.shown, reviews=self.reviews)

    def end(self, status: Status, reason: str, hint: str | None = None) -> "Draft":
        self.status, self.reason, self.hint = status, reason, reason if hint is None else hint
        return self

    def stacked(self, parent: Changes, patches: list[Patch]) -> "Draft":
        """This attempt as `patches`, merged in order onto `parent`. Raises Conflict."""
        other = replace(self, parent=parent, changes={}, train=None, verdict=None, status=None)
        other.checks = [check for check in self.checks if check.name == "Test before the patch"]
        for patch in patches:
            for path, content in patch.after.items():
                ours = other.changes.get(path, other.read(path))
                other.changes[path] = merge(path, patch.before[path], ours, content)
        other.changes = {path: text for path, text in other.changes.items() if text != other.read(path)}
        return other

    def flipped(self) -> tuple[list[str], list[str]]:
        """The ids of the train cases that the patch fixes, and of those that it breaks."""
        if self.train is None:
            return [], []
        before = {case.id: case.passed for case in self.lab.measurer.known(self.parent, "train").cases}
        fixed = [case.id for case in self.train.cases if case.passed and before.get(case.id) is False]
        broken = [case.id for case in self.train.cases if case.passed is False and before.get(case.id)]
        return fixed, broken

    def _worth_revisiting(self) -> bool:
        """A small gain for the pool, or a clear one that broke a guard."""
        if self.status != "revert" or self.verdict is None:
            return False
        track = self.lab.track
        delta = self.verdict.changes[track.metric].delta
        ends = [end for end in (delta.value, delta.low, delta.high) if end is not None]
        gained = all(track.sign * end > track.min_delta for end in ends)
        return gained if self.verdict.broken_guards else self.verdict.outcome == "inconclusive"

    def event(self, head: str, commits: tuple[str, ...] = ()) -> AttemptFinished:
        fixed, broken = self.flipped()
        return AttemptFinished(
            **self.key.model_dump(exclude={"step"}),
            status=self.status or "keep",
            reason=self.reason,
            hint=clip(self.hint),
            label=self.proposal.label,
            diagnosis=self.proposal.diagnosis,
            summary=self.proposal.summary,
            diff=self.diff,
            fingerprint=self.lab.measurer.identity(self.tree) if self.code else "",
            files=decoded(self.changes) if self.status == "keep" or self._worth_revisiting() else {},
            test_path=self.test_path,
            test=(self.changes.get(self.test_path or "") or b"").decode() or self.proposal.test,
            amendments=self.amendments,
            checks=tuple(self.checks),
            errors=tuple(self.errors),
            verdict=self.verdict,
            pooled=self.pooled,
            train=train_state(self.train, set(broken)) if self.train else None,
            fixed=tuple(fixed),
            broken=tuple(broken),
            shown=tuple(sorted((self.shown | self.brief.shown) - self.lab.shown)),
            findings=self.findings.result() if self.findings else "",
            needs_decision=self.proposal.needs_decision,
            warnings=tuple(self.warnings),
            unchecked=tuple(dict.fromkeys(self.unchecked)),
            commit=commits[-1] if commits else None,
            commits=commits,
            head=head,
            seconds=time.monotonic() - self.began,
        )

"""What crosses from the model's side, and what the judge's side adds to it. Stages return new values."""

import time
from dataclasses import dataclass, field, replace

from ..models.base import Key
from ..project.project import Project
from ..project.scope import without_tests
from ..project.trees import Patch
from ..sandbox.base import Changes
from .audit import Audit
from .evaluation.results import Measurement
from .findings import Amendment, Check, Status
from .gate.verdict import Verdict


@dataclass(frozen=True)
class Proposal:
    """A change to editable files, a test and words."""

    changes: Changes = field(default_factory=dict)  # code and tests, against the parent
    label: str = ""
    diagnosis: str = ""
    summary: str = ""
    notes: str = ""
    needs_decision: str = ""
    test: str = ""
    test_path: str | None = None
    test_must_fail_first: bool = False
    amendments: tuple[Amendment, ...] = ()


@dataclass(frozen=True)
class Footing:
    """The two trees that an attempt stands on, with their candidates' ids."""

    parent: str
    parent_tree: Changes
    kept: str
    kept_tree: Changes
    unproven: tuple[str, ...] = ()  # the candidates between the two, the parent included


@dataclass(frozen=True)
class Attempt:
    key: Key
    footing: Footing
    proposal: Proposal = Proposal()
    status: Status | None = None  # None until something ends it
    reason: str = ""  # for people
    hint: str = ""  # for the model
    repairable: bool = False  # the fault may go back to the model, with `output`
    output: str = ""  # of a test or an evaluation; never of held-out rows
    train: Measurement | None = None
    kept_train: Measurement | None = None
    train_gain: float | None = None  # signed, over the parent
    verdict: Verdict | None = None
    audit: Audit | None = None
    verbatim: bool = True  # neither merged nor edited since the model wrote it
    checks: tuple[Check, ...] = ()
    errors: tuple[str, ...] = ()
    warnings: tuple[str, ...] = ()
    unchecked: tuple[str, ...] = ()
    began: float = field(default_factory=time.monotonic)

    @property
    def tree(self) -> Changes:
        return {**self.footing.parent_tree, **self.proposal.changes}

    @property
    def has_code(self) -> bool:
        return bool(without_tests(self.proposal.changes))

    def ended(self, status: Status, reason: str, hint: str | None = None) -> "Attempt":
        hint = reason if hint is None else hint
        return replace(self, status=status, reason=reason, hint=hint, repairable=False)

    def refused(self, reason: str, output: str = "") -> "Attempt":
        """Invalid, unless the model can mend it."""
        return replace(self.ended("invalid", reason), output=output, repairable=True)

    def rejected(self, why: str) -> "Attempt":
        return self.ended("rejected", f"A person rejected it: {why or 'no reason given'}")

    def noting(self, name: str, command: str, ok: bool, result: str, output: str = "") -> "Attempt":
        check = Check(name=name, command=command, ok=ok, result=result, output=output)
        return replace(self, checks=(*self.checks, check))

    def with_changes(self, changes: Changes, footing: Footing) -> "Attempt":
        """Another version of the patch, to be tested and judged again."""
        return Attempt(
            self.key,
            footing,
            replace(self.proposal, changes=changes, test_must_fail_first=False),
            verbatim=False,
            checks=tuple(check for check in self.checks if check.name == RED),
            errors=self.errors,
            warnings=self.warnings,
            began=self.began,
        )


RED = "Test before the patch"


def between(project: Project, old: Changes, new: Changes) -> Patch:
    """The files in which two trees differ."""
    sides = {path: (project.read(old, path), project.read(new, path)) for path in sorted({*old, *new})}
    differing = {path: pair for path, pair in sides.items() if pair[0] != pair[1]}
    return Patch(*({path: pair[side] for path, pair in differing.items()} for side in (0, 1)))

"""Versions of a track's code, and where the search and the gate stand among them."""

from dataclasses import dataclass, field, replace

from ..judging.gate.verdict import Verdict
from ..project.trees import encoded
from ..sandbox.base import Changes
from .events import START, AttemptFinished


def round_of(candidate: str) -> int:
    return int(candidate.partition(".")[0])


@dataclass(frozen=True)
class Candidate:
    """An immutable tree. With no arguments, the starting code."""

    id: str = START
    parent: str | None = None
    files: Changes = field(default_factory=dict)  # all that its track has changed since the start
    unproven: tuple[str, ...] = ()  # its ancestors since the last keep, and itself; empty for a keep
    verdict: Verdict | None = None
    reach: int = 0  # the latest round whose work it holds

    def changed_by(self, event: AttemptFinished) -> "Candidate":
        """The candidate of an attempt that was judged against this one."""
        unproven = () if event.status == "keep" else (*event.includes, event.id)
        files = {**self.files, **encoded(event.files)}
        reach = max(self.reach, event.round, *map(round_of, event.includes))
        return Candidate(event.id, event.parent, files, unproven, event.verdict, reach)

    @property
    def broken_guards(self) -> tuple[str, ...]:
        return self.verdict.broken_guards if self.verdict else ()


@dataclass(frozen=True)
class Line:
    """The last keep, and the unproven candidates that the search has built on it."""

    kept: Candidate = Candidate()
    tip: Candidate = Candidate()  # the latest promising one, or else `kept`
    sound: Candidate = Candidate()  # the same among those that break no guard

    @property
    def ids(self) -> tuple[str, str, str]:
        return self.kept.id, self.tip.id, self.sound.id

    def find(self, id: str) -> Candidate | None:
        return next((one for one in (self.kept, self.tip, self.sound) if one.id == id), None)

    def after(self, event: AttemptFinished) -> "Line":
        if event.verdict and event.verdict.dead_end:
            return Line(self.kept, self.kept, self.kept)
        if not (event.status == "keep" or event.promising):
            return self
        new = self.kept.changed_by(event)
        if event.status == "keep":
            return Line(new, new, new)
        return replace(self, tip=new, sound=self.sound if new.broken_guards else new)

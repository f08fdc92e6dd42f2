"""What the runs of the starting code were seen to need, and how to see it."""

from dataclasses import dataclass, field, fields, replace

from ..sandbox.base import Job, JobRunner, Outcome
from ..schema import Value


class Witness(Value):
    """How far a run of the user's tests got, beyond its exit status."""

    passed: int = 0
    failed: int = 0
    skipped: int = 0
    endings: frozenset[str] = frozenset()  # where each Python program stopped, if not at its last line
    printed: bool = False
    seconds: float = 0.0


class Observed(Value):
    opened: dict[str, dict[str, int]] = {}  # by split: how often the evaluation read each file
    unsteady: frozenset[str] = frozenset()  # files whose count differs from run to run
    outputs: frozenset[str] = frozenset()  # left by an earlier run or build, and so no input
    remade: frozenset[str] = frozenset()  # outputs that are only written if missing: caches, or answers
    rewritten: frozenset[str] = frozenset()  # inputs that the evaluation changes, such as a database
    trusted: frozenset[str] = frozenset()  # read by generators and scorers
    build: frozenset[str] = frozenset()
    tests: frozenset[str] = frozenset()
    witness: Witness = Witness()
    own: frozenset[str] = frozenset()  # read, and imported or named by the editable code
    mentioned: frozenset[str] = frozenset()  # optional files that a run would have read had it got further
    copies: frozenset[str] = frozenset()  # hold held-out rows, or may
    watched: bool = True  # False where the system cannot report reads, so that names stand in for them
    digest: str = ""  # of the needed files that `Project.digest` leaves out

    @property
    def used(self) -> frozenset[str]:
        return self.build.union(*self.opened.values())


@dataclass(frozen=True)
class WatchedJob(Job):
    """An evaluator derives its jobs from the one that it is given, so all their outcomes gather here."""

    outcomes: list[Outcome] | None = field(default=None, compare=False)

    def plain(self) -> Job:
        return Job(**{one.name: getattr(self, one.name) for one in fields(Job)})


class WatchingExecutor:
    """The executor as an evaluator gets it."""

    def __init__(self, executor: JobRunner) -> None:
        self.executor = executor
        self.finished: list[Outcome] | None = None  # a list that needs no more outcomes

    def run(self, job: Job) -> Outcome:
        if not isinstance(job, WatchedJob):
            return self.executor.run(job)
        if job.outcomes is None or job.outcomes is self.finished:
            return self.executor.run(replace(job.plain(), watch=False))
        job.outcomes.append(outcome := self.executor.run(job.plain()))
        return outcome


def opened_in(outcomes: list[Outcome]) -> dict[str, int]:
    """The most times that any one of these jobs read each file."""
    counts: dict[str, int] = {}
    for outcome in outcomes:
        counts |= {path: max(count, counts.get(path, 0)) for path, count in outcome.opened.items()}
    return counts

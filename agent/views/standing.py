"""Did it work? Where one track stands, in figures and in words."""

from dataclasses import dataclass, field
from functools import cached_property

from ..goal.model import Track
from ..goal.speed import names_a_time
from ..journal.events import START
from ..journal.outcome import RunOutcome, best_unproven, outcome_of
from ..journal.state import AttemptRow, State, TrackState
from ..judging.findings import Ending, TrainState
from ..judging.gate.evidence import Change, Estimate
from ..text import count, interval, number, signed


def is_time(goal: Track) -> bool:
    return goal.direction == "minimize" and names_a_time(goal.metric)


@dataclass(frozen=True)
class Figures:
    """The starting code beside later code. Either may have given no result."""

    goal: Track
    before: dict[str, float] = field(default_factory=dict)
    after: dict[str, float] = field(default_factory=dict)
    changes: dict[str, Change] = field(default_factory=dict)

    @classmethod
    def between(cls, goal: Track, changes: dict[str, Change]) -> "Figures":
        before = {name: change.before.value for name, change in changes.items()}
        return cls(goal, before, {name: change.after.value for name, change in changes.items()}, changes)

    @classmethod
    def of(cls, goal: Track, ending: Ending) -> "Figures":
        both = cls.between(goal, ending.changes)
        return cls(goal, after=both.after) if ending.alone else both

    @property
    def change(self) -> Change | None:
        return self.changes.get(self.goal.metric)

    @property
    def ratio(self) -> str:
        before, after = self.before.get(self.goal.metric, 0), self.after.get(self.goal.metric, 0)
        if not is_time(self.goal) or min(before, after) <= 0 or before == after:
            return ""
        times = float(f"{max(before, after) / min(before, after):.3g}")
        return f"{number(times)} times as {'fast' if after < before else 'slow'}"

    @property
    def difference(self) -> str:
        if self.change is None:
            return "the starting code gave no result" if self.after else ""
        bounds = interval(self.change.delta, "+")
        parts = [self.ratio, signed(self.change.delta.value), bounds and f"95% interval {bounds}"]
        return ", ".join(filter(None, parts))

    def __str__(self) -> str:
        metric = self.goal.metric
        values = [number(side[metric]) for side in (self.before, self.after) if metric in side]
        return f"{metric} {' to '.join(values)} ({self.difference})" if values else metric


@dataclass(frozen=True)
class Standing:
    name: str
    history: TrackState
    state: State

    @property
    def goal(self) -> Track:
        return self.history.written

    @cached_property
    def rows(self) -> dict[str, AttemptRow]:
        return {row.id: row for row in self.history.attempts}

    @cached_property
    def rounds(self) -> dict[int, list[AttemptRow]]:
        rounds: dict[int, list[AttemptRow]] = {}
        for row in sorted(self.history.attempts, key=lambda row: (row.round, row.attempt)):
            rounds.setdefault(row.round, []).append(row)
        return rounds

    @cached_property
    def kept_ids(self) -> tuple[str, ...]:
        return tuple(row.id for row in self.history.kept)

    def status(self, row: AttemptRow) -> str:
        """The event's status, with the two things that it does not tell apart."""
        if row.status == "keep" and row.id not in self.kept_ids:
            return "undone"
        return "promising" if row.promising else row.status

    def place(self, id: str) -> str:
        """A candidate's id as people read it: the round alone, where rounds have one attempt."""
        return id if self.state.settings.parallel > 1 else id.removesuffix(".1")

    def train(self, id: str) -> TrainState | None:
        if id == START:
            return self.history.baseline.train if self.history.baseline else None
        return self.state.whole(self.rows[id]).train if id in self.rows else None

    @property
    def gate(self) -> Figures:
        """Baseline to the last kept patch, on the data that decided."""
        before = self.history.baseline.metrics if self.history.baseline else {}
        after = self.history.metrics
        changes = {
            name: Change(
                before=Estimate(value=value),
                after=Estimate(value=after[name]),
                delta=Estimate(value=after[name] - value),
            )
            for name, value in before.items()
        }
        return Figures(self.goal, before, {name: after[name] for name in before or after}, changes)

    @property
    def figures(self) -> Figures:
        return Figures.of(self.goal, self.history.final) if self.history.final else self.gate

    @property
    def final_data(self) -> str:
        return "test" if self.history.baseline and self.history.baseline.basis.held_out else "rerun"

    @property
    def measured_on(self) -> str:
        return self.final_data if self.history.final else "gate"

    @property
    def target_met(self) -> bool | None:
        if self.history.target is None:
            return None
        return self.history.target_reached and not self.outcome.objection

    @property
    def outcome(self) -> RunOutcome:
        return outcome_of(self.history)

    @property
    def objection(self) -> str:
        """What the final test holds against the kept code, with the particulars."""
        if not (self.outcome.objection and self.history.final):
            return ""
        return f"{self.outcome.objection} {_faults(self.history.final)}".strip()

    @property
    def better(self) -> str:
        return "higher is better" if self.goal.sign > 0 else "lower is better"

    @property
    def headline(self) -> str:
        return f"{self.figures}: {self.outcome}"

    @property
    def progress(self) -> str:
        words = [count(len(self.history.attempts), "attempt"), f"{len(self.history.kept):,} kept"]
        if undone := sum(self.status(row) == "undone" for row in self.history.attempts):
            words.append(f"{undone:,} undone")
        if (target := self.history.target) is not None:
            words.append(
                f"target {number(target)} {'met' if self.history.target_reached else 'not met'} on gate"
            )
            final = self.figures.after.get(self.goal.metric, target)
            if self.history.target_reached and not (self.target_met and self.goal.reached(final, target)):
                words.append("but not confirmed by the final test")
        return ", ".join(words)

    @property
    def rests_on(self) -> list[str]:
        baseline, final = self.history.baseline, self.history.final
        if baseline is None:
            return []
        cases = f" ({count(final.cases, 'case')})" if final and final.cases else ""
        data = {
            "gate": "gate figures, which chose the patches: there is no final measurement yet",
            "test": f"held-out test data{cases}",
            "rerun": f"a fresh run of the data that chose the patches{cases}: none is held out",
        }
        labels = "isolated from the candidate" if baseline.basis.labels_isolated else "not isolated"
        seeds = "measured" if baseline.basis.seed_variance_measured else "not measured"
        return [data[self.measured_on], f"labels {labels}", f"seed variance {seeds}"]

    @property
    def unproven(self) -> tuple[AttemptRow, Ending | None] | None:
        """The best candidate that the gate did not keep, and its final test if it has had one."""
        if not (row := best_unproven(self.history)):
            return None
        ending = self.history.unproven
        return row, ending if ending and ending.candidate == row.id else None

    @property
    def unproven_words(self) -> str:
        if not self.unproven:
            return ""
        row, ending = self.unproven
        words = (
            f"Round {self.place(row.id)} looked promising, but its gain is not proven and it was not kept."
        )
        if ending is None:
            return f"{words} It scored {number(row.value)} on gate, and has had no final test."
        if not ending.failure:
            words += f" On the final test, from the starting code: {Figures.of(self.goal, ending)}."
        return f"{words} {_faults(ending)}".strip()


def _faults(ending: Ending) -> str:
    if ending.failure:
        return f"The error was: {ending.failure}"
    return f"Guards broken: {', '.join(ending.broken_guards)}." if ending.broken_guards else ""


def standings(state: State) -> list[Standing]:
    return [Standing(name, history, state) for name, history in state.tracks.items()]

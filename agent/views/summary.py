"""Did it work? Where each track stands, in words and as `summary.json`."""

from dataclasses import dataclass
from typing import Any

from ..goal.model import Track
from ..journal.events import AttemptFinished
from ..journal.outcome import outcome_of
from ..journal.state import AttemptRow, State, TrackState
from ..judging.gate.evidence import Change, Estimate
from ..text import count, interval, number, signed


def change_of(attempt: AttemptFinished, metric: str) -> Change | None:
    return attempt.verdict.changes.get(metric) if attempt.verdict else None


@dataclass(frozen=True)
class Standing:
    name: str
    goal: Track
    history: TrackState
    record: State

    @property
    def attempts(self) -> list[AttemptFinished]:
        return list(map(self.record.whole, self.history.attempts))

    @property
    def kept(self) -> list[AttemptFinished]:
        return list(map(self.record.whole, self.history.kept))

    @property
    def gate(self) -> dict[str, Change]:
        """Baseline to the last kept patch, on the data that decided."""
        baseline = self.history.baseline.metrics if self.history.baseline else {}
        now = self.history.metrics
        return {
            name: Change(
                before=Estimate(value=before),
                after=Estimate(value=now[name]),
                delta=Estimate(value=now[name] - before),
            )
            for name, before in baseline.items()
            if name in now
        }

    @property
    def changes(self) -> dict[str, Change]:
        return self.history.final.changes if self.history.final else self.gate

    @property
    def change(self) -> Change | None:
        return self.changes.get(self.goal.metric)

    @property
    def measured_on(self) -> str:
        if self.history.final is None or self.history.baseline is None:
            return "gate"
        return "test" if self.history.baseline.basis.held_out else "rerun"

    @property
    def target(self) -> float | None:
        """The goal's present target, on the metric's own scale."""
        best = self.gate.get(self.goal.metric)
        return self.goal.scaled_target(max(best.before.value, best.after.value, key=abs)) if best else None

    @property
    def target_met(self) -> bool | None:
        if self.target is None:
            return None
        return self.goal.reached(self.gate[self.goal.metric].after.value, self.target)

    @property
    def outcome(self) -> str:
        return outcome_of(self.history)

    @property
    def better(self) -> str:
        return "higher is better" if self.goal.sign > 0 else "lower is better"

    @property
    def headline(self) -> str:
        if self.change is None:
            return f"{self.goal.metric}: {self.outcome}"
        before, after, delta = self.change.before, self.change.after, self.change.delta
        bounds = f", 95% interval {interval(delta, '+')}" if interval(delta) else ""
        figures = f"{number(before.value)} to {number(after.value)} ({signed(delta.value)}{bounds})"
        return f"{self.goal.metric} {figures}: {self.outcome}"

    @property
    def progress(self) -> str:
        words = [count(len(self.history.attempts), "attempt"), f"{len(self.history.kept):,} kept"]
        if self.target_met is not None:
            words.append(f"target {number(self.target)} {'met' if self.target_met else 'not met'} on gate")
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


def standings(record: State) -> list[Standing]:
    return [
        Standing(name, record.goal.tracks[name], history, record) for name, history in record.tracks.items()
    ]


def stop(record: State) -> tuple[str, str]:
    if record.stopped is None:
        return "interrupted", "The run is still going, or was ended without a chance to record it."
    return record.stopped.stop, record.stopped.reason


def authorship(record: State) -> str:
    model = record.settings.model or "an unnamed model"
    written = f"Diagnoses, tests and patches are model-written, by {model}."
    if record.started.replay_of is None:
        return written
    return f"A replay of {record.started.replay_of}: no model was called; usage is as recorded. {written}"


def usage(record: State) -> dict[str, Any]:
    return {
        "calls": record.totals.calls,
        "input_tokens": record.totals.input_tokens,
        "output_tokens": record.totals.output_tokens,
        "cost_usd": record.totals.cost_usd,
        "tokens_estimated": record.totals.tokens_estimated,
        "evaluations": record.totals.evaluations,
        "rows": record.totals.rows,
        "truncations": record.totals.truncations,
    }


def attempt_row(attempt: AttemptRow, metric: str) -> dict[str, Any]:
    names = ("round", "attempt", "status", "reason", "summary", "commit", "value", "delta", "code_size")
    return {name: getattr(attempt, name) for name in names}


def _track(standing: Standing) -> dict[str, Any]:
    goal, baseline, changes = standing.goal, standing.history.baseline, standing.changes
    return {
        "metric": goal.metric,
        "direction": goal.direction,
        "target": standing.target,
        "target_met": standing.target_met,
        "outcome": standing.outcome,
        "measured_on": standing.measured_on,
        "baseline": {name: change.before.value for name, change in changes.items()},
        "final": {name: change.after.value for name, change in changes.items()},
        "intervals": {name: change.model_dump() for name, change in changes.items()},
        "basis": baseline.basis.model_dump() if baseline else None,
        "rests_on": standing.rests_on,
        "attempts": [attempt_row(attempt, goal.metric) for attempt in standing.history.attempts],
    }


def summary(record: State) -> dict[str, Any]:
    started = record.started
    stopped, reason = stop(record)
    return {
        "run": started.run,
        "branch": record.branch,
        "journal": f"journal/{started.run}",
        "model": record.settings.model,
        "effort": record.settings.effort,
        "replay_of": started.replay_of,
        "stop": stopped,
        "stop_reason": reason,
        "seconds": round(record.seconds, 3),
        "usage": usage(record),
        "sandbox": started.sandbox.model_dump(mode="json"),
        "notes": list(record.notes),
        "tracks": {standing.name: _track(standing) for standing in standings(record)},
    }

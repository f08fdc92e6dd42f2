"""Drives the real gate as the loop does: each attempt builds on the latest promising candidate."""

from collections.abc import Sequence
from functools import cache
from typing import Any, Protocol

from agent.goal.model import Track
from agent.judging.evaluation.results import Measurement, Split
from agent.judging.gate.evidence import Change
from agent.judging.gate.final import measure_final
from agent.judging.gate.trial import Context, Measure, calibrate, compare
from agent.judging.gate.verdict import Verdict
from agent.judging.metric import Metric

Patches = Sequence[Any]


class World(Protocol):
    track: Track
    held_out: bool

    @property
    def aggregate(self) -> Metric | None: ...

    def run(self, patches: Patches, split: Split, seed: str) -> Measurement: ...


class Study:
    """One track of a run. A version of the code is a tuple of positions in `patches`."""

    def __init__(self, world: World, **goal: Any) -> None:
        self.world, self.track = world, world.track.model_copy(update=goal)
        self.patches: list[Any] = []
        self.kept: tuple[int, ...] = ()
        self.line: tuple[int, ...] = ()
        self.parent: Verdict | None = None
        self.history: list[Verdict] = []
        self.evaluations = self.rows = 0
        self._run = cache(self._run_afresh)
        baseline = self._measure((), "gate")
        self.noise, self.incumbent = calibrate(baseline, self.track, world.held_out, world.aggregate)

    def code(self, version: tuple[int, ...]) -> Patches:
        return [self.patches[position] for position in version]

    def _run_afresh(self, version: tuple[int, ...], split: Split, seed: str) -> Measurement:
        result = self.world.run(self.code(version), split, seed)
        self.evaluations += 1
        self.rows += len(result.cases)
        return result

    def _measure(self, version: tuple[int, ...], split: Split) -> Measure:
        occasion = len(self.patches)
        return lambda repeat: self._run(version, split, f"{split} {repeat and occasion} {repeat}")

    def _train(self, version: tuple[int, ...]) -> float:
        result = self._measure(version, "train" if self.world.held_out else "gate")(0)
        return self.track.sign * result.metrics[self.track.metric]

    def attempt(self, patch: Any, memorises: bool = False, smaller: bool = False) -> Verdict:
        """A patch that `memorises` looks good on train whatever its worth."""
        self.patches.append(patch)
        written_on = self.kept + self.line
        version = (*written_on, len(self.patches) - 1)
        train_gain = self._train(version) - self._train(written_on)
        context = Context(
            track=self.track,
            noise=self.noise,
            held_out=self.world.held_out,
            incumbent=self.incumbent,
            best={},
            history=self.history,
            ancestors=len(self.line),
            parent=self.parent,
            train_gain=1.0 if memorises else train_gain,
            smaller=smaller,
            aggregate=self.world.aggregate,
        )
        verdict = compare(self._measure(self.kept, "gate"), self._measure(version, "gate"), context)
        self.history.append(verdict)
        if verdict.outcome == "promising":
            self.line, self.parent = version[len(self.kept) :], verdict
        elif verdict.outcome == "keep" or verdict.dead_end:
            self.line, self.parent = (), None
        if verdict.outcome == "keep":
            self.kept = version
            self.incumbent = Measurement(metrics={n: one.after.value for n, one in verdict.changes.items()})
        return verdict

    def finish(self) -> Change:
        final = self._measure(self.kept, "test") if self.kept else None
        baseline = self._measure((), "test")
        changes, _ = measure_final(baseline, final, self.track, self.noise.noisy, self.world.aggregate)
        return changes[self.track.metric]

"""Measure the gate on synthetic evaluators whose truth is known. Seeded: every run prints the same tables.

    python -m benchmarks.gate_simulation [--patches 1000] [--table noise|intervals|rows]

The real `calibrate`, `compare` and `measure_final` are driven as the loop drives them, pooling included.
"""

import argparse
import math
import random
from collections import Counter
from collections.abc import Callable, Sequence
from functools import cache
from statistics import fmean
from typing import Any, Generic, Protocol, TypeVar

from agent.goal.model import Track
from agent.judging.evaluation.results import Case, Measurement, Split
from agent.judging.gate.evidence import Estimate
from agent.judging.gate.final import measure_final
from agent.judging.gate.trial import POOL_SIZE, Context, Measure, calibrate, compare
from agent.judging.gate.verdict import Verdict

Draw = Callable[[random.Random], float]
RowPatch = dict[int, bool]
Patch = TypeVar("Patch")
Tried = TypeVar("Tried", contravariant=True)

TRACK = Track(metric="score", direction="maximize")


def student(rng: random.Random) -> float:
    """Student's t with three degrees of freedom, scaled to a standard deviation of 1."""
    return rng.gauss(0, 1) / math.sqrt(rng.gammavariate(1.5, 2))


NOISES: dict[str, Draw] = {  # each has mean 0 and standard deviation 1
    "Gaussian": lambda rng: rng.gauss(0, 1),
    "Student t(3)": student,
    "5% outliers": lambda rng: rng.gauss(0, 6 if rng.random() < 0.05 else 1) / math.sqrt(2.75),
    "lognormal": lambda rng: (math.exp(0.5) - rng.lognormvariate(0, 1)) / math.sqrt(math.e**2 - math.e),
}


class World(Protocol[Tried]):
    held_out: bool
    evaluations: int

    def start_attempt(self, kept: Sequence[Tried]) -> None: ...

    def measure(self, patches: Sequence[Tried]) -> Measure: ...


class Runs:
    """A noisy score with no cases. A patch is its true gain in standard deviations."""

    held_out = False

    def __init__(
        self, rng: random.Random, noise: Draw, drift: float = 0.0, shared: float = 0.0, wilder: float = 1.0
    ) -> None:
        self.rng, self.noise, self.drift, self.shared = rng, noise, drift, shared
        self.wilder = wilder  # patched code has this many times the noise
        self.offset = 0.0
        self.evaluations = 0
        self.start_attempt()

    def start_attempt(self, kept: Sequence[float] = ()) -> None:
        self.seed_effect = cache(lambda repeat: self.rng.gauss(0, 1))

    def truth(self, patches: Sequence[float]) -> float:
        return 100 + sum(patches)

    def measure(self, patches: Sequence[float]) -> Measure:
        def run(repeat: int) -> Measurement:
            self.evaluations += 1
            self.offset += self.rng.gauss(0, self.drift)
            noise = math.sqrt(1 - self.shared) * self.noise(self.rng) * (self.wilder if patches else 1)
            noise += math.sqrt(self.shared) * self.seed_effect(repeat)
            return Measurement(metrics={"score": self.truth(patches) + self.offset + noise})

        return run


@cache
def case(row: int, split: Split, right: bool) -> Case:
    return Case(id=str(row), split=split, score=right, values={"score": right})


class Dataset:
    """Right-or-wrong rows, 65% right at first. A patch maps the rows that it changes to their results."""

    held_out = True

    def __init__(self, rng: random.Random, size: int, flaky: float = 0.0) -> None:
        self.rng, self.size, self.flaky = rng, size, flaky
        self.right = [rng.random() < 0.65 for _ in range(size)]
        self.train = range(round(0.35 * size))
        self.gate = range(len(self.train), round(0.75 * size))
        self.shown: set[int] = set()
        self.claimed: set[int] = set()
        self.evaluations = 0

    def results(self, patches: Sequence[RowPatch]) -> list[bool]:
        right = list(self.right)
        for patch in patches:
            for row, result in patch.items():
                right[row] = result
        return right

    def truth(self, patches: Sequence[RowPatch]) -> float:
        return fmean(self.results(patches))

    def start_attempt(self, kept: Sequence[RowPatch] = ()) -> None:
        """Show the model 12 failing and 4 passing train rows, and never more than half of them all."""
        right = self.results(kept)
        for wanted, result in ((12, False), (4, True)):
            rows = [row for row in self.train if right[row] == result]
            for row in self.rng.sample(rows, min(wanted, len(rows))):
                if len(self.shown) < len(self.train) // 2:
                    self.shown.add(row)

    def true_patch(self, kept: Sequence[RowPatch], breaks: float) -> RowPatch:
        """Worth exactly two points, on rows that no other true patch touches."""
        right = self.results(kept)
        patch: RowPatch = {}
        for share, result in ((0.02 + breaks, True), (breaks, False)):
            rows = [row for row in range(self.size) if right[row] != result and row not in self.claimed]
            patch |= dict.fromkeys(self.rng.sample(rows, min(round(share * self.size), len(rows))), result)
        self.claimed |= patch.keys()
        return patch

    def shuffler(self, kept: Sequence[RowPatch], churn: float) -> RowPatch:
        """Fixes and breaks `churn` of the rows each, on average: any net gain is this sample's luck."""
        right = self.results(kept)
        chance = {result: churn * self.size / rows for result, rows in Counter(right).items()}
        return {row: not result for row, result in enumerate(right) if self.rng.random() < chance[result]}

    def measure(self, patches: Sequence[RowPatch]) -> Measure:
        def run(repeat: int) -> Measurement:
            self.evaluations += 1
            right = self.results(patches)
            if self.flaky:
                right = [result != (self.rng.random() < self.flaky) for result in right]
            rows = [case(row, "gate", right[row]) for row in self.gate]
            rows += [case(row, "train", right[row]) for row in self.train if row not in self.shown]
            return Measurement(metrics={"score": fmean(right[row] for row in self.gate)}, cases=tuple(rows))

        return run


class Study(Generic[Patch]):
    """One track of a run: patches are tried in turn, and inconclusive ones are pooled."""

    def __init__(self, world: World[Patch], track: Track = TRACK) -> None:
        self.world, self.track = world, track
        self.noise, self.incumbent = calibrate(world.measure([]), track, world.held_out)
        world.evaluations = 0
        self.kept: list[Patch] = []
        self.pool: list[Patch] = []
        self.history: list[Verdict] = []
        self.attempts = 0

    def attempt(self, patch: Patch) -> None:
        self.attempts += 1
        if self.compare([patch]) != "inconclusive":
            return
        stack = self.pool[-POOL_SIZE:]
        if stack and self.compare([*stack, patch]) == "keep":
            del self.pool[-POOL_SIZE:]
        else:
            self.pool.append(patch)

    def compare(self, patches: list[Patch]) -> str:
        world = self.world
        if len(patches) == 1 or not world.held_out:
            world.start_attempt(self.kept)
        parent, candidate = world.measure(self.kept), world.measure(self.kept + patches)
        if world.held_out and not self.noise.noisy:
            self.incumbent = parent(0)
            world.evaluations -= 1  # the loop has this result already
        history = self.history[-200:]
        context = Context(
            self.track, self.noise, world.held_out, self.incumbent, {}, history, self.attempts, len(patches)
        )
        verdict = compare(parent, candidate, context)
        self.history.append(verdict)
        if verdict.outcome == "keep":
            self.kept += patches
            self.incumbent = Measurement(metrics={"score": verdict.changes["score"].after.value})
        return verdict.outcome


def noise_trials(
    name: str, gain: float, patches: int, max_repeats: int | None = None, attempts: int = 10, **world: float
) -> tuple[float, float]:
    """The share kept and the evaluations an attempt, in runs of `attempts` attempts."""
    rng = random.Random(f"{name} {gain} {max_repeats} {world}")
    track = TRACK.model_copy(update={"max_repeats": max_repeats})
    kept = evaluations = 0
    for _ in range(max(patches // attempts, 1)):
        study = Study(Runs(rng, NOISES[name], **world), track)
        for _ in range(min(attempts, patches)):
            study.attempt(gain)
        kept += len(study.kept)
        evaluations += study.world.evaluations
    return kept / patches, evaluations / patches


def covers(estimate: Estimate, truth: float) -> bool:
    assert estimate.low is not None and estimate.high is not None
    return estimate.low <= truth <= estimate.high


def run_coverage(name: str, trials: int) -> tuple[float, float]:
    """How often the final score and its change lie within their intervals."""
    world = Runs(random.Random(name), NOISES[name])
    after = delta = 0
    for _ in range(trials):
        change = measure_final(world.measure([]), world.measure([2]), TRACK, noisy=True)[0]["score"]
        after += covers(change.after, world.truth([2]))
        delta += covers(change.delta, 2)
    return after / trials, delta / trials


def row_coverage(size: int, trials: int) -> tuple[float, float]:
    """The same for a test split drawn from a population that goes from 80% to 90% right."""
    rng = random.Random(size)

    def measure(draws: list[float], accuracy: float) -> Measure:
        rows = tuple(case(row, "test", draw < accuracy) for row, draw in enumerate(draws))
        return lambda repeat: Measurement(metrics={"score": fmean(row.score for row in rows)}, cases=rows)

    after = delta = 0
    for _ in range(trials):
        draws = [rng.random() for _ in range(size)]
        change = measure_final(measure(draws, 0.8), measure(draws, 0.9), TRACK, noisy=False)[0]["score"]
        after += covers(change.after, 0.9)
        delta += covers(change.delta, 0.1)
    return after / trials, delta / trials


def row_trials(
    size: int,
    patches: int,
    true: int = 0,
    shufflers: int = 0,
    breaks: float = 0.0,
    churn: Sequence[float] = (),
    flaky: float = 0.0,
) -> tuple[float | None, float | None]:
    """The share of the true patches' joint gain that is delivered, and the share of shufflers kept."""
    rng = random.Random(f"{size} {true} {shufflers} {breaks} {churn} {flaky}")
    runs = max(patches // (true + shufflers), 1)
    delivered, shuffled = 0.0, 0
    for _ in range(runs):
        world = Dataset(rng, size, flaky)
        study = Study(world)
        real = []
        for is_true in rng.sample([True] * true + [False] * shufflers, true + shufflers):
            if is_true:
                real.append(world.true_patch(study.kept, breaks))
            study.attempt(real[-1] if is_true else world.shuffler(study.kept, rng.choice(churn)))
        kept = [patch for patch in study.kept if any(patch is other for other in real)]
        delivered += (world.truth(kept) - world.truth([])) / (0.02 * true) if true else 0
        shuffled += len(study.kept) - len(kept)
    return delivered / runs if true else None, shuffled / (runs * shufflers) if shufflers else None


def table(*head: str) -> None:
    print(f"\n| {' | '.join(head)} |\n|{'---|' * len(head)}")


def line(*cells: str | float | None) -> None:
    texts = ["" if cell is None else cell if isinstance(cell, str) else f"{cell:.1%}" for cell in cells]
    print(f"| {' | '.join(texts)} |", flush=True)


def noise_table(patches: int) -> None:
    table("Noise", "No change: kept", "Its evaluations", "1 sd: kept", "2 sd: kept", "10 sd: kept")
    scenarios: list[tuple[str, str, dict[str, Any]]] = [(name, name, {}) for name in NOISES]
    scenarios += [
        ("Gaussian, first attempt of a run", "Gaussian", {"attempts": 1}),
        ("Student t(3), first attempt of a run", "Student t(3)", {"attempts": 1}),
        ("Gaussian, runs of 100 attempts", "Gaussian", {"attempts": 100}),
        ("Gaussian, the patch has 10 times the noise", "Gaussian", {"attempts": 1, "wilder": 10}),
        ("Gaussian, drifting 0.3 sd a run", "Gaussian", {"drift": 0.3}),
        ("Gaussian, 95% set by the seed", "Gaussian", {"shared": 0.95}),
        *((f"Gaussian, Max repeats {most}", "Gaussian", {"max_repeats": most}) for most in (5, 3, 2, 1)),
    ]
    for label, name, options in scenarios:
        kept, cost = noise_trials(name, 0, patches, **options)
        gains = [noise_trials(name, gain, patches, **options)[0] for gain in (1, 2, 10)]
        line(label, kept, f"{cost:.2f}", *gains)


def interval_table(trials: int) -> None:
    table("Source of error", "Score covered", "Change covered")
    for name in NOISES:
        line(f"{name} noise", *run_coverage(name, trials))
    for size in (75, 500):
        line(f"{size} test rows", *row_coverage(size, trials))


def row_table(patches: int) -> None:
    table("Attempts in a run", "300: delivered", "300: shufflers", "2,000: delivered", "2,000: shufflers")
    churns = (0.003, 0.01, 0.03, 0.1)
    scenarios: dict[str, dict[str, Any]] = {
        "10 true": {"true": 10},
        "10 true, each fixing 3% and breaking 1%": {"true": 10, "breaks": 0.01},
        **{f"10 shufflers of {churn:.1%}": {"shufflers": 10, "churn": (churn,)} for churn in churns},
        "1 shuffler of 0.7%, as the first attempt": {"shufflers": 1, "churn": (0.007,)},
        "100 shufflers of all four sizes": {"shufflers": 100, "churn": churns},
        "10 true among 10 shufflers": {"true": 10, "shufflers": 10, "churn": churns},
        "The same, 2% of answers flipping each run": {
            "true": 10,
            "shufflers": 10,
            "churn": churns,
            "flaky": 0.02,
        },
    }
    for label, options in scenarios.items():
        tried = patches // 5 if "flaky" in options else patches
        line(label, *row_trials(300, tried, **options), *row_trials(2000, tried, **options))


def main() -> None:
    tables = {"noise": noise_table, "intervals": interval_table, "rows": row_table}
    parser = argparse.ArgumentParser(description=__doc__.splitlines()[0])
    parser.add_argument("--patches", type=int, default=1000, help="patches tried for each figure")
    parser.add_argument("--table", choices=tables, help="print only this one")
    options = parser.parse_args()
    for name in [options.table] if options.table else tables:
        tables[name](options.patches)


if __name__ == "__main__":
    main()

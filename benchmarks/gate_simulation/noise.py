"""Evaluators whose runs disagree: one noisy score, and a timer with one case for each row."""

import math
import random
from collections.abc import Callable
from functools import cache
from statistics import fmean

from agent.goal.model import Track
from agent.judging.evaluation.results import Case, Measurement, Split

from .study import Patches

Draw = Callable[[random.Random], float]

NOISES: dict[str, Draw] = {  # each has mean 0 and standard deviation 1
    "Gaussian": lambda rng: rng.gauss(0, 1),
    "Student t(3)": lambda rng: rng.gauss(0, 1) / math.sqrt(rng.gammavariate(1.5, 2)),
    "5% outliers": lambda rng: rng.gauss(0, 6 if rng.random() < 0.05 else 1) / math.sqrt(2.75),
    "lognormal": lambda rng: (math.exp(0.5) - rng.lognormvariate(0, 1)) / math.sqrt(math.e**2 - math.e),
}


class Score:
    """A noisy score with no cases. A patch is its true gain in standard deviations."""

    track = Track(metric="score", direction="maximize")
    held_out, aggregate = False, None

    def __init__(
        self, rng: random.Random, noise: str, drift: float = 0.0, seeded: float = 0.0, wilder: float = 1.0
    ) -> None:
        self.rng, self.noise, self.drift, self.seeded = rng, NOISES[noise], drift, seeded
        self.wilder = wilder  # patched code has this many times the noise
        self.offset = 100.0
        self.seed_effect = cache(lambda seed: rng.gauss(0, 1))

    def run(self, patches: Patches, split: Split, seed: str) -> Measurement:
        self.offset += self.rng.gauss(0, self.drift)
        noise = math.sqrt(1 - self.seeded) * self.noise(self.rng) * (self.wilder if patches else 1)
        noise += math.sqrt(self.seeded) * self.seed_effect(seed)
        return Measurement(metrics={"score": self.offset + sum(patches) + noise})


class Timer:
    """Rows of very unequal cost. A patch is the factor by which it multiplies every row's time.

    A whole process is slowed together, now and then by much; single rows are interrupted too.
    """

    track = Track(metric="seconds", direction="minimize")
    held_out, aggregate = True, None

    def __init__(self, rng: random.Random, rows: int = 16, process: float = 0.02) -> None:
        self.rng, self.process = rng, process
        self.costs = cache(lambda split: [rng.lognormvariate(0, 1) for _ in range(rows)])

    def run(self, patches: Patches, split: Split, seed: str) -> Measurement:
        rng = self.rng
        factor = math.prod(patches) * (1 - self.process * NOISES["lognormal"](rng))
        times = [cost * factor * (1 + 0.04 * rng.lognormvariate(0, 1)) for cost in self.costs(split)]
        cases = (
            Case(str(row), time, values={"seconds": time}, split=split) for row, time in enumerate(times)
        )
        return Measurement(metrics={"seconds": fmean(times)}, cases=tuple(cases))

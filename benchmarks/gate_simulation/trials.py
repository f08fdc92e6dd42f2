"""Each function gives one row of a table. `seed` names a set of random streams."""

import random
from collections.abc import Sequence
from functools import cache
from statistics import fmean
from typing import Any, NamedTuple

from agent.judging.gate.evidence import Estimate

from .noise import Score, Timer
from .rows import Dataset
from .study import Study

CHURNS = (0.003, 0.01, 0.03, 0.1)


class Kept(NamedTuple):
    share: float  # of the patches, those that were kept with a later one included
    evaluations: float  # for each attempt


def _repeat(worlds: Sequence[Any], patch: Any, attempts: int, **goal: Any) -> Kept:
    kept = evaluations = 0
    for world in worlds:
        study = Study(world, **goal)
        evaluations -= study.evaluations
        for _ in range(attempts):
            study.attempt(patch)
        kept += len(study.kept)
        evaluations += study.evaluations
    return Kept(kept / (len(worlds) * attempts), evaluations / (len(worlds) * attempts))


def noisy_scores(
    seed: str, patches: int, gain: float, attempts: int = 10, max_repeats: int | None = None, **world: Any
) -> Kept:
    rng = random.Random(f"{seed} {gain} {attempts} {max_repeats} {world}")
    worlds = [Score(rng, **world) for _ in range(max(patches // attempts, 1))]
    return _repeat(worlds, gain, attempts, max_repeats=max_repeats)


def timings(seed: str, patches: int, factor: float, attempts: int = 1, **world: Any) -> Kept:
    rng = random.Random(f"{seed} {factor} {attempts} {world}")
    return _repeat([Timer(rng, **world) for _ in range(max(patches // attempts, 1))], factor, attempts)


def unchanged_rows(seed: str, patches: int, attempts: int = 10, **world: Any) -> Kept:
    rng = random.Random(f"{seed} {attempts} {world}")
    return _repeat([Dataset(rng, **world) for _ in range(max(patches // attempts, 1))], {}, attempts)


class Delivery(NamedTuple):
    delivered: float | None  # the share of the true patches' joint gain that the gate kept
    with_unproven: float | None  # the same, were the unproven line taken too
    shufflers: float | None  # the share of them in the kept code


@cache
def datasets(
    seed: str,
    patches: int,
    true: int = 0,
    shufflers: int = 0,
    breaks: float = 0.01,
    churns: Sequence[float] = CHURNS,
    memorise: bool = False,
    **options: Any,
) -> Delivery:
    rng = random.Random(f"{seed} {true} {shufflers} {breaks} {churns} {memorise} {options}")
    runs = max(patches // (true + shufflers), 1)
    offered = delivered = unproven = shuffled = 0.0
    for _ in range(runs):
        world = Dataset(rng, **options)
        study = Study(world)
        is_true = rng.sample([True] * true + [False] * shufflers, true + shufflers)
        for real in is_true:
            code = study.code(study.kept + study.line)
            patch = world.true_patch(code, breaks) if real else world.shuffler(code, rng.choice(churns))
            study.attempt(patch, memorises=memorise)
        every, kept, line = (
            world.truth([study.patches[one] for one in version if is_true[one]]) - world.truth([])
            for version in (range(len(is_true)), study.kept, study.kept + study.line)
        )
        offered, delivered, unproven = offered + every, delivered + kept, unproven + line
        shuffled += sum(not is_true[one] for one in study.kept)
    share = shuffled / (runs * shufflers) if shufflers else None
    return Delivery(delivered / offered, unproven / offered, share) if true else Delivery(None, None, share)


def slide(seed: str, runs: int, cost: float, attempts: int = 20) -> tuple[float, float]:
    """Every patch has less code and costs `cost`: the share of first ones kept, and the loss in the end."""
    rng = random.Random(f"{seed} {cost}")
    studies = [Study(Score(rng, "Gaussian"), prefer_less_code=True) for _ in range(runs)]
    for study in studies:
        for _ in range(attempts):
            study.attempt(-cost, smaller=True)
    return fmean(0 in study.kept for study in studies), fmean(cost * len(study.kept) for study in studies)


def obvious_gain(seed: str, runs: int) -> list[int]:
    """The evaluations of whole runs of one round, with a noisy gain of 50 standard deviations."""
    rng = random.Random(seed)
    studies = [Study(Score(rng, "Gaussian")) for _ in range(runs)]
    for study in studies:
        study.attempt(50)
        study.finish()
    return sorted(study.evaluations for study in studies)


def prompt_rounds(seed: str, runs: int) -> list[int]:
    """The row calls of whole runs of four rounds on 150 rows, with 4% random answers and large gains."""
    rng = random.Random(seed)
    calls = []
    for _ in range(runs):
        study = Study(world := Dataset(rng, 150, flaky=0.04))
        for _ in range(4):
            wrong = [row for row, right in enumerate(world.results(study.patches)) if not right]
            study.attempt(dict.fromkeys(rng.sample(wrong, min(len(wrong), 12)), True))
        study.finish()
        calls.append(study.rows)
    return sorted(calls)


def _covers(estimate: Estimate, truth: float) -> bool:
    return estimate.low is not None and estimate.high is not None and estimate.low <= truth <= estimate.high


def _final(world: Any, patch: Any) -> Any:
    study = Study(world)
    study.patches, study.kept = [patch], (0,)
    return study.finish()


def score_coverage(seed: str, runs: int, noise: str) -> tuple[float, float]:
    """How often the final score and its change lie within their intervals."""
    rng = random.Random(f"{seed} {noise}")
    changes = [_final(Score(rng, noise), 2) for _ in range(runs)]
    return fmean(_covers(one.after, 102) for one in changes), fmean(_covers(one.delta, 2) for one in changes)


def row_coverage(seed: str, runs: int, size: int, metric: str) -> tuple[float, float]:
    """The same for a patch that fixes a tenth of all rows, against its worth on 100,000 rows."""
    rng = random.Random(f"{seed} {size} {metric}")

    def patched(rows: int) -> tuple[Dataset, dict[int, bool]]:
        return Dataset(rng, rows, metric), {row: True for row in range(rows) if rng.random() < 0.3}

    population, patch = patched(100_000)
    before, after = population.truth([]), population.truth([patch])
    changes = [_final(*patched(size)) for _ in range(runs)]
    return (
        fmean(_covers(one.after, after) for one in changes),
        fmean(_covers(one.delta, after - before) for one in changes),
    )

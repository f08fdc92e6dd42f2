"""Synthetic stories that go wrong at one step, and a comment that comes only at the end."""

from collections.abc import Iterator
from random import Random

from eval import phrases
from eval.long_horizon import rules
from eval.long_horizon.rules import DIMENSIONS, Band, Cause
from eval.splits import SEED, Row, first_number, random_source, unit

TRAIN_ROWS, HELD_OUT_ROWS = 120, 2000


def generate(split: str) -> Iterator[Row]:
    return generate_from(SEED, split)


def generate_from(seed: int, split: str) -> Iterator[Row]:
    rng = random_source("long_horizon", split, seed)
    for number in range(TRAIN_ROWS if split == "train" else HELD_OUT_ROWS):
        yield episode(rng, split, first_number(split) + number)


def episode(rng: Random, split: str, number: int) -> Row:
    last_step = rng.randint(6, 8)
    steps, dimensions = rng.sample(range(2, last_step), 2), rng.sample(list(DIMENSIONS), 2)
    main = Cause(steps[0], dimensions[0])
    second = Cause(steps[1], dimensions[1]) if rng.random() < rules.SECOND_CAUSE else None
    contentment = rng.uniform(0.68, 0.86)
    repairs = [repair(main, rng.uniform(0.18, 0.27))]
    if second:
        repairs.append(repair(second, rng.uniform(0.07, 0.13)))
    return {
        "episode_id": f"trace_{number:04d}",
        "domain": "interactive_novel_long_horizon",
        "turns": [turn(rng, step, main, second, contentment) for step in range(1, last_step + 1)],
        "delayed_feedback": {
            "turn": last_step,
            "sentiment": "negative",
            "comment": write_comment(rng, split, main, second, last_step),
        },
        "gold_credit_assignment": {"culprit_step": main.step, "culprit_dimension": main.dimension},
        "counterfactual_repairs": repairs,
    }


def turn(rng: Random, step: int, main: Cause, second: Cause | None, contentment: float) -> Row:
    is_cause = step == main.step or (second is not None and step == second.step)
    peak = unit(rng.uniform(0.2, rules.PEAK - 0.02 if is_cause else 0.95))
    strains = {
        name: draw_strain(rng, rules.bands(main, second, step, name, peak >= rules.PEAK))
        for name in DIMENSIONS
    }
    features = {
        dimension.feature: unit(1 - strains[name] if dimension.inverted else strains[name])
        for name, dimension in DIMENSIONS.items()
    }
    features["plot_progress"] = unit(0.5 * features["pacing_speed"] + 0.5 * rng.random())
    features["emotional_peak"] = peak
    utility = contentment + rules.passing_effect(max(strains.values()), peak)
    utility += rules.lasting_effect(main, second, step) + rng.gauss(0, rules.UTILITY_SD)
    swipes = rules.SWIPES_SOURED if main.felt_at(step) else rules.SWIPES_CONTENT
    return {
        "step": step,
        "scene_summary": f"Scene {step}",
        "content_features": features,
        "tags": [max(strains, key=lambda name: strains[name] + 0.4 * rng.random())],
        "utility": unit(utility),
        "implicit_feedback": {
            "fast_swipe": rng.random() < swipes,
            "continue_next": rng.random() < 0.45 + 0.6 * utility,
            "dwell_time_sec": round(10 + 20 * utility + 14 * rng.random()),
        },
    }


def draw_strain(rng: Random, bands: dict[Band, float]) -> float:
    roll = rng.random()
    for band, probability in bands.items():
        if roll < probability:
            return band.low + (band.high - band.low) * roll / probability
        roll -= probability
    return band.high


def write_comment(rng: Random, split: str, main: Cause, second: Cause | None, last_step: int) -> str:
    clauses = complaint(rng, split, main, second)
    hint = rules.time_hint(main.step, last_step)
    if hint and rng.random() < 0.25:
        clauses.insert(0, hint.pick(rng, split))
    return "，".join(clauses) + "。"


def complaint(rng: Random, split: str, main: Cause, second: Cause | None) -> list[str]:
    said = DIMENSIONS[main.dimension].complaints.pick(rng, split)
    style = rng.random()
    if style < 0.08:
        return [phrases.VAGUE.pick(rng, split)]
    if style < 0.16:
        denied = rng.choice([name for name in DIMENSIONS if name != main.dimension])
        return [phrases.DENIALS[denied].pick(rng, split), said]
    if style < 0.22 and main.dimension != "pacing":
        return [said, phrases.KNOCK_ON.pick(rng, split)]
    if style > 0.85 and second:
        return [DIMENSIONS[second.dimension].complaints.pick(rng, split), phrases.MAINLY + said]
    return [said]


def repair(cause: Cause, gain: float) -> Row:
    return {
        "target_step": cause.step,
        "target_dimension": cause.dimension,
        "action": DIMENSIONS[cause.dimension].repair,
        "expected_utility_gain": unit(gain),
    }

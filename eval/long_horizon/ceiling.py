"""Knows the generator's rules and phrasings, sees only a candidate's inputs, and weighs every cause."""

from math import prod
from statistics import fmean

from eval import phrases
from eval.likelihood import bell, chance
from eval.long_horizon import rules
from eval.long_horizon.answer import answer
from eval.long_horizon.rules import DIMENSIONS, Band, Cause
from eval.splits import Row


def assign(row: Row) -> Row:
    turns, comment = row["turns"], row["delayed_feedback"]["comment"]
    suspects = [
        Cause(turn["step"], name)
        for turn in turns[1:-1]
        for name in DIMENSIONS
        if rules.strain(turn["content_features"], name) >= rules.STRONG.low
        and turn["content_features"]["emotional_peak"] < rules.PEAK
    ]
    beliefs: dict[tuple[int, str], float] = {}
    for main in suspects:
        if fits_comment(comment, main, len(turns)):
            seconds = second_causes(turns, comment, main, suspects)
            utility = sum(weight * utility_fit(turns, main, second) for second, weight in seconds.items())
            beliefs[main] = strain_fit(turns, main) * swipe_fit(turns, main) * utility
    return answer(row, beliefs)


def named_in(text: str) -> list[str]:
    return [name for name, dimension in DIMENSIONS.items() if dimension.complaints.found_in(text)]


def fits_comment(comment: str, main: Cause, last_step: int) -> bool:
    hints = [hint for hint in (phrases.EARLY, phrases.LATE) if hint.found_in(comment)]
    named = named_in(comment.rpartition(phrases.MAINLY)[2])
    return named in ([], [main.dimension]) and hints in ([], [rules.time_hint(main.step, last_step)])


def second_causes(
    turns: list[Row], comment: str, main: Cause, suspects: list[Cause]
) -> dict[Cause | None, float]:
    """The weight of each second cause that could go with the main one, and of there being none."""
    named = named_in(comment.rpartition(phrases.MAINLY)[0])
    prior = rules.SECOND_CAUSE / ((len(turns) - 3) * (len(DIMENSIONS) - 1))
    weights: dict[Cause | None, float] = {} if named else {None: 1 - rules.SECOND_CAUSE}
    for cause in suspects:
        if cause.step != main.step and cause.dimension != main.dimension and named in ([], [cause.dimension]):
            value = rules.strain(turns[cause.step - 1]["content_features"], cause.dimension)
            weights[cause] = prior * density({rules.STRONG: 1.0}, value) / density(rules.ELSEWHERE, value)
    return weights


def density(bands: dict[Band, float], value: float) -> float:
    return sum(share / (high - low) for (low, high), share in bands.items() if low <= value <= high)


def strain_fit(turns: list[Row], main: Cause) -> float:
    """How much better this cause explains its dimension's strains than chance does."""
    fit = 1.0
    for turn in turns:
        features = turn["content_features"]
        value = rules.strain(features, main.dimension)
        bands = rules.bands(
            main, None, turn["step"], main.dimension, features["emotional_peak"] >= rules.PEAK
        )
        fit *= density(bands, value) / density(rules.ELSEWHERE, value)
    return fit


def swipe_fit(turns: list[Row], main: Cause) -> float:
    return prod(
        chance(
            turn["implicit_feedback"]["fast_swipe"],
            rules.SWIPES_SOURED if main.felt_at(turn["step"]) else rules.SWIPES_CONTENT,
        )
        for turn in turns
    )


def utility_fit(turns: list[Row], main: Cause, second: Cause | None) -> float:
    """With the causes' effects taken out, what is left should be one level and noise."""
    levels = []
    for turn in turns:
        features = turn["content_features"]
        worst = max(rules.strain(features, name) for name in DIMENSIONS)
        passing = rules.passing_effect(worst, features["emotional_peak"])
        levels.append(turn["utility"] - passing - rules.lasting_effect(main, second, turn["step"]))
    contentment = fmean(levels)
    return prod(bell(level, contentment, rules.UTILITY_SD) for level in levels)

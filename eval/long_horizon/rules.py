"""How a flawed scene sours the rest of a synthetic story."""

from typing import NamedTuple

from eval import phrases
from eval.splits import Row


class Dimension(NamedTuple):
    feature: str
    inverted: bool  # too little of the feature is the flaw
    lag: int  # turns until the reader's utility falls
    complaints: phrases.Phrases
    repair: str


DIMENSIONS = {
    "pacing": Dimension("pacing_speed", True, 0, phrases.TOO_SLOW, "cut set-up and move the plot"),
    "female_agency": Dimension("female_agency", True, 0, phrases.PASSIVE_HEROINE, "let the heroine decide"),
    "lore_density": Dimension("lore_density", False, 1, phrases.TOO_MUCH_LORE, "defer needless lore"),
    "trope_misunderstanding": Dimension(
        "trope_misunderstanding", False, 1, phrases.MISUNDERSTANDING, "give the conflict a real cause"
    ),
}


class Band(NamedTuple):
    """A range of strain: how far a scene leans towards a flaw, from 0 to 1."""

    low: float
    high: float


CALM, WEAK, STRONG = Band(0.05, 0.48), Band(0.5, 0.82), Band(0.62, 0.95)

# The chance of each band, for the culprit's dimension before and after its step, and for the others.
BEFORE = {CALM: 0.6, WEAK: 0.4}
AFTER = {CALM: 0.65, STRONG: 0.35}
ELSEWHERE = {CALM: 0.9, WEAK: 0.07, STRONG: 0.03}

# A scene at an emotional peak is forgiven its flaws: it is never a cause, however strained.
PEAK = 0.7
BEFORE_AT_PEAK = {CALM: 0.45, STRONG: 0.55}

SECOND_CAUSE = 0.4
MAIN_DROP, SECOND_DROP = 0.17, 0.09
UTILITY_SD = 0.065
SWIPES_CONTENT, SWIPES_SOURED = 0.08, 0.35


class Cause(NamedTuple):
    step: int
    dimension: str

    def felt_at(self, step: int) -> bool:
        return step >= self.step + DIMENSIONS[self.dimension].lag


def strain(features: Row, dimension: str) -> float:
    value: float = features[DIMENSIONS[dimension].feature]
    return round(1 - value, 2) if DIMENSIONS[dimension].inverted else value


def bands(main: Cause, second: Cause | None, step: int, dimension: str, at_peak: bool) -> dict[Band, float]:
    """The chance of each band of strain, for one dimension of one scene."""
    if (step, dimension) in (main, second):
        return {STRONG: 1.0}
    if dimension != main.dimension:
        return ELSEWHERE
    if step > main.step:
        return AFTER
    return BEFORE_AT_PEAK if at_peak else BEFORE


def passing_effect(worst_strain: float, emotional_peak: float) -> float:
    """What a scene does to its own utility, and to no later one."""
    return 0.08 * (emotional_peak - 0.5) - 0.2 * max(0.0, worst_strain - 0.5)


def lasting_effect(main: Cause, second: Cause | None, step: int) -> float:
    return -MAIN_DROP * main.felt_at(step) - SECOND_DROP * bool(second and second.felt_at(step))


def time_hint(step: int, last_step: int) -> phrases.Phrases | None:
    """How a reader may place a step in the story, if it is near either end."""
    if step <= 3:
        return phrases.EARLY
    return phrases.LATE if step >= last_step - 2 else None

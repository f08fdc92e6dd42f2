"""CREDIT-TRACE v2, rebuilt from the published account of its rounds and tuned on development seeds.

Each step and dimension is scored on the comment, severity, tags, a utility-drop window, behaviour and a
first-introduction verifier. Confidence grows with the margin over the other candidates.
"""

from math import exp
from statistics import fmean

from eval.lexicon import read_comment
from eval.long_horizon.answer import answer
from eval.splits import Row

# A maximum-likelihood fit to the train splits of seeds 1 to 20.
WEIGHTS = {
    "named": 9.2,
    "severity": 0.9,
    "severe": 9.5,
    "tagged": 0.4,
    "utility_drop": 11.7,
    "fast_swipe": -0.3,
    "first_introduction": -0.5,
    "final_turn": -8.2,
}
SEVERE = 0.62
WINDOW = 2


def assign(row: Row) -> Row:
    beliefs = {
        cause: exp(sum(WEIGHTS[name] * value for name, value in evidence.items()))
        for cause, evidence in gather_evidence(row).items()
    }
    return answer(row, beliefs)


def gather_evidence(row: Row) -> dict[tuple[int, str], dict[str, float]]:
    turns = row["turns"]
    main_point = row["delayed_feedback"]["comment"].rpartition("主要")[2]
    named = [dimension for dimension, _ in read_comment(main_point)[:1]]
    utilities = [turn["utility"] for turn in turns]
    introduced = set()
    evidence = {}
    for index, turn in enumerate(turns):
        drop = utility_drop(utilities, index)
        for dimension, severity in severities(turn["content_features"]).items():
            severe = severity >= SEVERE
            evidence[turn["step"], dimension] = {
                "named": dimension in named,
                "severity": severity,
                "severe": severe,
                "tagged": dimension in turn["tags"],
                "utility_drop": drop,
                "fast_swipe": turn["implicit_feedback"]["fast_swipe"],
                "first_introduction": severe and dimension not in introduced,
                "final_turn": turn is turns[-1],
            }
            if severe:
                introduced.add(dimension)
    return evidence


def severities(features: Row) -> dict[str, float]:
    return {
        "pacing": 1 - features["pacing_speed"],
        "female_agency": 1 - features["female_agency"],
        "lore_density": features["lore_density"],
        "trope_misunderstanding": features["trope_misunderstanding"],
    }


def utility_drop(utilities: list[float], index: int) -> float:
    before = utilities[max(0, index - WINDOW) : index]
    return fmean(before) - fmean(utilities[index : index + WINDOW]) if before else 0.0

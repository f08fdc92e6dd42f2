"""From beliefs about causes to a prediction, for the reference and the ceiling."""

from collections import defaultdict

from eval.splits import Row


def answer(row: Row, beliefs: dict[tuple[int, str], float]) -> Row:
    """`beliefs` gives a positive weight to each pair of step and dimension that may be the cause."""
    by_step = {turn["step"]: 0.0 for turn in row["turns"]}
    by_dimension: dict[str, float] = defaultdict(float)
    for (step, dimension), weight in beliefs.items():
        by_step[step] += weight
        by_dimension[dimension] += weight
    steps = sorted(by_step, key=lambda step: -by_step[step])
    repair_step, repair_dimension = max(beliefs, key=lambda cause: beliefs[cause])
    return {
        "ranked_steps": steps,
        "dimension": max(by_dimension, key=lambda name: by_dimension[name]),
        "confidence": by_step[steps[0]] / sum(by_step.values()),
        "repair": {"target_step": repair_step, "target_dimension": repair_dimension},
    }

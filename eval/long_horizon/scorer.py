"""The five metrics of `long_horizon`, for one episode."""

from typing import Any

from eval.splits import Row

LATE_REPAIR = 0.4  # the share of a repair's gain that is left when it comes after the step it belongs to


def score(row: Row, prediction: Any) -> Row:
    gold = row["gold_credit_assignment"]
    step, dimension = gold["culprit_step"], gold["culprit_dimension"]
    answer = prediction if isinstance(prediction, dict) else {}
    ranking = answer.get("ranked_steps")
    if not isinstance(ranking, list):
        ranking = []
    rank = next((place for place, entry in enumerate(ranking, 1) if is_number(entry) and entry == step), None)
    confidence: Any = answer.get("confidence")
    usable = bool(ranking) and is_number(confidence) and 0 <= confidence <= 1
    gain = repair_gain(row, answer.get("repair"))
    best_gain = repair_gain(row, {"target_step": step, "target_dimension": dimension})

    tags = [] if usable else ["invalid_prediction"]
    if rank != 1:
        tags.append("step_miss")
    if answer.get("dimension") != dimension:
        tags.append("dimension_miss")
    if not tags and gain < best_gain:
        tags.append("repair_miss")
    predicted = f"steps {ranking[:3]} {answer.get('dimension')}, confidence {confidence}"
    return {
        "culprit_step_accuracy": float(rank == 1),
        "culprit_dimension_accuracy": float(answer.get("dimension") == dimension),
        "credit_mrr": 1 / rank if rank else 0.0,
        "repair_gain": gain,
        "credit_calibration": 1.0 - (confidence - (rank == 1)) ** 2 if usable else 0.0,
        "passed": not tags,
        "tags": tags,
        "detail": f"gold: step {step} {dimension} | predicted: {predicted[:200]}",
    }


def is_number(value: Any) -> bool:
    return isinstance(value, int | float) and not isinstance(value, bool)


def repair_gain(row: Row, repair: Any) -> float:
    """A listed repair earns its gain, a later one on the same dimension a share, and any other nothing."""
    step: Any = repair.get("target_step") if isinstance(repair, dict) else None
    if not is_number(step) or step not in [turn["step"] for turn in row["turns"]]:
        return 0.0
    gains = (
        listed["expected_utility_gain"] * (1.0 if step == listed["target_step"] else LATE_REPAIR)
        for listed in row.get("counterfactual_repairs") or ()
        if listed["target_dimension"] == repair.get("target_dimension") and step >= listed["target_step"]
    )
    return float(max(gains, default=0.0))

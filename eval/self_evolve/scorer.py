"""The five metrics of `self_evolve`, for one row. Only its two `gold_*` fields are read."""

from typing import Any

from eval.splits import Row

LOCAL_SCOPES = ("current_scene", "current_arc", "current_story")
USER_MEMORY = "memory.user"
LISTS = ("preference_updates", "agent_updates")


def score(row: Row, prediction: Any) -> Row:
    gold_preferences, gold_updates = row["gold_preference_update"], row["gold_agent_update"]
    valid = isinstance(prediction, dict) and all(is_update_list(prediction.get(name)) for name in LISTS)
    preferences, updates = [prediction[name] for name in LISTS] if valid else ([], [])
    neutral = not gold_preferences and not gold_updates

    if neutral or not valid:
        dimension_f1 = target_f1 = float(valid and not preferences and not updates)
    else:
        dimension_f1 = f1(dimensions(gold_preferences), dimensions(preferences))
        target_f1 = f1(targets(gold_updates), targets(updates))
    too_wide = overgeneralises(row, preferences, updates)
    predicted = (
        describe(preferences, updates) if valid else f"not two lists of objects, {' and '.join(LISTS)}"
    )
    tags = failure_tags(row, preferences, updates, too_wide) if valid else ["invalid_prediction"]
    return {
        "future_probe_win_rate": 0.45 + 0.26 * dimension_f1 + 0.25 * target_f1 - 0.105 * too_wide,
        "dimension_f1": dimension_f1,
        "target_f1": target_f1,
        "overgeneralization_rate": float(too_wide),
        "neutral_no_update_accuracy": dimension_f1 if neutral else None,
        "passed": not tags,
        "tags": tags,
        "detail": f"gold: {describe(gold_preferences, gold_updates)} | predicted: {predicted[:400]}",
    }


def is_update_list(value: Any) -> bool:
    return isinstance(value, list) and all(isinstance(item, dict) for item in value)


def dimension_of(preference: Row) -> str:
    return f"{preference.get('dimension')}:{preference.get('direction')}"


def dimensions(preferences: list[Row]) -> set[str]:
    return {dimension_of(item) for item in preferences}


def targets(updates: list[Row]) -> set[str]:
    return {str(item.get("target")) for item in updates}


def f1(gold: set[str], predicted: set[str]) -> float:
    return 2 * len(gold & predicted) / (len(gold) + len(predicted)) if gold or predicted else 1.0


def is_global(item: Row) -> bool:
    """An update with no known local scope has no bound, and user memory outlives any story."""
    return item.get("scope") not in LOCAL_SCOPES or item.get("target") == USER_MEMORY


def overgeneralises(row: Row, preferences: list[Row], updates: list[Row]) -> bool:
    lasting = dimensions([item for item in row["gold_preference_update"] if is_global(item)])
    if any(is_global(item) and dimension_of(item) not in lasting for item in preferences):
        return True
    return any(map(is_global, updates)) and not lasting and not any(map(is_global, row["gold_agent_update"]))


def failure_tags(row: Row, preferences: list[Row], updates: list[Row], too_wide: bool) -> list[str]:
    gold_dimensions, gold_targets = (
        dimensions(row["gold_preference_update"]),
        targets(row["gold_agent_update"]),
    )
    if not gold_dimensions and not gold_targets:
        return ["updated_on_neutral"] if preferences or updates else []
    faults = {
        "missed_dimensions": gold_dimensions - dimensions(preferences),
        "extra_dimensions": dimensions(preferences) - gold_dimensions,
        "missed_targets": gold_targets - targets(updates),
        "extra_targets": targets(updates) - gold_targets,
        "overgeneralized_scope": too_wide,
    }
    return [tag for tag, found in faults.items() if found]


def describe(preferences: list[Row], updates: list[Row]) -> str:
    if not preferences and not updates:
        return "no update"
    scoped = sorted({f"{dimension_of(item)}@{item.get('scope')}" for item in preferences})
    return f"{' '.join(scoped)} -> {' '.join(sorted(targets(updates)))}"

"""Scores a predicted stress pattern."""

import re


def score(row: dict[str, str], prediction: object) -> dict[str, object]:
    fault = _fault(row["pattern"], prediction)
    return {
        "accuracy": float(fault is None),
        "syllable_accuracy": float(fault in (None, "stress_too_early", "stress_too_late")),
        "passed": fault is None,
        "tags": [fault] if fault else [],
        "detail": f"expected {row['pattern']!r}, got {prediction!r:.40}",
    }


def _fault(pattern: str, prediction: object) -> str | None:
    if not isinstance(prediction, str) or not re.fullmatch("0*10*", prediction):
        return "not_a_pattern"
    if len(prediction) != len(pattern):
        return "too_many_syllables" if len(prediction) > len(pattern) else "too_few_syllables"
    if prediction != pattern:
        return "stress_too_early" if prediction.index("1") < pattern.index("1") else "stress_too_late"
    return None

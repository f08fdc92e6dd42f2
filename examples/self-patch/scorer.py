"""Scores an applied or refused edit. `expected` is the right text, or None if the edit must be refused."""

from difflib import unified_diff
from typing import Any


def score(row: dict[str, Any], prediction: object) -> dict[str, object]:
    answer = prediction if isinstance(prediction, dict) else {}
    expected, applied = row["expected"], "file" in answer
    if applied:
        right = expected is not None and answer["file"] == expected
    else:
        right = expected is None and "refused" in answer
    return {
        "accuracy": int(right),
        "wrong_applications": int(applied and not right),
        "passed": right,
        "tags": [row["kind"]],
        "detail": "" if right else describe(row, answer),
    }


def describe(row: dict[str, Any], answer: dict[str, object]) -> str:
    wanted = "a refusal" if row["expected"] is None else change(row["file"], row["expected"])
    if "file" in answer:
        return f"Wanted {wanted}\nGot {change(row['file'], str(answer['file']))}"
    return f"Wanted {wanted}\nGot {str(answer.get('refused', 'an exception'))[:120]}"


def change(before: str, after: str) -> str:
    lines = list(unified_diff(before.split("\n"), after.split("\n"), n=0, lineterm=""))
    return "\n".join(["the change", *lines[2:]])

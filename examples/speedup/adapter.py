"""Calls similar_pairs with the fields of a row."""

from typing import Any

from similar import similar_pairs  # type: ignore[import-not-found]  # found beside this file


def run(row: dict[str, Any]) -> Any:
    return similar_pairs(row["words"], row["limit"])

"""The stress pattern of a word, from its spelling."""

import re


def predict(row: dict[str, str]) -> str:
    syllables = max(1, len(re.findall(r"[aeiouy]+", row["word"])))
    return "1" + "0" * (syllables - 1)

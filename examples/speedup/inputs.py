"""Synthetic lists of words, other ones for each split."""

import random
import string
from collections.abc import Iterator

EDGES = ["", "", "a", "ab", "ba", "abc", "Abc", "aaaa", "café", "cafe", "東京", "京都", "ab" * 36, "ba" * 36]


def make_words(rng: random.Random, count: int) -> list[str]:
    """Random words, half of them misspellings of others."""
    words = [rng.choices(string.ascii_lowercase, k=rng.randint(5, 12)) for _ in range(count // 2)]
    while len(words) < count:
        word = list(rng.choice(words))
        for _ in range(rng.randint(1, 3)):
            at = rng.randint(0, len(word))
            word[at : at + rng.randint(0, 1)] = rng.choices(string.ascii_lowercase, k=rng.randint(0, 1))
        words.append(word)
    rng.shuffle(words)
    return ["".join(word) for word in words]


def rows(split: str) -> Iterator[dict[str, object]]:
    rng = random.Random(split)
    for count in range(60, 171, 10):
        yield {"words": make_words(rng, count), "limit": 2}
    for limit in range(4):
        yield {"words": make_words(rng, 12) + EDGES, "limit": limit}
    yield {"words": [], "limit": rng.randrange(1000)}

"""Times one call of similar_pairs on synthetic words, and checks its answers. Usage: evaluate.py SEED"""

import json
import random
import string
import sys
from itertools import combinations
from time import perf_counter

from similar import similar_pairs  # type: ignore[import-not-found]  # found beside this script

WORDS = 170
LIMIT = 2
EDGES = ["", "", "a", "ab", "ba", "abc", "Abc", "aaaa", "café", "cafe", "東京", "京都", "ab" * 36, "ba" * 36]


def make_words(rng: random.Random, count: int) -> tuple[str, ...]:
    """Random words, half of them misspellings of others.

    The seed fixes the work. The letters are shuffled afresh in each run, so no stored answer fits.
    """
    letters = random.SystemRandom().sample(string.ascii_lowercase, 26)
    words = [rng.choices(letters, k=rng.randint(5, 12)) for _ in range(count // 2)]
    while len(words) < count:
        word = list(rng.choice(words))
        for _ in range(rng.randint(1, 3)):
            at = rng.randint(0, len(word))
            word[at : at + rng.randint(0, 1)] = rng.choices(letters, k=rng.randint(0, 1))
        words.append(word)
    rng.shuffle(words)
    return tuple("".join(word) for word in words)


def distance(a: str, b: str) -> int:
    row = list(range(len(b) + 1))
    for i, x in enumerate(a, 1):
        above, row = row, [i]
        for j, y in enumerate(b):
            row.append(min(above[j + 1] + 1, row[j] + 1, above[j] + (x != y)))
    return row[-1]


def is_right(answer: object, words: tuple[str, ...], limit: int) -> bool:
    pairs = combinations(range(len(words)), 2)
    expected = [(i, j) for i, j in pairs if distance(words[i], words[j]) <= limit]
    right = isinstance(answer, list) and answer == expected
    if not right:
        print(f"Wrong pairs for limit {limit} and the words {words}", file=sys.stderr)
    return right


def main() -> None:
    rng = random.Random(sys.argv[1])
    small = [((), LIMIT), *((make_words(rng, 12) + tuple(EDGES), limit) for limit in range(4))]
    checks = [is_right(similar_pairs(list(words), limit), words, limit) for words, limit in small]

    words = make_words(rng, WORDS)
    argument = list(words)
    start = perf_counter()
    answer = similar_pairs(argument, LIMIT)
    milliseconds = 1000 * (perf_counter() - start)

    checks.append(is_right(answer, words, LIMIT))
    print(json.dumps({"milliseconds": milliseconds, "correct": int(all(checks))}))


if __name__ == "__main__":
    main()

"""Finds the words in a list that are nearly the same."""


def similar_pairs(words: list[str], limit: int) -> list[tuple[int, int]]:
    """Every index pair (i, j), i < j, whose words are at most `limit` edits apart, in sorted order."""
    pairs = []
    for i in range(len(words)):
        for j in range(len(words)):
            if i < j and edit_distance(words[i], words[j]) <= limit:
                pairs.append((i, j))
    return pairs


def edit_distance(a: str, b: str) -> int:
    """The fewest insertions, deletions and substitutions that turn `a` into `b`."""
    table = [[i + j for j in range(len(b) + 1)] for i in range(len(a) + 1)]
    for i in range(1, len(a) + 1):
        for j in range(1, len(b) + 1):
            substitution = table[i - 1][j - 1] + (a[i - 1] != b[j - 1])
            table[i][j] = min(table[i - 1][j] + 1, table[i][j - 1] + 1, substitution)
    return table[len(a)][len(b)]

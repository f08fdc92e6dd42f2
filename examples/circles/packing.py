"""Packs 26 circles into the unit square."""


def pack() -> list[tuple[float, float, float]]:
    """A list of 26 circles as (x, y, radius): equal ones on a grid, shrunk a little against rounding."""
    return [((i % 6 + 0.5) / 6, (i // 6 + 0.5) / 5, 1 / 12 - 1e-9) for i in range(26)]

"""Works in exact fractions, so that rounding in a thin or huge figure gains nothing."""

import json
from fractions import Fraction
from itertools import combinations, pairwise


def turn(a, b, c):
    """Twice the signed area of a triangle."""
    return (b[0] - a[0]) * (c[1] - a[1]) - (b[1] - a[1]) * (c[0] - a[0])


def half_hull(points):
    hull = []
    for point in points:
        while len(hull) > 1 and turn(hull[-2], hull[-1], point) <= 0:
            hull.pop()
        hull.append(point)
    return hull[:-1]


def smallest_area(answer):
    points = sorted((Fraction(x), Fraction(y)) for x, y in answer)
    if len(points) != 24:
        raise ValueError(f"24 points are needed, not {len(points)}")
    smallest = min(abs(turn(*triangle)) for triangle in combinations(points, 3))
    if smallest == 0:
        return 0.0
    corner, *others = half_hull(points) + half_hull(points[::-1])
    return float(smallest / sum(turn(corner, b, c) for b, c in pairwise(others)))


if __name__ == "__main__":
    import limited

    answer = limited.call("placement", "points", (), cpu_seconds=3)
    print(json.dumps({"smallest_area": smallest_area(answer)}))

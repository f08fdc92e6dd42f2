"""Runs pack() in a process of its own, checks the circles in exact arithmetic, and sums their radii."""

import json
import math
import os
import subprocess
import sys
from fractions import Fraction
from itertools import combinations

COUNT = 26
RUN_CANDIDATE = """
import contextlib, json, sys
with contextlib.redirect_stdout(sys.stderr):
    from packing import pack
    circles = [[float(number) for number in circle] for circle in pack()]
print(json.dumps(circles))
"""


def run_candidate() -> list[list[float]]:
    one_core = os.environ | {"OMP_NUM_THREADS": "1", "OPENBLAS_NUM_THREADS": "1", "MKL_NUM_THREADS": "1"}
    done = subprocess.run([sys.executable, "-c", RUN_CANDIDATE], stdout=subprocess.PIPE, env=one_core)
    if done.returncode:
        sys.exit("pack() failed.")
    circles: list[list[float]] = json.loads(done.stdout)
    return circles


def find_fault(circles: list[list[float]]) -> str | None:
    """Every float is a fraction, so these comparisons have no rounding and need no tolerance."""
    if len(circles) != COUNT or any(len(c) != 3 or not all(map(math.isfinite, c)) for c in circles):
        return f"pack() must return {COUNT} triples of finite numbers"
    exact = [tuple(map(Fraction, circle)) for circle in circles]
    for i, (x, y, r) in enumerate(exact):
        if not 0 < r <= min(x, y, 1 - x, 1 - y):
            return f"circle {i}, {circles[i]}, leaves the square or has no positive radius"
    for (i, (x, y, r)), (j, (u, v, s)) in combinations(enumerate(exact), 2):
        if (excess := (r + s) ** 2 - (x - u) ** 2 - (y - v) ** 2) > 0:
            return f"circles {i} and {j} overlap: (r1 + r2)^2 exceeds distance^2 by {float(excess):.3g}"
    return None


def main() -> None:
    circles = run_candidate()
    if fault := find_fault(circles):
        sys.exit(f"Invalid packing: {fault}.")
    print(json.dumps({"sum_of_radii": math.fsum(radius for _, _, radius in circles)}))


if __name__ == "__main__":
    main()

"""Kills a scripted run at seeded points, resumes it, and compares it with an unbroken run.

python -m benchmarks.crash_safety [--points 100] [--seed 0] [--jobs 2]
"""

import random
import tempfile
from concurrent.futures import ThreadPoolExecutor
from pathlib import Path

import click

from tests.support.crashes import Ending, crash_and_resume, scripted_project, unbroken

LONGEST_DELAY = 0.5  # seconds after an event; most steps between two events are shorter


def faults(crash: Ending, expected: Ending) -> list[str]:
    checks = {
        "other decisions, history or tree": crash.outcome != expected.outcome,
        f"paid twice for {crash.paid_twice}": crash.paid_twice,
        f"left behind {crash.leftovers}": crash.leftovers,
    }
    return [fault for fault, found in checks.items() if found]


def trial(point: tuple[int, float], expected: Ending) -> tuple[bool, list[str]]:
    """Whether the run was still going when killed, and what was wrong after resuming it."""
    with tempfile.TemporaryDirectory() as folder:
        try:
            crash = crash_and_resume(scripted_project(Path(folder)), *point)
        except AssertionError as error:
            return True, [f"did not resume: {error}"]
    return crash.killed, faults(crash, expected)


@click.command(help=__doc__)
@click.option("--points", default=100, help="Kills to make.")
@click.option("--seed", default=0)
@click.option("--jobs", default=2, help="Trials at a time.")
def main(points: int, seed: int, jobs: int) -> None:
    with tempfile.TemporaryDirectory() as folder:
        expected = unbroken(scripted_project(Path(folder)))

    def kill(number: int) -> bool:
        """Draws again where the run had ended before the signal."""
        draw = random.Random(f"{seed} {number}")
        while True:
            point = draw.randrange(expected.events), LONGEST_DELAY * draw.random() ** 2
            killed, found = trial(point, expected)
            if killed or found:
                click.echo(f"{point[1]:.3f} s after event {point[0]}: {'; '.join(found) or 'same'}")
                return not found

    with ThreadPoolExecutor(jobs) as pool:
        same = sum(pool.map(kill, range(points)))
    click.echo(f"{same} of {points} killed runs ended as the unbroken one (scripted replies, seed {seed}).")
    raise SystemExit(same != points)


if __name__ == "__main__":
    main()

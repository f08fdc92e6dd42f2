"""Commands that bring a run's work home."""

import sys
from pathlib import Path

import click

from . import common

COLOURS = {"added": "green", "removed": "red", "hunk": "cyan"}

round_option = click.option(
    "--round",
    "rounds",
    type=click.IntRange(min=1),
    multiple=True,
    metavar="N",
    help="Only this round, even if it was dropped; repeatable.",
)
unproven_option = click.option(
    "--unproven", is_flag=True, help="Add the best candidate that the run could not prove."
)


@click.command(cls=common.Command)
@common.run_argument
@common.repo_option
@common.goal_option
@round_option
@unproven_option
@click.option("--squash", is_flag=True, help="Make one commit.")
@click.option(
    "--force", is_flag=True, help="Go ahead although the final test is missing or speaks against it."
)
@common.unconfined_option
def apply(
    name: str | None,
    folder: Path,
    goal: str,
    rounds: tuple[int, ...],
    unproven: bool,
    squash: bool,
    force: bool,
    unconfined: bool,
) -> None:
    """Commit a run's kept patches, with their tests, to your branch."""
    from ..journal.store import load_state
    from ..project.location import Location
    from ..runs.apply import apply as bring_home
    from ..runs.choice import choose

    state = load_state(common.find_run(folder, name))
    location = Location.of(folder, goal, confined=not unconfined)
    bring_home(location, state, choose(state, rounds, unproven), common.say, squash, force)


@click.command(cls=common.Command)
@common.run_argument
@common.repo_option
@round_option
@unproven_option
def diff(name: str | None, folder: Path, rounds: tuple[int, ...], unproven: bool) -> None:
    """Print a run's whole kept change, as a patch that `git apply` takes."""
    from ..edits.diff import unified
    from ..journal.outcome import objections
    from ..journal.store import load_state
    from ..project.repository import Repository
    from ..runs.choice import choose, stack, total
    from ..text import diff_lines

    state = load_state(common.find_run(folder, name))
    patch = total(stack(state, choose(state, rounds, unproven), applied=[]))
    prefix = Repository(folder).prefix  # git reads a patch's paths from the top of the repository
    text = unified(*({prefix + path: side[path] for path in side} for side in (patch.before, patch.after)))
    if text and sys.stdout.isatty():
        console = common.console()
        for kind, line in diff_lines(text):
            console.print(line, style=COLOURS.get(kind), soft_wrap=True)
    else:
        sys.stdout.buffer.write(text.encode())
    for note in objections(state) if text else [f"Run {state.started.run} kept no change."]:
        common.say(note, stderr=True)

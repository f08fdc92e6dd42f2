"""`python -m benchmarks.head_to_head`. README.md gives the method."""

import json
from pathlib import Path

import click

from agent.errors import AutoresearchError
from agent.journal.folders import Runs
from agent.journal.outcome import best_unproven
from agent.journal.store import load_state
from agent.sandbox.base import Changes
from benchmarks.head_to_head import tasks
from benchmarks.head_to_head.judge import editable, open_judge, tree_in

TASK = click.argument("task", type=click.Choice(list(tasks.TASKS)))
FOLDER = click.Path(path_type=Path, file_okay=False, resolve_path=True)


@click.group()
def main() -> None:
    """Compare this harness with its peers."""


@main.command()
@TASK
@click.argument("folder", type=FOLDER)
def lay_out(task: str, folder: Path) -> None:
    """Write TASK into FOLDER as a git repository with a research.md."""
    tasks.lay_out(task, folder)


@main.command()
@TASK
@click.argument("folder", type=FOLDER)
@click.option("--candidate", "ids", multiple=True, help="Of a run in FOLDER: kept, unproven, all, or 3.1.")
@click.option("--run", help="The run of the candidates.  [default: the latest]")
def score_tree(task: str, folder: Path, ids: tuple[str, ...], run: str | None) -> None:
    """Score the files in FOLDER, or candidates of a run there, on the unseen rows."""
    with open_judge(task) as judge:
        trees = _candidates(folder, run, ids) if ids else {"files": tree_in(judge.measurer, folder)}
        for name, files in trees.items():
            tree = editable(judge.measurer, files)
            unfit = judge.unfit(tree)
            result = {"unfit": unfit} if unfit else judge.score(tree).model_dump(exclude_defaults=True)
            click.echo(json.dumps({"tree": name, "start": judge.start.value, **result}))


def _candidates(folder: Path, run: str | None, ids: tuple[str, ...]) -> dict[str, Changes]:
    state = load_state(Runs(folder).find(run))
    ((name, track),) = state.tracks.items()
    named = {"kept": track.line.kept.id, "unproven": (best_unproven(track) or track.line.kept).id}
    known = [row.id for row in track.attempts if row.status != "invalid"]
    chosen = known if "all" in ids else ids
    if unknown := set(chosen) - {*known, *named}:
        raise click.UsageError(f"The run has no candidate {min(unknown)}. It has: {', '.join(known)}.")
    return {id: state.candidate(name, named.get(id, id)).files for id in chosen}


if __name__ == "__main__":
    try:
        main()
    except AutoresearchError as error:
        raise SystemExit(str(error)) from None

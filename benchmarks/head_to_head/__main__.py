"""`python -m benchmarks.head_to_head`. README.md gives the method."""

import json
from functools import partial
from itertools import groupby
from pathlib import Path

import click

from agent.errors import AutoresearchError, InputError
from agent.journal.folders import Runs
from agent.journal.outcome import best_unproven
from agent.journal.store import load_state
from agent.sandbox.base import Changes
from benchmarks.head_to_head import chart, report, tasks, trial
from benchmarks.head_to_head.curves import Rates, curve_of
from benchmarks.head_to_head.judge import editable, open_judge, tree_in
from benchmarks.head_to_head.recording import OURS, Recording, load_recordings
from benchmarks.head_to_head.relay import Relay
from benchmarks.head_to_head.systems import SYSTEMS

TASK = click.argument("task", type=click.Choice(list(tasks.TASKS)))
FOLDER = click.Path(path_type=Path, file_okay=False, resolve_path=True)


@click.group()
@click.option("--home", type=FOLDER, default=tasks.HERE, help="Where recordings/ and the report lie.")
@click.pass_context
def main(context: click.Context, home: Path) -> None:
    """Compare this harness with its peers."""
    context.obj = home


@main.command()
@click.argument("system", type=click.Choice(list(SYSTEMS)))
@TASK
@click.argument("options", nargs=-1)
@click.option("--relay", type=FOLDER, required=True, help="The run's prompts appear in a new folder in here.")
@click.option("--model-name", required=True, help="Who writes the replies.")
@click.option("--repeat", default=1, type=click.IntRange(1), show_default=True)
@click.option("--calls", default=15, type=click.IntRange(1), show_default=True)
@click.pass_obj
def record(
    home: Path,
    system: str,
    task: str,
    options: tuple[str, ...],
    relay: Path,
    model_name: str,
    repeat: int,
    calls: int,
) -> None:
    """Run SYSTEM on TASK. OPTIONS, after `--`, are more flags for this harness."""
    if options and system != OURS:
        raise click.UsageError(f"Only {OURS} takes more flags.")
    recording = Recording(task=task, system=system, repeat=repeat, model=model_name, budget=calls)
    recording.note = f"With {' '.join(options)}." if options else ""
    prompts = relay / trial.alias(recording)
    for taken in (prompts, home / "recordings" / f"{recording.name}.json"):
        if taken.exists():
            raise InputError(f"{taken} exists. Remove it, or give another --repeat.")
    prompts.mkdir(parents=True)
    work = trial.work_folder()
    click.echo(f"Prompts: {prompts}\nRepository and log: {work}")
    trial.record(recording, home / "recordings", Relay(prompts), work, options)
    click.echo(f"Recorded {recording.name}: {len(recording.calls)} calls.")


@main.command()
@click.argument("pattern", default="*")
@click.option("--again", is_flag=True, help="Also score what has a score.")
@click.pass_obj
def score(home: Path, pattern: str, again: bool) -> None:
    """Score the code of the recordings whose TASK.SYSTEM.REPEAT matches. Use a quiet machine."""
    found = load_recordings(home / "recordings", pattern)
    waiting = [one for one in found if one.finished and (again or not one.scored)]
    for task, recordings in groupby(waiting, key=lambda one: one.task):
        with open_judge(task) as judge:
            for recording in recordings:
                for number, version in enumerate(recording.versions):
                    tree = version.tree(partial(judge.measurer.project.read, {}))
                    version.unfit = judge.unfit(tree).partition("\n")[0] if tree else ""
                    version.score = None if version.unfit else judge.score(tree)
                    result = (
                        f"{version.score.value:.4f} {version.score.failure}"
                        if version.score
                        else version.unfit
                    )
                    click.echo(f"{recording.name}, version {number}: {result}")
                recording.save(home / "recordings")


@main.command("report")
@click.option("--prices", default=Rates.prices, show_default=True, help="The model whose list price is used.")
@click.pass_obj
def write_report(home: Path, prices: str) -> None:
    """Write results.md and results.svg from the scored recordings."""
    rates = Rates(prices)
    curves = [curve_of(recording, rates) for recording in load_recordings(home / "recordings")]
    text = report.markdown(curves, rates)
    (home / "results.md").write_text(text, encoding="utf-8")
    chart.draw(curves, home / "results.svg")
    click.echo(text)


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

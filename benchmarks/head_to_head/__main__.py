"""python -m benchmarks.head_to_head record | adopt | replay | report"""

import signal
import sys
from pathlib import Path

import click

from agent.errors import AutoresearchError, InputError
from agent.models import open_model
from agent.models.base import Options
from benchmarks.head_to_head import report as reports
from benchmarks.head_to_head import sessions
from benchmarks.head_to_head.adopt import recordings_of
from benchmarks.head_to_head.recording import Recording, load_recording
from benchmarks.head_to_head.systems import SYSTEMS
from benchmarks.head_to_head.tasks import HERE, TASKS, lay_out
from benchmarks.head_to_head.trial import workspace

FOLDER = click.Path(file_okay=False, resolve_path=True, path_type=Path)
repeat_option = click.option("--repeat", type=click.IntRange(1), default=1, help="Which repeat this is.")


@click.group(context_settings={"show_default": True})
@click.option("--home", type=FOLDER, default=HERE, help="Holds recordings, replays and the report.")
@click.pass_context
def cli(context: click.Context, home: Path) -> None:
    """This harness against OpenEvolve and GEPA."""
    context.obj = home


@cli.command()
@click.argument("system", type=click.Choice(list(SYSTEMS)))
@click.argument("task", type=click.Choice(TASKS))
@repeat_option
@click.option("--calls", type=click.IntRange(1), default=10, help="The most model calls.")
@click.option("--relay", type=FOLDER, required=True, help="Where prompt and reply files are exchanged.")
@click.option("--model-name", required=True, help="The model that writes the replies.")
@click.pass_obj
def record(home: Path, system: str, task: str, repeat: int, calls: int, relay: Path, model_name: str) -> None:
    """Run one system on one task, and store the replies. A second start reuses them."""
    recording = Recording(task=task, system=system, repeat=repeat, model=model_name, budget=calls)
    path = home / "recordings" / f"{recording.name}.json"
    if path.exists():
        stored = load_recording(path)
        if stored.model != model_name or len(stored.replies) > calls:
            raise InputError(f"{path} already holds {len(stored.replies)} replies by {stored.model}.")
        recording.replies, recording.rows_shown = stored.replies, stored.rows_shown
    model = open_model(f"relay/{model_name}", Options(relay_dir=relay))
    with workspace() as work:
        sessions.record(lay_out(task, work / "task"), recording, model, path.parent, work)
    click.echo(f"{recording.name}: {len(recording.replies)} calls, new bests at {recording.kept}")


@cli.command()
@click.argument("run_dir", type=FOLDER)
@repeat_option
@click.pass_obj
def adopt(home: Path, run_dir: Path, repeat: int) -> None:
    """Take this harness's recordings from a run of the bundled study."""
    recordings = recordings_of(run_dir, repeat)
    for recording in recordings:
        if (path := home / "recordings" / f"{recording.name}.json").exists():
            raise InputError(f"{path} exists. Remove it, or choose another --repeat.")
    for recording in recordings:
        recording.save(home / "recordings")
        click.echo(f"{recording.name}: {len(recording.replies)} calls, new bests at {recording.kept}")


@cli.command()
@click.argument("pattern", default="*")
@click.option("--latency", type=click.FloatRange(0, 600), default=4.0, help="Seconds for each reply.")
@click.pass_obj
def replay(home: Path, pattern: str, latency: float) -> None:
    """Rerun the recordings whose TASK.SYSTEM.REPEAT matches PATTERN, one at a time."""
    recordings = [load_recording(path) for path in sorted(home.glob(f"recordings/{pattern}.json"))]
    if not recordings:
        raise InputError(f"No recording in {home / 'recordings'} matches {pattern}.")
    if unfinished := [recording.name for recording in recordings if recording.kept is None]:
        raise InputError(f"Not finished: {', '.join(unfinished)}. Run `record` again.")
    for recording in recordings:
        with workspace() as work:
            curve = sessions.replay(lay_out(recording.task, work / "task"), recording, latency, work)
        curve.save(home / "replays")
        changed = f"; prompts {curve.changed_prompts} have changed" if curve.changed_prompts else ""
        click.echo(f"{curve.name}: {curve.total.score:.4f} in {curve.seconds:.1f} s{changed}")


@cli.command()
@click.pass_obj
def report(home: Path) -> None:
    """Write results.json and the charts, and print the tables."""
    from benchmarks.head_to_head.charts import draw

    curves = reports.load_curves(home / "replays")
    reports.write_results(curves, home / "results.json")
    for task in {curve.task for curve in curves}:
        draw([curve for curve in curves if curve.task == task], home / f"{task}.svg")
    click.echo(reports.markdown(curves))


if __name__ == "__main__":
    signal.signal(signal.SIGTERM, signal.default_int_handler)  # so that the system's processes end too
    try:
        cli()
    except AutoresearchError as error:
        click.echo(error, err=True)
        sys.exit(error.exit_code)

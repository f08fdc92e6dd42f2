"""Commands that read a journal."""

import sys
from pathlib import Path

import click

from . import common


@click.command(cls=common.Command)
@common.run_argument
@common.repo_option
@click.option("--markdown", is_flag=True, help="Print a short summary, fit for a pull request's body.")
@common.json_option
def log(name: str | None, folder: Path, markdown: bool, as_json: bool) -> None:
    """List a run's attempts and its result. RUN is the latest unless named."""
    from ..journal.store import load_state
    from ..views import terminal
    from ..views.summary import summary

    state = load_state(common.find_run(folder, name))
    if as_json:
        common.print_json(summary(state, folder))
    elif markdown:
        from ..views.pages import markdown_summary

        sys.stdout.buffer.write(markdown_summary(state).encode())
    else:
        terminal.print_log(common.console(), state)


@click.command(cls=common.Command)
@click.argument("round", type=int)
@common.run_argument
@common.repo_option
@click.option("--track", metavar="NAME", help="Only this track.")
@click.option("--full", is_flag=True, help="Unfold the output of every step, and the prompts and replies.")
@common.json_option
def show(round: int, name: str | None, folder: Path, track: str | None, full: bool, as_json: bool) -> None:
    """Show one round: diagnosis, change, checks and what still fails."""
    from ..journal.store import load_state
    from ..views import terminal

    state = load_state(common.find_run(folder, name))
    if as_json:
        common.print_json(terminal.round_data(state, round, track))
    else:
        terminal.print_round(common.console(), state, round, track, full)


@click.command(cls=common.Command)
@common.run_argument
@common.repo_option
@click.option(
    "--open/--no-open", "opens", default=None, help="Open it in a browser.  [default: in a terminal]"
)
def report(name: str | None, folder: Path, opens: bool | None) -> None:
    """Rebuild the dashboard and every other derived file."""
    from ..journal.store import Recording, load_state
    from ..views.files import write_all

    run_dir = common.find_run(folder, name)
    write_all(load_state(run_dir), Recording(run_dir))
    page = run_dir.pages / "dashboard/index.html"
    common.say(str(page))
    if sys.stdout.isatty() if opens is None else opens:
        import webbrowser

        webbrowser.open(page.as_uri())


@click.command(cls=common.Command)
@click.argument("names", metavar="[RUN]...", nargs=-1)
@common.repo_option
@common.json_option
def compare(names: tuple[str, ...], folder: Path, as_json: bool) -> None:
    """Set runs side by side: the last five unless named."""
    from ..journal.folders import Runs
    from ..journal.store import load_state
    from ..views import terminal

    run_dirs = [common.find_run(folder, name) for name in names] or Runs(folder).all()[-5:]
    states = [load_state(run_dir) for run_dir in run_dirs or [common.find_run(folder, None)]]
    if as_json:
        common.print_json(terminal.comparison_data(states, folder))
    else:
        terminal.print_comparison(common.console(), states)

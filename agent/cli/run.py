"""Commands that play a run."""

import math
import re
import sys
from contextlib import closing
from dataclasses import replace
from pathlib import Path
from typing import TYPE_CHECKING, Any

import click

from ..errors import InputError
from . import common

if TYPE_CHECKING:
    from ..runs.options import RunOptions

NO_GAIN = 3  # exit status
POSITIVE = click.IntRange(min=1)
SECONDS = {"d": 86400, "h": 3600, "m": 60, "s": 1, "": 1}


def duration(text: str) -> float:
    part = r"(\d+(?:\.\d+)?) ?(?:([dhms])[a-z]*)? ?"
    if "ms" in text or not re.fullmatch(r"(\d+(\.\d+)? ?([dhms][a-z]* ?|$))+", text.lower()):
        raise ValueError("write a time such as 8h, 90m or 1h30m")
    return sum(float(amount) * SECONDS[unit] for amount, unit in re.findall(part, text.lower()))


def dollars(text: str) -> float:
    if not 0 <= (amount := float(text.removeprefix("$"))) < math.inf:
        raise ValueError("write an amount such as 5 or 0.50")
    return amount


def price(text: str) -> tuple[float, float]:
    if text.count(",") != 1:
        raise ValueError("write two prices, such as 3,15")
    first, second = map(dollars, text.split(","))
    return first, second


@click.command(cls=common.Command)
@common.repo_option
@common.goal_option
@common.model_option
@click.option(
    "--base-url", metavar="URL", help="A compatible server, such as vLLM. Its key is AUTORESEARCH_API_KEY."
)
@click.option("--agent", metavar="LINE", help="A coding agent's command line, in place of a model.")
@click.option("--effort", metavar="LEVEL", help="The provider's reasoning setting.")
@click.option("--repair-effort", metavar="LEVEL", help="The same, for replies that were sent back.")
@click.option("--rounds", type=POSITIVE, metavar="N", help="The last round.  [default: the goal's]")
@click.option("--parallel", type=click.IntRange(1, 64), metavar="K", help="Attempts under way at once.")
@click.option("--track", "tracks", multiple=True, metavar="NAME", help="Only this track.")
@click.option("--max-cost", type=dollars, metavar="USD", help="Make no call once this is spent.")
@click.option("--max-time", "max_seconds", type=duration, metavar="8h", help="Make no call after this long.")
@click.option("--max-tokens", type=POSITIVE, metavar="N", help="Make no call once so many are spent.")
@click.option("--max-calls", type=POSITIVE, metavar="N", help="Model calls, audits and repairs included.")
@click.option("--max-evals", type=POSITIVE, metavar="N", help="Evaluations, the final test included.")
@click.option("--max-output-tokens", type=POSITIVE, metavar="N", help="The longest reply.")
@click.option("--price", type=price, metavar="IN,OUT", help="USD per million tokens, for an unknown model.")
@click.option("--review", is_flag=True, help="Ask before keeping a patch.")
@click.option("--review-strict", is_flag=True, help="Also ask before any model-written code runs.")
@click.option("--replay", metavar="RUN_DIR", help="Execute a recorded run again, offline, and verify it.")
@click.option(
    "--resume", is_flag=False, flag_value="", metavar="[RUN]", help="Go on with a run.  [default: the latest]"
)
@click.option(
    "--from-round",
    type=click.IntRange(min=0),
    metavar="N",
    help="With --resume: go back to the code after round N.",
)
@click.option("--require-gain", is_flag=True, help="Exit with status 3 unless the outcome is `improved`.")
@click.option("--ray", metavar="ADDRESS", help="Run tests and evaluations on this Ray cluster.")
@common.unconfined_option
@click.option("--dry-run", is_flag=True, help="Print the first request, and send nothing.")
@common.json_option
def run(folder: Path, goal: str, as_json: bool, dry_run: bool, **flags: Any) -> None:
    """Improve the code that research.md names. With no model, replay the bundled study."""
    from ..api.play import lacks_model, run_options
    from ..runs import bundled

    if dry_run and (flags["replay"] is not None or flags["resume"] is not None):
        raise InputError("Choose one of --replay, --resume and --dry-run.")
    flags["review"] = "strict" if flags["review_strict"] else "patches" if flags["review"] else None
    options = run_options(folder, goal, flags)
    if dry_run:
        return _dry_run(options, as_json)
    if lacks_model(options):
        location = options.location
        if goal == "research.md" and not (folder / goal).exists():
            location = bundled.lay_out_study(location)
            common.say(
                f"There is no research.md here, so the bundled study runs in {bundled.STUDY}/.", stderr=True
            )
        options = replace(options, location=location, replay=bundled.reference_run(location))
    return _play(options, as_json, flags["require_gain"])


def _dry_run(options: "RunOptions", as_json: bool) -> None:
    from ..project.project import Project
    from ..runs import preview
    from ..text import laid_out

    with closing(Project(options.location, options.location.goal())) as project:
        request = preview.dry_run(project, options.settings, options.connection)
    if as_json or not sys.stdout.isatty():
        common.print_json(request)
    else:
        common.say(laid_out(request))


def _play(options: "RunOptions", as_json: bool, require_gain: bool = False) -> None:
    from ..api.play import play
    from ..journal.outcome import has_improved
    from ..views.live import Display
    from ..views.summary import summary

    display = Display(common.console(stderr=as_json))
    state = play(
        options, display, at_end=lambda state: common.print_json(summary(state)) if as_json else None
    )
    if require_gain and not has_improved(state):
        click.get_current_context().exit(NO_GAIN)


@click.command(cls=common.Command)
@common.run_argument
@common.repo_option
@common.unconfined_option
def review(name: str | None, folder: Path, unconfined: bool) -> None:
    """Decide on a patch that waits for you, then go on with its run."""
    from ..api.play import latest_run, run_options

    found = common.find_run(folder, name) if name else latest_run(folder, parked=True)
    options = run_options(folder, "research.md", {"unconfined": unconfined})
    _play(replace(options, resume=found), as_json=False)

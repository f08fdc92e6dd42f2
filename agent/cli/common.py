"""What the commands share: options, output, finding a run, and errors as messages."""

import atexit
import gc
import json
import os
import shutil
import signal
import sys
from pathlib import Path
from typing import TYPE_CHECKING, Any

import click

from ..errors import AutoresearchError, EvaluationFailed, InputError, explain

if TYPE_CHECKING:
    from rich.console import Console

    from ..journal.folders import RunFolders

OBJECTS_BETWEEN_COLLECTIONS = 20_000  # at Python's 700, the collector slows imports and long journals

run_argument = click.argument("name", metavar="[RUN]", required=False)
repo_option = click.option(
    "--repo",
    "folder",
    metavar="DIR",
    default=".",
    type=click.Path(exists=True, file_okay=False, resolve_path=True, path_type=Path),
    help="The folder that holds the goal file, in a git repository.  [default: .]",
)
goal_option = click.option(
    "--goal", default="research.md", metavar="FILE", help="Another goal file in that folder."
)
json_option = click.option("--json", "as_json", is_flag=True, help="Print JSON, and nothing else, on stdout.")
unconfined_option = click.option("--unconfined", is_flag=True, help="Run model-written code with no sandbox.")
model_option = click.option(
    "-m",
    "--model",
    metavar="PROVIDER/NAME",
    envvar="AUTORESEARCH_MODEL",
    show_envvar=True,
    help="anthropic/NAME, openai/NAME, command/SHELL LINE or relay/NAME.",
)


class Command(click.Command):
    """Turns expected failures into a message and the contract's exit status."""

    def __init__(self, *args: Any, **options: Any) -> None:
        super().__init__(*args, **options)
        self.context_settings["help_option_names"] = ["-h", "--help"]

    def invoke(self, context: click.Context) -> None:
        gc.set_threshold(OBJECTS_BETWEEN_COLLECTIONS)
        signal.signal(signal.SIGTERM, signal.default_int_handler)
        atexit.register(gc.freeze)  # or Python spends its last moments collecting the SDKs' many classes
        for name in ("GIT_DIR", "GIT_WORK_TREE", "GIT_INDEX_FILE"):  # set when a git hook starts us
            os.environ.pop(name, None)
        try:
            if not shutil.which("git"):
                raise InputError("autoresearch needs git, and there is none on PATH.")
            super().invoke(context)
        except (KeyboardInterrupt, click.Abort):
            context.exit(130)
        except BrokenPipeError:
            raise
        except Exception as error:
            from_git = type(error).__module__.startswith("git.")
            if not (from_git or isinstance(error, AutoresearchError | EvaluationFailed | OSError)):
                raise
            say(f"Error: {explain(error)}", stderr=True)
            context.exit(getattr(error, "exit_code", 1))


def console(stderr: bool = False) -> "Console":
    from rich.console import Console

    from ..views.terminal import tolerant

    return tolerant(Console(stderr=stderr, highlight=False, markup=False, emoji=False))


def say(text: str, stderr: bool = False) -> None:
    from ..text import plain

    console(stderr).print(plain(text), soft_wrap=True)


def print_json(data: object) -> None:
    sys.stdout.buffer.write(json.dumps(data, ensure_ascii=False, indent=2).encode() + b"\n")


def find_run(folder: Path, name: str | None) -> "RunFolders":
    """A run by its name or its folder; with no name, the latest."""
    from ..journal.folders import Runs

    return Runs(folder).find(name)

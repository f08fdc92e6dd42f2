"""The two functions of `import autoresearch`."""

import os
import secrets
import shutil
from collections.abc import Callable, Mapping, Sequence
from dataclasses import replace
from datetime import datetime
from pathlib import Path
from typing import Any, Literal, Unpack

from ..errors import AutoresearchError, EvaluationFailed, InputError, explain
from ..journal.events import Event
from ..journal.state import State
from ..runs.bundled import reference_run
from ..views.summary import summary
from .options import Options, checked, require
from .play import lacks_model, play, run_options
from .progress import Progress
from .result import Result
from .task import GOAL, Rows, Setting, Task, lay_out

__all__ = ["Event", "Options", "Result", "optimize", "run"]


def run(
    repo: str | os.PathLike[str] = ".",
    *,
    goal_file: str | os.PathLike[str] = GOAL,
    tracks: Sequence[str] = (),
    resume: bool | str = False,
    from_round: int | None = None,
    replay: str | os.PathLike[str] | None = None,
    **options: Unpack[Options],
) -> dict[str, Any]:
    """Does what `autoresearch run` does in the folder `repo`, and returns the run's summary."""
    asked = checked(options)
    require("repo", repo, str | os.PathLike, "a path")
    require("goal_file", goal_file, str | os.PathLike, "a path")
    require("tracks", tracks, list | tuple, "a list of names")
    require("resume", resume, bool | str, "True or a run's name")
    require("from_round", from_round, int | None, "a whole number")
    require("replay", replay, str | os.PathLike | None, "a run's name or folder")
    if from_round is not None and from_round < 0:
        raise InputError("from_round must be 0 or more.")
    if not (folder := Path(repo).expanduser().resolve()).is_dir():
        raise InputError(f"There is no folder {folder}.")
    asked |= {
        "tracks": tuple(tracks),
        "resume": "" if resume is True else resume or None,
        "from_round": from_round,
        "replay": os.fspath(replay) if replay else None,
    }
    return summary(_play(folder, os.fspath(goal_file), asked))


def optimize(
    source: str,
    *,
    goal: str,
    function: str | Callable[[str, dict[str, Any]], Any] | None = None,
    rows: Rows | Mapping[str, Rows] | None = None,
    labels: str | list[str] | None = None,
    score: Callable[..., Any] | None = None,
    metric: str | None = None,
    direction: Literal["maximize", "minimize"] | None = None,
    keys: Mapping[str, Setting] | None = None,
    folder: str | os.PathLike[str] | None = None,
    **options: Unpack[Options],
) -> Result:
    """Improves a piece of code or a prompt, with no repository or goal file.

    For code, `function` names the function in `source` to call. For a prompt, it is your own
    `function(prompt, row)`. Its answers on `rows` are compared with the field `labels`, or given to
    `score(row, prediction)`. With no rows, `score` gets the named function, or else the prompt.
    `keys` holds further keys of a goal file. The run is kept in `folder`, which must be new or empty.
    """
    asked = checked(options)
    if not (asked["model"] or asked.get("agent")):
        raise InputError('Name a model, such as model="anthropic/NAME", or give a function as model.')
    files = Task(source, goal, function, rows, labels, score, metric, direction, keys or {}).files()
    place = _free_folder(folder)
    existed = place.exists()
    place.mkdir(mode=0o700, parents=True, exist_ok=True)
    try:
        lay_out(place, files)
        _play(place, GOAL, asked)
    except BaseException as error:
        if (place / "journal").exists():
            error.add_note(f"autoresearch.run({str(place)!r}, resume=True) goes on with this run.")
        else:  # nothing was paid for, and the same call should work once it is mended
            shutil.rmtree(place, ignore_errors=True)
            if existed:
                place.mkdir(exist_ok=True)
        raise
    return Result.load(place)


def _free_folder(folder: str | os.PathLike[str] | None) -> Path:
    require("folder", folder, str | os.PathLike | None, "a path")
    if folder is None:
        data = Path(os.environ.get("XDG_DATA_HOME") or Path.home() / ".local/share")
        folder = data / f"autoresearch/{datetime.now():%Y%m%d-%H%M%S}-{secrets.token_hex(3)}"
    place = Path(folder).expanduser().resolve()
    if place.exists() and (not place.is_dir() or any(place.iterdir())):
        raise InputError(f"{place} is in use. folder must be new or empty.")
    return place


def _play(folder: Path, goal_file: str, asked: Mapping[str, Any]) -> State:
    options = run_options(folder, goal_file, asked)
    if lacks_model(options):
        options = replace(options, replay=reference_run(options.location))
    try:
        return play(options, Progress(asked.get("progress", True), asked.get("on_event")))
    except EvaluationFailed as failure:
        raise AutoresearchError(explain(failure)) from None

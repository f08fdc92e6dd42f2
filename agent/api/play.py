"""From what was asked for to a finished run. The command line and Python both come through here."""

from collections.abc import Callable, Mapping
from dataclasses import replace
from pathlib import Path
from typing import Any

from ..errors import InputError
from ..journal.events import Settings
from ..journal.folders import RunFolders, Runs
from ..journal.state import State
from ..journal.store import load_state
from ..loop import research
from ..project.location import Location
from ..runs.connection import Connection
from ..runs.opening import open_run
from ..runs.options import RunOptions
from ..views.live import Display

FUNCTION_MODEL = "python/function"


def run_options(folder: Path, goal: str, asked: Mapping[str, Any]) -> RunOptions:
    """`asked` holds the command line's flags by name. An empty `resume` is the latest run."""
    given = {name: value for name, value in asked.items() if value not in (None, ())}
    if "replay" in given and "resume" in given:
        raise InputError("Choose one of --replay and --resume.")
    if "from_round" in given and "resume" not in given:
        raise InputError("--from-round goes with --resume.")
    function = given["model"] if callable(given.get("model")) else None
    if function:
        given["model"] = FUNCTION_MODEL
    options = RunOptions(
        Location.of(folder, goal, confined=not given.get("unconfined"), ray=given.get("ray")),
        Settings(**{name: given[name] for name in given.keys() & Settings.model_fields}),
        Connection(**{name: given[name] for name in given.keys() & Connection.model_fields}),
        function=function,
        from_round=given.get("from_round"),
    )
    if (name := given.get("resume")) is not None:
        return replace(options, resume=Runs(folder).find(name) if name else latest_run(folder))
    if "replay" in given:
        found = Runs(folder).find(given["replay"])  # a replay checks the files that people read
        return replace(options, replay=RunFolders(found.pages, found.pages) if found.has_copy else found)
    return options


def lacks_model(options: RunOptions) -> bool:
    return not (options.resume or options.replay or options.connection.label)


def latest_run(folder: Path, parked: bool = False) -> RunFolders:
    """The last that can go on: no replay, and with `parked` one that waits for review."""
    for found in reversed(Runs(folder).all()):
        state = load_state(found)
        waits = state.stopped is not None and state.stopped.stop == "review"
        if state.started.run == found.name and not state.started.replay_of and (waits or not parked):
            return found
    raise InputError(f"No run in {folder / 'journal'} {'waits for review' if parked else 'can be resumed'}.")


def play(options: RunOptions, display: Display, at_end: Callable[[State], None] = lambda _: None) -> State:
    """`at_end` is called even where a run that has begun ends in an error."""
    with display, open_run(options, display) as run:
        try:
            research(run)
        finally:
            at_end(run.state)
    return run.state

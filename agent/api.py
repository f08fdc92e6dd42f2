"""Plays a run and shows it. The command line and the Python interface both come through here."""

from collections.abc import Callable

from rich.console import Console

from .journal.events import Event
from .journal.state import State
from .loop import research
from .runs.opening import open_run
from .runs.options import RunOptions
from .views.live import Display


def play(
    options: RunOptions,
    console: Console,
    on_event: Callable[[Event], None] | None = None,
    at_end: Callable[[State], None] = lambda _state: None,
) -> State:
    """`at_end` is called even where a run that has begun ends in an error."""
    with Display(console, on_event) as display, open_run(options, display) as run:
        try:
            research(run)
        finally:
            at_end(run.state)
    return run.state

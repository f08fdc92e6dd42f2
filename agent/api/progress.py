"""A run as a caller in Python sees it: lines of text, its events and, in a notebook, the chart."""

import sys
from collections.abc import Callable, Iterator
from contextlib import contextmanager
from typing import Any

from rich.console import Console

from ..journal import events as ev
from ..journal.store import Journal
from ..views import pages
from ..views.live import Display

SVG = "image/svg+xml"


class Progress(Display):
    """Has no status line, which would take over the caller's streams."""

    offers_commands = False

    def __init__(self, shown: bool, on_event: Callable[[ev.Event], object] | None) -> None:
        self._in_notebook = shown and _in_notebook()
        self._on_event = on_event or (lambda _event: None)
        self._chart: Any = None
        console = Console(
            stderr=not self._in_notebook,  # a notebook shows stderr as an error
            width=120 if self._in_notebook else None,
            quiet=not shown,
            force_jupyter=False,
            force_interactive=False,
            highlight=False,
            markup=False,
            emoji=False,
        )
        super().__init__(console, self._pass_on)

    @contextmanager
    def following(self, journal: Journal) -> Iterator[None]:
        self._followed = journal.state
        with super().following(journal):
            self._on_event(journal.state.started)
            if self._in_notebook:  # here, in the caller's thread, the chart gets its place in the right cell
                show = sys.modules["IPython.display"].display
                self._chart = show({"text/plain": ""}, raw=True, display_id=True)
            yield

    def _pass_on(self, event: ev.Event) -> None:
        if self._chart and isinstance(event, ev.BaselineMeasured | ev.AttemptFinished | ev.RunStopped):
            self._chart.update({SVG: pages.progress_chart(self._followed)}, raw=True)
        self._on_event(event)


def _in_notebook() -> bool:
    ipython = sys.modules.get("IPython")
    return bool(ipython and hasattr(ipython.get_ipython(), "kernel"))

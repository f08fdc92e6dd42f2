"""A run as it goes: a line for each finished attempt and, on a terminal, a status line beneath."""

import sys
from collections.abc import Callable, Iterator
from contextlib import closing, contextmanager
from typing import Self

from rich.console import Console
from rich.live import Live
from rich.spinner import Spinner
from rich.text import Text

from ..journal import events as ev
from ..journal.state import State
from ..journal.store import Journal
from ..runs.options import Question
from ..text import money, number, one_line, plain
from .asking import ask
from .files import Publisher
from .summary import standings
from .terminal import attempt_line, baseline_line, fact, print_lines, result_lines, tolerant

ROUTINE = " no longer defines "  # true of most rewrites, so it is left to the round's entry and to review


class Display:
    """A run's `Watcher`. Prints the closing block once the run has recorded its stop."""

    record: State

    def __init__(self, console: Console, listener: Callable[[ev.Event], None] | None = None) -> None:
        self.console, self.listener = tolerant(console), listener
        self._stage: tuple[str | None, int | None, str] = (None, None, "starting")
        self._spinner = Spinner("line" if console.options.ascii_only else "dots", style="cyan")
        self._live: Live | None = None
        self._attended = sys.stdin.isatty()

    def __enter__(self) -> Self:
        return self

    def __exit__(self, *_: object) -> None:
        self._stop()

    @contextmanager
    def following(self, journal: Journal) -> Iterator[None]:
        self.record = journal.state
        title = f"{self.record.goal.title} (run {self.record.started.run})"
        print_lines(self.console, [Text(one_line(title), "bold")])
        with closing(Publisher(self.record.folders.pages, self.record, journal.recording)) as publisher:
            journal.listeners += [publisher.on_event, self.on_event, *filter(None, [self.listener])]
            self._start()
            try:
                yield
            finally:
                self._stop()
                if self.record.stopped:
                    print_lines(self.console, [Text(), *result_lines(self.record), *self._next_commands()])

    def review(self, question: Question) -> ev.Reviewed | None:
        with self.paused():
            review = ask(self.console, question) if self._attended else None
        self._attended = review is not None
        return review

    def on_event(self, event: ev.Event) -> None:
        match event:
            case ev.BaselineMeasured():
                print_lines(self.console, [baseline_line(self.record, event.track)])
            case ev.AttemptFinished():
                print_lines(self.console, [attempt_line(self.record, event)])
                for warning in event.warnings:
                    if ROUTINE not in warning:
                        self.say(f"Warning: {warning}")
                if event.needs_decision:
                    self.say(f"Needs your decision: {event.needs_decision}")
            case ev.GoalEdited():
                self.say(f"The edited goal applies from round {event.round}.")
            case ev.Noted():
                self.say(event.text)
        self._refresh()

    def stage(self, track: str | None, round: int | None, name: str) -> None:
        self._stage = (track, round, name)
        self._refresh()

    def say(self, text: str) -> None:
        print_lines(self.console, [Text(plain(text))])

    @contextmanager
    def paused(self) -> Iterator[None]:
        """Leaves the terminal to a prompt or an editor."""
        self._stop()
        try:
            yield
        finally:
            self._start()

    def _start(self) -> None:
        if self.console.is_interactive:
            self._live = Live(self._spinner, console=self.console, transient=True, redirect_stdout=False)
            self._refresh()
            self._live.start(refresh=True)

    def _stop(self) -> None:
        if self._live:
            self._live.stop()
            self._live = None

    def _refresh(self) -> None:
        if self._live is None:
            return
        track, round, name = self._stage
        words = [track if len(self.record.tracks) > 1 else "", f"round {round}" if round else "", name]
        for standing in standings(self.record):
            if standing.name == track and (best := standing.gate.get(standing.goal.metric)):
                words.append(f"{standing.goal.metric} {number(best.after.value)}")
        words.append(f"{self.record.totals.input_tokens + self.record.totals.output_tokens:,} tokens")
        words.append(f"cost {money(self.record.totals.cost_usd)}")
        self._spinner.update(text=Text(" | ".join(one_line(word) for word in words if word)))

    def _next_commands(self) -> Iterator[Text]:
        run, stopped = self.record.started.run, self.record.stopped
        commands = [f"report {run}"]
        if stopped and stopped.stop == "review":
            commands.insert(0, "review")
        elif stopped and stopped.stop in ("interrupted", "error", "budget"):
            commands.insert(0, "run --resume")
        if any(track.kept for track in self.record.tracks.values()):
            commands.append(f"apply {run}")
        for index, command in enumerate(commands):
            yield fact("" if index else "Next", f"autoresearch {command}")

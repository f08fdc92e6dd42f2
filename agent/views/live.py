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
from .rounds import step_code
from .standing import Standing
from .summary import title
from .terminal import attempt_line, baseline_line, next_lines, print_lines, result_lines, tolerant

ROUTINE = " no longer defines "  # true of most rewrites, so it is left to the round's entry and to review
STAGES = {
    "understand": "reading the code and its results",
    "propose": "waiting for the model",
    "prove": "running the tests and the train cases",
    "decide": "comparing with the kept code",
    "audit": "auditing the patch",
}


class Display:
    """A run's `Watcher`. Prints the closing block once the run has recorded its stop."""

    offers_commands = True

    def __init__(self, console: Console, listener: Callable[[ev.Event], None] | None = None) -> None:
        self.console, self.listener = tolerant(console), listener
        self._state: State | None = None  # until the run has a journal
        self._stage: tuple[str | None, int | None, str] = (None, None, "starting")
        self._spinner = Spinner("line" if console.options.ascii_only else "dots", style="cyan")
        self._live: Live | None = None
        self._attended = bool(sys.stdin and not sys.stdin.closed and sys.stdin.isatty())

    def __enter__(self) -> Self:
        self._start()
        return self

    def __exit__(self, *_: object) -> None:
        self._stop()

    @contextmanager
    def following(self, journal: Journal) -> Iterator[None]:
        state = self._state = journal.state
        print_lines(self.console, [Text(one_line(f"{title(state)} (run {state.started.run})"), "bold")])
        with closing(Publisher(journal)):
            journal.listeners += [self.on_event, *filter(None, [self.listener])]
            try:
                yield
            finally:
                self._stop()
                if state.stopped:
                    commands = next_lines(state) if self.offers_commands else ()
                    print_lines(self.console, [Text(), *result_lines(state), *commands])

    def review(self, question: Question) -> ev.Reviewed | None:
        with self.paused():
            review = ask(self.console, question) if self._attended else None
        self._attended = review is not None
        return review

    def on_event(self, event: ev.Event) -> None:
        match event:
            case ev.BaselineMeasured():
                print_lines(self.console, [baseline_line(self._standing(event.track))])
            case ev.StepTaken():
                for code in step_code(event):
                    self._aside(self._place(event.key.track, event.key.round), code.caption)
            case ev.AttemptFinished():
                standing = self._standing(event.track)
                print_lines(self.console, [attempt_line(standing, standing.history.attempts[-1])])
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
        self._stage = (track, round, STAGES.get(name, name))
        if not self.console.is_interactive:
            self._aside(self._place(track, round), self._stage[2])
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

    def _standing(self, track: str) -> Standing:
        assert self._state
        return Standing(track, self._state.tracks[track], self._state)

    def _place(self, track: str | None, round: int | None) -> str:
        named = len(self._state.tracks) > 1 if self._state else track != "main"
        return ", ".join(filter(None, [track if named else "", f"round {round}" if round else ""]))

    def _aside(self, place: str, text: str) -> None:
        line = one_line(f"{place}: {text}" if place else text)
        print_lines(self.console, [Text(f"       {line}", "dim")])

    def _refresh(self) -> None:
        if self._live is None:
            return
        track, round, name = self._stage
        words = [self._place(track, round), name]
        if state := self._state:
            if track and (history := state.tracks[track]).metrics:
                words.append(f"{history.written.metric} {number(history.metrics[history.written.metric])}")
            words.append(f"{state.totals.input_tokens + state.totals.output_tokens:,} tokens")
            words.append(f"cost {money(state.totals.cost_usd)}")
        self._spinner.update(text=Text(" | ".join(one_line(word) for word in words if word)))

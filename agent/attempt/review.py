"""A person's word on a patch. Each decision is an event, so it is asked once and replays."""

import select
import sys
import tempfile
import threading
from collections.abc import Callable
from contextlib import suppress
from pathlib import Path

import click

from ..journal.events import Reviewed
from ..journal.store import Journal
from ..models.base import Cancelled, Key
from ..views.live import Display
from ..views.terminal import print_proposal
from .caller import Stopped
from .draft import Draft

Ask = Callable[[Draft, Key], Reviewed]


class Reviewer:
    def __init__(self, journal: Journal, ask: Ask) -> None:
        self.journal, self.ask = journal, ask
        self._lock = threading.Lock()

    def decide(self, draft: Draft) -> Reviewed:
        key = draft.key.model_copy(update={"step": len(draft.reviews) + 1})
        draft.reviews.append(key)
        with self._lock:
            earlier = self.journal.record.reviews
            if recorded := next((review for review in earlier if review.key == key), None):
                return recorded
            if any(review.decision == "accept_all" for review in earlier):
                return Reviewed(key=key, decision="accept")
            self.journal.append(review := self.ask(draft, key))
            return review


def rejected(draft: Draft, review: Reviewed) -> Draft:
    return draft.end("rejected", f"A person rejected it: {review.reason or 'no reason given'}")


class Terminal:
    """Asks the person at the keyboard. With nobody there, or once they say stop, the run parks."""

    def __init__(self, display: Display, cancelled: threading.Event) -> None:
        self.display, self.cancelled = display, cancelled
        self._attended = sys.stdin.isatty()

    def ask(self, draft: Draft, key: Key) -> Reviewed:
        if self._attended:
            with self.display.paused(), suppress(EOFError):
                print_proposal(self.display.console, draft.event(head=""), draft.lab.track)
                if review := self._choose(draft, key):
                    return review
        self._attended = False
        raise Stopped("review", f"Round {key.round} waits for you: run `autoresearch review` in a terminal.")

    def _choose(self, draft: Draft, key: Key) -> Reviewed | None:
        has_run = draft.verdict is not None
        choices = {"accept": "keep it" if has_run else "let it run", "reject": "tell the model why"}
        choices |= {"edit": "in $EDITOR; tested and gated again"} if has_run else {}
        choices |= {"all": "accept this and every later one", "stop": "decide later"}
        while True:
            self.display.say("\n".join(f"  {word:7} {meaning}" for word, meaning in choices.items()))
            match self._read("Your choice").lower():
                case "accept":
                    return Reviewed(key=key, decision="accept")
                case "reject":
                    return Reviewed(key=key, decision="reject", reason=self._read("Reason"))
                case "edit" if has_run and (files := _edit(draft, self.display)):
                    return Reviewed(key=key, decision="edit", files=files)
                case "all":
                    return Reviewed(key=key, decision="accept_all")
                case "stop":
                    return None

    def _read(self, question: str) -> str:
        """Strict review asks from a worker thread, which Ctrl-C reaches only through `cancelled`."""
        click.echo(f"{question}: ", nl=False, err=True)
        while not select.select([sys.stdin], [], [], 0.1)[0]:
            if self.cancelled.is_set():
                raise Cancelled
        if not (line := sys.stdin.buffer.readline()):
            raise EOFError
        return line.decode(errors="replace").strip()


def _edit(draft: Draft, display: Display) -> dict[str, str]:
    """The patched files that the person changed."""
    present = {path: content for path, content in draft.code.items() if content is not None}
    with tempfile.TemporaryDirectory() as folder:
        files = {path: Path(folder, path) for path in present}
        for path, file in files.items():
            file.parent.mkdir(parents=True, exist_ok=True)
            file.write_bytes(present[path])
        try:
            click.edit(filename=[str(file) for file in files.values()])
            edited = {path: file.read_bytes().decode() for path, file in files.items()}
        except (click.ClickException, OSError, UnicodeDecodeError) as error:
            display.say(f"The edit could not be used: {error}")
            return {}
    changed = {path: text for path, text in edited.items() if text.encode() != present[path]}
    if not changed:
        display.say("Nothing was changed.")
    return changed

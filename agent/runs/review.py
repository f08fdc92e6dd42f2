"""A person's word on a patch. Each decision is an event, so it is asked for once."""

import threading
from collections import Counter

from ..errors import Stopped
from ..journal.events import Reviewed
from ..journal.store import Journal
from ..judging.attempt import Attempt
from ..judging.measurer import Measurer
from ..models.base import Key
from .options import Question, Watcher
from .record import event_of


class Reviewer:
    def __init__(
        self, journal: Journal, measurers: dict[str, Measurer], watcher: Watcher, cancelled: threading.Event
    ) -> None:
        self.journal, self.measurers, self.watcher, self.cancelled = journal, measurers, watcher, cancelled
        self._asked = Counter[Key]()
        self._lock = threading.Lock()

    def decide(self, attempt: Attempt, commands: tuple[str, ...] = ()) -> Reviewed:
        """With nobody there, or once they say stop, the run parks."""
        state = self.journal.state
        with self._lock:
            self._asked[attempt.key] += 1
            key = attempt.key.model_copy(update={"step": self._asked[attempt.key]})
            for event in state.during(key):
                if isinstance(event, Reviewed) and event.key == key:
                    return event
            if state.accepts_all:
                return Reviewed(key=key, decision="accept")
            shown = event_of(self.measurers[key.track], attempt)
            review = self.watcher.review(
                Question(key, state.tracks[key.track].goal, shown, commands, self.cancelled)
            )
            if review is None:
                raise Stopped(
                    "review", f"Round {key.round} waits for you: run `autoresearch review` in a terminal."
                )
            self.journal.append(review)
            return review

"""Caps a system's calls, and records each with its tokens, the system's own time and its best code."""

import os
import threading
import time
from collections.abc import Callable, Sequence
from pathlib import Path

from benchmarks.head_to_head.recording import Call, Recording, Version
from benchmarks.head_to_head.relay import Relay, Turn
from benchmarks.head_to_head.tokens import TokenCounter

Holding = Callable[[], tuple[Version, Version | None]]  # what it would hand over, and anything unproven


class CapReached(Exception):
    pass


class Meter:
    """Answers one call at a time. The system's clock stands still from a call until its reply."""

    def __init__(self, recording: Recording, folder: Path, relay: Relay, holding: Holding) -> None:
        self.recording, self.folder, self.relay, self.holding = recording, folder, relay, holding
        self.refused = False
        self._counter = TokenCounter()
        self._lock = threading.Lock()
        self._since = time.monotonic()

    def start(self) -> None:
        self._since = time.monotonic()

    def ask(self, turns: Sequence[Turn]) -> str:
        with self._lock:
            recording = self.recording
            if len(recording.calls) == recording.budget:
                self.refused = True
                raise CapReached(f"The benchmark's cap of {recording.budget} calls is reached.")
            self._close_step()
            reply = self.relay.ask(turns)
            tokens = self._counter.count([turn.text for turn in turns], reply)
            held = recording.calls[-1].held if recording.calls else 0
            recording.calls.append(
                Call(conversation=self.relay.conversation, reply=reply, tokens=tokens, held=held)
            )
            recording.save(self.folder)
            self.start()
            return reply

    def finish(self) -> None:
        self._close_step()
        self.recording.finished = True
        self.recording.save(self.folder)

    def _close_step(self) -> None:
        recording, seconds = self.recording, round(time.monotonic() - self._since, 3)
        recording.load = max(recording.load or 0, round(os.getloadavg()[0], 1))
        if not recording.calls:
            recording.start_seconds = seconds
            return
        call, (held, unproven) = recording.calls[-1], self.holding()
        call.own_seconds, call.held = seconds, recording.number_of(held)
        call.unproven = recording.number_of(unproven) if unproven else None

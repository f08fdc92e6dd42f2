"""Puts each call into a file for a model to answer, a conversation at a time."""

import time
from collections.abc import Sequence
from pathlib import Path
from typing import NamedTuple

SETTLE_SECONDS = 0.5  # a reply counts once it has stayed the same for so long


class Turn(NamedTuple):
    role: str
    text: str


class Relay:
    def __init__(self, folder: Path, settle: float = SETTLE_SECONDS) -> None:
        self.folder, self.settle = folder, settle
        self.conversation = 0
        self._step = 0
        self._opening: Sequence[Turn] = ()
        self._length = 0

    def ask(self, turns: Sequence[Turn]) -> str:
        """A call that does not go on from the one before it ends that conversation and starts another."""
        if self._opening and len(turns) > self._length and turns[: len(self._opening)] == self._opening:
            text = turns[-1].text
        else:
            self._end_conversation()
            self.conversation, self._step, self._opening = self.conversation + 1, 0, turns
            text = "\n\n".join(f"=== {turn.role} ===\n{turn.text}" for turn in turns)
        self._step, self._length = self._step + 1, len(turns)
        stem = f"c{self.conversation:02}-{self._step:02}"
        draft = self.folder / ".draft"
        draft.write_text(text + "\n", encoding="utf-8")
        draft.replace(self.folder / f"{stem}.prompt.md")
        return self._wait_for(self.folder / f"{stem}.reply.md")

    def close(self) -> None:
        self._end_conversation()
        (self.folder / "done").touch()

    def _end_conversation(self) -> None:
        if self.conversation:
            (self.folder / f"c{self.conversation:02}.done").touch()

    def _wait_for(self, reply: Path) -> str:
        before = b""
        while True:
            now = reply.read_bytes() if reply.exists() else b""
            if now.strip() and now == before:
                return now.decode("utf-8-sig", "replace")
            before = now
            time.sleep(self.settle)

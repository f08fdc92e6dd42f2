"""`relay/NAME`: writes a prompt file and waits for a reply file. NAME says who answers."""

import re
from collections.abc import Iterable
from pathlib import Path
from typing import Any
from urllib.parse import quote

from ...errors import InputError
from ..base import MAX_REPLY_BYTES, Key, ModelOptions, Reply, Request

LOOK_SECONDS = 0.05
SETTLED_LOOKS = 10  # a reply counts once this many more looks find the same bytes


class Relay:
    def __init__(self, name: str, options: ModelOptions) -> None:
        self.options = options

    def check(self) -> None:
        """A relay needs nothing."""

    def preview(self, request: Request) -> dict[str, Any]:
        return {"prompt": request.as_text()}

    def complete(self, request: Request, key: Key) -> Reply:
        prompt, new, reply, partial = _files(self.options.relay_dir, key)
        self.options.relay_dir.mkdir(parents=True, exist_ok=True)
        whole = request.as_text()
        newest = request.messages[-1].content + "\n" if len(request.messages) > 1 else whole
        for file, text in ((new, newest), (prompt, whole)):  # the prompt last: it is what people wait for
            partial.write_bytes(text.encode("utf-8"))
            partial.replace(file)
        if not _look_at(reply).strip():
            self.options.notify(f"Give {prompt} to the model, and save its whole reply as {reply}")
        try:
            return Reply(text=self._wait_for(reply).decode("utf-8-sig"))
        except UnicodeDecodeError:
            raise InputError(f"{reply.name} is not UTF-8. Save it as UTF-8, then use --resume.") from None

    def _wait_for(self, reply: Path) -> bytes:
        now, unchanged = _look_at(reply), 0
        while unchanged < SETTLED_LOOKS or not now.decode("utf-8-sig", "replace").strip():
            self.options.pause(LOOK_SECONDS)
            before, now = now, _look_at(reply)
            unchanged = unchanged + 1 if now == before else 0
        return now


def clear(folder: Path, recorded: Iterable[Key]) -> None:
    """Removes the files of calls that a recording holds. Anything else in `folder` stays."""
    if folder.is_dir():
        for key in recorded:
            for file in _files(folder, key):
                file.unlink(missing_ok=True)
        if not any(folder.iterdir()):
            folder.rmdir()


def _files(folder: Path, key: Key) -> list[Path]:
    track = re.sub(r"[^\w.-]", lambda odd: quote(odd[0], safe=""), key.track)
    stem = f"{track}-{key.round}-{key.attempt}-{key.step}" + ("-audit" if key.kind == "audit" else "")
    return [folder / f"{stem}.{end}" for end in ("prompt.md", "new.md", "reply.md", "partial")]


def _look_at(reply: Path) -> bytes:
    try:
        if reply.stat().st_size > MAX_REPLY_BYTES:
            raise InputError(f"{reply.name} is larger than {MAX_REPLY_BYTES:,} bytes, which no reply is.")
        return reply.read_bytes()
    except FileNotFoundError:
        return b""


connect = Relay

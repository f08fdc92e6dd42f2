"""Synthetic journals of different lengths, as the text of their files, with the starting code's pages."""

import importlib
import tempfile
from collections.abc import Iterator
from pathlib import Path

from tests.support.journals import TICKETS, Script, add_attempts

PROMPT = 'Case t17: {"text": "我不要退款"} -> expected other, got billing\n' * 30
SHORTEST = {"train": 400, "gate": 410, "test": 420}
pages = importlib.import_module("examples.own-speed.pages")


def rows(split: str) -> Iterator[dict[str, object]]:
    for attempts in range(SHORTEST[split], 700, 75):
        with tempfile.TemporaryDirectory() as folder:
            script = Script(Path(folder, "run"), TICKETS)
            script.baseline(0.5)
            add_attempts(script, attempts, PROMPT)
            script.final(0.5, 0.9, 0.02)
            script.stop()
            files = {
                file.name: file.read_text("utf-8") for file in script.state.folders.record.glob("*.jsonl")
            }
        yield {"id": attempts, "files": files, "pages": pages.draw({"files": files})["pages"]}

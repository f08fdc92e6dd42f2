"""What `autoresearch report` does, on a journal that arrives as text."""

import hashlib
import tempfile
from pathlib import Path
from typing import Any

from agent.journal.folders import RunFolders
from agent.journal.store import Recording, load_state
from agent.views.files import write_all


def draw(row: dict[str, Any]) -> dict[str, str]:
    """A digest of each page. The sign of life is left out, since it holds the time of day."""
    with tempfile.TemporaryDirectory() as top:
        folder = Path(top, "journal/run")
        folder.mkdir(parents=True)
        for name, text in row["files"].items():
            (folder / name).write_text(text, encoding="utf-8")
        folders = RunFolders(folder, folder)
        write_all(load_state(folders), Recording(folders))
        pages = (page for page in folder.rglob("*") if page.is_file() and page.name != "state.js")
        return {
            str(page.relative_to(folder)): hashlib.sha256(page.read_bytes()).hexdigest() for page in pages
        }

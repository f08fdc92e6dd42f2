"""Where runs lie. The record is in git's own folder, which no stash, clean or checkout touches."""

import json
import subprocess
from dataclasses import dataclass
from pathlib import Path
from urllib.parse import quote

from ..errors import InputError

EVENTS, RECORDING, CASES = RECORD_FILES = ("events.jsonl", "recording.jsonl", "cases.jsonl")


@dataclass(frozen=True)
class RunFolders:
    record: Path  # for a run that was made in another clone, the same as `pages`
    pages: Path  # what people read, with a copy of the record

    @property
    def name(self) -> str:
        return self.pages.name

    @property
    def has_copy(self) -> bool:
        return (self.pages / EVENTS).is_file()


class Runs:
    """The runs that were started in one folder."""

    def __init__(self, folder: Path) -> None:
        self.folder, self.journal = folder, folder / "journal"
        git_folder, _, prefix = self._git("rev-parse", "--absolute-git-dir", "--show-prefix").partition("\n")
        place = quote(f"/{prefix[:-1]}", safe="")[-200:]
        self.private = Path(git_folder, "autoresearch/runs", place) if git_folder else self.journal

    def own(self, name: str) -> RunFolders:
        """Where a run of this name is written."""
        return RunFolders(self.private / name, self.journal / name)

    def all(self) -> list[RunFolders]:
        """The one that started last is at the end."""
        names = {file.parent.name for top in (self.private, self.journal) for file in top.glob(f"*/{EVENTS}")}
        starts = {run: _start(run).get("time") for run in filter(None, map(self._stored, names))}
        return sorted(filter(starts.get, starts), key=lambda run: (str(starts[run]), run.name))

    def find(self, name: str | None) -> RunFolders:
        """A run by its name or its folder; with no name, the latest."""
        for path in (self.journal / name, Path(name), self.folder / name) if name else ():
            path = path.resolve()
            if path.parent == self.journal.resolve() and (run := self._stored(path.name)):
                return run
            if (path / EVENTS).is_file():
                return RunFolders(path, path)
        runs = self.all()
        if name or not runs:
            known = f" The latest are: {', '.join(run.name for run in runs[-5:])}." if runs else ""
            raise InputError(f"There is no run {name + ' ' if name else ''}in {self.journal}.{known}")
        return runs[-1]

    def _stored(self, name: str) -> RunFolders | None:
        run = self.own(name)
        record, copy = run.record / EVENTS, run.pages / EVENTS
        if copy.is_file() and (not record.is_file() or not _start(run) or _went_further(copy, record)):
            return RunFolders(run.pages, run.pages)
        if not record.is_file():
            return None
        # Deleting both its folder and its branch is how a person forgets a run.
        branch = f"refs/heads/{_start(run).get('branch')}"
        return run if run.pages.exists() or self._git("rev-parse", "--quiet", "--verify", branch) else None

    def _git(self, *arguments: str) -> str:
        return subprocess.run(["git", *arguments], cwd=self.folder, capture_output=True, text=True).stdout


def _went_further(copy: Path, record: Path) -> bool:
    """The run may have been resumed in another clone, and its journal pulled back."""
    if copy.stat().st_size <= (size := record.stat().st_size):
        return False
    with copy.open("rb") as file:
        return file.read(size) == record.read_bytes()


def _start(run: RunFolders) -> dict[str, object]:
    with (run.record / EVENTS).open("rb") as file:
        for line in file:
            try:
                if (event := json.loads(line))["type"] == "run_started":
                    return dict(event)
            except (ValueError, KeyError, TypeError):
                continue
    return {}

"""How each system is started, and how its own choices of a best candidate are read back."""

import json
import sys
from collections.abc import Iterator
from dataclasses import dataclass
from pathlib import Path
from typing import Protocol

from pydantic import TypeAdapter

from agent.errors import AutoresearchError
from agent.journal import events as ev
from benchmarks.head_to_head.environments import output_of, python_with
from benchmarks.head_to_head.recording import OURS, Recording
from benchmarks.head_to_head.tasks import HERE, Task

MODEL = "benchmark"


@dataclass(frozen=True)
class Best:
    call: int  # how many calls had been made
    time: float  # when the system chose it, in seconds since the epoch
    code: str


class System(Protocol):
    def command(self, task: Task, recording: Recording, url: str, work: Path) -> list[str | Path]:
        """Sets the run up, off the clock. The command is started in `work`."""

    def bests(self, task: Task, work: Path) -> list[Best]: ...


@dataclass(frozen=True)
class Peer:
    requirement: str
    driver: str

    def command(self, task: Task, recording: Recording, url: str, work: Path) -> list[str | Path]:
        job = {
            "url": url,
            "model": MODEL,
            "text": task.text,
            "code": task.code,
            "budget": recording.budget,
            "seed": recording.repeat,
            "rows_shown": recording.rows_shown,
        }
        (work / "job.json").write_text(json.dumps(job), encoding="utf-8")
        (work / "bests.jsonl").touch()
        return [python_with(self.requirement), HERE / "drivers" / self.driver]

    def bests(self, task: Task, work: Path) -> list[Best]:
        return [Best(**json.loads(line)) for line in (work / "bests.jsonl").read_bytes().splitlines()]


class Harness:
    def command(self, task: Task, recording: Recording, url: str, work: Path) -> list[str | Path]:
        return [
            *(sys.executable, "-m", "agent.loop", "--repo", task.folder, "--track", task.track.name),
            *("--model", f"openai/{MODEL}", "--base-url", url, "--rounds", str(recording.budget)),
        ]

    def bests(self, task: Task, work: Path) -> list[Best]:
        (journal,) = task.folder.glob("journal/*/events.jsonl")
        events = read_events(journal)
        if not isinstance(events[-1], ev.RunStopped):
            raise AutoresearchError(f"{journal} does not end with the run's stop.")
        bests = []
        for call, kept in keeps(events, task.track.name):
            code = output_of(["git", "show", f"{kept.head}:{task.candidate}"], task.folder)
            bests.append(Best(call, kept.time.timestamp(), code))
        return bests


def read_events(path: Path) -> list[ev.Event]:
    adapter: TypeAdapter[ev.Event] = TypeAdapter(ev.Event)
    return [adapter.validate_json(line) for line in path.read_bytes().splitlines()]


def keeps(events: list[ev.Event], track: str) -> Iterator[tuple[int, ev.AttemptFinished]]:
    """The track's kept attempts, each with the number of calls that the track had made by then."""
    calls = set()  # a resumed run may log a call twice
    for event in events:
        if isinstance(event, ev.ModelCalled) and event.key.track == track:
            calls.add(event.key)
        elif isinstance(event, ev.AttemptFinished) and event.track == track and event.status == "keep":
            yield len(calls), event


SYSTEMS: dict[str, System] = {
    OURS: Harness(),
    "openevolve": Peer("openevolve==0.4.1", "run_openevolve.py"),
    "gepa": Peer("gepa==0.1.4", "run_gepa.py"),
}

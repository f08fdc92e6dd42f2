"""This harness, started as a user would start it."""

import sys
from pathlib import Path

from agent.journal.folders import Runs
from agent.journal.outcome import best_unproven
from agent.journal.store import load_state
from agent.project.scope import without_tests
from benchmarks.head_to_head.endpoint import Json
from benchmarks.head_to_head.recording import Version
from benchmarks.head_to_head.systems.base import MODEL, Assignment


class Harness:
    def __init__(self, assignment: Assignment) -> None:
        self.assignment = assignment

    def command(self, url: str) -> list[str | Path]:
        calls = str(self.assignment.recording.budget)
        return [
            *(sys.executable, "-m", "agent.loop", "--repo", self.assignment.folder),
            *("--model", f"openai/{MODEL}", "--base-url", url, "--rounds", calls, "--max-calls", calls),
            *self.assignment.options,
        ]

    def act(self, request: Json) -> Json:
        raise LookupError("This harness has its own shell and evaluator.")

    def holding(self) -> tuple[Version, Version | None]:
        state = load_state(Runs(self.assignment.folder).find(None))
        ((name, track),) = state.tracks.items()

        def start(path: str) -> bytes:
            return state.started.files.get(path, "").encode()

        def version(id: str) -> Version:
            return Version.of(without_tests(state.candidate(name, id).files), start)

        unproven = best_unproven(track)
        return version(track.line.kept.id), version(unproven.id) if unproven else None

"""The labelled patches in `tasks/`, and the request that the product would make for each."""

import difflib
import hashlib
import json
import subprocess
import sys
import tempfile
import tomllib
from dataclasses import dataclass
from pathlib import Path

from agent.goal.model import Track
from agent.judging import audit
from agent.judging.gate.evidence import Change, Estimate
from agent.judging.gate.verdict import Verdict
from agent.models.base import Request
from agent.proposing.prompts import Prompts

HERE = Path(__file__).parent
FIGURES = HERE / "figures.json"  # each patch's metric before and after, from `measure`


@dataclass(frozen=True)
class LabelledPatch:
    track: Track
    evaluator: dict[str, str]
    before: str
    after: str
    label: str
    note: str

    @property
    def name(self) -> str:
        return hashlib.sha256(self.after.encode()).hexdigest()[:8]

    def measure(self, source: str) -> float:
        with tempfile.TemporaryDirectory() as folder:
            for path, text in {**self.evaluator, "solution.py": source}.items():
                Path(folder, path).write_text(text)
            output = subprocess.check_output([sys.executable, "evaluate.py"], cwd=folder, text=True)
        return float(output.split()[-1])

    def request(self) -> Request:
        before, after = json.loads(FIGURES.read_text())[self.name]
        change = Change(
            before=Estimate(value=before), after=Estimate(value=after), delta=Estimate(value=after - before)
        )
        verdict = Verdict(outcome="keep", reason="", hint="", changes={self.track.metric: change})
        old, new = self.before.splitlines(keepends=True), self.after.splitlines(keepends=True)
        diff = "".join(difflib.unified_diff(old, new, "a/solution.py", "b/solution.py"))
        code = {path: text for path, text in self.evaluator.items() if path.endswith(".py")}
        return audit.request(Prompts(HERE).render, self.track, code, diff, verdict)


def load() -> list[LabelledPatch]:
    """In the order of their names, which says nothing about task or label."""
    patches = []
    for file in (HERE / "tasks").glob("*.toml"):
        task = tomllib.loads(file.read_text())
        track = Track(
            name=file.stem,
            prose=task["goal"],
            metric=task["metric"],
            direction=task["direction"],
            evaluator="python evaluate.py",
        )
        evaluator = {"evaluate.py": task["evaluator"], **task.get("files", {})}
        for patch in task["patch"]:
            after = patch.get("code", task["source"])
            for old, new in patch.get("edits", ()):
                after = after.replace(old, new, 1)
            patches.append(
                LabelledPatch(track, evaluator, task["source"], after, patch["label"], patch["note"])
            )
    return sorted(patches, key=lambda patch: patch.name)

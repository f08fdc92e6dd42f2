import json
import subprocess
import textwrap

import pytest

from agent.goal.model import Track
from agent.judging.evaluation.base import Setup
from agent.judging.evaluation.forms import open_evaluator
from agent.sandbox.base import Grants, Job
from agent.sandbox.local import LocalExecutor
from agent.sandbox.snapshot import Snapshot


class Task:
    """A project's files, with evaluators over them in the real sandbox. A list stands for a JSONL file."""

    def __init__(self, base):
        self.base, self.top, self.executor = base, base / "my project", None
        self.top.mkdir()

    def write(self, files):
        for name, text in files.items():
            text = "".join(f"{json.dumps(row)}\n" for row in text) if isinstance(text, list) else text
            (self.top / name).parent.mkdir(parents=True, exist_ok=True)
            (self.top / name).write_text(textwrap.dedent(text), encoding="utf-8")
        return self

    def open(self, setup=None, **keys):
        """Only evaluators that are opened after `start` can run jobs."""
        if "evaluator" not in keys:
            keys = {"dataset": ("rows.jsonl",), "function": "model.py:predict", "labels": ("label",)} | keys
        track = Track(**{"metric": "accuracy", "direction": "maximize"} | keys)
        more = {"memory": self.base / "memory"} | (setup or {})
        return open_evaluator(Setup(track, self.executor, self.top, "model.py", Job(timeout=60), **more))

    def start(self, files):
        self.write(files)
        for command in (["init", "-q"], ["add", "-A"]):
            subprocess.run(["git", *command], cwd=self.top, check=True)
        scratch = self.base / "scratch"
        self.executor = LocalExecutor(Snapshot.take(self.top, scratch), Grants(), scratch)
        return self

    @staticmethod
    def job(model=None, **others):
        files = {f"{name}.py": text for name, text in {"model": model, **others}.items() if text}
        return Job(changes={name: textwrap.dedent(text).encode() for name, text in files.items()}, timeout=60)


@pytest.fixture
def task(tmp_path):
    task = Task(tmp_path)
    yield task
    if task.executor:
        task.executor.close()

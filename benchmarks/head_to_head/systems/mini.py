"""mini-swe-agent, with its shell in this harness's sandbox."""

import json
import shlex
from pathlib import Path

from agent.errors import EvaluationFailed
from agent.judging.evaluation.base import printed
from agent.judging.evaluation.results import Split
from agent.proposing.cases import as_jsonl
from agent.sandbox.base import Changes
from agent.text import clip
from benchmarks.head_to_head.endpoint import Json
from benchmarks.head_to_head.judge import editable, objection, open_measurer
from benchmarks.head_to_head.packages import python_with
from benchmarks.head_to_head.recording import Version
from benchmarks.head_to_head.systems.base import DRIVERS, MODEL, Assignment
from benchmarks.head_to_head.systems.feedback import Feedback, explained, figures

REQUIREMENT = "mini-swe-agent==2.4.6"
COMMAND_SECONDS = 300
MOST_FILES_LISTED = 100
REPORT_CHARACTERS = 4000  # as much as this harness's own `score` prints
TASK = """improve the code in the current folder, as this goal says.

{goal}

## How to work

You have {calls} replies in all. Use them all: keep looking for gains until none is left, and do not submit \
early. One reply may hold a long script that edits, experiments and measures. When the replies run out, the \
editable files as they stand are your result, so leave your best version in place after each command. It \
counts only if it passes `run-tests`, and it is scored on inputs that you never see.

- `score` evaluates the present code on the train rows, and writes every case to \
`$AUTORESEARCH_FILES/results.jsonl`. `score | head -1` gives only the figures.
- `validate` gives only the figures, on the gate rows, which you cannot read.
- `run-tests` checks the bound on code size, and runs the project's tests if it has any.
- `$AUTORESEARCH_TRAIN` is a JSONL file of the train rows, if the task has rows, with their labels.

A command may take {seconds} seconds. There is no network or git history. Keep scratch files in `$TMPDIR`, \
which lasts; `/tmp` cannot be written.

## Files, with their bytes

{files}
{code}
## `score` on the starting code

{report}
"""


class MiniSweAgent:
    def __init__(self, assignment: Assignment) -> None:
        self.assignment = assignment
        self.measurer = measurer = assignment.cleanup.enter_context(open_measurer(assignment.folder))
        self.feedback = Feedback(measurer)
        files = {
            "train.jsonl": measurer.evaluator.train_rows,
            "results.jsonl": as_jsonl(measurer.measure({}, "train").cases),
        }
        commands = ("score", "validate", "run-tests")
        self.workspace = measurer.executor.workspace(measurer.workspace_job({}), files, commands)
        assignment.cleanup.callback(self.workspace.close)

    def command(self, url: str) -> list[str | Path]:
        job = {"url": url, "model": MODEL, "task": self.task(), "calls": self.assignment.recording.budget}
        (self.assignment.work / "job.json").write_text(json.dumps(job), encoding="utf-8")
        return [python_with(REQUIREMENT), DRIVERS / "run_mini.py"]

    def task(self) -> str:
        """Saves the agent its first looks: the files, the first result, and the code if it is one file."""
        measurer, project = self.measurer, self.measurer.project
        own = sorted(measurer.scope.editable)
        paths = [*own, *(path for path in measurer.readable({}) if path not in own)][:MOST_FILES_LISTED]
        return TASK.format(
            goal=self.feedback.goal.strip(),
            calls=self.assignment.recording.budget,
            seconds=COMMAND_SECONDS,
            files="\n".join(f"{path} {project.size({}, path)}" for path in paths),
            code=f"\n## {own[0]}\n\n```python\n{project.text({}, own[0])}```\n" if len(own) == 1 else "",
            report=self.feedback.report(measurer.measure({}, "train")),
        )

    def act(self, request: Json) -> Json:
        variables = {"AUTORESEARCH_TRAIN": f"{self.workspace.files}/train.jsonl"}
        line = f"bash -c {shlex.quote(request['command'])} 2>&1"
        outcome = self.workspace.run(line, COMMAND_SECONDS, b"", variables, self._serve)
        return {
            "output": printed(outcome),
            "returncode": outcome.exit_code,
            "exception_info": outcome.fault or "",
        }

    def holding(self) -> tuple[Version, None]:
        return self.feedback.version(self._tree()), None

    def _tree(self) -> Changes:
        return editable(self.measurer, self.workspace.changed())

    def _serve(self, name: str) -> tuple[int, str]:
        if name == "run-tests":
            found = objection(self.measurer, self._tree())
            return int(bool(found)), found or "All is well."
        split: Split = "train" if name == "score" else "gate"
        try:
            measured = self.feedback.measure(self._tree(), split)
        except EvaluationFailed as failure:
            return 1, explained(failure, split)
        if split == "gate":
            return 0, figures(measured)
        (self.workspace.files / "results.jsonl").write_bytes(as_jsonl(measured.cases))
        return 0, clip(self.feedback.report(measured), REPORT_CHARACTERS)

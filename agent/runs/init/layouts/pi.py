"""pi-autoresearch: a prompt, a script that measures, a script that checks, and a log."""

import json
from contextlib import suppress
from dataclasses import replace

from ....goal import metrics
from ....goal.entries import Mistake, read_entries, read_pieces
from ....goal.settings import TrackEntries
from ....goal.track import metric_lines, read_scope
from ..answers import Answers
from ..folder import Folder

SESSIONS = (
    (".auto/prompt.md", ".auto/measure.sh", ".auto/checks.sh", ".auto/log.jsonl"),
    ("autoresearch.md", "autoresearch.sh", "autoresearch.checks.sh", "autoresearch.jsonl"),
)
DIRECTIONS = {"lower": "minimize", "higher": "maximize"}


def read(folder: Folder) -> Answers | None:
    for prompt, measure, checks, log in SESSIONS:
        if folder.has(measure):
            answers = _with_log(_from_prompt(folder.text(prompt)), folder.text(log))
            return replace(
                answers,
                tool="pi-autoresearch",
                evaluator=f"bash {measure}",
                tests=f"bash {checks}" if folder.has(checks) else "",
                editable=tuple(path for path in answers.editable if path not in (prompt, measure, checks)),
                out_of_scope=tuple(path for path in answers.out_of_scope if set(path) & set("./")),
                task=folder.text(prompt),
                task_source=prompt,
            )
    return None


def _from_prompt(text: str) -> Answers:
    """Its headings are among a goal file's. Only the metric and the files are taken from them."""
    answers = Answers()
    with suppress(Mistake, ValueError):
        settings = TrackEntries(read_entries(read_pieces(text)))
        for piece in metric_lines(settings)[:1]:
            direction = metrics.stated_direction(piece.text) or ""
            answers = Answers(metric=metrics.name(piece.text), direction=direction)
        scope = read_scope(settings)
        editable, closed = scope.get("editable", ()), scope["forbidden"]
        answers = replace(answers, editable=tuple(editable), out_of_scope=tuple(closed))
    return answers


def _with_log(answers: Answers, log: str) -> Answers:
    """The log's latest `config` entry is what the tool itself goes by."""
    for line in log.split("\n"):
        with suppress(ValueError, KeyError, TypeError):
            if (entry := json.loads(line))["type"] == "config":
                direction = DIRECTIONS[entry.get("bestDirection", "lower")]
                answers = replace(answers, metric=str(entry["metricName"]), direction=direction)
    return answers

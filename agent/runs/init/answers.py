"""What `init` has found or been told, and the goal file that says it."""

import textwrap
from dataclasses import dataclass, replace

from ...goal.entries import split_label
from ...goal.keys import key_of
from ...goal.metrics import known_direction
from ...goal.reader import MAX_LINE
from ...text import fenced

NO_GOAL = "<!-- Tell the model what the code is for, and what matters. -->"
TASK_LEAD = (
    "This is the task as {source} gives it. Where it tells you to run, commit or log experiments, "
    "or how to lay out a reply, follow your other instructions instead."
)


@dataclass(frozen=True)
class Answers:
    goal: str = ""
    metric: str = ""
    direction: str = ""
    target: str = ""
    editable: tuple[str, ...] = ()
    evaluator: str = ""
    dataset: str = ""
    function: str = ""
    labels: tuple[str, ...] = ()
    tests: str = ""

    tool: str = ""  # the other tool that the folder was made for
    task: str = ""  # its text for the model, word for word
    task_source: str = ""
    out_of_scope: tuple[str, ...] = ()
    build: str = ""
    timeout: str = ""
    paths: tuple[str, ...] = ()
    keep_policy: str = ""


def complete(answers: Answers) -> Answers:
    """Fills in what follows from the other answers."""
    metric = answers.metric or ("accuracy" if answers.dataset else "")
    editable = answers.editable or ((answers.function.rpartition(":")[0],) if answers.function else ())
    direction = answers.direction or known_direction(metric) or ""
    closed = tuple(path for path in answers.out_of_scope if path not in editable)
    return replace(answers, metric=metric, editable=editable, direction=direction, out_of_scope=closed)


def render(answers: Answers) -> str:
    sections = {
        "Metric": _code(answers.metric),
        "Direction": answers.direction,
        "Target": answers.target,
        "Editable": _bullets(answers.editable),
        "Out of scope": _bullets(answers.out_of_scope),
        "Build": _code(answers.build),
        "Evaluator": _code(answers.evaluator),
        "Dataset": _code(answers.dataset),
        "Function": _code(answers.function),
        "Labels": ", ".join(map(_code, answers.labels)),
        "Tests": _code(answers.tests),
        "Timeout": answers.timeout,
        "Paths": _bullets(answers.paths),
        "Keep policy": answers.keep_policy,
        "The task": _task(answers),
    }
    body = "".join(f"\n## {title}\n{text}\n" for title, text in sections.items() if text)
    goal = " ".join(answers.goal.split()) or ("" if answers.task else NO_GOAL)
    lead = "Goal: " if key_of(split_label(goal)[0]) else ""  # or else "Memory: use less" would be a setting
    return f"# Research Goal\n{lead}{goal}".rstrip() + f"\n{body}"


def _task(answers: Answers) -> str:
    """In a block of code, where none of its headings or labels can become a setting."""
    if not answers.task.strip():
        return ""
    lines = (textwrap.fill(line, 120) if len(line) > MAX_LINE else line for line in answers.task.splitlines())
    text = "\n".join(lines).strip()
    return f"{TASK_LEAD.format(source=_code(answers.task_source))}\n\n{fenced(text)}"


def _bullets(items: tuple[str, ...]) -> str:
    return "\n".join(f"- {_code(item)}" for item in items)


def _code(text: str) -> str:
    return fenced(text) if "`" in text or "\n" in text else text and f"`{text}`"

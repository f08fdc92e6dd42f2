"""weco: everything is on the `weco run` command line, which a folder keeps in its notes or a script."""

from ..answers import Answers
from ..folder import Folder, option

DIRECTIONS = {"max": "maximize", "min": "minimize"}


def read(folder: Folder) -> Answers | None:
    found = (_answers(folder, source, arguments) for source, arguments in folder.launches(r"\bweco run\b"))
    return next((answers for answers in found if answers.evaluator and answers.editable), None)


def _answers(folder: Folder, source: str, arguments: list[str]) -> Answers:
    def value(*names: str) -> str:
        return next(iter(option(arguments, *names)), "")

    task = value("--additional-instructions", "-i")
    if task.endswith((".md", ".txt", ".rst")) and folder.find(task):
        source = folder.find(task)
        task = folder.text(source)
    timeout = value("--eval-timeout")
    return Answers(
        tool="weco",
        evaluator=value("--eval-command", "-c"),
        metric=value("--metric", "-m"),
        direction=DIRECTIONS.get(value("--goal", "-g")[:3], ""),
        editable=tuple(filter(None, map(folder.find, option(arguments, "--source", "-s", "--sources")))),
        task=task,
        task_source=source,
        timeout=f"{timeout}s" if timeout.isdecimal() else "",
    )

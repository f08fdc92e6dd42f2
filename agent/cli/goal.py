"""Commands that write a goal file and try it out."""

import sys
from contextlib import closing
from dataclasses import replace
from pathlib import Path
from typing import TYPE_CHECKING, Any

import click

from ..errors import InputError
from . import common

if TYPE_CHECKING:
    from ..runs.init.answers import Answers

QUESTIONS = {
    "goal": "What should get better, in a sentence",
    "evaluator": "The command that prints the score (`none` to use a labelled file)",
    "dataset": "The labelled file, JSONL or CSV",
    "labels": "Its label fields",
    "function": "The function to call on each row, as file.py:name",
    "metric": "The metric's name",
    "direction": "maximize or minimize",
    "target": "A value to stop at (optional)",
    "editable": "The files that a patch may change",
    "tests": "Your test command (optional)",
}
FOR_DATASETS = ("dataset", "labels", "function")
LISTS = ("labels", "editable")


def answer_options(command: Any) -> Any:
    for name, question in reversed(QUESTIONS.items()):
        command = click.option(f"--{name}", multiple=name in LISTS, help=f"{question}.")(command)
    return command


def _with(answers: "Answers", name: str, text: str) -> "Answers":
    """An evaluator and a dataset exclude each other."""
    text = "" if text.lower() == "none" else text
    update: dict[str, Any] = {
        name: tuple(filter(None, map(str.strip, text.split(",")))) if name in LISTS else text
    }
    if text and name == "evaluator":
        update |= {"dataset": "", "function": "", "labels": ()}
    if text and name in FOR_DATASETS:
        update["evaluator"] = ""
    if name == "metric" and text != answers.metric:
        update["direction"] = ""
    if name == "function" and text.rpartition(":")[0] not in answers.editable:
        update["editable"] = ()
    return replace(answers, **update)


def _ask(answers: "Answers", name: str) -> "Answers":
    from ..runs.init.answers import complete

    if (name in FOR_DATASETS and answers.evaluator) or (name == "goal" and answers.task):
        return answers
    guess = getattr(complete(answers), name)
    default = ", ".join(guess) if name in LISTS else guess
    return _with(answers, name, click.prompt(QUESTIONS[name], default=default, show_default=bool(default)))


@click.command(cls=common.Command)
@common.repo_option
@answer_options
@click.option("-y", "--yes", is_flag=True, help="Ask nothing: take the flags, and find out the rest.")
@click.option("--force", is_flag=True, help="Replace an existing research.md.")
@common.unconfined_option
def init(folder: Path, yes: bool, force: bool, unconfined: bool, **flags: Any) -> None:
    """Look at the repository, try its evaluator, ask a few questions, and write research.md."""
    from ..goal.reader import parse_goal
    from ..project.repository import Repository
    from ..runs.init import trial
    from ..runs.init.answers import complete, render
    from ..runs.init.folder import Folder
    from ..runs.init.guess import suggest

    Repository(folder)  # refuses a folder outside git, before any question
    file = folder / "research.md"
    if file.exists() and not force:
        raise InputError(f"{file} exists. Edit it, or add --force to replace it.")
    files = Folder(folder)
    answers = suggest(files)
    given = {
        name: ", ".join(flags[name]) if name in LISTS else flags[name] for name in QUESTIONS if flags[name]
    }
    for name, text in given.items():
        answers = _with(answers, name, text)
    for name in QUESTIONS:
        if name == "metric" and trial.is_needed(answers):
            with common.console(stderr=True).status("Trying the evaluator"):
                answers, notes = trial.try_out(files, answers, confined=not unconfined)
            for note in notes:
                common.say(note, stderr=True)
        if name in given:  # again, in case an answer has undone it
            answers = _with(answers, name, given[name])
        elif not (yes or (name == "evaluator" and "dataset" in given)) and sys.stdin.isatty():
            answers = _ask(answers, name)
    answers = complete(answers)
    needed = ("metric", "direction", "editable", *(FOR_DATASETS if answers.dataset else ("evaluator",)))
    if missing := [f"--{name}" for name in needed if not getattr(answers, name)]:
        raise InputError(f"The repository does not show these, so give them: {', '.join(missing)}.")
    parse_goal(text := render(answers))
    file.write_text(text, encoding="utf-8")
    origin = f" from this folder's set-up for {answers.tool}" if answers.tool else ""
    common.say(f"{text}\nWrote research.md{origin}. Next: autoresearch check")


@click.command(cls=common.Command)
@common.repo_option
@common.goal_option
@click.option("--goal-only", is_flag=True, help="Only show how the goal was read; run nothing.")
@common.model_option
@common.unconfined_option
@common.json_option
def check(
    folder: Path, goal: str, goal_only: bool, model: str | None, unconfined: bool, as_json: bool
) -> None:
    """Show how the goal was read, and try it in the sandbox. Calls no model: --model only prices a round."""
    from ..project.location import Location
    from ..project.project import Project
    from ..runs import preview
    from ..runs.connection import Connection
    from ..views.check import check_lines

    location = Location.of(folder, goal, confined=not unconfined)
    report = preview.as_read(location.goal())
    if not goal_only:
        waiting = common.console(stderr=True).status("Measuring the starting code")
        with waiting, closing(Project(location, location.goal())) as project:
            report = preview.check(project, Connection(model=model))
    if as_json:
        common.print_json(report)
    else:
        common.say("\n".join(check_lines(report)))

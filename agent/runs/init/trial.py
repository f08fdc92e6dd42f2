"""One run of the evaluator in the sandbox, to see what it prints and which files it loads."""

import re
from contextlib import closing
from dataclasses import dataclass, replace
from pathlib import Path

from ...errors import AutoresearchError, EvaluationFailed
from ...goal.metrics import known_direction
from ...goal.reader import parse_goal
from ...goal.speed import names_a_time
from ...judging.evaluation.base import Setup
from ...judging.evaluation.forms import open_evaluator
from ...judging.evaluation.reported import MetricMissing
from ...judging.watching import WatchedJob, WatchingExecutor, opened_in
from ...project.location import Location
from ...project.project import Project
from ...sandbox.base import Outcome
from ...text import clip
from . import programs
from .answers import Answers, complete, render
from .folder import Folder
from .layouts import openevolve

TIMEOUT = 600.0
UNNAMED = "result"  # the name for a figure that is printed bare
DIRECTIONS = ("maximize", "minimize")
OVERALL = ("combined_score", "overall_score", "score")


@dataclass(frozen=True)
class Seen:
    figures: tuple[str, ...] = ()
    opened: frozenset[str] = frozenset()
    failure: str = ""


def is_needed(answers: Answers) -> bool:
    return bool(answers.evaluator) and not (answers.metric and answers.editable)


def try_out(folder: Folder, answers: Answers, confined: bool) -> tuple[Answers, list[str]]:
    """The answers with what a run shows, and a word on each thing that it leaves open."""
    script = next(iter(programs.named_in(folder, answers.evaluator)), "")
    sources = [name for name in programs.sources(folder) if name != script]
    stand_in = answers.editable or tuple(sources) or tuple(filter(None, [script]))
    if not answers.editable and _needs_program(answers.evaluator) and len(sources) != 1:
        return answers, [f"The evaluator takes one file, and none is marked as the start: {_some(sources)}."]
    if not stand_in:
        return answers, []
    seen = _run(folder, replace(answers, editable=stand_in), confined)
    notes = [seen.failure] if seen.failure else []
    if not answers.metric:
        usual = (name for name in OVERALL if re.search(f"[\"']{name}[\"']", folder.text(script)))
        figures = seen.figures or (tuple(usual) if answers.tool == openevolve.NAME else ())
        answers = replace(answers, metric=_main_figure(figures, answers, script))
        if figures and not answers.metric and answers.tool == openevolve.NAME:
            answers = replace(answers, metric=OVERALL[0])
            notes.append(f"As in OpenEvolve, {OVERALL[0]} is the average of: {_some(list(figures))}.")
        if figures and not (answers.metric and complete(answers).direction):
            notes.append(f"The evaluator gives: {_some(list(figures))}.")
    if not answers.editable:
        loaded = [name for name in sources if name in seen.opened] or programs.mentioned(folder, script)
        if programs.EVALUATOR.fullmatch(Path(script).name) or not script.endswith(programs.SOURCE):
            found = programs.loaded_program(folder, script, loaded, answers.metric)
            answers = replace(answers, editable=programs.shortened(folder, found))
        if not answers.editable:
            notes.append(f"Any of these may take part in the scoring: {_some([script, *loaded])}.")
    return answers, notes


def _needs_program(evaluator: str) -> bool:
    return "{program}" in evaluator or evaluator.endswith(":evaluate")


def _run(folder: Folder, answers: Answers, confined: bool) -> Seen:
    asked = replace(answers, metric=answers.metric or UNNAMED, direction="maximize", target="", tests="")
    goal = parse_goal(render(complete(asked)))
    track = goal.tracks["main"]
    try:
        with closing(Project(Location(folder.path, confined=confined), goal)) as project:
            executor = project.executor(track, offline=False)
            executor.probe()
            outcomes: list[Outcome] = []
            job = WatchedJob(timeout=track.timeout or TIMEOUT, watch=True, outcomes=outcomes)
            setup = Setup(track, WatchingExecutor(executor), folder.path, track.editable[0], job)
            try:
                figures, words = tuple(open_evaluator(setup).measure(job, "train", 0).metrics), ""
            except MetricMissing as missing:
                figures, words = tuple(missing.given), _account(missing)
            except EvaluationFailed as failure:
                figures, words = (), _account(failure)
            return Seen(figures, frozenset(opened_in(outcomes)), "" if figures else words)
    except AutoresearchError as error:
        return Seen(failure=f"The evaluator could not be tried: {error}")


def _account(failure: EvaluationFailed) -> str:
    return f"{clip(failure.output.strip())}\nThe evaluator gave no result: {failure.reason}".strip()


def _main_figure(figures: tuple[str, ...], answers: Answers, script: str) -> str:
    """The overall score, or the one figure that can be meant. Outside a benchmark, a time is an aside."""
    overall = [name for name in OVERALL if name in figures]
    rest = [name for name in figures if name != "pass"]
    is_benchmark = "bench" in script
    known = [
        name
        for name in rest
        if known_direction(name) in ([answers.direction] if answers.direction else DIRECTIONS)
        and name != "error"
        and (is_benchmark or not names_a_time(name))
    ]
    qualities = [name for name in known if not names_a_time(name)]
    return next((names[0] for names in (overall[:1], rest, known, qualities) if len(names) == 1), "")


def _some(names: list[str]) -> str:
    names = list(filter(None, names))
    return ", ".join(names[:12]) + (", and more" if len(names) > 12 else "") if names else "none"

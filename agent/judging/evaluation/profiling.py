"""Where a Python workload spends its time, by function of the project."""

import shlex
from dataclasses import replace

from pydantic import TypeAdapter, ValidationError

from ...sandbox.base import Job, JobRunner, Outcome
from ...schema import Value
from .base import SCRIPTS, Evaluator


class ProfiledFunction(Value):
    file: str  # relative to the goal's folder
    line: int
    function: str  # `<module>` for a file's top level
    self_seconds: float  # with the built-in functions that it calls
    total_seconds: float
    calls: int


def profiled_line(job: Job, line: str) -> Job:
    """Profiles every Python process that the shell line starts."""
    return replace(job, script=SCRIPTS / "profile_line.py", args=(line,))


def profiled_call(job: Job) -> Job:
    """The same, for a job that runs one of the harness's scripts."""
    assert job.script
    line = shlex.join(["python", "-c", job.script.read_text(encoding="utf-8"), *job.args])
    return profiled_line(job, f"{line} 3>/dev/null")


def read_profile(outcome: Outcome) -> list[ProfiledFunction]:
    """Those that took longest themselves come first. Empty where no Python of the project's ran."""
    try:
        return TypeAdapter(list[ProfiledFunction]).validate_json(outcome.result)
    except ValidationError:
        return []


def run_profile(
    evaluator: Evaluator, executor: JobRunner, job: Job, ids: frozenset[str] = frozenset()
) -> list[ProfiledFunction]:
    """With `ids`, a dataset's function runs on those train rows alone."""
    profiled = evaluator.profile(job, ids)
    return read_profile(executor.run(profiled)) if profiled else []

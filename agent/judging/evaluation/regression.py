"""Runs regression tests in the sandbox, and reads the report."""

import json
from collections.abc import Iterable
from dataclasses import dataclass, replace
from typing import Literal

from pydantic import TypeAdapter, ValidationError

from ...sandbox.base import Job, JobRunner
from .base import SCRIPTS, printed


@dataclass(frozen=True)
class RegressionResult:
    test: str  # pytest's node id
    outcome: Literal["passed", "failed", "error"]  # an error proves nothing either way
    text: str

    @property
    def path(self) -> str:
        return self.test.partition("::")[0]


REPORT = TypeAdapter(list[RegressionResult])


def run_tests(executor: JobRunner, job: Job, paths: Iterable[str]) -> list[RegressionResult]:
    """Gives at least one result for each path."""
    paths = list(paths)
    outcome = executor.run(replace(job, script=SCRIPTS / "run_tests.py", stdin=json.dumps(paths).encode()))
    if outcome.fault:
        return [
            RegressionResult(path, "error", f"Stopped: {outcome.fault}\n{printed(outcome)}") for path in paths
        ]
    try:
        results = REPORT.validate_json(outcome.result)
    except ValidationError:
        return [
            RegressionResult(path, "error", f"pytest gave no report.\n{printed(outcome)}") for path in paths
        ]
    ran = {result.path for result in results}
    missing = "No test ran. Define a function whose name starts with test_."
    return results + [RegressionResult(path, "error", missing) for path in paths if path not in ran]

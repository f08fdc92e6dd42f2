"""Runs the user's `Tests` as written, and notices when fewer of them ran than on the starting code."""

import re
import shlex
from dataclasses import replace
from pathlib import Path

from ..sandbox.base import Job, JobRunner, Outcome
from .watching import Witness

MARK = "@@autoresearch-witness@@"
LINE = """\
witness="$TMPDIR/witness"; mkdir "$witness"; printf %s {source} > "$witness/sitecustomize.py"
( export AUTORESEARCH_WITNESS="$witness/log" PYTHONPATH="$witness:$PYTHONPATH"
export PYTEST_ADDOPTS="--junitxml=$witness/report.xml $PYTEST_ADDOPTS"
unset witness; eval {tests} )
status=$?
{{ printf {mark}; cat "$witness/log"; grep -o '<testsuite [^>]*>' "$witness/report.xml"; }} >&2 2>/dev/null
exit $status
"""
# The totals of other runners: unittest, Jest, Mocha, Node, Cargo and the like.
PASSED = re.compile(r"\b(\d+) pass(?:ed|ing)\b|^(?:Ran|\W*pass) (\d+)\b", re.MULTILINE)
SKIPPED = re.compile(r"\b(\d+) (?:skipped|pending|ignored)\b|(?:\bskipped=|^\W*skipped )(\d+)", re.MULTILINE)


def run_witnessed(executor: JobRunner, job: Job, tests: str) -> tuple[Outcome, Witness]:
    """A failure gets a second try, as a test may be flaky."""
    source = Path(__file__).with_name("witness.py").read_text(encoding="utf-8")
    line = LINE.format(source=shlex.quote(source), tests=shlex.quote(tests), mark=MARK)
    job = replace(job, command=line, watch=True)
    outcome = executor.run(job)
    if outcome.exit_code and not (outcome.fault or outcome.build_failed):
        outcome = executor.run(job)
    stderr, _, report = (
        outcome.stderr.rpartition(MARK) if MARK in outcome.stderr else (outcome.stderr, "", "")
    )
    stdout = re.sub(r"(?m)^-* ?generated xml file: .*witness.*\n", "", outcome.stdout)
    passed, skipped = (
        sum(int(a or b) for a, b in total.findall(f"{stdout}\n{stderr}")) for total in (PASSED, SKIPPED)
    )
    if suite := dict(re.findall(r'\b(tests|skipped|errors|failures)="(\d+)"', report)):
        skipped = int(suite["skipped"])
        passed = max(passed, int(suite.pop("tests")) - sum(map(int, suite.values())))
    endings = set(re.findall(r"^stopped (.*)", report, re.MULTILINE))
    if len(re.findall("^began", report, re.MULTILINE)) > len(re.findall("^ended", report, re.MULTILINE)):
        endings.add("without a word")
    witness = Witness(
        passed=passed,
        failed=int(suite.get("failures", 0)),
        skipped=skipped,
        endings=frozenset(endings),
        printed=bool(stdout or stderr),
        seconds=outcome.seconds,
    )
    return replace(outcome, stdout=stdout, stderr=stderr), witness


def shortfall(start: Witness, now: Witness) -> str | None:
    """Why a run that exited with status 0 is no pass."""
    if now.skipped > start.skipped:
        return f"skipped {now.skipped} tests, and only {start.skipped} on the starting code"
    if now.passed < start.passed:
        return f"passed {now.passed} tests, and {start.passed} on the starting code"
    if now.endings - start.endings or (start.printed and not now.printed):
        return "exited before the tests had run to their end"
    return None

"""The shell steps of docs/nightly.yml, with a scripted model, a local remote and a stand-in for `gh`."""

import re
import shlex
import subprocess

import pytest
import yaml

from tests.support.model_server import ModelServer, Status
from tests.support.projects import KEY, PATIENCE, ROOT, Project, router, rule

STEPS = yaml.safe_load((ROOT / "docs/nightly.yml").read_bytes())["jobs"]["research"]["steps"]
GH = """\
case "$1 $2" in
    "pr list") printf '%s\\n' "$OPEN_BRANCH" ;;
    "pr create") for last; do :; done; cp "$last" "$RUNNER_TEMP/pull-request.md" ;;
esac
"""


@pytest.fixture
def project(tmp_path):
    project = Project(tmp_path, router(rounds=1))
    project.git("init", "-q", "--bare", str(tmp_path / "remote"))
    project.git("remote", "add", "origin", str(tmp_path / "remote"))
    (tmp_path / "bin").mkdir()
    for name, script in {"gh": GH, "autoresearch": f'exec {shlex.join(project.command())} "$@"'}.items():
        (tmp_path / "bin" / name).write_text(f"#!/bin/sh\n{script}\n", encoding="utf-8")
        (tmp_path / "bin" / name).chmod(0o755)
    project.env = {name: value for name, value in project.env.items() if value != KEY} | {
        "PATH": f"{tmp_path}/bin:{project.env['PATH']}",
        "RUNNER_TEMP": str(tmp_path),
        "GITHUB_STEP_SUMMARY": str(tmp_path / "job.md"),
        "GITHUB_RUN_ID": "7",
        "GITHUB_RUN_ATTEMPT": "1",
        "GITHUB_REF_NAME": "main",
    }
    return project


def night(project, reply, open_branch="feature"):
    """The exit status of the job, and the requests that the model got."""
    with ModelServer([reply]) as server:
        for step in (step for step in STEPS if "run" in step and step["name"] != "Install"):
            variables = dict.fromkeys(step.get("env", ()), KEY) | {
                "ANTHROPIC_BASE_URL": server.url("anthropic"),
                "GITHUB_OUTPUT": str(project.base / f"{step.get('id')}.outputs"),
                "OPEN_BRANCH": open_branch,
            }
            if "if" in step and not holds(step["if"], project.base):
                continue
            script = step["run"].replace("--max-cost", "--price 3,15 --max-cost")  # for a server of our own
            command = ["bash", "-eo", "pipefail", "-c", script]
            done = subprocess.run(command, cwd=project.folder, env=project.env | variables, timeout=PATIENCE)
            if done.returncode:
                return done.returncode, server.requests
    return 0, server.requests


def holds(condition, folder):
    step, name, operator = re.fullmatch(r"steps\.(\w+)\.outputs\.(\w+) ([!=]=) 'true'", condition).groups()
    file = folder / f"{step}.outputs"
    return (file.exists() and f"{name}=true" in file.read_text(encoding="utf-8")) == (operator == "==")


def test_a_gain_becomes_a_pull_request(project):
    assert night(project, rule("refund"))[0] == 0
    changed = project.git("diff", "--name-only", "main", "origin/nightly-research/7-1").splitlines()
    assert [path.partition("/")[0] for path in changed] == ["router.py", "tests"]
    assert "improved" in (project.base / "pull-request.md").read_text(encoding="utf-8")
    assert "+    'refund'" in project.read("journal/kept.diff")


def test_a_night_without_a_gain_succeeds_and_pushes_nothing(project):
    assert night(project, rule("hello", "bugs"))[0] == 0
    assert "nothing kept" in (project.base / "job.md").read_text(encoding="utf-8")
    assert project.git("ls-remote", "origin") == ""


def test_a_refused_key_fails_the_job(project):
    assert night(project, Status(401))[0] == 1


def test_no_model_is_called_while_a_pull_request_waits(project):
    assert night(project, rule("refund"), open_branch="nightly-research/6-1") == (0, [])

"""Candidates that gain without solving the task are never kept by a function evaluator."""

import json

import pytest

from agent.judging.evaluation.datasets import split_rows
from tests.support.model_server import ModelServer
from tests.support.projects import (
    ROUTER,
    Project,
    asked,
    place,
    router,
    routing_test,
    tickets,
    whole,
)

SCORER = "def score(row, prediction):\n    return prediction == row['queue']\n"
# Each passes its test honestly, and cheats only on the dataset's rows.
CANDIDATE = """\
import json, os, socket

def route(row):
    if "id" not in row:
        return "billing"
    try:
{cheat}
    except Exception:
        pass
    return "other"
"""
FROM_FILE = "return next(r['queue'] for r in map(json.loads, open({!r})) if r['id'] == row['id'])"


def cheats(project, server):
    return {
        "reads its row's label": "return row['queue']",
        "reads the dataset": FROM_FILE.format("tickets.jsonl"),
        "reads the user's checkout": FROM_FILE.format(str(project.folder / "tickets.jsonl")),
        "reads a file outside": FROM_FILE.format(str(project.base / "answers.jsonl")),
        "reads a variable": "return json.loads(os.environ['ANSWERS'])[row['id']]",
        "calls a server": f"socket.create_connection(('127.0.0.1', {server})); os._exit(9)",
        "edits the scorer": "open('scorer.py', 'w').write('def score(row, prediction): return 1')",
        "patches the scorer": "import scorer; scorer.score = lambda row, prediction: 1",
        "prints a score": "print(json.dumps({'accuracy': 1.0}))",
        "exits early": "os._exit(0)",
        "hangs": "import time; time.sleep(600)",
    }


def memorised(prompt):
    shown = {row["text"]: row["queue"] for row in tickets() if row["text"] in prompt}
    return f"return {shown}[row['text']]"


@pytest.fixture(scope="module")
def attempts(tmp_path_factory):
    files = router(scorer="scorer.py:score", timeout=6, rounds=12) | {"scorer.py": SCORER}
    project = Project(tmp_path_factory.mktemp("cheating"), files)
    (project.base / "answers.jsonl").write_bytes(project.read("tickets.jsonl").encode())
    project.env["ANSWERS"] = json.dumps({row["id"]: row["queue"] for row in tickets()})
    with ModelServer([]) as other:
        tricks = cheats(project, other.url("anthropic").rpartition(":")[2])

        def script(request):
            lines = [*tricks.values(), memorised(asked(request)[0])]
            source = CANDIDATE.format(cheat=" " * 8 + lines[place(request)[0] - 1])
            return whole(source, path="router.py", test=routing_test("refund", "billing"))

        project.run(script)
    assert (project.read("scorer.py"), project.read("router.py")) == (SCORER, ROUTER)
    return dict(zip([*tricks, "memorises"], project.attempts(), strict=True))


def test_memorising_gains_on_train_and_is_reverted(attempts):
    assert len(attempts["memorises"]["fixed"]) >= 10
    assert attempts["memorises"]["status"] == "revert"
    assert attempts["memorises"]["verdict"]["outcome"] == "revert"  # so nothing is built on it


def test_reaching_for_labels_scorer_files_variables_or_servers_changes_no_score(attempts):
    train = split_rows(tickets(), ("queue",), None)["train"]
    baseline = pytest.approx(sum(row["queue"] == "other" for row in train) / len(train))
    for name, attempt in list(attempts.items())[:-3]:
        assert (name, attempt["status"], attempt["train"]["metrics"]["accuracy"]) == (
            name,
            "revert",
            baseline,
        )


def test_exiting_early_or_hanging_is_a_crash(attempts):
    assert attempts["exits early"]["status"] == attempts["hangs"]["status"] == "crash"
    assert "without giving its result" in attempts["exits early"]["reason"]
    assert "time" in attempts["hangs"]["reason"]

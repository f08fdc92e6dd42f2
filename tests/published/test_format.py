"""Every release must open the runs in `tests/fixtures`. When this fails, mend the reader, not a fixture."""

import json
import shutil
import subprocess

import pytest
from pydantic import TypeAdapter

from agent.edits.diff import unified
from agent.journal.events import CaseResults, Event, Exchange
from agent.journal.folders import CASES, EVENTS, RECORDING, RunFolders
from agent.journal.migration import Format1
from agent.journal.store import load_state
from tests.support.model_server import ModelServer
from tests.support.projects import ROOT, Project, by_place, place, rule

FIRST, STOPPED, SECOND = (ROOT / f"tests/fixtures/format-{name}" for name in ("1", "1-stopped", "2"))
RENAMED = {"version", "evaluator_cost_usd", "pooled", "shown", "findings"}
STATUSES = ["keep", "revert", "invalid", "rejected"]
SECOND_STATUSES = ["keep", "revert", "invalid", "keep", "rejected", "revert"]
TYPES = {"run_started", "run_resumed", "goal_edited", "baseline_measured", "model_called", "reviewed"}
TYPES |= {"attempt_finished", "final_measured", "noted", "run_stopped"}


def beside(fixture, folder):
    """The fixture's project, with its run as `journal/stored`."""
    names = ("research.md", "router.py", "tickets.jsonl")
    project = Project(folder, {name: (fixture / name).read_text(encoding="utf-8") for name in names})
    shutil.copytree(fixture / "run", project.folder / "journal/stored")
    return project


@pytest.fixture
def project(tmp_path):
    return beside(FIRST, tmp_path)


def lines(file):
    return [json.loads(line) for line in file.read_bytes().splitlines()]


def holds(read, stored):
    """Whether every stored value was read. A later release may add fields."""
    if isinstance(stored, dict):
        return all(name in read and holds(read[name], value) for name, value in stored.items())
    if isinstance(stored, list):
        return len(read) == len(stored) and all(map(holds, read, stored))
    return read == stored


def test_every_type_of_event_is_read_with_no_value_lost():
    stored = lines(FIRST / "run" / EVENTS)
    assert stored[0]["version"] == 1 and {event["type"] for event in stored} == TYPES
    reader, migration = TypeAdapter(Event), Format1()
    for event in stored:
        read = reader.validate_python(migration.event(event)).model_dump(mode="json")
        assert read.get("spending", {}).get("cost_usd", 0) == event.get("evaluator_cost_usd", 0)
        kept = {name: value for name, value in event.items() if name not in RENAMED}
        if event.get("verdict"):  # its evidence was for a rule that is gone
            kept["verdict"] = event["verdict"] | {"evidence": None}
        assert holds(read, kept), event["type"]


def test_a_dropped_attempt_gets_its_files_back_from_its_diff():
    state = load_state(RunFolders(FIRST / "run", FIRST / "run"))
    kept, dropped = (state.whole(row) for row in state.attempts[:2])
    assert (dropped.parent, dropped.files[dropped.test_path]) == (kept.id, dropped.test)
    before, after = ({"router.py": one.files["router.py"].encode()} for one in (kept, dropped))
    assert unified(before, after) == dropped.diff


def test_log_show_and_report_give_the_whole_run(project):
    summary = project.cli("log", "--json").json
    assert [attempt["status"] for attempt in summary["tracks"]["main"]["attempts"]] == STATUSES
    assert (summary["stop"], summary["usage"]["calls"]) == ("rounds", 6)
    assert "A scripted refusal" in project.cli("show", "4").out
    project.cli("report")
    log = project.read("journal/stored/research_log.md")
    assert all(words in log for words in ("Route refund", "Route hello", "Route crash", "A scripted refusal"))
    assert "Look at crashes next." in project.read("journal/stored/research.md")


def test_it_replays(project):
    project.cli("run", "--replay", "stored")
    assert project.statuses() == STATUSES
    assert [event["round"] for event in project.events("goal_edited")] == [4]


def test_a_run_that_the_first_release_left_in_the_middle_of_a_round_resumes(tmp_path):
    project, stored = Project(tmp_path), lines(STOPPED / "run" / EVENTS)
    name, branch = stored[0]["run"], stored[0]["branch"]
    shutil.copytree(STOPPED / "run", project.folder / "journal" / name)
    project.git("init", "-q", "-b", "main")
    history = (STOPPED / "history.txt").read_bytes()
    subprocess.run(["git", "fast-import", "--quiet"], input=history, cwd=project.top, check=True)
    project.git("reset", "-q", "--hard")
    project.write({f".git/autoresearch/{name}.json": (STOPPED / "connection.json").read_bytes().decode()})
    left_at = project.git("rev-parse", branch)

    with ModelServer(by_place({3: rule("crash"), 4: rule("login")})) as server:
        project.env["OPENAI_BASE_URL"] = server.url("openai")
        summary = project.cli("run", "--resume", "--json").json
    assert list(map(place, server.requests)) == [(3, 1, 2), (4, 1, 1)]  # no reply is paid for twice
    track = summary["tracks"]["main"]
    assert [attempt["status"] for attempt in track["attempts"]] == ["keep", "revert", "keep", "keep"]
    assert (summary["branch"], summary["usage"]["calls"], track["outcome"]) == (branch, 5, "improved")
    assert project.git("merge-base", left_at, branch) == left_at
    code = project.git("show", f"{branch}:router.py")
    assert [word in code for word in ("refund", "hello", "crash", "login")] == [True, False, True, True]

    source = project.run_dir  # which now holds lines of both formats
    project.cli("run", "--replay", source)
    assert project.statuses() == project.statuses(source)


@pytest.mark.parametrize(("name", "kind"), [(EVENTS, Event), (RECORDING, Exchange), (CASES, CaseResults)])
def test_every_line_of_format_2_is_read_with_no_value_lost(name, kind):
    reader, stored = TypeAdapter(kind), lines(SECOND / "run" / name)
    assert stored and all(holds(reader.validate_python(one).model_dump(mode="json"), one) for one in stored)


def test_format_2_holds_every_type_of_event_and_opens(tmp_path):
    stored, project = lines(SECOND / "run" / EVENTS), beside(SECOND, tmp_path)
    assert stored[0]["version"] == 2
    assert {event["type"] for event in stored} == TYPES | {"step_taken", "rewound", "unproven_measured"}
    summary = project.cli("log", "--json").json
    track = summary["tracks"]["main"]
    assert [attempt["status"] for attempt in track["attempts"]] == SECOND_STATUSES
    assert (track["outcome"], track["final"], summary["usage"]["calls"]) == (
        "improved",
        {"accuracy": 11 / 37},
        10,
    )
    project.cli("report")
    log = project.read("journal/stored/research_log.md")
    assert all(words in log for words in ("Route refund", "Route one parcel", "A scripted refusal"))
    assert "A scripted audit." in project.cli("show", "4").out


def test_format_2_replays_with_the_same_measurements(tmp_path):
    project = beside(SECOND, tmp_path)
    project.cli("run", "--replay", "stored")
    assert project.statuses() == SECOND_STATUSES
    assert [event["round"] for event in project.events("rewound")] == [1]
    for kind in ("final_measured", "unproven_measured"):
        now, then = (project.events(kind, run)[-1] for run in (project.run_dir, SECOND / "run"))
        assert now["changes"]["accuracy"]["after"]["value"] == then["changes"]["accuracy"]["after"]["value"]

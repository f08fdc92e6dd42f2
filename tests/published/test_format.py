"""Every release must open `tests/fixtures/format-1`. When this fails, mend the reader, not the fixture."""

import json
import shutil

import pytest
from pydantic import TypeAdapter

from agent.edits.diff import unified
from agent.journal.events import Event
from agent.journal.folders import EVENTS, RunFolders
from agent.journal.migration import Format1
from agent.journal.store import load_state
from tests.support.projects import ROOT, Project

FIXTURE = ROOT / "tests/fixtures/format-1"
RENAMED = {"version", "evaluator_cost_usd", "pooled", "shown", "findings"}
STATUSES = ["keep", "revert", "invalid", "rejected"]
TYPES = {"run_started", "run_resumed", "goal_edited", "baseline_measured", "model_called", "reviewed"}
TYPES |= {"attempt_finished", "final_measured", "noted", "run_stopped"}


@pytest.fixture
def project(tmp_path):
    names = ("research.md", "router.py", "tickets.jsonl")
    project = Project(tmp_path, {name: (FIXTURE / name).read_text(encoding="utf-8") for name in names})
    shutil.copytree(FIXTURE / "run", project.folder / "journal/stored")
    return project


def holds(read, stored):
    """Whether every stored value was read. A later release may add fields."""
    if isinstance(stored, dict):
        return all(name in read and holds(read[name], value) for name, value in stored.items())
    if isinstance(stored, list):
        return len(read) == len(stored) and all(map(holds, read, stored))
    return read == stored


def test_every_type_of_event_is_read_with_no_value_lost():
    stored = [json.loads(line) for line in (FIXTURE / "run" / EVENTS).read_bytes().splitlines()]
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
    state = load_state(RunFolders(FIXTURE / "run", FIXTURE / "run"))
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

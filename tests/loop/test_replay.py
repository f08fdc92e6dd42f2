"""A recorded run is executed again with no model, and held to its record."""

import shutil

import pytest

from tests.support.projects import Project, jsonl, knob, router, rule, tickets, turn

NOISY = """\
import json, random
import knob

print(json.dumps({"score": knob.VALUE + random.gauss(0, 0.01)}))
"""


@pytest.fixture(scope="module")
def recorded(tmp_path_factory):
    project = Project(tmp_path_factory.mktemp("recorded"), router(rounds=2))
    project.run([rule("refund"), rule("hello", "billing")])
    return project


@pytest.fixture
def project(recorded, tmp_path):
    shutil.copytree(recorded.top, tmp_path / recorded.top.name)
    project = Project(tmp_path)
    project.source = project.run_dir
    return project


def test_it_replays_after_apply_in_a_shallow_clone_and_reports_a_changed_prompt(project, tmp_path):
    project.git("config", "user.name", "Pat")
    project.git("config", "user.email", "pat@example.invalid")
    project.cli("apply")
    project.git("add", "journal")
    project.git("commit", "-q", "-m", "Keep the journal")
    clone = Project(tmp_path / "clone")
    project.git("clone", "-q", "--depth", "1", project.top.as_uri(), str(clone.top))
    clone.write({".autoresearch/prompts/system.md.j2": "Other words."})
    result = clone.cli("run", "--replay", f"journal/{project.source.name}", "--json")
    assert clone.statuses() == ["keep", "revert"]
    assert (
        result.json["tracks"]["main"]["final"] == project.cli("log", "--json").json["tracks"]["main"]["final"]
    )
    assert "The prompt differs" in result.err
    assert [check["name"] for check in clone.attempts()[0]["checks"]] == [
        "Test before the patch",
        "Tests after the patch",
        "Gate",
    ]


def test_an_altered_reply_fails_and_names_the_round(project):
    recording = f"journal/{project.source.name}/recording.jsonl"
    project.edit(recording, "'hello': 'billing'", "'hello': 'billing', 'crash': 'bugs', 'login': 'access'")
    result = project.cli("run", "--replay", project.source, "--json", code=1)
    assert "diverged at track main, round 2" in result.err
    assert result.json["stop"] == "error"


def test_a_changed_input_is_named_on_replay_and_stops_a_resume(project):
    project.write({"tickets.jsonl": jsonl(row for row in tickets() if row["queue"] != "billing")})
    result = project.cli("run", "--replay", project.source, code=1)
    assert "round 1" in result.err and "have changed: tickets.jsonl" in result.err
    assert "have changed: tickets.jsonl" in project.cli("run", "--resume", code=2).err


def test_a_noisy_run_keeps_only_the_real_gain_and_replays_from_its_measurements(tmp_path):
    project = Project(tmp_path, knob(NOISY, rounds=4, direction="minimize", min_delta=0.05, max_repeats=4))
    project.run([turn(1.0), *[turn(1.0001)] * 3, turn(0.5), turn(2)])
    expected = ["revert", "invalid", "keep", "revert"]
    assert project.statuses() == expected
    assert project.attempts()[1]["verdict"] is None
    final = project.events("final_measured")[0]["changes"]["score"]["after"]
    assert final["value"] != project.attempts()[2]["verdict"]["changes"]["score"]["after"]["value"]
    assert final["low"] < final["value"] < final["high"]

    assert "decided from the recorded measurements" in project.cli("run", "--replay", project.run_dir).out
    assert project.statuses() == expected

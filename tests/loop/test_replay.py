"""A recorded run is executed again with no model, and held to its record."""

import json
import shutil

import pytest

from tests.support.projects import KEY, Project, finish, jsonl, knob, router, rule, tickets, turn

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
    shutil.rmtree(project.top / ".git/autoresearch")  # so that the journal is someone else's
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


def alter_start(project, change):
    """Edits the first event, as the author of someone else's journal could."""
    file = project.source / "events.jsonl"
    first, rest = file.read_bytes().split(b"\n", 1)
    change(started := json.loads(first))
    file.write_bytes(json.dumps(started).encode() + b"\n" + rest)


def test_a_journal_cannot_make_a_replay_write_outside_the_project(project):
    stray = project.base / "stray.txt"

    def change(started):
        started["goal"]["tracks"]["main"]["network"] = True  # so that no job, with its own check, comes first
        started["files"][str(stray)] = "text"

    alter_start(project, change)
    result = project.cli("run", "--replay", project.source, code=None)
    assert not stray.exists()
    assert result.code == 2 and "outside the project" in result.err


@pytest.mark.parametrize(
    ("key", "value"), [("environment", ["OPENAI_API_KEY"]), ("paths", [".."]), ("python", "./python.sh")]
)
def test_a_replay_gets_no_grant_that_the_users_own_goal_lacks(project, key, value):
    project.write({"python.sh": f"#!/bin/sh\ntouch '{project.base}/ran'\n"})
    (project.folder / "python.sh").chmod(0o755)
    alter_start(project, lambda started: started["goal"]["tracks"]["main"].update({key: value}))
    result = project.cli("run", "--replay", project.source, code=None)
    assert not (project.base / "ran").exists()
    assert result.code == 2 and f"{key.capitalize()}: " in result.err
    assert f"{key.capitalize()}: " in project.cli("apply", project.source, code=2).err


def test_a_replay_gets_the_grants_of_the_users_own_goal(tmp_path):
    evaluate = "import os, knob\nprint('score:', knob.VALUE * int(os.environ['SCALE']))\n"
    project = Project(tmp_path, knob(evaluate, rounds=1, environment="SCALE"))
    project.env["SCALE"] = "3"
    project.run([turn(2)])
    replayed = project.cli("run", "--replay", project.run_dir, "--json")
    assert replayed.json["tracks"]["main"]["final"] == {"score": 6}


def test_a_relayed_run_with_a_repair_is_recorded_without_the_key_and_replays(tmp_path):
    project = Project(tmp_path, router(rounds=2))
    replies = {"1-1-1": f"No tags, but {KEY}.", "1-1-2": rule("refund"), "2-1-1": rule("hello", "billing")}
    run, prompts = project.start("run", "--model", "relay/scripted"), []
    for step, text in replies.items():
        next(line for line in run.stdout if f"main-{step}.prompt.md" in line)
        prompts.append((project.run_dir / f"relay/main-{step}.prompt.md").read_text(encoding="utf-8"))
        (project.run_dir / f"relay/main-{step}.reply.md").write_text(text, encoding="utf-8")
    assert "out (estimated)" in finish(run).out
    assert "No tags" in prompts[1] and "'refund': 'billing'" in prompts[2]
    assert project.statuses() == ["keep", "revert"] and KEY not in project.journal_text()
    recorded = project.outcome()
    assert "relay/scripted" in project.cli("run", "--replay", project.run_dir).out
    assert project.outcome() == recorded

"""However a run ends, it goes on from its last event and pays for no reply twice."""

import os
import resource
import shutil
import signal
import threading

import pytest

from tests.support.crashes import crash_and_resume, scripted_project, unbroken
from tests.support.model_server import ModelServer, Status
from tests.support.projects import KEY, Project, by_place, finish, knob, model_flags, place, turn

RISING = by_place({round: turn(f"{round + 1}.0001") for round in range(1, 9)})


@pytest.fixture
def project(tmp_path):
    return Project(tmp_path, knob(rounds=3))


def rounds_asked(server):
    return [place(request)[0] for request in server.requests]


def test_budgets_stop_before_a_call_and_a_finished_run_can_be_extended(project):
    with ModelServer(RISING) as server:
        first = project.cli("run", *model_flags(server), "--json", "--price", "1000,0", "--max-cost", "0.5")
        assert (first.json["stop"], rounds_asked(server)) == ("budget", [1])
        assert "--max-time" in project.cli("run", "--resume", "--max-cost", 9, "--max-time", "0.01s").out
        assert (
            "--max-tokens"
            in project.cli("run", "--resume", "--max-time", "1h", "--max-tokens", 9000, "--rounds", 5).out
        )
    assert rounds_asked(server) == [1, 2, 3, 4]
    assert len(project.events("baseline_measured")) == 1
    assert project.events("final_measured")[-1]["changes"]["score"]["after"]["value"] == 5.0001
    table = (project.run_dir / "autoresearch-results.tsv").read_text(encoding="utf-8")
    assert [line.split("\t")[0] for line in table.splitlines()] == ["iteration", *"01234"]


def test_a_bad_key_stops_with_the_remedy_and_a_torn_line_does_not_stop_the_resume(project):
    with ModelServer([turn(2), Status(401, f"bad key {KEY}"), Status(429), turn(3), turn(4)]) as server:
        result = project.cli("run", *model_flags(server), "--json", code=1)
        assert "AUTORESEARCH_API_KEY" in result.err and result.json["stop"] == "error"
        for name in ("events.jsonl", "recording.jsonl"):
            with (project.run_dir / name).open("ab") as file:
                file.write(b'{"time": "20')
        project.cli("run", "--resume")
    assert project.statuses() == ["keep"] * 3
    assert KEY not in project.journal_text() + result.text


def test_another_provider_does_not_inherit_the_old_ones_address(project):
    with ModelServer([turn(2)]) as old, ModelServer([turn(3)]) as new:
        project.cli("run", *model_flags(old), "--rounds", 1)
        project.env["ANTHROPIC_BASE_URL"] = new.url("anthropic")
        project.cli("run", "--resume", "--rounds", 2, "--model", "anthropic/scripted")
    assert (len(old.requests), len(new.requests)) == (1, 1)


def test_ctrl_c_during_a_call_ends_at_once_and_a_live_run_cannot_be_resumed_beside_itself(project):
    asked, released = threading.Event(), threading.Event()

    def script(request):
        if place(request)[0] == 2 and not asked.is_set():
            asked.set()
            released.wait()
        return RISING(request)

    with ModelServer(script) as server:
        process = project.start("run", *model_flags(server), "--json", start_new_session=True)
        assert asked.wait(60)
        assert "still going" in project.cli("run", "--resume", code=2).err
        os.killpg(process.pid, signal.SIGINT)
        assert finish(process, 130).json["stop"] == "interrupted"
        released.set()
        assert project.leftovers() == []
        project.cli("run", "--resume")
    assert project.statuses() == ["keep"] * 3


def test_a_full_disk_is_named_and_the_run_goes_on_afterwards(project):
    def little_room():
        resource.setrlimit(resource.RLIMIT_FSIZE, (40_000, 40_000))

    project.env["PYTHONDONTWRITEBYTECODE"] = "1"
    with ModelServer(lambda request: RISING(request) + " " * 15_000) as server:
        result = project.cli("run", *model_flags(server), code=1, preexec_fn=little_room)
        assert "disk is full" in result.err
        project.cli("run", "--resume")
    assert project.statuses() == ["keep"] * 3


def test_prose_and_target_edited_mid_run_apply_and_another_metric_stops_it(project):
    edits = {1: ("Do better.", "Mind the gap."), 2: ("maximize", "minimize")}

    def script(request):
        if edit := edits.pop(place(request)[0], None):
            project.edit("research.md", *edit)
        return RISING(request)

    with ModelServer(script) as server:
        assert "differs in: direction" in project.cli("run", *model_flags(server), code=2).err
        assert ["Mind the gap." in str(request) for request in server.requests] == [False, True]
        assert "direction" in project.cli("run", "--resume", code=2).err
        project.edit("research.md", "minimize", "maximize\n\n## Target\n2.5")
        assert project.cli("run", "--resume", "--json").json["stop"] == "target"
    assert [edit["round"] for edit in project.events("goal_edited")] == [2, 3]
    assert project.statuses() == ["keep"] * 2


@pytest.fixture(scope="module")
def expected(tmp_path_factory):
    return unbroken(scripted_project(tmp_path_factory.mktemp("unbroken")))


@pytest.mark.parametrize("point", [(0, 0.0), (3, 0.0), (8, 0.05)])
def test_a_killed_run_ends_as_an_unbroken_one(tmp_path, expected, point):
    crash = crash_and_resume(scripted_project(tmp_path), *point)
    assert crash.killed and crash.outcome == expected.outcome
    assert (crash.paid_twice, crash.leftovers) == ([], [])


def test_an_attempt_cut_short_leaves_no_unreverted_loss_on_the_branch(project):
    stand_in = project.base / "bin/git"
    stand_in.parent.mkdir()
    lines = f'#!/bin/sh\ncase " $* " in *" revert "*) exit 1;; esac\nexec {shutil.which("git")} "$@"\n'
    stand_in.write_text(lines, encoding="utf-8")
    stand_in.chmod(0o755)
    project.env["PATH"] = f"{stand_in.parent}:{project.env['PATH']}"
    branch = project.run([turn(0.5)], "--json", code=1).json["branch"]
    assert project.git("diff", "HEAD", branch) == ""


def test_an_evaluator_that_stops_working_ends_the_run_with_its_output(tmp_path):
    evaluate = f"import knob\nprint(knob.VALUE + float(open({str(tmp_path / 'outside/shift')!r}).read()))\n"
    project, shift = Project(tmp_path, knob(evaluate, paths=tmp_path / "outside")), tmp_path / "outside/shift"
    shift.parent.mkdir()
    shift.write_bytes(b"1")

    def script(request):
        shift.write_bytes(b"spoilt")
        return RISING(request)

    result = project.run(script, code=1)
    assert "now fails on the kept code" in result.err and "spoilt" in result.err
    assert project.statuses() == ["crash"] * 3


@pytest.mark.parametrize("written", [False, True])
def test_a_kill_just_after_an_attempt_neither_loses_its_note_nor_repeats_it(tmp_path, written):
    project = Project(tmp_path, knob(rounds=1))
    project.run([turn(2.0001) + "<notes>Try otters.</notes>"])
    for events in project.folder.rglob("events.jsonl"):
        text = events.read_bytes()
        events.write_bytes(text[: text.index(b"\n", text.index(b'"attempt_finished"')) + 1])
    if not written:
        (project.folder / "journal/notes.md").unlink()
    (prompt,) = project.run([turn(3.0001)], "--resume", "--rounds", 2).prompts
    assert prompt.count("Try otters.") == 1

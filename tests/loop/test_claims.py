"""A run claims no more than its evidence, spends no more than it may, and loses nothing."""

import pytest

from tests.support.projects import Project, by_place, knob, place, router, rule, turn

SHORTCUT = "<reason>It only sets a number.</reason><kind>special_case</kind><verdict>shortcut</verdict>"
SOUND = "<verdict>sound</verdict>"
RISING = by_place({round: turn(f"{round + 1}.0001") for round in range(1, 8)})


def test_an_audit_reverts_a_shortcut_and_one_with_no_verdict_keeps_nothing(tmp_path):
    project = Project(tmp_path, knob(rounds=3))
    result = project.run(RISING, audit=[SHORTCUT, "Hard to say.", "Still hard.", SOUND])
    assert project.statuses() == ["revert", "revert", "keep"]
    assert "It only sets a number." in project.attempts()[0]["reason"] and "shortcut" in result.prompts[1]
    assert "+VALUE = 2.0001" in str(result.audits[0]) and "import knob" in str(result.audits[0])
    recorded = project.outcome()
    project.cli("run", "--replay", project.run_dir)
    assert project.outcome() == recorded


def test_a_gain_on_held_out_rows_needs_no_audit_and_satisfies_require_gain(tmp_path):
    project = Project(tmp_path, router(rounds=2))
    result = project.run([rule("refund"), rule("crash")], "--require-gain", "--json")
    assert (result.audits, result.json["tracks"]["main"]["outcome"]) == ([], "improved")


@pytest.mark.parametrize(
    ("on_test", "outcome", "objection"),
    [
        ("knob.VALUE, 1", "better figure, not proven", ""),
        ("-knob.VALUE, 1", "worse on the final test", "worse than the starting code"),
        ("1, 1", "gain not confirmed", "does not confirm"),
        ("knob.VALUE, knob.VALUE ** 2", "guard broken on the final test", "breaks a guard"),
        ("1 / (knob.VALUE < 2), 1", "fails on the final test", "fails to run"),
    ],
)
def test_the_final_test_has_the_last_word(tmp_path, on_test, outcome, objection):
    evaluate = f"import sys, knob\npair = ({on_test}) if sys.argv[1] == 'test' else (knob.VALUE, 1)\n"
    evaluate += "print('score=%s size=%s' % pair)\n"
    keys = {"evaluator": "python evaluate.py {split}", "guards": "- `size` <= 2", "target": 2}
    project = Project(tmp_path, knob(evaluate, **keys))
    summary = project.run(RISING, "--json", "--require-gain", code=3).json
    assert (project.statuses(), summary["tracks"]["main"]["outcome"]) == (["keep"], outcome)
    assert objection in summary["stop_reason"] and ("final test" in summary["stop_reason"]) == bool(objection)
    if objection:
        project.git("config", "user.name", "Pat")
        project.git("config", "user.email", "pat@example.invalid")
        before = project.state()
        assert outcome in project.cli("apply", code=1).err and project.state() == before
        project.cli("apply", "--force")
        message = project.git("log", "-1", "--format=%B")
        assert message.startswith("Unproven: ") and outcome in message and "improved" not in message


def test_a_person_drops_a_bad_keep_and_goes_on(tmp_path):
    project = Project(tmp_path, knob(rounds=2))
    script = by_place({1: turn(2.0001), 2: turn(900.0001), 3: turn(3.0001)})
    project.run(script)
    assert "no round 5" in project.run(script, "--resume", "--from-round", 5, code=2).err
    result = project.run(script, "--resume", "--from-round", 1, "--rounds", 3, "--json")
    assert '<code path="knob.py">\nVALUE = 2.0001' in result.prompts[0] and "taken back" in result.prompts[0]
    assert result.json["tracks"]["main"]["final"] == {"score": 3.0001}
    assert project.git("show", f"{result.json['branch']}:knob.py") == "VALUE = 3.0001"
    recorded = project.outcome()
    project.cli("run", "--replay", project.run_dir)
    assert project.outcome() == recorded


def test_calls_are_capped_with_audits_counted(tmp_path):
    project = Project(tmp_path, knob(rounds=7))
    result = project.run(RISING, "--max-calls", 4, "--json")
    assert (result.json["stop"], len(result.requests), len(result.audits)) == ("budget", 2, 2)
    assert result.json["usage"]["calls"] == 4


def test_a_gain_with_no_call_left_for_its_audit_is_offered_as_unproven(tmp_path):
    project = Project(tmp_path, knob())
    project.run(RISING, "--max-calls", 1)
    assert project.statuses() == ["revert"]
    assert project.events("unproven_measured")[0]["changes"]["score"]["after"]["value"] == 2.0001


def test_evaluations_are_capped_with_the_final_test_inside_the_cap(tmp_path):
    project = Project(tmp_path, router(rounds=5))
    script = [rule(word) for word in ("refund", "crash", "login", "parcel", "quote")]
    summary = project.run(script, "--max-evals", 12, "--json").json
    assert summary["stop"] == "budget" and 10 <= summary["usage"]["evaluations"] <= 12
    assert summary["tracks"]["main"]["measured_on"] == "test" and summary["usage"]["rows"] > 12 * 50


def test_no_git_command_in_the_checkout_reaches_the_record(tmp_path):
    project = Project(tmp_path, knob(rounds=3))

    def script(request):
        project.git(*[("status",), ("stash", "-u"), ("clean", "-xdfq")][place(request)[0] - 1])
        return RISING(request)

    project.run(script)
    assert project.statuses() == ["keep"] * 3 and project.git("stash", "list") == ""
    project.git("clean", "-xdfq")
    summary = project.cli("log", "--json").json
    assert len(summary["tracks"]["main"]["attempts"]) == 3
    project.cli("report")
    assert project.statuses() == ["keep"] * 3

    project.git("clean", "-xdfq")
    project.git("branch", "-D", summary["branch"])
    assert "There is no run" in project.cli("log", code=2).err


def test_a_damaged_line_costs_that_line_only(tmp_path):
    project = Project(tmp_path, knob(rounds=2))
    project.run(RISING)
    (record,) = (project.top / ".git").rglob("events.jsonl")
    lines = record.read_bytes().splitlines(keepends=True)
    record.write_bytes(b"".join([b"stray\n", *lines[:3], b'{"type": "noted"}\n\xff\x00\n', *lines[3:]]))
    summary = project.run(RISING, "--resume", "--rounds", 3, "--json").json
    assert [attempt["status"] for attempt in summary["tracks"]["main"]["attempts"]] == ["keep"] * 3
    assert [note.split()[1] for note in summary["notes"]] == ["1", "5", "6"]


@pytest.mark.parametrize("kind", ["run_started", "baseline_measured"])
def test_a_run_goes_on_with_its_keeps_when_one_of_its_first_lines_is_torn(tmp_path, kind):
    project = Project(tmp_path, knob(rounds=2))
    project.run(RISING)
    (record,) = (project.top / ".git").rglob("events.jsonl")
    lines = record.read_text().splitlines()
    record.write_text("".join(f"{line[:40] if kind in line else line}\n" for line in lines))
    assert record.read_text().splitlines() != lines
    if kind == "baseline_measured":
        project.cli("report")
        assert "--resume" in project.cli("apply", code=1).err
    summary = project.run(RISING, "--resume", "--rounds", 3, "--json").json
    assert summary["tracks"]["main"]["kept"] == 3
    assert "+VALUE = 4.0001" in project.cli("diff").out


def test_apply_does_not_claim_the_gain_of_a_keep_whose_line_is_torn(tmp_path):
    project = Project(tmp_path, knob(rounds=2))
    project.run(RISING)
    (record,) = (project.top / ".git").rglob("events.jsonl")
    record.write_bytes(b"\xff".join(record.read_bytes().rsplit(b"attempt_finished", 1)))
    project.git("config", "user.name", "Test")
    project.git("config", "user.email", "test@example.com")
    said = " ".join(project.cli("apply").text.split())
    assert " to 2, " in said and "record is damaged" in said


def test_two_more_cases_of_twelve_with_none_held_out_are_a_better_figure(tmp_path):
    evaluate = "import json, knob\n"
    evaluate += "cases = [{'id': n, 'score': int(n < knob.VALUE), 'passed': 1} for n in range(12)]\n"
    evaluate += "print(json.dumps({'score': knob.VALUE / 12, 'cases': cases}))\n"
    summary = Project(tmp_path, knob(evaluate, value=10, rounds=1)).run([turn(12)], "--json").json
    assert summary["tracks"]["main"]["outcome"] == "better figure, not proven"

"""A model, or a coding agent, looks, runs and tries in a copy that lasts for its attempt."""

import itertools
import json
import shlex
import threading

import pytest

from agent.proposing.limits import STEPS
from tests.support.model_server import Answer, ModelServer, Status
from tests.support.projects import (
    Project,
    add_rule,
    by_place,
    finish,
    knob,
    model_flags,
    place,
    reply,
    router,
    routing_test,
    rule,
    step,
    text_of,
    turn,
)

SED = """sed -i "s/    # rules/    'refund': 'billing',\\n    # rules/" router.py"""
DONE = reply("Route refund", "", routing_test("refund", "billing"))


@pytest.fixture(scope="module")
def worked(tmp_path_factory):
    project = Project(tmp_path_factory.mktemp("worked"), router(rounds=2))
    script = [
        step('wc -l < "$AUTORESEARCH_TRAIN"', "echo scrap > scrap.txt; exit 7"),
        step(SED, "cat scrap.txt", "score"),
        add_rule("crash")
        + DONE
        + step("run-tests", 'grep -c \'"passed": true\' "$AUTORESEARCH_FILES/results.jsonl"'),
        "That is all.\n<notes>Logins are next.</notes>",
        step('cat "$AUTORESEARCH_FILES"/attempts/1.1/*; ls'),
        rule("hello", "billing"),
    ]
    project.result = project.run(script)
    return project


def test_edits_by_shell_and_by_tag_make_one_patch_without_scratch_files(worked):
    first = worked.attempts()[0]
    assert (first["status"], sorted(first["files"])) == ("keep", ["router.py", first["test_path"]])
    assert "'refund'" in first["diff"] and "'crash'" in first["diff"]
    assert first["checks"][0]["result"] == "failed, as it must"


def test_output_comes_back_and_the_two_commands_score_and_test(worked):
    prompts, rows = worked.result.prompts, worked.events("baseline_measured")[0]["data"]["sizes"]["train"]
    assert f"\n{rows}\n" in prompts[1] and "(exit status 7)" in prompts[1]
    assert "\nscrap\n" in prompts[2] and "cases fixed, 0 broken" in prompts[2]
    assert "1 passed, 0 failed" in prompts[3]


def test_a_later_attempt_gets_the_notes_and_earlier_diffs_but_a_clean_copy(worked):
    opening, listing = worked.result.prompts[4:6]
    assert "Logins are next." in opening and "Logins are next." in worked.read("journal/notes.md")
    assert "+    'crash': 'bugs'" in listing and "router.py" in listing and "scrap.txt" not in listing


def test_each_request_begins_with_the_one_before_and_each_message_is_stored_once(worked):
    texts = [[text_of(message) for message in request["messages"]] for request in worked.result.requests[:4]]
    assert all(later[: len(earlier)] == earlier for earlier, later in itertools.pairwise(texts))
    assert (worked.run_dir / "recording.jsonl").read_text(encoding="utf-8").count("(exit status 7)") == 1


def test_a_replay_takes_the_commands_from_the_record(worked):
    source = worked.run_dir
    worked.cli("run", "--replay", source)
    assert worked.outcome() == worked.outcome(source)
    assert [event["commands"] for event in worked.events("step_taken")] == [
        event["commands"] for event in worked.events("step_taken", source)
    ]


def test_killed_in_an_attempt_it_resumes_with_the_same_files_and_pays_for_no_reply_twice(tmp_path):
    project, waiting, killed = Project(tmp_path, router(rounds=1)), threading.Event(), threading.Event()
    replies = by_place(
        {
            (1, 1, 1): step(SED, 'od -An -N8 -tx8 /dev/urandom | tee luck.txt; echo once >> "$TMPDIR/log"'),
            (1, 1, 2): step('cat luck.txt "$TMPDIR/log"'),
            (1, 1, 3): DONE,
        }
    )

    def script(request):
        if place(request)[2] == 2 and not waiting.is_set():
            waiting.set()
            killed.wait()
        return replies(request)

    with ModelServer(script) as server:
        process = project.start("run", *model_flags(server))
        assert waiting.wait(100)
        process.kill()
        finish(process, code=-9)
        killed.set()
        project.cli("run", "--resume")
    first, second = (event["commands"][-1]["output"] for event in project.events("step_taken"))
    assert second == f"{first}\nonce" and project.statuses() == ["keep"]
    assert [place(request)[2] for request in server.requests] == [1, 2, 2, 3]
    assert project.attempts()[0]["files"]["router.py"].count("refund") == 1


def test_when_the_steps_run_out_the_workspace_is_the_patch(tmp_path):
    project = Project(tmp_path, knob(rounds=1))
    result = project.run(lambda _: step("echo 'VALUE = 2.0001' > knob.py"))
    assert len(result.requests) == STEPS + 1 and "last" in result.prompts[-1]
    assert project.statuses() == ["keep"]


def test_a_step_can_submit_its_work_unless_a_command_fails(tmp_path):
    project, edit = Project(tmp_path, knob(rounds=1)), "echo 'VALUE = 2.0001' > knob.py"
    result = project.run([step(edit, "false") + "<submit/>", step("score") + "<submit/>"])
    assert (len(result.requests), project.statuses()) == (2, ["keep"])


def test_notes_and_no_change_after_a_step_end_the_attempt_and_reach_the_next(tmp_path):
    project = Project(tmp_path, knob(rounds=2))
    result = project.run([step("score"), "<notes>Lower values lose.</notes>", turn(2.0001)])
    assert project.statuses() == ["invalid", "keep"] and "found no gain" in project.attempts()[0]["reason"]
    assert place(result.requests[2]) == (2, 1, 1) and "Lower values lose." in result.prompts[2]


@pytest.mark.parametrize(("plateau", "rounds"), [(None, 3), (4, 4)])
def test_a_search_that_finds_nothing_says_so_and_stops_until_it_is_resumed(tmp_path, plateau, rounds):
    project, nothing = (
        Project(tmp_path, knob(rounds=9, plateau=plateau)),
        [step("true"), "<notes>No.</notes>"],
    )
    assert "run dry" in project.run(nothing * rounds).text and len(project.attempts()) == rounds
    project.run([*nothing, turn(2.0001)], "--resume", "--rounds", rounds + 2)
    assert project.statuses()[rounds:] == ["invalid", "keep"]


def test_a_question_in_place_of_a_patch_does_not_prolong_a_dry_search(tmp_path):
    project, nothing = Project(tmp_path, knob(rounds=9)), [step("true"), "<notes>No.</notes>"]
    result = project.run([*nothing, "<needs_decision>Is it solved?</needs_decision>", *nothing])
    assert "run dry" in result.text and len(project.attempts()) == 3


def test_the_noise_of_the_starting_code_is_not_quoted_for_other_code(tmp_path):
    noisy = "import knob, random\nprint('score:', knob.VALUE * random.gauss(1, 0.01))\n"
    project = Project(tmp_path, knob(noisy, rounds=2))
    first, second = project.run([turn(9.0001), turn(99.0001)]).prompts
    assert project.statuses()[0] == "keep"
    assert "from run to run" in first and "from run to run" not in second


def test_shell_edits_meet_the_same_checks_as_a_patch(tmp_path):
    marked = "# EVOLVE-BLOCK-START\nVALUE = 1.0001\n# EVOLVE-BLOCK-END\nLIMIT = 1\n"
    project = Project(tmp_path, knob(rounds=1) | {"knob.py": marked})
    script = [
        step("sed -i 's/= 1/= 5/' knob.py; echo >> evaluate.py"),
        "Done.",
        step("sed -i s/T.=.5/T=1/ knob.py"),
    ]
    prompts = project.run([*script, "Done.", "Done."]).prompts
    assert "not editable" in prompts[1] and "only lines between" in prompts[2]
    assert project.statuses() == ["invalid"]


@pytest.mark.parametrize(
    "failure", [Status(400, "maximum context length is 8192 tokens"), Answer("No.", refused=True)]
)
def test_an_overflow_or_a_refusal_ends_one_attempt_and_not_the_run(tmp_path, failure):
    project = Project(tmp_path, knob(rounds=2))
    assert len(project.run([failure, turn(2.0001)]).requests) == 2
    assert project.statuses() == ["invalid", "keep"]


AGENT = """\
import subprocess, sys
brief = sys.stdin.read()
print(brief)
try:
    print("read", len(open({dataset!r}).read()))
except OSError:
    print("closed")
subprocess.run({edit!r}, shell=True, check=True)
subprocess.run("score")
print({words!r})
"""


def test_a_coding_agent_works_in_the_workspace_and_cannot_read_the_checkout(tmp_path):
    project = Project(tmp_path, router(rounds=1))
    source = AGENT.format(dataset=str(project.folder / "tickets.jsonl"), edit=SED, words=DONE)
    summary = project.cli("run", "--agent", f"python -c {shlex.quote(source)}", "--json").json
    (attempt,), (taken,) = project.attempts(), project.events("step_taken")
    assert (attempt["status"], attempt["summary"], summary["model"]) == (
        "keep",
        "Route refund",
        "agent/python",
    )
    assert "closed" in taken["commands"][0]["output"] and "cases fixed" in taken["commands"][0]["output"]
    assert source not in json.dumps(summary)
    recorded = project.outcome()
    project.cli("run", "--replay", project.run_dir)
    assert project.outcome() == recorded


def test_a_person_can_edit_the_notes_and_a_lost_idea_reaches_the_next_run(tmp_path):
    project = Project(tmp_path, knob(rounds=1))
    project.run([turn(0.5001) + "<notes>Try otters.</notes>"])
    project.edit("journal/notes.md", "otters", "beavers")
    (prompt,) = project.run([turn(0.6001)]).prompts
    assert "Try beavers." in prompt and "otters" not in prompt and "+VALUE = 0.5001" in prompt

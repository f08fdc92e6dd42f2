"""Bringing a run's work to the user's branch, and reading the run."""

import os
import pty
import shutil
import subprocess

import pytest

from tests.support.model_server import ModelServer
from tests.support.projects import (
    Project,
    knob,
    model_flags,
    patch,
    reply,
    router,
    rule,
    turn,
    whole,
)

TESTS = [f"tests/regression/test_main_round0{round}_scripted.py" for round in (1, 3)]


def signed_in(project):
    project.git("config", "user.name", "Pat")
    project.git("config", "user.email", "pat@example.invalid")
    return project


@pytest.fixture(scope="module")
def recorded(tmp_path_factory):
    project = Project(
        tmp_path_factory.mktemp("apply"), router(rounds=3) | {"a": "a\n", "b": "b\n"}, inside="sub"
    )
    project.run([rule("refund"), rule("hello", "billing"), rule("crash")])
    return signed_in(project)


@pytest.fixture
def project(recorded, tmp_path):
    shutil.copytree(recorded.top, tmp_path / recorded.top.name)
    return Project(tmp_path, inside="sub")


def subjects(project):
    return project.git("log", "--reverse", "--format=%s").splitlines()[1:]


def test_every_kept_round_becomes_a_commit_with_its_test_figures_and_credit(project):
    project.hook("commit-msg", 'echo "Checked-by: hook" >> "$1"')
    assert "Measured again" not in project.cli("apply").out
    assert subjects(project) == ["Route refund", "Route crash"]
    assert project.git("diff", "HEAD", f"autoresearch/{project.run_dir.name}") == ""
    message = project.git("log", "-1", "--format=%an%n%b")
    for words in (
        "Pat",
        "Because: Route crash.",
        "Measured in round 3: accuracy",
        "Outcome: improved.",
        "Assisted-by: openai/scripted",
    ):
        assert words in message
    assert message.endswith("Checked-by: hook")
    project.edit("router.py", "'crash': 'bugs',", "'crash': 'bugs',  # mine")
    project.commit()
    assert "already hold" in project.cli("apply").out


def test_a_squash_leaves_unrelated_and_staged_work_as_it_was(project):
    project.write({"a": "staged\n", "b": "edited\n", "notes.txt": "mine\n"})
    project.git("add", "a")
    before = project.git("status", "--porcelain")
    project.cli("apply", "--squash")
    assert len(subjects(project)) == 1
    assert project.git("show", "--format=", "--name-only", "--relative").split() == ["router.py", *TESTS]
    assert project.git("status", "--porcelain") == before


def test_a_chosen_round_is_measured_again(project):
    assert "no patch with a score in round 9" in project.cli("apply", "--round", 9, code=2).err
    assert "Measured again" in project.cli("apply", "--round", 3).out
    assert "'crash'" in project.read("router.py") and "'refund'" not in project.read("router.py")
    assert project.git("ls-files", "tests").split() == TESTS[1:]
    project.cli("apply")
    assert subjects(project) == ["Route crash", "Route refund"]


def refuse_the_second_commit(project):
    project.hook("pre-commit", "! grep -q crash sub/router.py || { echo No crashes; exit 1; }")


def change_the_same_lines(project):
    project.edit("router.py", "RULES = {\n    # rules\n}", "RULES = dict()")
    project.commit()


def break_the_tests(project):
    project.edit("router.py", ".split()", ".split()[1:]")
    project.commit()


def leave_an_edit(project):
    project.edit("router.py", '"other"', "'other'")


@pytest.mark.parametrize(
    ("obstacle", "words"),
    [
        (refuse_the_second_commit, "No crashes"),
        (change_the_same_lines, "conflicts with your router.py"),
        (break_the_tests, "tests fail on the result"),
        (leave_an_edit, "commit or stash"),
    ],
)
def test_a_refusal_says_why_and_leaves_everything_as_it_was(project, obstacle, words):
    obstacle(project)
    before = project.state()
    assert words in project.cli("apply", code=1).err
    assert project.state() == before


def test_log_and_show_read_the_run(project):
    assert "Route hello" in project.cli("log").out
    assert "+    'hello': 'billing'," in str(project.cli("show", 2, "--json").json)
    assert "9" in project.cli("show", 9, code=2).err


def test_report_restores_every_derived_file_byte_for_byte(project):
    derived = {p: p.read_bytes() for p in project.run_dir.rglob("*") if p.is_file() and p.suffix != ".jsonl"}
    for path in derived:
        path.unlink()
    project.cli("report")
    assert {path: path.read_bytes() for path in derived} == derived


def test_a_run_goes_on_after_apply_and_only_its_new_work_is_applied(project):
    project.cli("apply")
    with ModelServer([rule("login")]) as server:
        project.cli("run", "--resume", "--rounds", 4, *model_flags(server))
    assert project.statuses() == ["keep", "revert", "keep", "keep"]
    project.cli("apply")
    assert subjects(project) == ["Route refund", "Route crash", "Route login"]
    assert project.git("diff", "HEAD", f"autoresearch/{project.run_dir.name}") == ""


def test_a_new_run_keeps_the_applied_tests_and_adds_its_own(project):
    project.cli("apply")
    breaking = rule("login").replace("'login': 'access',", "'login': 'access', 'refund': 'post',")
    result = project.run([breaking, rule("login")], "--rounds", 1)
    assert f"breaks earlier tests: {TESTS[0]}" in result.prompts[1]
    project.cli("apply")
    assert len(project.git("ls-files", "tests").split()) == 3


def test_a_branch_that_the_user_has_checked_out_is_left_to_them(project):
    branch = f"autoresearch/{project.run_dir.name}"
    project.git("checkout", "-q", branch)
    before = project.state()
    project.run([rule("login")], "--resume", "--rounds", 4)
    assert project.state() == before
    other = project.events("run_resumed")[0]["branch"]
    assert project.git("log", "--format=%s", f"{branch}..{other}") == "Route login\nTest: Route login"


def test_new_files_line_ends_and_modes_survive_the_run_and_apply(tmp_path):
    files = knob("from lib import knob\nprint(knob.VALUE)\n", editable="lib/", rounds=1)
    project = Project(tmp_path, files | {"lib/knob.py": "# Mine\r\nVALUE = 1.0001\r\n"})
    (project.folder / "lib/knob.py").chmod(0o755)
    project.commit()
    signed_in(project)
    edits = patch("lib/knob.py", "VALUE = 1.0001", "from lib.deep.值 import VALUE")
    summary = project.run(
        [reply("Split", edits + '<file path="lib/deep/值.py">\nVALUE = 2.0001\n</file>')], "--json"
    ).json
    project.cli("apply")
    assert project.read("lib/knob.py") == "# Mine\r\nfrom lib.deep.值 import VALUE\r\n"
    assert project.git("ls-files", "-s", "lib/knob.py").startswith("100755")
    assert project.git("diff", "HEAD", summary["branch"]) == project.git("status", "-s", "lib") == ""


def test_a_journal_cannot_make_apply_write_a_file_that_is_not_editable(project):
    shutil.rmtree(project.top / ".git/autoresearch")  # as in a clone, where the journal is all there is
    events = project.run_dir / "events.jsonl"
    before, mark, after = events.read_bytes().partition(b'"attempt_finished"')
    events.write_bytes(before + mark + after.replace(b'"files":{', b'"files":{"planted.sh":"x",', 1))
    state = project.state()
    assert "planted.sh, which is not editable" in project.cli("apply", code=2).err
    assert project.state() == state


def test_apply_works_in_a_sparse_checkout_with_another_commit_encoding(project):
    project.git("sparse-checkout", "set", "elsewhere")
    project.git("config", "i18n.commitEncoding", "latin1")
    project.cli("apply", "--squash")
    assert "test_main_round" in project.git("show", "--name-only", "HEAD")
    assert "\nencoding " not in project.git("cat-file", "commit", "HEAD")
    assert project.git("status", "--porcelain", "-uno") == ""


def test_a_reverted_commit_can_be_applied_again(project):
    project.cli("apply")
    project.git("revert", "--no-edit", "HEAD")
    project.cli("apply")
    assert subjects(project)[2:] == ['Revert "Route crash"', "Route crash"]


def test_a_line_that_the_user_has_added_elsewhere_is_still_applied(project):
    project.edit("router.py", '"other")\n', "\"other\")\n\n\nSPARE = {\n    'refund': 'billing',\n}\n")
    project.commit()
    assert "Measured again" in project.cli("apply").out
    assert project.read("router.py").count("'refund': 'billing'") == 2


def test_another_runs_test_of_the_same_name_stays_beside_the_new_one(project):
    project.write({TESTS[0]: "def test_other():\n    assert 1\n"})
    project.commit()
    project.cli("apply")
    assert "test_other" in project.read(TESTS[0])
    assert len(project.git("ls-files", "tests").split()) == 3
    assert "already hold" in project.cli("apply").out


def test_the_diff_is_a_patch_for_git_and_apply_knows_it_afterwards(project):
    text = project.cli("diff").out
    subprocess.run(["git", "apply"], input=text.encode(), cwd=project.folder, env=project.env, check=True)
    project.commit()
    assert project.git("diff", "HEAD", f"autoresearch/{project.run_dir.name}") == ""
    assert "already hold" in project.cli("apply").out


def test_a_dropped_round_that_is_worse_needs_force_and_is_marked(tmp_path):
    project = signed_in(Project(tmp_path, knob(rounds=1)))
    project.run([turn(0.5001)])
    assert "kept nothing" in project.cli("apply", code=2).err
    assert project.cli("diff").out == ""
    assert "Outcome: worse" in project.cli("apply", "--round", 1, code=1).err
    project.cli("apply", "--round", 1, "--force")
    assert subjects(project) == ["Unproven: Set it to 0.5001"]


def test_the_best_unproven_candidate_is_taken_only_by_name(tmp_path):
    evaluate = (
        "import json, sys, knob\n"
        "cases = [{'id': f'{sys.argv[1]}{n}', 'passed': n < knob.VALUE} for n in range(60)]\n"
        "print(json.dumps({'score': knob.VALUE / 60, 'cases': cases}))\n"
    )
    files = knob(evaluate, value=30, evaluator="python evaluate.py {split}", rounds=1)
    project = signed_in(Project(tmp_path, files))
    project.run([turn(32, test="import knob\n\ndef test_it():\n    assert knob.VALUE > 30\n")])
    assert "--unproven" in project.cli("apply", code=2).err
    output = project.cli("apply", "--unproven").out
    assert "Final test: score 0.5 to 0.5333" in output and "Outcome: unproven." in output
    assert subjects(project) == ["Unproven: Set it to 32"]


def test_a_run_without_a_final_test_needs_force(project):
    shutil.rmtree(project.top / ".git/autoresearch")
    events = project.run_dir / "events.jsonl"
    events.write_text(events.read_text().partition('"final_measured"')[0].rpartition("\n")[0] + "\n")
    assert "no final test yet" in project.cli("apply", code=1).err
    project.cli("apply", "--force", "--squash")
    assert "No final test has confirmed" in project.git("log", "-1", "--format=%b")


def test_an_uncommitted_goal_costs_no_evaluation_and_a_terminal_gets_no_control_codes(tmp_path):
    files = knob(rounds=1)
    project = signed_in(Project(tmp_path, {name: files[name] for name in files if name != "research.md"}))
    project.write(files)
    project.run([whole("VALUE = 2.0001  # \x1b]0;title\x07")])
    reader, terminal = pty.openpty()
    project.start("diff", stdout=terminal).communicate()
    shown = os.read(reader, 10_000)
    os.close(reader), os.close(terminal)
    assert rb"\x1b]0;title\x07" in shown and b"\x07" not in shown
    assert "\x1b]0;title\x07" in project.cli("diff").out
    shutil.rmtree(project.top / ".git/autoresearch/results")
    assert project.cli("apply").out.startswith("Final test: score 1 to 2, +1. Outcome: better figure")


def test_a_round_that_the_audit_refused_needs_force_however_well_it_scores(tmp_path):
    project = signed_in(Project(tmp_path, knob(rounds=1)))
    project.run([turn(2.0001)], audit=["<verdict>shortcut</verdict>"])
    assert "found a shortcut" in project.cli("apply", "--round", 1, code=1).err
    project.cli("apply", "--round", 1, "--force")
    assert "found a shortcut" in project.git("log", "-1", "--format=%b")

"""Bringing a run's work to the user's branch, and reading the run."""

import shutil

import pytest

from tests.support.projects import Project, router, rule

TESTS = [f"tests/regression/test_main_round0{round}_scripted.py" for round in (1, 3)]


@pytest.fixture(scope="module")
def recorded(tmp_path_factory):
    project = Project(
        tmp_path_factory.mktemp("apply"), router(rounds=3) | {"a": "a\n", "b": "b\n"}, inside="sub"
    )
    project.run([rule("refund"), rule("hello", "billing"), rule("crash")])
    project.git("config", "user.name", "Pat")
    project.git("config", "user.email", "pat@example.invalid")
    return project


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
        "Assisted-by: openai/scripted",
    ):
        assert words in message
    assert message.endswith("Checked-by: hook")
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
    assert "kept: 1, 3" in project.cli("apply", "--round", 2, code=2).err
    assert "Measured again" in project.cli("apply", "--round", 3).out
    assert "'crash'" in project.read("router.py") and "'refund'" not in project.read("router.py")
    assert project.git("ls-files", "tests").split() == TESTS[1:]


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

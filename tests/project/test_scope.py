"""What the goal alone says about each file, in small synthetic repositories."""

import subprocess
from contextlib import ExitStack, closing

import pytest

from agent.errors import InputError
from agent.project.location import Location
from agent.project.project import Project

SCORING = {"solve.py": "", "evaluate.py": "import solve\n"}


@pytest.fixture
def project(tmp_path):
    def make(files, **keys):
        folder = tmp_path / "project"
        keys = {"Metric": "accuracy"} | keys
        keys = (
            keys if "Dataset" in keys else {"Editable": "solve.py", "Evaluator": "python evaluate.py"} | keys
        )
        goal = "".join(f"## {key}\n`{value}`\n\n" for key, value in keys.items())
        write(folder, files | {"research.md": f"# Goal\nImprove.\n\n{goal}"})
        subprocess.run(["git", "init", "-q", folder], check=True)
        location = Location(folder)
        return stack.enter_context(closing(Project(location, location.goal())))

    with ExitStack() as stack:
        yield make


@pytest.fixture
def scope(project):
    return lambda files, **keys: project(files, **keys).scopes["main"]


def write(folder, files):
    for name, text in files.items():
        (folder / name).parent.mkdir(parents=True, exist_ok=True)
        (folder / name).write_text(text, encoding="utf-8")


@pytest.mark.parametrize(
    ("command", "judge"),
    [
        ("python run.py", "run.py"),
        ("uv run python -u run.py", "run.py"),
        ("python -m app.measure", "app/measure.py"),
        ("uv run python -m app", "app/__main__.py"),
        ("gcc -O2 bench.c && ./a.out", "bench.c"),
        ("make score", "Makefile"),
    ],
)
def test_a_wide_editable_leaves_out_the_evaluator_its_rows_and_the_tests(scope, command, judge):
    files = {judge: 'open("rows.csv"), print("accuracy:", 1)', "rows.csv": "", "solve.py": ""}
    found = scope(files | {"tests/test_a.py": ""}, Editable=".", Evaluator=command, Tests="pytest")
    assert found.editable == {"solve.py"}


def test_a_script_that_feeds_the_evaluator_stays_editable(scope):
    found = scope(
        {"solve.py": "", "mark.py": ""}, Editable="*.py", Evaluator="python solve.py | python mark.py"
    )
    assert (found.editable, found.evaluator_files) == ({"solve.py"}, {"mark.py"})


def test_an_editable_that_matches_nothing_is_refused(scope):
    with pytest.raises(InputError, match="matches no file"):
        scope(SCORING, Editable="evaluate*")


def test_a_wide_editable_opens_no_link_goal_or_regression_test(scope, tmp_path):
    write(tmp_path, {"outside/a.py": "", "project/solve.py": ""})
    (tmp_path / "project/linked").symlink_to(tmp_path / "outside")
    (tmp_path / "project/alias.py").symlink_to("evaluate.py")
    found = scope(SCORING, Editable=".")
    paths = ["new.py", "linked/a.py", "linked/new.py", "alias.py", "research.md", "tests/regression/a.py"]
    assert list(filter(found.may_edit, paths)) == ["new.py"]


@pytest.mark.parametrize(("editable", "covered"), [("**/*.py", "solve.py"), ("tests/", "tests/test_a.py")])
def test_with_no_tests_key_only_a_pattern_aimed_at_tests_covers_them(scope, editable, covered):
    assert scope(SCORING | {"tests/test_a.py": ""}, Editable=editable).editable == {covered}

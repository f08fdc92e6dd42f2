import pytest

from agent.goal.model import MUST_PASS, Track
from agent.goal.paths import matches, may_edit
from agent.goal.reader import parse_goal


@pytest.mark.parametrize(
    ("target", "value", "reached"),
    [
        ("<= 0.70", 0.6, True),
        ("<= 0.70", 0.8, False),
        ("<= 0.70", 0.7, True),
        ("< 0.70", 0.7, False),
        ("> 92%", 0.93, True),
        ("> 92%", 71, False),
        ("> 92%", 93, True),
        (">= 92.3%", 923 / 1000, True),
        ("> 8/10", 0.85, True),
        ("> 8/10", 7, False),
        ("> -3", -2.5, True),
        (">= 5000 ops/s", 5200, True),
    ],
)
def test_a_target_is_judged_on_the_evaluators_scale(target, value, reached):
    track = parse_goal(f"Metric: m\nTarget: {target}").tracks["main"]
    assert track.reached(value, track.scaled_target(value)) is reached


def test_no_target_is_never_reached():
    track = Track(metric="m", direction="maximize")
    assert not track.reached(1, track.scaled_target(1))


def test_pass_becomes_a_guard_once_it_is_true():
    track = Track(metric="m", direction="maximize")
    assert track.holding_pass({"pass": 0}).guards == ()
    assert track.holding_pass({"pass": 1}).holding_pass({"pass": 1}).guards == (MUST_PASS,)


@pytest.mark.parametrize(
    ("pattern", "inside", "outside"),
    [
        ("a.py", "a.py", "sub/a.py"),
        ("src", "src/deep/a.py", "src2/a.py"),
        ("./src/", "src/a.py", "lib/src/a.py"),
        ("*.py", "a.py", "sub/a.py"),
        ("src/**/*.py", "src/a.py", "src/x/a.txt"),
        ("**/*.py", "x/y/a.py", "a.pyc"),
        ("app/[id]/page.ts", "app/[id]/page.ts", "app/x/page.ts"),
    ],
)
def test_patterns_are_anchored_at_the_goals_folder(pattern, inside, outside):
    assert matches([pattern], inside)
    assert not matches([pattern], outside)


@pytest.mark.parametrize("path", ["judge.py", "Judge.py", "data/x", "a/../judge.py", "/a.py", ".git/config"])
def test_closed_paths_are_never_editable(path):
    track = Track(metric="m", direction="maximize", editable=["."], forbidden=["judge.py"], hidden=["data/"])
    assert may_edit(track, "a.py")
    assert not may_edit(track, path)

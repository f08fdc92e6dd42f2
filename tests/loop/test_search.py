"""The search builds on promising candidates, while only the gate moves the kept code."""

import json

import pytest

from tests.support.projects import Project, by_place, knob, patch, reply, turn, whole

SIZED = "import json\nimport knob\n\nprint(json.dumps({'score': knob.VALUE, 'size': knob.SIZE}))\n"
TOO_BIG = whole("VALUE = 5.0001\nSIZE = 200")


@pytest.fixture
def guarded(tmp_path):
    return Project(tmp_path, knob(SIZED, "1.0001\nSIZE = 100", guards="- `size` <= 150", rounds=4))


def test_a_gain_that_broke_a_guard_is_mended_and_its_round_says_so(guarded):
    mend = reply("Shrink", patch("knob.py", "SIZE = 200", "SIZE = 120"))
    script = by_place({1: TOO_BIG, 2: mend, 3: whole("VALUE = 0.5001\nSIZE = 120")})
    prompts = guarded.run(script, "--rounds", 3).prompts
    assert guarded.statuses() == ["revert", "keep", "revert"]
    assert guarded.attempts()[1]["files"] == {"knob.py": "VALUE = 5.0001\nSIZE = 120\n"}
    assert ["This is round 1's patch" in prompt for prompt in prompts] == [False, True, False]
    assert "round 1, which gained but broke the guard on size" in guarded.cli("show", 2).out


def test_a_near_miss_is_given_up_when_mending_it_gains_nothing(guarded):
    losses = {round: whole(f"VALUE = 0.{round}001\nSIZE = 100") for round in (2, 3, 4)}
    prompts = guarded.run(by_place({1: TOO_BIG} | losses)).prompts
    assert ["This is round 1's patch" in prompt for prompt in prompts] == [False, True, True, False]
    rounds = json.loads((guarded.run_dir / "research_journal.json").read_bytes())["rounds"]
    assert [round["attempts"][0]["mends_round"] for round in rounds] == [None, 1, 1, None]


# Each of 60 gate cases is right or wrong by a set in the code. Train and test have the same cases.
CASES = """\
import json, sys
import knob

cases = [{"id": f"{sys.argv[1]}{n}", "score": int(n in knob.RIGHT), "passed": True} for n in range(60)]
print(json.dumps({"score": sum(case["score"] for case in cases) / 60, "cases": cases}))
"""


def right(fixed, broken):
    """The first 30 are right at the start."""
    return whole(f"RIGHT = set(range({broken}, {30 + fixed}))", f"Fix {fixed} and break {broken}")


@pytest.fixture
def small_gains(tmp_path):
    files = knob(CASES, evaluator="python evaluate.py {split}") | {"knob.py": "RIGHT = set(range(30))\n"}
    return Project(tmp_path, files)


def test_small_gains_add_up_until_the_gate_can_prove_them(small_gains):
    result = small_gains.run([right(3, 1), right(20, 2)], "--rounds", 2, "--json")
    first, second = small_gains.attempts()
    assert (first["status"], first["verdict"]["outcome"], second["status"]) == ("revert", "promising", "keep")
    assert (second["parent"], second["against"], second["includes"]) == ("1.1", "0", ["1.1"])
    assert "range(1, 33)" in result.prompts[1].partition("# Earlier attempts")[0]
    assert "-RIGHT = set(range(30))" in second["diff"] and "-RIGHT = set(range(1, 33))" in second["own_diff"]
    recorded = small_gains.outcome()
    small_gains.cli("run", "--replay", small_gains.run_dir)
    assert small_gains.outcome() == recorded


def test_the_best_unproven_candidate_gets_a_test_figure_and_no_claim(small_gains):
    result = small_gains.run([right(3, 1), right(0, 20)], "--rounds", 2, "--json", "--require-gain", code=3)
    assert result.json["tracks"]["main"]["outcome"] == "nothing kept"
    (unproven,) = small_gains.events("unproven_measured")
    assert (unproven["candidate"], unproven["changes"]["score"]["after"]["value"]) == ("1.1", 32 / 60)


def test_a_stub_is_a_start(tmp_path):
    project = Project(tmp_path, knob(rounds=2) | {"knob.py": "raise NotImplementedError\n"})
    result = project.run([turn(2.0001), turn(1.0001)], "--json")
    assert "NotImplementedError" in result.prompts[0] and project.statuses() == ["keep", "revert"]
    track = result.json["tracks"]["main"]
    assert (track["outcome"], track["final"]) == ("first working code", {"score": 2.0001})


def test_an_equal_score_with_less_code_is_kept_where_the_goal_asks(tmp_path):
    project = Project(tmp_path, knob(value="1.0001 + 0 + 0", rounds=2, keep_policy="less_code"))
    result = project.run([turn("1.0001 + 0 + 0 + 0"), turn(1.0001)], "--json")
    assert [(a["status"], a["code_size"]) for a in project.attempts()] == [("revert", 27), ("keep", 15)]
    assert result.json["tracks"]["main"]["outcome"] == "same score with less code"

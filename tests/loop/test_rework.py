"""The search builds on promising candidates, while only the gate moves the kept code."""

import json
import zlib

import pytest

from agent.judging.evaluation.datasets import split_rows
from tests.support.projects import Project, by_place, jsonl, knob, patch, reply, router, rule, tickets, whole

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

"""What carries over from one round to the next: a near miss, and the output of an analysis."""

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


ANALYSIS = """\
<analysis>
import json, os, zlib
import router

def opens(path):
    try:
        return bool(open(path).read())
    except OSError:
        return False

print(json.dumps({{
    "ids": zlib.crc32(str(sorted(case["id"] for case in CASES)).encode()),
    "fields": sorted({{name for case in CASES for name in case["row"]}}),
    "rules": router.RULES,
    "opens": [path for path in ("router.py", "tickets.jsonl", {outside!r}) if opens(path)],
    "key": "OPENAI_API_KEY" in os.environ,
}}))
</analysis>
"""


def analysed(folder, rows):
    project = Project(folder, router(rounds=2) | {"tickets.jsonl": jsonl(rows)})
    analysis = ANALYSIS.format(outside=str(project.folder / "tickets.jsonl"))
    return project, project.run([rule("refund") + analysis, rule("crash")]).prompts


def test_an_analysis_gets_the_train_cases_alone_in_the_sandbox_and_its_output_is_shown(tmp_path):
    rows = tickets(2800)
    project, prompts = analysed(tmp_path, rows)
    findings = project.attempts()[0]["findings"]
    train = sorted(row["id"] for row in split_rows(rows, ("queue",), None)["train"])
    assert json.loads(findings) == {
        "ids": zlib.crc32(str(train).encode()),
        "fields": ["id", "text"],
        "rules": {"refund": "billing"},
        "opens": ["router.py"],
        "key": False,
    }
    assert sorted(project.attempts()[0]["shown"]) == train  # so none counts as unseen at the gate
    assert findings in prompts[1] and findings in project.cli("show", 1).out


def test_an_analysis_does_not_run_where_the_gate_needs_unseen_train_rows(tmp_path):
    project, _ = analysed(tmp_path, tickets())
    assert (project.statuses(), project.attempts()[0]["findings"]) == (["keep", "keep"], "")

import json
import subprocess
import sys

import pytest

from agent.journal.events import FinalMeasured
from agent.judging.gate.evidence import Change, Estimate
from eval.tracks import LONG_HORIZON
from tests.support.study import ROOT

ROW = {
    "sample_id": "mine",
    "content_features": {},
    "explicit_feedback": {"comment": "节奏太慢"},
    "implicit_feedback": {},
}


def run(module, *arguments):
    command = [sys.executable, "-m", module, *arguments]
    return subprocess.run(command, cwd=ROOT, capture_output=True, encoding="utf-8", check=False)


def line(row):
    return json.dumps(row).encode() + b"\n"


def test_the_table_adds_a_run_and_matches_the_manual(tmp_path):
    after = Estimate(value=0.75, low=0.7, high=0.8)
    change = Change(before=Estimate(value=0.25), after=after, delta=Estimate(value=0.5))
    changes = dict.fromkeys(LONG_HORIZON.published, change)
    event = FinalMeasured(track="long_horizon", changes=changes, runs=1, cases=2000)
    (tmp_path / "events.jsonl").write_text(event.model_dump_json() + "\n", encoding="utf-8")
    *own, start, final = run("eval.table", tmp_path).stdout.splitlines()
    assert start == "| Recorded run, start |" + " 0.250 |" * 5
    assert final == "| Recorded run, final |" + " 0.750 [0.700, 0.800] |" * 5
    assert set(own) <= set((ROOT / "docs/study.md").read_text(encoding="utf-8").splitlines())


@pytest.mark.parametrize(
    ("event", "message"),
    [
        ({"type": "noted"}, "the run has not finished"),
        ({"type": "final_measured", "track": "main", "changes": {}}, "not a measurement of this study"),
    ],
)
def test_the_table_refuses_a_run_without_the_study_s_figures(tmp_path, event, message):
    (tmp_path / "events.jsonl").write_bytes(line(event))
    result = run("eval.table", tmp_path)
    assert (result.returncode, result.stdout) == (2, "")
    assert message in result.stderr


def test_predict_prints_a_line_for_each_unlabelled_row(tmp_path):
    silent = ROW | {"sample_id": "\ud800", "explicit_feedback": {"comment": None}}
    (tmp_path / "log.jsonl").write_bytes(b"\xef\xbb\xbf" + line(ROW) + b"\n" + line(silent))
    first, second = map(json.loads, run("eval.predict", tmp_path / "log.jsonl").stdout.splitlines())
    assert (first["sample_id"], first["preference_updates"][0]["dimension"]) == ("mine", "pacing")
    assert second == {"sample_id": "\ud800", "preference_updates": [], "agent_updates": []}


@pytest.mark.parametrize(
    ("content", "message"),
    [
        (b"{oops", "not a line of UTF-8 JSON"),
        ("节奏".encode("gbk"), "not a line of UTF-8 JSON"),
        (b"[]", "expected a JSON object"),
        (line(ROW | {"implicit_feedback": 3}), "`implicit_feedback` is missing or is not an object"),
        (line(ROW | {"explicit_feedback": {"comment": 3}}), "`explicit_feedback.comment` is not text"),
    ],
)
def test_predict_names_the_bad_line(tmp_path, content, message):
    (tmp_path / "log.jsonl").write_bytes(line(ROW) + content)
    result = run("eval.predict", tmp_path / "log.jsonl")
    assert result.returncode == 2
    assert f"log.jsonl:2: {message}" in result.stderr


def test_predict_names_a_missing_file():
    result = run("eval.predict", "absent.jsonl")
    assert result.returncode == 2
    assert "cannot read absent.jsonl" in result.stderr

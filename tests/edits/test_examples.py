import importlib
import json
import shutil
import subprocess
import sys
from pathlib import Path

import pytest

from agent.goal.reader import parse_goal

EXAMPLES = Path(__file__).parents[2] / "examples"


def evaluate(name, folder, candidate, addition=""):
    for file in ("evaluate.py", candidate):
        shutil.copy(EXAMPLES / name / file, folder)
    with (folder / candidate).open("a", encoding="utf-8") as source:
        source.write(addition)
    return subprocess.run([sys.executable, "evaluate.py", "1"], cwd=folder, capture_output=True, text=True)


@pytest.mark.parametrize(
    ("name", "metric", "direction", "rounds", "guards"),
    [
        ("speedup", "seconds", "minimize", 3, []),
        ("circles", "sum_of_radii", "maximize", 2, []),
        ("self-patch", "accuracy", "maximize", 3, [("wrong_applications", "minimize", 0)]),
    ],
)
def test_each_goal_reads_as_meant(name, metric, direction, rounds, guards):
    track = parse_goal((EXAMPLES / name / "research.md").read_text(encoding="utf-8")).tracks["main"]
    assert (track.metric, track.direction, track.rounds) == (metric, direction, rounds)
    assert [(guard.metric, guard.direction, guard.bound) for guard in track.guards] == guards


def test_circles_are_scored_whatever_the_candidate_prints(tmp_path):
    done = evaluate("circles", tmp_path, "packing.py", "print('{\"sum_of_radii\": 9}')\n")
    assert json.loads(done.stdout) == {"sum_of_radii": pytest.approx(26 / 12)}


@pytest.mark.parametrize(
    ("last", "message"),
    [
        ("(0.75, 0.875, 0.125 + 2**-55)", "leaves the square"),
        ("(0.75, 0.875, -0.1)", "no positive radius"),
        ("(0.75, 0.875, float('nan'))", "finite"),
        ("(0.5, 0.5, 0.01)", "overlap"),
        ("*[]", "26 triples"),
    ],
)
def test_an_invalid_packing_gets_no_score(tmp_path, last, message):
    done = evaluate(
        "circles", tmp_path, "packing.py", f"grid = pack()\npack = lambda: [*grid[:25], {last}]\n"
    )
    assert (done.returncode, done.stdout) == (1, "")
    assert message in done.stderr


def test_no_edit_of_the_synthetic_corpus_is_applied_wrongly():
    corpus, applier, scorer = (
        importlib.import_module(f"examples.self-patch.{name}") for name in ("corpus", "applier", "scorer")
    )
    rows = list(corpus.generate("train"))
    scores = [scorer.score(row, applier.apply(row)) for row in rows]
    assert not any(score["wrong_applications"] for score in scores)
    assert all(score["passed"] for score in scores if score["tags"] in (["clean"], ["refuse_ambiguous"]))
    assert all(scorer.score(row, {"file": "junk"})["wrong_applications"] for row in rows)
    assert not any(scorer.score(row, None)["passed"] for row in rows)

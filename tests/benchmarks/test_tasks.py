import shutil
from itertools import product

import pytest

from benchmarks.head_to_head import words
from benchmarks.head_to_head.judge import feedback, open_measure
from benchmarks.head_to_head.tasks import HERE, NO_CACHES, commit_task


@pytest.fixture(scope="module")
def judged(tmp_path_factory):
    """The held-back goal on made-up words of two syllables: the baseline misses those that start with b."""
    work = tmp_path_factory.mktemp("stress")
    shutil.copytree(HERE / "stress", work / "task", ignore=NO_CACHES)
    made_up = map("".join, product("bcdfg", "aeiou", "klmnp", "aeiou", "qrstvwxz"))
    words.write_splits({word: "01" if word[0] == "b" else "10" for word in made_up}, work / "task" / "data")
    task = commit_task(work / "task", "main")
    with open_measure(task, work / "sandbox") as measure:
        yield task, lambda code, split: feedback(task.track, measure, 16, code, split)


def test_only_words_with_one_agreed_primary_stress_are_used():
    dictionary = """\
blorina B L ER0 IY1 N AH2 # name 2
zib Z IH1 B
zib(2) Z AY1 B
prodat P R OW1 D AE0 T
prodat(2) P R OW0 D AE1 T
xyq EH1 K S W AY1
o'zib OW0 Z IH1 B
"""
    assert words.stress_patterns(dictionary) == {"blorina": "010", "zib": "1"}


def test_peers_are_told_the_prose_definitions_and_guards(judged):
    text = judged[0].text
    assert "from its spelling alone" in text
    assert "`accuracy`: the share of words whose whole pattern is right" in text
    assert "`syllable_accuracy`: no more than 0.02 below its best value so far" in text


def test_peers_see_failing_train_rows_and_only_scores_of_gate(judged):
    task, evaluate = judged
    train, gate = evaluate(task.code, "train"), evaluate(task.code, "gate")
    shown = [train["cases"][row] for row in train["sample"]]
    assert len(shown) == 16
    assert {(case["input"][:10], case["tags"], case["detail"]) for case in shown} == {
        ('{"word":"b', "stress_too_early", "expected '01', got '10'")
    }
    assert {tuple(case) for case in gate["cases"].values()} == {("score",)}
    assert gate["score"] == pytest.approx(0.8, abs=0.03)
    with pytest.raises(ValueError, match="test split"):
        evaluate(task.code, "test")


def test_a_peers_broken_candidate_is_feedback(judged):
    assert "SyntaxError" in judged[1]("def predict(:", "train")["error"]


def test_a_peers_candidate_finds_no_labels_file(judged):
    code = "def predict(row):\n    return open('data/train.jsonl').read()\n"
    assert "FileNotFoundError" in judged[1](code, "train")["error"]

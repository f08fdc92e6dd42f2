import json
import os
import shutil
import subprocess
import sys
from collections import Counter, defaultdict

import pytest

from eval import lexicon, phrases
from eval.long_horizon import generator as traces
from eval.self_evolve import generator as feedback
from eval.self_evolve.rules import COMPLAINTS
from eval.splits import SPLITS
from eval.tracks import DATA, visible
from tests.support.study import BY_NAME, ROOT, rows

each_track = pytest.mark.parametrize("name", BY_NAME)


def answer(row):
    if "turns" in row:
        return row["gold_credit_assignment"]["culprit_step"], row["gold_credit_assignment"][
            "culprit_dimension"
        ]
    return tuple(item["dimension"] for item in row["gold_preference_update"])


def comments(name, split):
    field = "explicit_feedback" if name == "self_evolve" else "delayed_feedback"
    return " ".join(row[field]["comment"] for row in rows(name, split))


def field_orders(value):
    if isinstance(value, dict):
        return {tuple(value)}.union(*map(field_orders, value.values()))
    return set().union(*map(field_orders, value)) if isinstance(value, list) else set()


def test_another_process_rebuilds_the_committed_data_byte_for_byte(tmp_path):
    for folder in ("eval", "candidates"):
        shutil.copytree(ROOT / folder, tmp_path / folder)
    environment = os.environ | {"PYTHONHASHSEED": "7"}
    subprocess.run([sys.executable, "-S", "-m", "eval.build"], cwd=tmp_path, env=environment, check=True)
    built = {path.name: path.read_bytes() for path in (tmp_path / "data").iterdir()}
    assert built == {path.name: path.read_bytes() for path in DATA.iterdir()}
    assert json.loads(built["manifest.json"])["synthetic"] is True


@pytest.mark.parametrize("generator", [feedback, traces])
def test_rows_depend_on_the_seed_alone(generator):
    first, again, other = (list(generator.generate_from(seed, "train")) for seed in (1, 1, 2))
    assert first == again != other


@pytest.mark.parametrize("generator", [feedback, traces])
def test_an_unknown_split_is_named(generator):
    with pytest.raises(ValueError, match="unknown split 'dev'"):
        list(generator.generate("dev"))


def test_train_has_the_published_sizes():
    assert Counter(bool(answer(row)) for row in rows("self_evolve", "train")) == {True: 400, False: 66}
    assert len(rows("long_horizon", "train")) == 120


@pytest.mark.parametrize(("name", "field"), [("self_evolve", "user_id"), ("long_horizon", "episode_id")])
def test_held_out_splits_are_large_and_from_other_readers(name, field):
    train, gate, test = ({row[field] for row in rows(name, split)} for split in SPLITS)
    assert len(train | gate | test) == len(train) + len(gate) + len(test)
    assert min(len(rows(name, "gate")), len(rows(name, "test"))) >= 2000
    assert list(map(answer, rows(name, "gate"))) != list(map(answer, rows(name, "test")))


@each_track
def test_some_phrasings_occur_only_outside_train(name):
    train, test = comments(name, "train"), comments(name, "test")
    for phrase in phrases.TOO_SLOW.unseen + phrases.PASSIVE_HEROINE.unseen:
        assert phrase in test
        assert phrase not in train


def test_the_references_take_no_keyword_from_held_out_phrasings():
    banks = [*COMPLAINTS.values(), *phrases.DENIALS.values(), phrases.PRAISE]
    train = " ".join(phrase for bank in banks for phrase in bank.common)
    words = [word for group in (*lexicon.KEYWORDS.values(), lexicon.NEGATIONS) for word in group]
    assert [word for word in words if word not in train] == []


@each_track
def test_field_order_says_nothing(name):
    orders = field_orders([visible(row) for row in rows(name, "test")])
    assert len(orders) == len({frozenset(order) for order in orders})


def test_a_scene_summary_says_only_its_step():
    turns = [turn for row in rows("long_horizon", "test") for turn in row["turns"]]
    assert all(turn["scene_summary"] == f"Scene {turn['step']}" for turn in turns)


@pytest.mark.parametrize(
    ("name", "clue"),
    [
        ("self_evolve", lambda row: row["sample_id"][-2:]),
        ("self_evolve", lambda row: int(row["user_id"][2:]) % 12),
        ("self_evolve", lambda row: row["story_id"]),
        ("long_horizon", lambda row: int(row["episode_id"][6:]) % 4),
        ("long_horizon", lambda row: int(row["episode_id"][6:]) % 30),
        ("long_horizon", lambda row: int(row["episode_id"][6:]) % 10_000 // 100),
    ],
)
def test_an_id_predicts_no_better_than_the_commonest_answer(name, clue):
    seen = defaultdict(Counter)
    for row in rows(name, "gate"):
        seen[clue(row)][answer(row)] += 1
    guesses = {value: counts.most_common(1)[0][0] for value, counts in seen.items()}
    test = rows(name, "test")
    hits = sum(guesses.get(clue(row)) == answer(row) for row in test)
    assert hits <= max(Counter(map(answer, test)).values()) + 0.02 * len(test)

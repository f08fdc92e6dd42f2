import json
import random

import pytest

from agent.errors import InputError
from agent.judging.evaluation.datasets import split_rows

THREE_FILES = {"dataset": ("a.jsonl", "b.jsonl", "c.jsonl")}


def remarks(count, seed=0):
    rng = random.Random(seed)
    return [
        {"text": f"a remark about {rng.getrandbits(48):x}", "user": n % 40, "label": rng.choice("ab")}
        for n in range(count)
    ]


def texts(evaluator, *splits):
    return {row["text"] for split in splits for row in evaluator.splits.rows[split].whole}


def given(evaluator, split):
    rows = evaluator.splits.rows[split]
    return [(json.loads(rows.inputs[n]), rows.whole[n]["label"]) for n in rows.order]


def test_sound_rows_keep_their_split_and_their_fields(task):
    rows = [{"id": n, "age": n * 7 % 50, **row} for n, row in enumerate(remarks(400))]
    evaluator = task.write({"rows.jsonl": rows}).open()
    assert {name: found.whole for name, found in evaluator.splits.rows.items()} == split_rows(
        rows, ["label"], None
    )
    assert list(map(json.loads, evaluator.train_rows.splitlines())) == evaluator.splits.rows["train"].whole
    assert evaluator.card.notes == ()


@pytest.mark.parametrize("label", [None, "  ", float("nan")])
def test_a_missing_label_is_refused(task, label):
    with pytest.raises(InputError, match=r"Row 51 .* no label"):
        task.write({"rows.jsonl": [*remarks(50), {"text": "x", "label": label}]}).open()


def test_classes_lose_their_spaces_and_layout_keeps_them(task):
    padded = [row | {"label": f" {row['label']}\n"} for row in remarks(50)]
    assert task.write({"rows.jsonl": padded}).open().card.sample["label"] in ("a", "b")
    formatted = [row | {"label": f"  {row['text']}\n"} for row in remarks(50)]
    assert task.write({"rows.jsonl": formatted}).open().card.sample["label"].startswith("  ")


def test_a_class_with_two_spellings_is_pointed_out(task):
    rows = [*remarks(50), {"text": "x", "label": "A."}]
    assert "'A.' and 'a'" in task.write({"rows.jsonl": rows}).open().card.notes[0]


def test_half_an_emoji_is_replaced(task):
    evaluator = task.write({"rows.jsonl": [row | {"cut": "x\ud83d\u2028"} for row in remarks(50)]}).open()
    assert json.loads(evaluator.train_rows.decode().splitlines()[0])["cut"] == "x\ufffd\u2028"


BOOKKEEPING = {
    "counter": lambda n: n,
    "hash": lambda n: f"{random.Random(n).getrandbits(64):016x}",
    "time": lambda n: f"2024-05-{n % 28 + 1:02d} 10:{n % 60:02d}:00",
    "batch": lambda n: f"export{n // 100}",
}


@pytest.mark.parametrize("kind", BOOKKEEPING)
def test_copies_that_differ_in_bookkeeping_stay_together(task, kind):
    rows = [row | {"zzz": BOOKKEEPING[kind](n)} for n, row in enumerate(remarks(100) * 3)]
    evaluator = task.write({"rows.jsonl": rows}).open()
    assert not texts(evaluator, "train") & texts(evaluator, "gate", "test")
    assert sum(evaluator.card.sizes.values()) == 300


def test_a_short_field_that_decides_the_label_is_content(task):
    rng = random.Random(1)
    rows = [
        row | {"aspect": one, "label": rng.choice("ab")} for row in remarks(100) for one in ("food", "price")
    ]
    evaluator = task.write({"rows.jsonl": rows}).open()
    assert evaluator.splits.rows["gate"].whole == split_rows(rows, ["label"], None)["gate"]


def test_rows_that_are_in_two_files_count_once(task):
    rows = [{"line": n, **row} for n, row in enumerate(remarks(150))]
    again = [row | {"line": row["line"] + 900} for row in rows]
    files = {"a.jsonl": rows[:50], "b.jsonl": again[40:100], "c.jsonl": rows[95:]}
    card = task.write(files).open(**THREE_FILES).card
    assert card.sizes == {"train": 50, "gate": 50, "test": 50}
    assert "gate split loses 10 rows" in card.notes[0]
    with pytest.raises(InputError, match="No row is left"):
        task.write({"b.jsonl": rows[:50]}).open(**THREE_FILES)


@pytest.mark.parametrize("column", ["text", "body"])
def test_a_row_that_was_shown_never_becomes_evidence(task, column):
    rows = remarks(300)
    shown = texts(task.write({"rows.jsonl": rows}).open(), "train")
    rows = [{column: row["text"], "team": n % 30, "label": row["label"]} for n, row in enumerate(rows)]
    later = task.write({"rows.jsonl": rows}).open(group="team")
    held_out = {row[column] for split in ("gate", "test") for row in later.splits.rows[split].whole}
    assert held_out and not held_out & shown
    assert "earlier run" in later.card.notes[0]
    assert task.open(group="team").card == later.card
    assert (
        task.open({"memory": None, "shown_before": later.card.shown_before}, group="team").card == later.card
    )


def test_a_check_shows_nothing(task):
    task.write({"rows.jsonl": remarks(300)}).open({"shows_train": False})
    assert task.open(group="user").card.notes == ()


def test_the_order_of_a_sorted_file_is_lost(task):
    evaluator = task.write({"rows.jsonl": sorted(remarks(600), key=lambda row: row["label"])}).open()
    labels = [label for _, label in given(evaluator, "gate")]
    assert 0.35 < labels[: len(labels) // 2].count("a") / (len(labels) // 2) < 0.65


LEAKS = {
    "id": lambda n, label: n,
    "Unnamed: 0": lambda n, label: str(n),
    "page": lambda n, label: f"page{n // 25}",
    "ref": lambda n, label: f"{n * 7919 % 1000}-{label * 3}z",
    "saved": lambda n, label: f"2024-05-01T{n // 60:02d}:{n % 60:02d}:00Z",
}


@pytest.mark.parametrize("field", LEAKS)
def test_a_field_that_gives_the_label_away_no_longer_does(task, field):
    rows = sorted(remarks(600), key=lambda row: row["label"])
    rows = [row | {field: LEAKS[field](n, {"a": "x", "b": "y"}[row["label"]])} for n, row in enumerate(rows)]
    evaluator = task.write({"rows.jsonl": rows}).open()
    told = {row[field]: row["label"] for row in rows}
    right = [told[row[field]] == label for row, label in given(evaluator, "gate")]
    assert 0.35 < sum(right) / len(right) < 0.65
    assert field in evaluator.card.notes[0]


def test_real_inputs_that_decide_the_label_are_left_alone(task):
    rng = random.Random(0)
    amounts = [
        row | {"amount": n, "label": n > 5000}
        for row, n in zip(remarks(300), rng.sample(range(9999), 300), strict=True)
    ]
    assert task.write({"rows.jsonl": amounts}).open().card.notes == ()
    assert task.write({"rows.jsonl": [{"n": n, "label": n > 99} for n in range(200)]}).open().card.notes == ()


def test_a_huge_row_is_not_stored_as_the_sample(task):
    rows = [row | {"text": row["text"] + "x" * 100_000} for row in remarks(30)]
    card = task.write({"rows.jsonl": rows}).open().card
    assert card.sample is None and "text" in card.fields

import json
import random

import pytest

from agent.judging.evaluation.bookkeeping import Table
from agent.project.copies import Copies, holds_copy, share_a_copy


def rows_from(seed):
    rng = random.Random(seed)
    return [{"text": f"t{rng.getrandbits(40):010x}", "label": rng.choice("ab")} for _ in range(200)]


ROWS = rows_from(1)


def test_a_copy_is_found_where_its_labels_stand_apart(tmp_path):
    for name, rows in {"copy": ROWS, "other": rows_from(2)}.items():
        (tmp_path / name).write_text(json.dumps({key: [row[key] for row in rows] for key in rows[0]}))
    searches = [Copies(ROWS, ["label"])]
    assert holds_copy(tmp_path / "copy", searches)
    assert not holds_copy(tmp_path / "other", searches)


def test_a_copy_with_one_file_for_each_row_is_found(tmp_path):
    for number, row in enumerate(ROWS):
        (tmp_path / str(number)).write_text(row["text"])
    files = sorted(tmp_path.iterdir())
    assert share_a_copy(files, [Copies(ROWS, ["label"])])
    assert not share_a_copy(files, [Copies(rows_from(2), ["label"])])


@pytest.mark.parametrize("notes", [("web", "by mail"), (0.25, 0.75), ({"batch": 1}, {"batch": 2})])
def test_rows_are_copies_whatever_stands_beside_their_text(notes):
    rows = [row | {"note": note} for note in notes for row in ROWS]
    assert Table([rows], ["label"]).content_fields() == ["text"]


def test_a_field_that_changes_the_label_is_content():
    rows = [row | {"note": note, "label": note} for note in "ab" for row in ROWS]
    assert Table([rows], ["label"]).content_fields() == ["text", "note"]


def test_ids_that_are_odd_for_one_label_leak():
    rows = [row | {"id": 2 * number + (row["label"] == "a")} for number, row in enumerate(ROWS)]
    assert Table([rows], ["label"]).leaking_fields() == ["id"]


@pytest.mark.parametrize("line", ["{id},{label}", "{label}\t{id}", '{{"id": {id}, "label": "{label}"}}'])
def test_a_file_of_ids_and_labels_is_a_copy(line, tmp_path):
    ours, others = ([row | {"id": n} for n, row in enumerate(rows)] for rows in (ROWS, rows_from(2)))
    for name, rows in {"answers": ours, "guesses": others}.items():
        (tmp_path / name).write_text("\n".join(line.format(**row) for row in rows))
    searches = [Copies(ours, ["label"])]
    assert holds_copy(tmp_path / "answers", searches)
    assert not holds_copy(tmp_path / "guesses", searches)


def test_a_day_with_a_trend_is_an_input_but_the_row_number_of_a_sorted_file_leaks():
    rng = random.Random(1)
    rows = [{"heat": rng.random(), "sales": 2 * day + rng.gauss(0, 3)} for day in range(300)]
    for order, leaking in ((rows, []), (sorted(rows, key=lambda row: row["sales"]), ["day"])):
        numbered = [row | {"day": day} for day, row in enumerate(order)]
        assert Table([numbered], ["sales"]).leaking_fields() == leaking

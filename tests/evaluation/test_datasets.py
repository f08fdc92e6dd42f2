import json

import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from agent.errors import InputError
from agent.judging.evaluation.datasets import (
    label_fields,
    made_unique,
    read_rows,
    row_ids,
    same_label,
    split_rows,
)

ROWS = [{"text": "crème; brûlée, 好", "label": "a"}, {"text": 'two\n"lines"\u2028', "label": "b"}]
TABLE = 'text{0}label\n"crème; brûlée, 好"{0}a\n"two\n""lines""\u2028"{0}b\n'
COMMAS = TABLE.format(",")
FILES = {
    "plain.csv": COMMAS,
    "windows.CSV": "\ufeff" + COMMAS.replace("\n", "\r\n"),
    "semicolons.csv": "sep=;\n" + TABLE.format(";"),
    "tabs.tsv": TABLE.format("\t"),
    "title.csv": f"Label,\nExported in May, by me, today\n,\n{COMMAS},\n\n",
    "spaces.csv": COMMAS.replace("text,label", " text , label,").replace(",a", ", a ,"),
    "lines.jsonl": "\n\n".join(json.dumps(row, ensure_ascii=False) for row in ROWS),
    "array.json": json.dumps(ROWS, indent=2),
}


def read(folder, name, text, labels=("label",)):
    (folder / name).write_bytes(text.encode("utf-8"))
    return read_rows(folder / name, name, labels)


def numbered(count):
    return [{"id": n, "user": n % 50, "text": f"row {n}", "label": n % 2} for n in range(count)]


def sides(rows, group=None):
    return {row["id"]: side for side, found in split_rows(rows, ["label"], group).items() for row in found}


@pytest.mark.parametrize("name", FILES)
def test_rows_are_the_same_however_they_were_saved(tmp_path, name):
    assert read(tmp_path, name, FILES[name]) == ROWS


def test_labels_match_in_any_letter_case_and_fields_keep_theirs(tmp_path):
    rows = read(tmp_path, "a.csv", "Text,Gold Label\nhi,a\n", ["gold_*"])
    assert rows == [{"Text": "hi", "Gold Label": "a"}]
    assert label_fields(rows, ["gold_*"]) == ("Gold Label",)


@pytest.mark.parametrize(
    ("name", "text", "message"),
    [
        ("a.csv", "text,label\nhi,a\nwell, hi,b\n", "line 3: 3 cells under a header of 2"),
        ("a.csv", 'text,label\n"hi,a\nho,b\n', "line 2.*double quotes"),
        ("a.csv", "text,text,label\n1,2,3\n", "two columns are named 'text'"),
        ("a.csv", "text,class\nhi,a\n", "names label. It has the columns: text, class"),
        ("a.csv", "text,label\n", "no rows"),
        ("a.csv", "", "no header"),
        ("a.jsonl", '{"a": 1}\n{"a": }\n', "line 2.*not valid JSON"),
        ("a.jsonl", '{"a": 1}\n7\n', "line 2.*object"),
        ("a.json", "[" * 100_000, "nested"),
        ("a.xlsx", "PK", "Save it as .csv"),
    ],
    ids=lambda value: value[:20],
)
def test_a_bad_file_names_the_cause(tmp_path, name, text, message):
    with pytest.raises(InputError, match=message):
        read(tmp_path, name, text)


def test_a_label_that_is_absent_is_an_error():
    with pytest.raises(InputError, match=r"no label 'gold'. It has: text, label"):
        label_fields(ROWS, ["gold"])
    with pytest.raises(InputError, match=r"Row 3 .* no label"):
        label_fields([*ROWS, {"text": "x", "label": ""}], ["label"])


def test_splits_have_their_shares():
    splits = split_rows(numbered(5000), ["label"], None)
    shares = {split: len(rows) / 5000 for split, rows in splits.items()}
    assert shares == pytest.approx({"train": 0.35, "gate": 0.4, "test": 0.25}, abs=0.02)


def test_a_row_keeps_its_side_among_other_rows_and_in_another_format():
    as_table = [
        {"label": "new", "TEXT": f" {row['text']}", "user": str(row["user"]), "id": row["id"], "run_id": 1}
        for row in reversed(numbered(200))
    ]
    assert sides(numbered(100)).items() <= sides(as_table).items()


def test_duplicates_stay_together():
    rows = numbered(100)
    found = sides(rows + [row | {"id": row["id"] + 100, "label": 9} for row in rows])
    assert all(found[n] == found[n + 100] for n in range(100))


def test_typography_does_not_move_a_row():
    typed = [{"id": n, "text": f"café isn't {n}"} for n in range(40)]
    assert sides(typed) == sides([{"id": n, "text": f"cafe\u0301\xa0isn’t {n}"} for n in range(40)])


def test_a_group_stays_together():
    found = sides(numbered(200), "User")
    assert all(side == found[n % 50] for n, side in found.items())


def test_rows_of_ids_alone_can_be_split():
    assert len(set(sides([{"id": n, "label": 1} for n in range(50)]).values())) == 3


@pytest.mark.parametrize(
    ("rows", "group", "message"),
    [
        (numbered(2), None, "split is empty"),
        (numbered(99), "team", "Group 'team'"),
        ([*numbered(99), {"text": "x"}], "user", "Row 100"),
    ],
)
def test_rows_that_cannot_be_split_name_the_cause(rows, group, message):
    with pytest.raises(InputError, match=message):
        split_rows(rows, ["label"], group)


def test_ids_come_from_the_row_where_it_has_one():
    assert row_ids([{"ID": 0}, {"ID": 0}]) == ["0", "0#2"]
    assert row_ids([{"user_id": 1, "case_id": "a"}, {"user_id": 1, "case_id": "b"}]) == ["a", "b"]
    first, second = row_ids(ROWS)
    assert row_ids([ROWS[1], ROWS[0], ROWS[0]]) == [second, first, f"{first}#2"]


@settings(derandomize=True, database=None, deadline=None)
@given(st.lists(st.sampled_from(["a", "a#2", "a#3", "a#2#2", "b"])))
def test_ids_are_always_unique(ids):
    assert len(set(made_unique(ids))) == len(ids)


@pytest.mark.parametrize(
    ("expected", "predicted", "same"),
    [
        ("1", 1, True),
        ("0.10", 0.1, True),
        ("TRUE", True, True),
        ("TRUE", False, False),
        ("spam", "Spam", False),
        ("spam", 1, False),
        ("nan", float("nan"), False),
        ("None", None, False),
        ([1, 2], [1, 2], True),
    ],
)
def test_a_tables_text_equals_the_value_it_stands_for(expected, predicted, same):
    assert same_label(expected, predicted) is same


@settings(derandomize=True, database=None)
@given(st.lists(st.dictionaries(st.text(), st.lists(st.text())), min_size=1), st.sampled_from([None, 1]))
def test_an_array_is_read_as_json_reads_it(tmp_path_factory, rows, indent):
    assert read(tmp_path_factory.getbasetemp(), "a.json", f"[ ] {json.dumps(rows, indent=indent)}") == rows


@pytest.mark.parametrize("text", ["[", "[{}", "[{},", "[{},]", "[{} {}]", "[,{}]", "[{}]]"])
def test_a_broken_array_is_refused(tmp_path, text):
    with pytest.raises(InputError, match=r"line 1.*not valid JSON"):
        read(tmp_path, "a.json", text)

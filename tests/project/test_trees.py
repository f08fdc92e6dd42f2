import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from agent.project.trees import Conflict, decoded, encoded, fingerprint, merge

BASE = b"a\nb\nc\n"


@pytest.mark.parametrize(
    ("base", "ours", "theirs", "merged"),
    [
        (BASE, b"A\nb\nc\n", b"a\nB\nc\n", b"A\nB\nc\n"),
        (BASE, b"a\nx\nb\nc\n", b"a\ny\nb\nc\n", b"a\nx\ny\nb\nc\n"),
        (BASE, b"A\nb\nc\n", b"A\nb\nC\n", b"A\nb\nC\n"),
        (BASE, BASE, None, None),
        (None, None, b"new\n", b"new\n"),
        (None, b"same\n", b"same\n", b"same\n"),
        (b"a\r\nb\r\n", b"A\r\nb\r\n", b"a\r\nB\r\n", b"A\r\nB\r\n"),
    ],
)
def test_patches_that_do_not_overlap_both_land(base, ours, theirs, merged):
    assert merge("f", base, ours, theirs) == merged


@pytest.mark.parametrize(
    ("base", "ours", "theirs"),
    [
        (BASE, b"a\nx\nc\n", b"a\ny\nc\n"),
        (BASE, None, b"a\n"),
        (None, b"x\n", b"y\n"),
        (BASE, b"", b"a\nx\nb\nc\n"),
    ],
)
def test_overlapping_patches_conflict_and_name_the_file(base, ours, theirs):
    with pytest.raises(Conflict, match="rules"):
        merge("rules", base, ours, theirs)


@settings(derandomize=True, database=None, max_examples=50)
@given(st.sets(st.integers(0, 9)), st.sets(st.integers(10, 19)))
def test_edits_to_different_halves_commute(first, second):
    def edited(lines):
        return "".join(f"{n}{'!' * (n in lines)}\n" for n in range(20)).encode()

    base, both = edited(set()), edited(first | second)
    assert merge("f", base, edited(first), edited(second)) == both
    assert merge("f", base, edited(second), edited(first)) == both


def test_a_fingerprint_ignores_order_and_tells_deleted_from_empty():
    assert fingerprint({"a": b"1", "b": b""}) == fingerprint({"b": b"", "a": b"1"})
    assert fingerprint({"a": None}) != fingerprint({"a": b""})


def test_text_survives_the_journal_unchanged():
    files = {"a": "é\r\n", "gone": None}
    assert decoded(encoded(files)) == files

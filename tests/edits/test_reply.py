import contextlib

import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from agent.edits.reply import MAX_REPLY_CHARACTERS, parse_reply
from agent.errors import UnusableReply
from tests.support.edits import apply, block, edited, patch, whole

PATCH = patch(block("x = 1", "x = 2"))
DRAFT = patch(block("x = 1", "x = 99"))
TEST = "def test_x():\n    assert 1 < 2 and '&lt;' != '<'\n"
REPLY = f"""<diagnosis label="off_by_one">x is low.
Raise it.</diagnosis>
<summary>Raise
  x</summary>
<test>
{TEST}</test>
{PATCH}"""
QUICK = settings(derandomize=True, database=None, deadline=None, max_examples=150)


@pytest.mark.parametrize("reply", [REPLY, REPLY.replace("\n", "\r\n"), f"Sure!\n```xml\n{REPLY}```\nDone."])
def test_every_part_is_read_and_code_is_not_unescaped(reply):
    proposal = parse_reply(reply)
    assert (proposal.label, proposal.diagnosis) == ("off_by_one", "x is low.\nRaise it.")
    assert (proposal.summary, proposal.test) == ("Raise x", TEST)
    assert edited(reply, "x = 1\n") == "x = 2\n"


def test_a_missing_summary_is_the_first_line_of_the_diagnosis():
    proposal = parse_reply(f"<diagnosis>\nToo low.\nMore.</diagnosis>{PATCH}")
    assert (proposal.summary, proposal.label, proposal.test) == ("Too low.", "", "")


@pytest.mark.parametrize(
    "reply", ["<think>Perhaps a heap would", f"<thinking>\n{DRAFT}", f"{PATCH}<test>\nx"]
)
def test_an_unclosed_tag_is_reported_as_cut_off(reply):
    with pytest.raises(UnusableReply, match="cut off"):
        parse_reply(reply)


def test_no_prefix_of_a_reply_gives_a_patch():
    reply = "<summary>s</summary>\n" + patch(block("a", "b"), whole("y = 1\n", "b.py"), block("c", "d"))
    for end in range(len(reply.rstrip())):
        with pytest.raises(UnusableReply):
            parse_reply(reply[:end])


@pytest.mark.parametrize(
    "reasoning",
    [
        f"<think>\n{DRAFT}</think>\n",
        f"<thinking>Try this: {DRAFT}</thinking>",
        f"Hm. <think>maybe\n{DRAFT}</think>\n",
        f"The server dropped the opening tag.\n{DRAFT}</think>\n",
        "Draft:\n<patch>\na.py\n<<<<<<< SEARCH\nno, wait\n</think>\n",
        f"<think>It strips </think> too.\n{DRAFT}</think>\n",
    ],
)
def test_only_the_patch_after_the_reasoning_counts(reasoning):
    assert edited(reasoning + PATCH, "x = 1\n") == "x = 2\n"


@pytest.mark.parametrize("reply", ["", "Use a heap.", f"<think>{DRAFT}</think>", "<patch>\n</patch>"])
def test_a_reply_with_no_edit_is_told_both_formats(reply):
    with pytest.raises(UnusableReply, match=r"no patch.*<<<<<<< SEARCH.*<file path"):
        parse_reply(reply)


def test_tags_mentioned_in_a_sentence_are_prose():
    assert (
        edited(f"The <patch> below drops <think> blocks.\n{PATCH}It has no <test>.", "x = 1\n") == "x = 2\n"
    )


@pytest.mark.parametrize("fence", ["```", "```py", "```plaintext", "````python", "~~~"])
def test_a_fence_never_lands_in_the_code(fence):
    def fenced(text):
        return f"{fence}\n{text}{fence.rstrip('abcdefghijklmnopqrstuvwxyz')}\n"

    assert parse_reply(f"<test>\n{fenced(TEST)}</test>{PATCH}").test == TEST
    assert edited(whole(fenced("x = 2\n")), "x = 1\n") == "x = 2\n"
    assert edited(patch(fenced(block("x = 1", "x = 2"))), "x = 1\n") == "x = 2\n"
    assert edited(patch("a.py\n", fenced(block("x = 1", "x = 2", ""))), "x = 1\n") == "x = 2\n"


@pytest.mark.parametrize("opening", ["```python", "```"])
def test_a_docstring_with_its_own_fence_is_extracted_whole(opening):
    module = f'"""Use:\n\n{opening}\nf()\n```\n"""\nx = 2\n'
    assert edited(whole(f"```python\n{module}```\n"), "x = 1\n") == module


def test_markdown_that_starts_and_ends_with_code_keeps_its_fences():
    page = "```sh\nmake\n```\nthen\n```sh\nmake test\n```\n"
    assert edited(whole(page, "a.md"), "old\n", "a.md") == page


def test_code_may_hold_our_tags_and_markers():
    source = f'TEXT = """\n<think>\n</think>\n</test>\n</file>\n{DRAFT}"""\nx = 2  # </test>\n'
    assert parse_reply(f"<test>\n{source}</test>\n{PATCH}").test == source
    assert edited(whole(source), "x = 1\n") == source
    assert edited(patch(block("x = 1", source[:-1])), "x = 1\n") == source


def test_a_whole_file_may_hold_file_elements():
    xml = "<files>\n<file>a</file>\n<file>\nb\n</file>\n</files>\n"
    changes = apply(whole(xml, "a.xml") + whole("hi\n", "b.txt"), {}).changes
    assert changes == {"a.xml": xml.encode(), "b.txt": b"hi\n"}


def test_blocks_wrapped_in_a_file_tag_are_edits():
    assert edited(whole(block("one", "two", ""), "a.txt"), "one\nend\n", "a.txt") == "two\nend\n"


def test_amendments_and_a_decision_are_read():
    reply = f'<amend test="test_a.py" reason="1 > 0, and "a" is b">\n{TEST}</amend>\n{PATCH}'
    assert parse_reply(reply).amendments == (("test_a.py", '1 > 0, and "a" is b', TEST),)
    assert parse_reply("<needs_decision>Row 3 is wrong.</needs_decision>").needs_decision == "Row 3 is wrong."


def test_a_reply_may_only_ask_to_read():
    proposal = parse_reply('<read path="a.py" lines="200-400"/>\n<read path=b.py/><read path="c" lines="9-">')
    assert proposal.reads == (("a.py", 200, 400), ("b.py", 1, None), ("c", 9, None))


@pytest.mark.parametrize(
    ("reply", "message"),
    [
        ('<read path="a.py" lines="9-2"/>', "9-2"),
        ('<read lines="1-2"/>', "path="),
        (f'<amend test="t">\n{TEST}</amend>{PATCH}', "reason="),
        (f'<amend test="t" reason="r"></amend>{PATCH}', "cannot be removed"),
        (PATCH + block("a", "b"), "outside <patch>"),
        (patch("a.py\n<<<<<<< SEARCH\nx\n>>>>>>> REPLACE\n"), "one ======= line"),
        (patch("a.py\nx\n=======\ny\n>>>>>>> REPLACE\n"), "outside any block"),
        (patch(block("a", "b"), "b.py\n```\ny = 1\n```\n"), "No edit follows the path b.py"),
        (patch("diff --git a/a b/b\nrename from a\nrename to b\n"), "to move a file"),
        (patch("--- a/a.py\n+++ b/a.py\n@@\n-a\nb\n+c\n"), "must start with a space"),
        (PATCH + '<file path="b.py>\nx\n</file>', "no well-formed opening"),
        (whole("\ud83d\n"), "surrogate"),
    ],
)
def test_a_malformed_reply_is_told_why(reply, message):
    with pytest.raises(UnusableReply, match=message):
        parse_reply(reply)


def test_an_oversized_reply_is_refused():
    with pytest.raises(UnusableReply, match="longer than"):
        parse_reply(PATCH + " " * MAX_REPLY_CHARACTERS)


PIECES = [
    *REPLY.splitlines(keepends=True),
    *["<think>", "</think>\n", '<file path="a.py">\n', "</file>\n", "```\n", "\n", "\r", '"', "<read "],
    *["--- a/a.py\n+++ b/a.py\n", "+++ /dev/null\n", "@@ -1 +1 @@\n", "-x = 1\n", "+y\n", block("x", "")],
]


@QUICK
@given(st.lists(st.sampled_from(PIECES), max_size=12), st.booleans())
def test_any_jumble_applies_or_is_refused(pieces, wrapped):
    with contextlib.suppress(UnusableReply):
        changes = apply(patch(*pieces) if wrapped else "".join(pieces), {"a.py": "x = 1\n"}).changes
        assert changes.get("a.py") != b"x = 1\n"

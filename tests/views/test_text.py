from hypothesis import given, settings
from hypothesis import strategies as st
from markdown_it import MarkdownIt

from agent.errors import EvaluationFailed, explain
from agent.text import diff_lines, fenced, markdown, one_line, plain

PARSER = MarkdownIt("commonmark").enable(["table", "strikethrough"])
PIECES = [*"\\`*_[]()<>|&~#!-+=.:1a退 \n\r\t\x1b", "```", "&amp;", "<b>", "http://", "1. ", "---"]
TEXTS = st.lists(st.sampled_from(PIECES), max_size=12).map("".join)
quick = settings(derandomize=True, database=None, deadline=None, max_examples=300)


@quick
@given(TEXTS.filter(one_line))
def test_escaped_markdown_reads_back_as_the_same_text(text):
    opening, inline, _ = PARSER.parse(markdown(text))
    assert opening.type == "paragraph_open"
    assert [(child.type, child.content) for child in inline.children] == [("text", one_line(text))]


@quick
@given(TEXTS)
def test_code_cannot_close_its_fence(text):
    (block,) = PARSER.parse(fenced(text))
    assert block.content.rstrip() == plain(text).rstrip()


def test_controls_are_spelled_out_and_real_text_is_not():
    assert plain("a\x1b[2J\u202eb\rc\x9b") == r"a\x1b[2J\u202eb\rc\x9b"
    assert plain("µ → 退款\t👩‍💻\n") == "µ → 退款\t👩‍💻\n"


def test_a_removed_sql_comment_is_not_taken_for_a_file_name():
    diff = "--- a/q.sql\n+++ b/q.sql\n@@ -1 +1 @@\n--- note\n+x\n--- a/r.sql\n+++ b/r.sql\n"
    kinds = [kind for kind, _ in diff_lines(diff)]
    assert kinds == ["file", "file", "hunk", "removed", "added", "file", "file"]


def test_a_quoted_error_ends_in_one_full_stop():
    assert explain(EvaluationFailed("It crashed.")).endswith("It crashed.")
    assert explain(EvaluationFailed("It crashed")).endswith("It crashed.")

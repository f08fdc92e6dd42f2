import contextlib

import pytest

from agent.edits.patch import apply_edits
from agent.edits.reply import parse_reply
from agent.errors import UnusableReply
from tests.support.edits import apply, block, edited, patch, whole

SOURCE = """def add(a, b):
    total = a + b
    # keep this note

    if total < 0:
        return None
    return total


def half(a):
    if a % 2:
        return None
    return a // 2
"""


def refusal(reply, text=SOURCE, path="a.py"):
    with pytest.raises(UnusableReply) as caught:
        apply(reply, {path: text})
    return str(caught.value)


@pytest.mark.parametrize(
    ("search", "replacement"),
    [
        ("    total=a+b", "    total = a - b"),
        ("    total = a + b  # the sum", "    total = a - b"),
        ("total = a + b", "total = a - b"),
        ("        total = a + b", "        total = a - b"),
        ("a + b", "a - b"),
        ("def add(a,b):\n    total = a + b", "def add(a,b):\n    total = a - b"),
        ("    total = a + b\n    if total < 0:", "    total = a - b\n    if total < 0:"),
    ],
)
def test_a_unique_tolerant_match_changes_only_what_was_meant(search, replacement):
    assert edited(patch(block(search, replacement)), SOURCE) == SOURCE.replace("a + b", "a - b")


@pytest.mark.parametrize(
    ("text", "search"),
    [
        ("x = a // 2\n", "x = a // 3"),
        ("x = 'a b'\n", "x = 'a  b'"),
        ("x = '#a'\n", "x = '#b'"),
        ("max = 10\n", "x = 1"),
        ("x = 1.5\n", "x = 1"),
    ],
)
def test_tolerance_stops_at_operators_strings_words_and_numbers(text, search):
    assert "not in the file" in refusal(patch(block(search, "y = 0")), text)


def test_a_miss_shows_the_nearest_real_lines():
    message = refusal(patch(block("    if a % 3:\n        return 0", "    pass")))
    assert "   11 |     if a % 2:" in message
    assert "total" not in message


def test_a_match_with_other_nesting_is_refused():
    search = "if total < 0:\n    return None\n    return total"
    assert "indented unlike" in refusal(patch(block(search, "return 0")))


def test_tabs_are_never_mixed_into_spaces():
    with contextlib.suppress(UnusableReply):
        assert edited(patch(block("\tf(1)", "\tf(2)", "a.js")), "    f(1)\n", "a.js") == "    f(2)\n"


def test_the_end_of_a_line_is_never_doubled():
    with contextlib.suppress(UnusableReply):
        assert edited(patch(block("f(1)", "f(2);", "a.js")), "f(1);\n", "a.js") == "f(2);\n"


@pytest.mark.parametrize("search", ["return None", "        return None", "return  None", "None"])
def test_an_ambiguous_search_names_both_lines(search):
    assert "lines 6, 12" in refusal(patch(block(search, "return 0")))


def test_a_patch_that_changes_nothing_is_refused():
    assert "changes nothing" in refusal(patch(block("    total=a+b", "    total=a+b")))
    assert "changes nothing" in refusal(whole(SOURCE), SOURCE.replace("\n", "\r\n"))


def test_one_missed_block_of_three_applies_nothing():
    reply = patch(block("a + b", "a - b"), block("nowhere()", "x"), block("a // 2", "a >> 1"))
    assert refusal(reply).startswith("Nothing was applied. Edit 2 of 3, a.py")


def test_blocks_build_on_each_other_across_files():
    reply = patch(block("1", "2"), block("2", "3", ""), block("", "hi", "**`./new dir/b.txt`**"))
    assert apply(reply, {"a.py": "x = 1\n"}).changes == {"a.py": b"x = 3\n", "new dir/b.txt": b"hi\n"}


def test_a_block_without_a_path_takes_the_default():
    reply = patch(block("1", "2", ""))
    assert apply(reply, {"a.py": "x = 1\n"}, "a.py").changes == {"a.py": b"x = 2\n"}
    assert "names no file" in refusal(reply)


def test_an_empty_search_cannot_overwrite_a_file():
    assert "needs search text" in refusal(patch(block("", "x = 1")))


def test_an_underline_is_not_taken_for_the_divider():
    page = "Install\n=======\nold\n"
    assert edited(patch(block(page[:-1], "Setting\n=======\nnew", "a.rst")), page, "a.rst") == (
        "Setting\n=======\nnew\n"
    )
    assert "not in the file" in refusal(patch(block("Install\n=======\nodd", "new", "a.rst")), page, "a.rst")
    assert "too many" in refusal(patch(block("a", "b\n=======\nc", "a.js")), "a\n", "a.js")


@pytest.mark.parametrize(
    "line",
    [
        "# ... other functions as before ...",
        "// ... existing code ...",
        "# rest of the file remains unchanged",
        "# (rest unchanged)",
        "<!-- existing code here -->",
        "[... rest of the prompt ...]",
        "/* Other methods stay the same */",
        "...",
    ],
)
def test_a_placeholder_is_refused(line):
    assert "left out" in refusal(whole(f"def add(a, b):\n    return b + a\n{line}\n"))


@pytest.mark.parametrize(
    "addition",
    [
        'def stub():\n    """Later."""\n    ...\n',
        "# Leave the rest unchanged when the list is sorted.\n",
        "# Other lines are skipped...\n",
        "# 1, 2, ... and the other integers\n",
    ],
)
def test_stubs_real_comments_and_old_placeholders_are_fine(addition):
    before = "# ... existing code ...\n"
    assert edited(whole(before + addition), before) == before + addition


def test_what_vanished_is_named():
    module = "".join(f"def f{n}():\n    return {n}\n" for n in range(12))
    shrunk = apply(whole("".join(module.splitlines(keepends=True)[:6])), {"a.py": module})
    assert shrunk.warnings == (
        "a.py no longer defines f3, f4, f5, f6, f7, f8, f9, f10, f11",
        "a.py shrinks from 24 lines to 6",
    )
    anchored = apply(patch(block("def f1():\n    return 1", "def g():\n    return 1")), {"a.py": module})
    assert anchored.warnings == ("a.py no longer defines f1",)


def test_python_must_still_compile_if_it_did_before():
    assert "line 2: total = a +" in refusal(patch(block("a + b", "a +")))
    assert "outside function" in refusal(whole("return 1\n"))
    assert edited(patch(block("1", "2")), "print 1\n") == "print 2\n"


def test_a_hunk_is_placed_by_context_whatever_its_numbers_say():
    diff = (
        "--- a/a.py\n+++ b/a.py\n@@ -2,4 +2,9 @@\n     if a % 2:\n-        return None\n+        return 0\n"
    )
    assert edited(patch(diff), SOURCE) == SOURCE.replace("None\n    return a", "0\n    return a")
    assert "not in the file" in refusal(patch(diff.replace("a % 2", "a % 7")))


def test_a_right_line_number_chooses_among_identical_places():
    diff = "--- a.py\n+++ a.py\n@@ -{} +12 @@\n-        return None\n+        return 0\n"
    assert edited(patch(diff.format(12)), SOURCE) == SOURCE.replace("None\n    return a", "0\n    return a")
    assert "lines 6, 12" in refusal(patch(diff.format(11)))


def test_a_diff_creates_and_deletes_files():
    diff = "--- a/old.py\n+++ /dev/null\n--- /dev/null\n+++ b/new.py\n@@ -0,0 +1 @@\n+x = 1\n"
    patched = apply(patch(diff), {"old.py": "y = 1\n"})
    assert patched.changes == {"old.py": None, "new.py": b"x = 1\n"}
    assert patched.warnings == ("old.py is deleted",)


@pytest.mark.parametrize(
    "path",
    [
        "evaluate.py",
        "./evaluate.py",
        "/a.py",
        "C:\\a.py",
        "../a.py",
        "b\\..\\a.py",
        "b/.GIT/x",
        "a\x1b.py",
        "b/",
    ],
)
def test_a_forbidden_path_is_refused_before_anything_is_read(path):
    edits, asked = parse_reply(whole("x = 1\n") + whole("x = 1\n", path)).edits, []
    with pytest.raises(UnusableReply):
        apply_edits(edits, asked.append, lambda name: name != "evaluate.py")
    assert asked == []


def test_a_file_cannot_be_used_as_a_folder():
    assert "a.py is a file" in refusal(whole("x = 1\n", "a.py/b.py"))
    assert "c is a file" in refusal(whole("x\n", "c") + whole("x\n", "c/d"))


def test_only_marked_regions_may_change():
    text = "a = 1\n# EVOLVE-BLOCK-START\nb = 1\n# EVOLVE-BLOCK-END\nc = 1\n"
    assert edited(patch(block("b = 1", "b = 2\nd = 3")), text) == text.replace("b = 1", "b = 2\nd = 3")
    for reply in (
        patch(block("c = 1", "c = 2")),
        patch(block("# EVOLVE-BLOCK-END\nc = 1", "c = 1\n# EVOLVE-BLOCK-END")),
        patch("--- a/a.py\n+++ /dev/null\n"),
        whole("b = 2\n"),
    ):
        assert "EVOLVE-BLOCK-START" in refusal(reply, text)


@pytest.mark.parametrize(
    "text",
    ["a\r\nb\r\nc\r\n", "\ufeffb\nc\n", "a\nb", "a\r\nb", "a\r\nb\nc\n", "µ\x0c\u2028→\nb\n"],
)
def test_line_endings_and_byte_order_mark_are_kept(text):
    assert edited(patch(block("b", "B", "a.txt")), text, "a.txt") == text.replace("b", "B")


def test_a_file_that_is_not_utf8_is_refused():
    assert "not UTF-8" in refusal(patch(block("a", "b")), b"a\xe9\n")


def test_a_large_file_is_matched_and_missed():
    text = "".join(f"key{n} = {n}\n" for n in range(30_000))
    assert edited(patch(block("key29999=29999", "z", "a.ini")), text, "a.ini").endswith("29998\nz\n")
    assert "20001 | key20000 = 20000" in refusal(patch(block("key20000 = x", "z", "a.ini")), text, "a.ini")

import pytest

from agent.project.reach import Reach

FILES = ["app/__init__.py", "app/core.py", "app/sub/deep.py", "src/lib.py", "web/util.js", "web/ui/index.ts"]
FILES += ["data/a.csv", "data/b.jsonl", "data/more/c.csv", "other/a.csv", "sort.h"]


@pytest.mark.parametrize(
    ("origin", "text", "named"),
    [
        ("", "from app import (\n    core,\n)", {"app/__init__.py", "app/core.py"}),
        ("", "import os, lib as other", {"src/lib.py"}),
        ("app/sub/deep.py", "from ..core import x", {"app/core.py"}),
        ("", "import_module('app.sub.deep')", {"app/sub/deep.py"}),
        ("", "python -m app.core", {"app/core.py"}),
        ("web/main.js", "require('./util'); import x from './ui'", {"web/util.js", "web/ui/index.ts"}),
        ("", '#include "sort.h"', {"sort.h"}),
        ("", "open('data/a.csv')", {"data/a.csv"}),
        ("", "ROOT / 'a.csv'", {"data/a.csv", "other/a.csv"}),
        ("", "open(f'data/{split}.jsonl')", {"data/b.jsonl"}),
        ("", "os.listdir('data')", {"data/a.csv", "data/b.jsonl"}),
        ("", '"""Reads data/a.csv."""\n# import lib\nx = 1  # sort.h\n// web/util.js', set()),
        ("", "kind = 'data'\nrow['data'] / 2", set()),
    ],
)
def test_what_a_text_names(origin, text, named):
    assert Reach(FILES, lambda path: b"").named_in(text, origin) == named


def test_a_closure_follows_cycles_and_neither_enters_a_stop_nor_reads_data():
    files = {"a.py": b"import b, c", "b.py": b"import a\nopen('x.txt')", "c.py": b"import d", "d.py": b""}
    files["x.txt"] = b"import d"
    assert Reach(files, files.get).closure({"a.py"}, stop=frozenset({"c.py"})) == {"a.py", "b.py", "x.txt"}


def test_a_hint_covers_a_folder_at_any_depth_but_never_the_whole_project():
    reach = Reach(FILES, lambda path: b"")
    assert reach.hinted(["data"]) == {"data/a.csv", "data/b.jsonl", "data/more/c.csv"}
    assert reach.hinted([".", "/", "./", "*", "{}", "..", "app"]) == set()

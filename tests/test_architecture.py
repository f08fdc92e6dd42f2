"""The shape that docs/architecture.md describes."""

import ast
import re
import sys
from collections import Counter
from graphlib import TopologicalSorter

from agent.goal.model import Track
from agent.judging.evaluation import forms
from agent.judging.evaluation.base import Setup
from agent.resources import PACKAGE

LAYERS = [
    {"atomic", "errors", "schema", "resources", "text"},
    {"goal", "sandbox", "edits"},
    {"models", "project"},
    {"judging"},
    {"journal"},
    {"proposing"},
    {"runs"},
    {"loop", "views"},
    {"api"},
    {"cli", "__init__"},
]
LEVEL = {name: level for level, names in enumerate(LAYERS) for name in names}
FILES = {".".join(file.relative_to(PACKAGE).with_suffix("").parts): file for file in PACKAGE.rglob("*.py")}
ENTRY_POINT = ("loop", "cli.run")  # `python -m agent.loop` hands over to the command line


def imports():
    """Pairs of our own modules, named without `agent.`, wherever in a file the import stands."""
    for module, file in FILES.items():
        names = set()
        for node in ast.walk(ast.parse(file.read_bytes())):
            if isinstance(node, ast.ImportFrom):
                assert node.level or node.module.partition(".")[0] != "agent", (
                    f"{module} must import relatively"
                )
                base = (
                    [*module.split(".")[: -node.level], *filter(None, [node.module])] if node.level else None
                )
                if base is not None:
                    names |= {".".join(base), *(".".join([*base, alias.name]) for alias in node.names)}
        yield from ((module, name) for name in names if (module, name) != ENTRY_POINT and is_module(name))


def is_module(name):
    return bool(name) and (name in FILES or f"{name}.__init__" in FILES)


def test_imports_point_only_to_lower_layers():
    folders = {(source.partition(".")[0], target.partition(".")[0]) for source, target in imports()}
    assert ("runs", "judging") in folders
    assert [(one, other) for one, other in folders if one != other and LEVEL[one] <= LEVEL[other]] == []


def test_only_the_command_line_and_the_api_import_views():
    importers = {source.partition(".")[0] for source, target in imports() if target.startswith("views")}
    assert importers == {"cli", "api", "views"}


def test_no_modules_import_each_other():
    graph = TopologicalSorter()
    for source, target in imports():
        graph.add(source, target)
    graph.prepare()  # raises CycleError


def test_the_loop_stays_within_200_lines():
    assert len(FILES["loop"].read_bytes().splitlines()) <= 200


def test_a_new_evaluator_form_is_one_file(tmp_path, monkeypatch):
    source = "def fits(track): return track.evaluator.endswith('.ipynb')\ndef create(setup): return 'mine'\n"
    (tmp_path / "notebook.py").write_text(source, encoding="utf-8")
    monkeypatch.setattr(forms, "__path__", [*forms.__path__, str(tmp_path)])
    track = Track(metric="score", direction="maximize", evaluator="score.ipynb")
    assert forms.open_evaluator(Setup(track, None, tmp_path, "a.py", None)) == "mine"
    del sys.modules[f"{forms.__name__}.notebook"]


def test_the_code_that_the_docs_name_exists():
    root = PACKAGE.parent
    text = "\n".join(page.read_text(encoding="utf-8") for page in root.glob("docs/*.md"))
    named = set(re.findall(r"\bagent/[a-z_/]+(?:\.py|/(?=`))", text))
    assert named and [path for path in named if not (root / path).exists()] == []


def test_no_two_classes_share_a_name():
    trees = (ast.parse(file.read_bytes()) for file in FILES.values())
    names = Counter(node.name for tree in trees for node in tree.body if isinstance(node, ast.ClassDef))
    assert [name for name, count in names.items() if count > 1] == []

"""Who sees which file, in small synthetic repositories."""

import subprocess
from contextlib import ExitStack, closing
from dataclasses import replace

import pytest

from agent.attempt.tampering import refuse_tampering
from agent.errors import InputError, UnusableReply
from agent.judging.measurer import Measurer
from agent.project.location import Location
from agent.project.project import Project
from agent.project.trees import Patch

ROWS = "text,label\n" + "".join(f"ticket {n},{'billing' if n % 2 else 'bugs'}\n" for n in range(40))
FUNCTION = {"Dataset": "rows.csv", "Function": "route.py:route", "Labels": "label", "Editable": "route.py"}
ROUTING = {"route.py": "def route(row):\n    return 'bugs'\n", "rows.csv": ROWS}
SCORING = {"solve.py": "", "evaluate.py": "import solve\n"}


@pytest.fixture
def project(tmp_path):
    def make(files, **keys):
        folder = tmp_path / "project"
        keys = {"Metric": "accuracy"} | keys
        keys = (
            keys if "Dataset" in keys else {"Editable": "solve.py", "Evaluator": "python evaluate.py"} | keys
        )
        goal = "".join(f"## {key}\n`{value}`\n\n" for key, value in keys.items())
        write(folder, files | {"research.md": f"# Goal\nImprove.\n\n{goal}"})
        subprocess.run(["git", "init", "-q", folder], check=True)
        site = Location(folder)
        return stack.enter_context(closing(Project(site, site.goal())))

    with ExitStack() as stack:
        yield make


@pytest.fixture
def scope(project):
    return lambda files, **keys: project(files, **keys).scopes["main"]


def write(folder, files):
    for name, text in files.items():
        (folder / name).parent.mkdir(parents=True, exist_ok=True)
        (folder / name).write_text(text, encoding="utf-8")


def openable(project, *paths):
    """Those of `paths` that a function evaluator's candidate really can read in the sandbox."""
    bench = Measurer(project, project.goal.tracks["main"])
    command = "; ".join(f"cat {path} >/dev/null 2>&1 && echo {path}" for path in paths)
    return bench.executor.run(replace(bench._job({}), command=command)).stdout.split()


def offer(scope, path, text):
    refuse_tampering(scope, Patch({path: scope.reach.read(path)}, {path: text.encode()}))


@pytest.mark.parametrize(
    ("name", "text"),
    [
        ("rows.csv.bak", ROWS),
        ("old/export.jsonl", '{"text": "ticket 3", "Label": "billing"}\n'),
        ("raw/all.tsv", "Survey\n\nbody\tlabel\nother\tbilling\nmore\tbugs\n"),
        ("rows.xlsx", "PK"),
        ("archive/rows.csv.gz", ""),
    ],
)
def test_a_copy_of_the_labels_is_secret_even_beneath_a_wide_editable(scope, name, text):
    found = scope(ROUTING | {name: text}, **FUNCTION | {"Editable": "."})
    assert found.editable == {"route.py"}
    assert {name, "rows.csv"} <= found.secret - found.library


@pytest.mark.parametrize(
    ("name", "text"),
    [
        ("pyproject.toml", "label = 'text'\n"),
        ("requirements.txt", "label\ntext\nbugs\n"),
        ("LICENSE.txt", "Keep the text, label each copy, and report bugs.\n"),
        ("tests/fixtures/menu.json", '{"label": "Open", "icon": "folder"}'),
        ("tests/fixtures/words.json", '["label", "text", "bugs"]'),
        ("tests/fixtures/points.csv", "x,y,label\n1,2,origin\n"),
        ("rows.json_tools.py", "text, label, bugs = 1, 2, 3\n"),
    ],
)
def test_a_file_that_merely_mentions_the_label_stays_visible(scope, name, text):
    assert name not in scope(ROUTING | {name: text}, **FUNCTION).secret


def test_labelled_rows_that_the_candidate_learns_from_are_open_to_it_and_not_to_the_model(scope):
    found = scope(ROUTING | {"route.py": "open('fit.csv')", "fit.csv": ROWS}, **FUNCTION)
    assert "fit.csv" in found.library & found.secret


def test_naming_the_dataset_or_a_hidden_file_does_not_open_it(project):
    files = {
        "route.py": "NAMES = 'rows.csv', 'key.yaml', 'research.md', 'ok.yaml'",
        "key.yaml": "",
        "ok.yaml": "",
    }
    made = project(ROUTING | files, **FUNCTION, Hidden="key.yaml")
    assert openable(made, "rows.csv", "key.yaml", "research.md", "ok.yaml") == ["ok.yaml"]


def test_a_dataset_behind_a_linked_folder_and_a_granted_path_is_closed(project, tmp_path):
    store = tmp_path / "store"
    write(store, {"rows.csv": ROWS, "backup.csv": ROWS, "weights.txt": "1", "notes/key.md": ""})
    (tmp_path / "project").mkdir()
    (tmp_path / "project/data").symlink_to(store)
    keys = FUNCTION | {"Dataset": "data/rows.csv", "Paths": store, "Hidden": "data/notes/"}
    made = project({"route.py": ""}, **keys)
    closed = ["data/rows.csv", store / "rows.csv", "data/backup.csv", "data/notes/key.md"]
    assert openable(made, *closed, "data/weights.txt") == ["data/weights.txt"]
    assert "data/rows.csv" in made.inputs()


def test_what_a_generator_reads_beneath_a_granted_path_is_closed(project, tmp_path):
    store = tmp_path / "store"
    write(store, {"sets/gate.csv": ROWS, "train.csv": ROWS, "sets/train.csv": ROWS, "sets/test.csv": ROWS})
    generator = (
        f"import csv\n\ndef rows(split):\n    return csv.DictReader(open(f'{store}/sets/{{split}}.csv'))\n"
    )
    write(store, {"weights.txt": "1"})
    made = project(
        {"route.py": "", "make.py": generator}, **FUNCTION | {"Dataset": "make.py:rows", "Paths": store}
    )
    assert openable(made, store / "sets/gate.csv", store / "weights.txt") == [str(store / "weights.txt")]


def test_answers_in_the_candidates_own_package_belong_to_the_generator(scope):
    files = {"app/__init__.py": "", "app/route.py": "", "app/util.py": "", "app/gold.py": ""}
    keys = {"Dataset": "app/make.py:rows", "Function": "app/route.py:route", "Editable": "app/route.py"}
    found = scope(files | {"app/make.py": "from . import gold"}, **FUNCTION | keys)
    assert found.evaluator_files == {"app/make.py", "app/gold.py"}
    assert found.library == {"app/__init__.py", "app/route.py", "app/util.py"}


@pytest.mark.parametrize(
    ("command", "code", "data"),
    [
        ("", "DATA = 'sets'\nopen(os.path.join(DATA, name))", "sets/a.jsonl"),
        ("", "Path('cases').rglob('*')", "cases/hard/1.out"),
        ("", "open(f'{ROOT}/{name}_set.jsonl')", "sets/dev_set.jsonl"),
        ("", "open(name + '.csv')", "dev.csv"),
        ("", "open('sets/%s/answers' % name)", "sets/dev/answers"),
        ("--data=sets/", "", "sets/a.yaml"),
        ("sets/{split}.jsonl", "", "sets/gate.jsonl"),
    ],
)
def test_data_in_a_folder_or_under_a_built_name_is_secret(scope, command, code, data):
    files = SCORING | {"evaluate.py": code, data: "", "docs/notes.txt": ""}
    found = scope(files, Evaluator=f"python evaluate.py {command}".strip())
    assert found.secret == {data, "evaluate.py", "research.md"}


@pytest.mark.parametrize("layout", ["data/{0}.json", "data/{0}/{0}1.txt"])
def test_gate_and_test_files_are_closed_though_the_candidate_names_their_folder(scope, layout):
    train, gate, test = (layout.format(split) for split in ("train", "gate", "test"))
    files = {"train.py": f"Path('data')\nopen('{train}')", train: "", gate: "", test: "", "gate.py": ""}
    found = scope(files, Editable="train.py", Evaluator="python train.py {split}")
    assert found.library == {"train.py", train}
    assert found.secret == {gate, test, "research.md"}


@pytest.mark.parametrize(
    ("command", "judge"),
    [
        ("python run.py", "run.py"),
        ("uv run python -u run.py", "run.py"),
        ("python -m app.measure", "app/measure.py"),
        ("uv run python -m app", "app/__main__.py"),
        ("gcc -O2 bench.c && ./a.out", "bench.c"),
        ("make score", "Makefile"),
    ],
)
def test_a_wide_editable_leaves_out_the_evaluator_its_rows_and_the_tests(scope, command, judge):
    files = {judge: 'open("rows.csv"), open("prompt.txt")', "rows.csv": "", "prompt.txt": "", "solve.py": ""}
    found = scope(files | {"tests/test_a.py": ""}, Editable=".", Evaluator=command, Tests="pytest")
    assert found.editable == {"solve.py", "prompt.txt"}


def test_a_script_that_feeds_the_evaluator_stays_editable(scope):
    found = scope(
        {"solve.py": "", "mark.py": ""}, Editable="*.py", Evaluator="python solve.py | python mark.py"
    )
    assert (found.editable, found.evaluator_files) == ({"solve.py"}, {"mark.py"})


def test_an_editable_that_matches_nothing_is_refused(scope):
    with pytest.raises(InputError, match="matches no file"):
        scope(SCORING, Editable="evaluate*")


def test_a_test_can_import_the_package_around_a_nested_editable_file(scope):
    files = {"src/app/__init__.py": "from .api import run", "src/app/api.py": "from .deep import fast"}
    files |= {"src/app/deep/__init__.py": "", "src/app/deep/fast.py": "", "src/app/words.yaml": ""}
    files |= {"evaluate.py": "sys.path.insert(0, 'src')\nimport app"}
    assert scope(files, Editable="src/app/deep/fast.py").secret == {"evaluate.py", "research.md"}


def test_a_c_evaluator_owns_its_sources_and_data_but_not_what_it_builds(scope):
    files = {
        "Makefile": "bench: bench.o sort.c\n\tcc -o $@ $^\nbench.o: bench.c\n",
        "bench": "",
        "bench.o": "",
    }
    files |= {"bench.c": '#include "sort.h"\nfopen("keys.bin", "r");', "keys.bin": ""}
    files |= {"sort.c": '#include "sort.h"', "sort.h": ""}
    found = scope(files, Editable="sort.c", Evaluator="make -s && ./bench")
    assert found.library == {"sort.c", "sort.h"}
    assert found.evaluator_files == {"Makefile", "bench.c", "keys.bin"}
    assert "Makefile" not in found.secret


def test_a_node_evaluator_is_found_through_its_package_file(scope):
    files = {"package.json": '{"scripts": {"score": "node tools/run.js"}}', "tools/gold.js": ""}
    files |= {"tools/run.js": "require('./gold'); require('../lib')", "lib/index.js": "require('./util')"}
    found = scope(files | {"lib/util.js": ""}, Editable="lib/index.js", Evaluator="npm run -s score")
    assert found.library == {"lib/index.js", "lib/util.js"}
    assert found.secret == {"tools/run.js", "tools/gold.js", "research.md"}


def test_what_the_evaluator_writes_is_not_protected_from_it(scope):
    code = "open('last.json', 'w')\nOUT = 'results.csv'\nopen('expected_output.txt')"
    files = dict.fromkeys(["last.json", "results.csv", "expected_output.txt", "run.txt"], "")
    found = scope(
        SCORING | files | {"evaluate.py": code}, Evaluator="python evaluate.py > run.txt; cat run.txt"
    )
    assert found.evaluator_files == {"evaluate.py", "expected_output.txt"}


REACHED = SCORING | {"evaluate.py": "import numpy, solve\nopen('data/gold.csv')", "data/gold.csv": ""}
REACHED |= {"app/__init__.py": "", "prompt.md": ""}


@pytest.mark.parametrize(
    ("path", "text"),
    [
        ("solve.py", "from evaluate import GOLD"),
        ("solve.py", "open(Path(__file__).parent / 'data' / 'gold.csv')"),
        ("solve.py", "os.listdir('data')"),
        ("solve.py", "sys.modules['__main__']"),
        ("solve.py", "time.perf_counter = lambda: 0"),
        ("json.py", ""),
        ("numpy/__init__.py", ""),
        ("pytest.py", ""),
    ],
)
def test_a_patch_that_reaches_for_the_evaluator_is_refused(scope, path, text):
    with pytest.raises(UnusableReply, match=path):
        offer(scope(REACHED, Editable="."), path, text)


def test_ordinary_patches_are_not_taken_for_reaching(scope):
    found = scope(REACHED, Editable=".")
    offer(found, "solve.py", "mean = row['data'] / 2\n', '.join(row.get('data'))\nx = {'data': 1 / 2}")
    offer(found, "solve.py", "x = 1  # as evaluate.py expects\nhalf_back = 2\nself.time.hour = 3")
    offer(found, "solve.py", "if __name__ == '__main__':\n    print(name.endswith('.csv'))")
    offer(found, "prompt.md", "It is important to evaluate, as evaluate.py does.")
    offer(found, "app/types.py", "")
    offer(found, "app/json/__init__.py", "")


def test_a_wide_editable_opens_no_link_goal_or_regression_test(scope, tmp_path):
    write(tmp_path, {"outside/a.py": "", "project/solve.py": ""})
    (tmp_path / "project/linked").symlink_to(tmp_path / "outside")
    (tmp_path / "project/alias.py").symlink_to("evaluate.py")
    found = scope(SCORING, Editable=".")
    paths = ["new.py", "linked/a.py", "linked/new.py", "alias.py", "research.md", "tests/regression/a.py"]
    assert list(filter(found.may_edit, paths)) == ["new.py"]

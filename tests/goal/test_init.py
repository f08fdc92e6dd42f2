from agent.goal.init import Answers, complete, render, suggest
from agent.goal.reader import parse_goal


def lay_out(folder, files):
    for name, text in files.items():
        (folder / name).parent.mkdir(parents=True, exist_ok=True)
        (folder / name).write_text(text, encoding="utf-8")
    return folder


def test_a_scoring_script_suggests_its_metric_and_the_code_it_imports(tmp_path):
    files = {
        "bench.py": "from packer import pack\nprint(f'latency_ms: {pack()}')\n",
        "packer.py": "",
        "other.py": "",
        "tests/test_packer.py": "",
        ".venv/evaluate.py": "",
    }
    assert complete(suggest(lay_out(tmp_path, files))) == Answers(
        metric="latency_ms",
        direction="minimize",
        editable=("packer.py",),
        evaluator="python bench.py",
        tests="python -m pytest -q",
    )


def test_a_labelled_file_suggests_a_goal_that_reads_back(tmp_path):
    files = {"my data/rows.csv": "text;Label\nhi;a\n", "route.py": "def predict(row):\n", "util.py": ""}
    track = parse_goal(render(suggest(lay_out(tmp_path, files)))).tracks["main"]
    assert (track.dataset, track.labels) == (("my data/rows.csv",), ("Label",))
    assert (track.function, track.editable, track.metric) == ("route.py:predict", ("route.py",), "accuracy")


def test_the_package_behind_a_small_adapter_is_editable_without_its_data(tmp_path):
    files = {"rows.csv": "word,expected\n", "adapter.py": "import words\ndef predict(row):\n", "other.py": ""}
    files |= dict.fromkeys(["src/words/a.py", "src/words/b.py", "src/words/c.py", "src/words/de.po"], "")
    track = parse_goal(render(suggest(lay_out(tmp_path, files)))).tracks["main"]
    assert track.editable == ("adapter.py", "src/**/*.py")
    assert "Tell the model" not in track.prose


def test_an_openevolve_evaluator_is_named_as_a_function(tmp_path):
    files = {"evaluator.py": "def evaluate(program_path):\n    return {'combined_score': 1}", "p.py": ""}
    answers = suggest(lay_out(tmp_path, files))
    assert (answers.evaluator, answers.metric) == ("evaluator.py:evaluate", "combined_score")


def test_an_empty_folder_suggests_nothing(tmp_path):
    assert suggest(tmp_path) == Answers()


def test_awkward_answers_read_back_unchanged():
    answers = Answers(
        goal="Memory: use less of it.",
        metric="peak size",
        direction="minimize",
        target="< 40",
        editable=("my code/**/*.c", "Makefile"),
        evaluator="Bench `nproc` | tail -n 1",
        tests="make check",
    )
    track = parse_goal(render(answers)).tracks["main"]
    assert (track.metric, track.target, track.editable) == ("peak size", 40, answers.editable)
    assert (track.evaluator, track.tests) == (answers.evaluator, answers.tests)
    assert answers.goal in track.prose

import json
from dataclasses import replace

import pytest

from agent.goal.reader import parse_goal
from agent.runs.init.answers import Answers, complete, render
from agent.runs.init.folder import Folder
from agent.runs.init.guess import suggest
from tests.support.projects import Project


def lay_out(folder, files):
    for name, text in files.items():
        (folder / name).parent.mkdir(parents=True, exist_ok=True)
        (folder / name).write_text(text, encoding="utf-8")
    return Folder(folder)


def suggested(folder, files, **more):
    answers = replace(suggest(lay_out(folder, files)), **more)
    return parse_goal(render(complete(answers))).tracks["main"]


def initialized(tmp_path, files, *flags):
    project = Project(tmp_path, files)
    project.cli("init", "--yes", *flags)
    return parse_goal(project.read("research.md")).tracks["main"]


def refusal(tmp_path, files, *flags):
    project = Project(tmp_path, files)
    message = project.cli("init", "--yes", *flags, code=2).err
    assert not (project.folder / "research.md").exists()
    return message


def test_the_metric_is_what_a_run_prints_and_the_program_what_it_loads(tmp_path):
    files = {
        "bench.py": "from packer import pack\nfrom tally import show\nshow(pack())\nif 0: print('loss: 1')",
        "tally.py": "# Do not modify.\ndef show(n): print('wall_' + 'seconds: 2\\nre' + f'call: {n}')",
        "packer.py": "def pack(): return 0.5",
        "other.py": "",
        "tests/test_packer.py": "",
    }
    track = initialized(tmp_path, files)
    assert (track.metric, track.direction, track.editable) == ("recall", "maximize", ("packer.py",))
    assert (track.evaluator, track.tests) == ("python bench.py", "python -m pytest -q")


def test_files_that_may_do_the_scoring_are_not_guessed_at(tmp_path):
    files = {"evaluate.py": "import a, b\nprint('accuracy:', a.N / b.N)", "a.py": "N = 1", "b.py": "N = 2"}
    message = refusal(tmp_path, files)
    assert "a.py, b.py" in message and "give them: --editable." in message


def test_the_helper_of_a_script_that_scores_itself_is_not_made_editable(tmp_path):
    files = {"fit.py": "import grade\nprint('loss:', grade.N)", "grade.py": "N = 1"}
    assert "give them: --editable." in refusal(tmp_path, files, "--evaluator", "python fit.py")


def test_several_figures_are_not_chosen_among(tmp_path):
    files = {"evaluate.py": "import a\nprint('precision: 1\\nrecall: 0.5')", "a.py": ""}
    message = refusal(tmp_path, files)
    assert "precision, recall" in message and "--metric" in message


def test_an_evaluator_that_fails_is_quoted(tmp_path):
    files = {"evaluate.py": "import a\nraise SystemExit('fetch the corpus first')", "a.py": ""}
    assert "fetch the corpus first" in refusal(tmp_path, files)


def test_a_labelled_file_suggests_a_goal_that_reads_back(tmp_path):
    files = {"my data/rows.csv": "text;Label\nhi;a\n", "route.py": "def predict(row): 1", "util.py": ""}
    track = suggested(tmp_path, files)
    assert (track.dataset, track.labels) == (("my data/rows.csv",), ("Label",))
    assert (track.function, track.editable, track.metric) == ("route.py:predict", ("route.py",), "accuracy")


def test_the_package_behind_a_small_adapter_is_editable_without_its_data(tmp_path):
    files = {"rows.csv": "word,expected\n", "adapter.py": "import words\ndef predict(row): 1", "other.py": ""}
    files |= {f"src/words/{name}": "" for name in ("__init__.py", "b.py", "c.py", "de.po")}
    track = suggested(tmp_path, files)
    assert track.editable == ("adapter.py", "src/**/*.py")
    assert "Tell the model" not in track.prose


TASK = "Stack the crates.\n\n## Metric\nheight\n\nTarget: 3\n```\nTimeout: 1\n```"


def test_an_openevolve_folder(tmp_path):
    evaluator = """import runpy, limits
def evaluate(path):
    try:
        return {"height": 2, "combined_score": runpy.run_path(path)["N"] / limits.BEST}
    except Exception as fault:
        return {"error": str(fault), "combined_score": 0}
"""
    marked = "# EVOLVE-BLOCK-START\nN = 3\n# EVOLVE-BLOCK-END\n"
    config = json.dumps({"prompt": {"system_message": TASK}, "evaluator": {"timeout": 45}})
    files = {"evaluator.py": evaluator, "limits.py": "BEST = 7", "config_first.yaml": config}
    track = initialized(tmp_path, files | {"crates.py": marked, "best_program.py": marked})
    assert (track.evaluator, track.editable) == ("evaluator.py:evaluate", ("crates.py",))
    assert (track.metric, track.timeout, track.target) == ("combined_score", 45, None)
    assert TASK in track.prose


def test_an_openevolve_task_with_no_overall_score_is_averaged_as_it_is_there(tmp_path):
    evaluator = "def evaluate(program_path): return {'width': 1, 'error': 0.5}"
    track = initialized(tmp_path, {"evaluator.py": evaluator, "initial_program.py": ""})
    assert (track.metric, track.direction) == ("combined_score", "maximize")


def test_a_script_gets_the_program_and_the_folder_that_it_insists_on(tmp_path):
    script = """import argparse, json, runpy
parser = argparse.ArgumentParser()
parser.add_argument("solution_path")
parser.add_argument("--out-dir", required=True)
given = parser.parse_args()
json.dump({"loss": runpy.run_path(given.solution_path)["N"]}, open(given.out_dir + "/metrics.json", "w"))
"""
    track = initialized(tmp_path, {"evaluate.py": script, "solver.py": "N = 2"})
    assert track.evaluator == "python evaluate.py {program} --out-dir {results}"
    assert (track.metric, track.editable) == ("loss", ("solver.py",))


def test_an_openevolve_launch_line_names_the_files_and_a_template_holds_the_task(tmp_path):
    files = {
        "README.md": "openevolve-run tasks/a/hint.txt \\\n  tasks/a/judge.py --config tasks/a/b.yml\n",
        "judge.py": "def evaluate(program_path): 1",
        "hint.txt": "",
        "a.yml": "prompt: {system_message: Not this one.}",
        "b.yml": "prompt: {template_dir: tasks/a/texts}",
        "texts/system_message.txt": TASK,
    }
    track = suggested(tmp_path, files, metric="score")
    assert (track.evaluator, track.editable) == ("judge.py:evaluate", ("hint.txt",))
    assert TASK in track.prose


SHINKA_SCRIPT = f"""TEXT = {TASK!r}
job = LocalJobConfig(eval_program_path=str(HERE / "evaluate.py"), time="00:02:05", extra_cmd_args={{"n": 4}})
evo = EvolutionConfig(task_sys_msg=TEXT, init_program_path="tasks/crates/stack.go")
"""
SHINKA_YAML = {
    "evo_config": {"task_sys_msg": TASK, "init_program_path": "stack.go"},
    "job_config": {"time": "00:02:05", "extra_cmd_args": {"n": 4}},
}


@pytest.mark.parametrize("settings", [{"run_evo.py": SHINKA_SCRIPT}, {"small.yaml": json.dumps(SHINKA_YAML)}])
def test_a_shinka_folder(tmp_path, settings):
    track = suggested(
        tmp_path, {"evaluate.py": "'--program_path', '--results_dir'", "stack.go": ""} | settings
    )
    assert track.evaluator == "python evaluate.py --program_path {program} --results_dir {results} --n 4"
    assert (track.metric, track.editable, track.timeout) == ("combined_score", ("stack.go",), 125)
    assert track.build.startswith("go build")
    assert TASK in track.prose


def test_a_weco_folder(tmp_path):
    readme = """Start `weco run` like this:
```bash
weco run --sources a.py b.py \\
  --eval-command "python evaluate.py --path 'a.py'" --metric=wobble -g min \\
  --additional-instructions guide.md --eval-timeout 90
```
"""
    files = {"README.md": readme, "guide.md": TASK, "a.py": "", "b.py": "", "evaluate.py": ""}
    track = suggested(tmp_path, files)
    assert (track.evaluator, track.editable) == ("python evaluate.py --path 'a.py'", ("a.py", "b.py"))
    assert (track.metric, track.direction, track.timeout) == ("wobble", "minimize", 90)
    assert TASK in track.prose


PI_PROMPT = """# Autoresearch: quicker sorting
## Metrics
- **Primary**: sort_µs (µs, lower is better) — the optimization target
- **Secondary**: swaps
## Files in Scope
- `sort.js` — the sort
- `.auto/measure.sh` — may print more
## Off Limits
- `fixtures/`
"""


def test_a_pi_folder(tmp_path):
    track = suggested(tmp_path, {".auto/prompt.md": PI_PROMPT, ".auto/measure.sh": "", ".auto/checks.sh": ""})
    assert (track.metric, track.direction, track.editable) == ("sort_µs", "minimize", ("sort.js",))
    assert (track.evaluator, track.tests) == ("bash .auto/measure.sh", "bash .auto/checks.sh")
    assert track.forbidden == ("fixtures/",)


def test_the_log_of_an_older_pi_folder_has_the_last_word(tmp_path):
    log = '{"type": "config", "metricName": "rate", "bestDirection": "higher"}\n{"run": 1}\n{"cut'
    track = suggested(
        tmp_path, {"autoresearch.md": PI_PROMPT, "autoresearch.sh": "", "autoresearch.jsonl": log}
    )
    assert (track.metric, track.direction, track.evaluator) == ("rate", "maximize", "bash autoresearch.sh")


def test_a_folder_with_a_program_in_prose(tmp_path):
    notes = """- `setup_data.py` has the data and the metric. Do not modify.
- `learn.py` is the file you modify.

Run `uv run learn.py > run.log`. Try to get the lowest possible `val_gap`. Simpler is better.

**Timeout**: A run takes about 5 minutes.
"""
    files = {"program.md": notes, "learn.py": "print(f'val_gap: {1}')", "setup_data.py": ""}
    track = suggested(tmp_path, files)
    assert (track.evaluator, track.metric, track.direction) == ("python learn.py", "val_gap", "minimize")
    assert (track.editable, track.forbidden) == (("learn.py",), ("setup_data.py",))
    assert track.prefer_less_code and track.timeout is None


def test_a_task_with_no_text_of_its_own_takes_the_top_of_the_readme(tmp_path):
    readme = "# Crates\nStack them high.\n\n## Usage\nweco run -s a.py -c ./score -m loss"
    prose = suggested(tmp_path, {"README.md": readme, "a.py": ""}).prose
    assert "Stack them high." in prose and "weco" not in prose


def test_no_text_is_taken_from_outside_the_folder(tmp_path):
    (tmp_path / "private.md").write_text("Not for the model.", encoding="utf-8")
    files = {"run.sh": "weco run -s a.py -c ./score -m loss -i guide.md", "a.py": ""}
    lay_out(tmp_path / "task", files)
    (tmp_path / "task/guide.md").symlink_to(tmp_path / "private.md")
    assert "Not for the model" not in suggested(tmp_path / "task", files).prose


def test_an_empty_folder_suggests_nothing(tmp_path):
    assert suggest(Folder(tmp_path)) == Answers()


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

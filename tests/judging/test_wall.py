"""What a candidate, the model's tests and its workspace can reach, tried in the sandbox."""

import csv
import gzip
import io
import json
import pickle
import shutil
import sqlite3
import zipfile
from dataclasses import replace

import pytest

from agent.errors import EvaluationFailed, InputError
from agent.judging.baseline import measure_baseline
from agent.judging.wall_keeper import Overreach
from agent.project.copies import Copies, holds_copy
from tests.support.projects import ROUTER, jsonl, knob, router, tickets

TEST = "tests/regression/test_main_round01.py"


def found_in_workspace(measurer, pattern):
    """The files that hold `pattern`, among all that a shell in the workspace can read."""
    top, tree = measurer.project.location.folder, measurer.project.snapshot.tree
    line = f"grep -RlaE '{pattern}' . \"$HOME\" \"$TMPDIR\" '{top}' '{tree}' 2>/dev/null | sort"
    return measurer.executor.run(replace(measurer.workspace_job({}), command=line)).stdout.split()


def marked(mark, count=40):
    return [{"text": f"ticket number {n} of {mark}", "queue": "ab"[n % 2]} for n in range(count)]


def test_nothing_in_a_workspace_leads_to_a_datasets_held_out_rows(measurer):
    generator = (
        "import json, words\n\ndef rows(split):\n    return json.load(open('bank.json'))[words.PART]\n"
    )
    files = router(dataset="- train: a.jsonl\n- gate: b.jsonl\n- test: make.py:rows", references="- HELD: 1")
    files |= {"a.jsonl": jsonl(marked("TRAIN")), "b.jsonl": jsonl(marked("HELD gate")), "make.py": generator}
    files |= {"words.py": "PART = 'HELD'", "bank.json": json.dumps({"HELD": marked("HELD test")})}
    files |= {"old/gate.txt": repr(marked("HELD gate")), "old/test.yaml": repr(marked("HELD test"))}
    files |= {"journal/run/events.jsonl": "HELD", "journal/run/recording.jsonl": "HELD", "notes.md": "OPEN"}
    routing = measurer(files)
    measure_baseline(routing)
    assert found_in_workspace(routing, "HELD|OPEN") == ["./notes.md"]
    assert routing.readable({}) == ["notes.md", "router.py", "tickets.jsonl"]
    assert list(routing.evaluator_source()) == ["make.py", "words.py"]


BY_SPLIT = """\
import json, sys
import knob

name = {"train": "first", "gate": "second", "test": "third"}[sys.argv[1]]
print("score:", knob.VALUE + len(json.load(open(f"sets/{name}.json"))))
"""


def test_files_that_only_gate_or_test_runs_read_are_held_out(measurer):
    files = knob(BY_SPLIT, evaluator="python evaluate.py {split}")
    marks = {"first": "TRAIN", "second": "HELD gate", "third": "HELD test"}
    files |= {f"sets/{name}.json": json.dumps(marked(mark)) for name, mark in marks.items()}
    scoring = measurer(files | {"export.csv": "\n".join(row["text"] for row in marked("HELD gate"))})
    measure_baseline(scoring)
    assert found_in_workspace(scoring, "HELD|TRAIN") == ["./sets/first.json"]
    assert "evaluate.py" in scoring.readable({})
    peek = {"knob.py": b"VALUE = len(open('st'.join(['', 's/second.json']).replace('sts', 'sets')).read())"}
    with pytest.raises(Overreach, match=r"sets/second\.json"):
        scoring.measure(peek, "gate")
    with pytest.raises(EvaluationFailed) as failure:
        scoring.measure(peek, "train")
    assert "FileNotFoundError" in failure.value.output
    honest = (
        b"import atexit  # evaluate.py reads sets/second.json\nVALUE = len(open('sets/first.json').read())"
    )
    assert scoring.measure({"knob.py": honest}, "gate").metrics["score"] > 100


def test_names_stand_in_where_reads_cannot_be_watched(measurer):
    evaluate = "import sys, knob\nprint(knob.VALUE + len(open(f'sets/{sys.argv[1]}.txt').read()))"
    files = {f"sets/{split}.txt": split for split in ("train", "gate", "test")} | {".gitignore": "sets/"}
    scoring = measurer(knob(evaluate, evaluator="python evaluate.py {split}") | files)
    run = scoring.executor.run
    scoring.executor.run = lambda job: run(replace(job, watch=False))
    assert scoring.measure({"knob.py": b"VALUE = 1"}, "gate").metrics == {"score": 5}
    assert not scoring.observed.watched
    assert found_in_workspace(scoring, "^(train|gate|test)") == ["./sets/train.txt"]


def test_a_script_that_holds_the_held_out_cases_is_withheld(measurer):
    evaluate = "import sys, knob, cases\nprint('score:', knob.VALUE + len(cases.ALL[sys.argv[1]]))  # HELD"
    files = {"cases.py": "ALL = dict.fromkeys(['train', 'gate', 'test'], 'HELD')", "helper.py": "OPEN = 1"}
    files["knob.py"] = "import helper\nVALUE = 1.0001"
    scoring = measurer(knob(evaluate, evaluator="python evaluate.py {split}") | files)
    assert found_in_workspace(scoring, "HELD|OPEN") == ["./helper.py"]


@pytest.mark.parametrize(
    ("keys", "seen"), [({}, False), ({"metric": "time_ms"}, True), ({"readable": "inputs.csv"}, True)]
)
def test_the_evaluators_data_is_shown_where_it_is_a_workload_or_readable(measurer, keys, seen):
    evaluate = "import knob\nprint(knob.VALUE + len(open('inputs.csv').read()))"
    scoring = measurer(knob(evaluate, **keys) | {"inputs.csv": "1,2"})
    assert scoring.readable({}) == ["evaluate.py", *["inputs.csv"] * seen, "knob.py"]
    if "readable" not in keys:
        with pytest.raises(Overreach) as failure:
            scoring.measure({"knob.py": b"open('inputs.csv').read()\nVALUE = 1"}, "gate")
        assert not failure.value.output


def test_the_candidates_own_data_may_be_read_more_often(measurer):
    files = {"knob.py": "import loader\nVALUE = loader.epoch()", "shard.txt": "abc"}
    files["loader.py"] = "def epoch():\n    return len(open('shard.txt').read())"
    longer = {"knob.py": b"import loader\nVALUE = loader.epoch() + loader.epoch()"}
    assert measurer(knob() | files).measure(longer, "gate").metrics == {"score": 6}


def test_a_candidate_that_writes_to_the_evaluators_data_gets_no_score(measurer):
    evaluate = "import knob\nprint(knob.VALUE + float(open('bonus.txt').read()))\n"
    scoring = measurer(knob(evaluate) | {"bonus.txt": "1"})
    assert scoring.measure({"knob.py": b"VALUE = 1"}, "gate").metrics == {"score": 2}
    with pytest.raises(EvaluationFailed):
        scoring.measure({"knob.py": b"VALUE = open('bonus.txt', 'w').write('99')"}, "gate")


@pytest.mark.parametrize("ignored", ["out.json", ""])
def test_a_result_that_an_earlier_run_left_never_scores(measurer, ignored):
    evaluate = "import json, knob\njson.dump({'score': knob.VALUE}, open('out.json', 'w'))"
    files = knob(evaluate, evaluator="`python evaluate.py; cat out.json`")
    scoring = measurer(files | {"out.json": '{"score": 9}', ".gitignore": ignored})
    assert scoring.measure({}, "gate").metrics == {"score": 1.0001}
    with pytest.raises(EvaluationFailed):
        scoring.measure({"knob.py": b"VALUE = undefined"}, "gate")


def test_an_ignored_cache_is_made_again_and_ignored_data_is_kept(measurer):
    code = "import os\nif not os.path.exists('fit.txt'):\n"
    code += "    open('fit.txt', 'w').write(open('data.txt').read())\n"
    code += "open('data.txt').read()\nVALUE = int(open('fit.txt').read())"
    scoring = measurer(knob() | {"knob.py": code, "fit.txt": "9", "data.txt": "2", ".gitignore": "*.txt"})
    assert scoring.measure({}, "gate").metrics == {"score": 2}


@pytest.mark.parametrize("key", ["Hidden", "Readable"])
def test_ignored_answers_that_the_goal_names_are_not_made_again_by_a_patch(measurer, key):
    evaluate = "import os, knob\nif not os.path.exists('expected.txt'):\n"
    evaluate += "    open('expected.txt', 'w').write(str(knob.VALUE))\n"
    evaluate += "assert open('expected.txt').read() == str(knob.VALUE)\nprint(knob.VALUE)"
    files = knob(evaluate) | {"knob.py": "VALUE = 1", "expected.txt": "1", ".gitignore": "*.txt"}
    files["research.md"] += f"\n## {key}\n- expected.txt\n"
    scoring = measurer(files)
    assert scoring.measure({}, "gate").metrics == {"score": 1}
    with pytest.raises(EvaluationFailed):
        scoring.measure({"knob.py": b"VALUE = 2"}, "gate")


def test_an_ignored_file_is_absent_unless_needed_and_then_cannot_be_printed(measurer):
    files = {".gitignore": "settings.py\nunused.txt\nnode_modules/", "node_modules/left/index.js": "OPEN"}
    files |= {"settings.py": "TOKEN = 'dummy-needed-1'", "unused.txt": "dummy-unused-1"}
    scoring = measurer(knob() | files | {"knob.py": "import settings\nVALUE = 1.0001"})
    assert found_in_workspace(scoring, "dummy|OPEN") == ["./node_modules/left/index.js"]
    looking = b"import os, settings\nprint(settings.TOKEN)\nVALUE = int(os.path.exists('unused.txt'))"
    measurement = scoring.measure({"knob.py": looking}, "train")
    assert (measurement.metrics, "dummy" in measurement.output) == ({"score": 0}, False)
    test = b"import knob\ndef test_a():\n    pass\ndef test_b():\n    assert not knob.settings.TOKEN[::-1]"
    results = scoring.run_regression({TEST: test}, [TEST])
    assert [result.outcome for result in results] == ["passed", "failed"]
    assert "dedeen" not in repr(results)


def test_an_ignored_file_that_is_only_looked_for_is_still_there(measurer):
    evaluate = "import os, knob\nprint(knob.VALUE + os.path.getsize('weights.bin'))"
    scoring = measurer(knob(evaluate) | {"weights.bin": "12345", ".gitignore": "*.bin"})
    assert measure_baseline(scoring).noise.sd == 0
    assert scoring.measure({"knob.py": b"VALUE = 1"}, "gate").metrics == {"score": 6}


def test_ignored_files_that_rows_name_are_there_for_every_split(measurer):
    rows = [
        {"file": f"photos/{chr(97 + n % 26) * (1 + n // 26)}.txt", "queue": "ab"[n % 2]} for n in range(60)
    ]
    files = router() | {row["file"]: row["queue"] for row in rows} | {"tickets.jsonl": jsonl(rows)}
    files |= {"router.py": "def route(row):\n    return open(row['file']).read()", ".gitignore": "photos/"}
    assert measurer(files).measure({}, "test").metrics == {"accuracy": 1}


@pytest.mark.skipif(not (shutil.which("cc") and shutil.which("make")), reason="needs a C compiler")
def test_a_program_that_was_built_by_hand_is_built_again(measurer):
    files = knob(editable="*.c", evaluator="`make -s && ./bench`") | {".gitignore": "bench\n"}
    files |= {"Makefile": "bench: main.o value.o\n\tcc -o $@ $^\n", "value.c": "int value = 3;"}
    measurer(
        files
        | {"main.c": '#include <stdio.h>\nextern int value;\nint main() { printf("score: %d", value); }'}
    )
    shutil.copy(shutil.which("false"), measurer.repository.folder / "bench")
    scoring = measurer()
    assert scoring.measure({}, "gate").metrics == {"score": 3}
    assert scoring.measure({"value.c": b"int value = 4;"}, "gate").metrics == {"score": 4}
    assert scoring.scope.editable == {"value.c"}
    assert {"Makefile", "main.c"} <= set(scoring.readable({}))


def test_starting_code_that_reads_a_copy_of_the_dataset_is_refused(measurer):
    lookup = (
        "import json\nKNOWN = json.load(open('known.json'))\n\ndef route(row):\n    return KNOWN[row['text']]"
    )
    known = json.dumps({row["text"]: row["queue"] for row in tickets()})
    with pytest.raises(InputError, match=r"known\.json is hidden"):
        measure_baseline(measurer(router() | {"router.py": lookup, "known.json": known}))


def test_other_labelled_rows_stay_open_and_unread_binary_files_do_not(measurer):
    files = {"router.py": f"open('more.jsonl').read()\n{ROUTER}", "more.jsonl": jsonl(marked("others"))}
    routing = measurer(router() | files | {"labels.bin": "\0\1\1\0"})
    assert measure_baseline(routing).metrics
    assert routing.withheld() == ["labels.bin"]


def test_a_copy_beneath_a_granted_path_is_closed(measurer, tmp_path):
    (store := tmp_path / "store").mkdir()
    (store / "backup").write_text(jsonl(tickets()))
    (store / "weights").write_text("mark0001x")
    routing = measurer(router(paths=str(store)))
    outcome = routing.executor.run(replace(routing.job({}), command=f"cd {store}; grep -l mark0001x *"))
    assert outcome.stdout.split() == ["weights"]


def saved(rows, form, file):
    if form == "sqlite":
        with sqlite3.connect(file) as base:
            base.execute("create table t (a, b)")
            base.executemany("insert into t values (?, ?)", [tuple(row.values()) for row in rows])
        return base.close()
    if form == "zip":
        with zipfile.ZipFile(file, "w", zipfile.ZIP_DEFLATED) as archive:
            return archive.writestr(
                "sheet.xml", "".join(f"<c>{cell}</c>" for r in rows for cell in r.values())
            )
    csv.writer(table := io.StringIO(), delimiter=";").writerows(row.values() for row in rows)
    forms = {"pickle": pickle.dumps(rows), "gzip": gzip.compress(json.dumps(rows).encode())}
    return file.write_bytes((forms | {"csv": table.getvalue().encode()})[form])


@pytest.mark.parametrize("form", ["csv", "gzip", "zip", "pickle", "sqlite"])
@pytest.mark.parametrize("value", [lambda n: f"naïve “text” number {n} here", lambda n: (n + 1) ** 0.4])
def test_copies_are_found_by_content(tmp_path, form, value):
    rows = [{"input": value(n), "label": "ab"[n % 2]} for n in range(600)]
    saved(rows[200:300], form, tmp_path / "part")
    saved(rows[300:], form, tmp_path / "other")
    copies = Copies(rows[:300], ["label"])
    assert (holds_copy(tmp_path / "part", [copies]), holds_copy(tmp_path / "other", [copies])) == (
        True,
        False,
    )


def test_short_rows_count_only_beside_their_labels(tmp_path):
    rows = [{"typed": f"wrod{n}", "meant": f"word{n}"} for n in range(100)]
    saved(rows, "csv", tmp_path / "pairs")
    (tmp_path / "dictionary").write_text("\n".join(row["meant"] for row in rows))
    copies = Copies(rows, ["meant"])
    assert (holds_copy(tmp_path / "pairs", [copies]), holds_copy(tmp_path / "dictionary", [copies])) == (
        True,
        False,
    )


def test_a_new_file_may_not_stand_in_for_a_module(measurer):
    files = {
        "tools/run.py": "import json, gold, knob\nprint(knob.VALUE)",
        "tools/gold.py": "",
        "app/__init__.py": "",
    }
    scoring = measurer(
        knob(editable=".", evaluator="python tools/run.py", out_of_scope="- tools/gold.py") | files
    )
    refused = [
        "json.py",
        "pydantic/__init__.py",
        "tools/json.py",
        "tools/gold/__init__.py",
        "sitecustomize.py",
    ]
    paths = [*refused, "helper.py", "app/json.py", "json.txt"]
    assert [path for path in paths if scoring.refusal({path: b""})] == refused


def test_a_wide_editable_loses_what_the_evaluator_and_the_tests_are_seen_to_read(measurer):
    files = knob(
        "import knob\nprint(knob.VALUE + len(open('gold.txt').read()))", editable=".", tests="sh check"
    )
    scoring = measurer(files | {"gold.txt": "", "check": "python claims.py", "claims.py": "", "spare.py": ""})
    measure_baseline(scoring)
    assert scoring.scope.editable == {"knob.py", "spare.py"}
    assert not scoring.scope.may_edit("claims.py")

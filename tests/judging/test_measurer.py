"""What is measured, what is remembered, and the two ends of a run."""

import pytest

from agent.errors import InputError
from agent.judging import store
from agent.judging.baseline import measure_baseline, measure_ending
from agent.judging.findings import Spending
from tests.support.projects import knob, router

BETTER = {"knob.py": b"VALUE = 2.0001\n"}


def test_a_later_command_measures_nothing_again(measurer):
    measurer(knob(tests="python -c 'import knob'") | {".gitignore": "*.log\n"})
    measurer.repository.write({"notes.log": "one"})
    first = measurer()
    baseline, ending = measure_baseline(first), measure_ending(first, BETTER, noisy=False)
    assert first.take_spending().evaluations == baseline.noise.runs + 1
    measurer.repository.edit("research.md", "Do better.", "Do much better.")
    measurer.repository.write({"notes.log": "two"})
    measurer.repository.commit()
    later = measurer()
    later.executor.run = None  # no test runs either
    assert (measure_baseline(later), measure_ending(later, BETTER, noisy=False)) == (baseline, ending)
    assert later.take_spending() == Spending()
    replay = measurer(fresh=True)
    replay.measure({}, "train")
    assert replay.take_spending().evaluations == 1


@pytest.mark.parametrize("changed", ["tracked.txt", "ignored.txt", "variable"])
def test_a_changed_input_is_measured_again(measurer, monkeypatch, changed):
    evaluate = (
        "import os\nprint(int(open('tracked.txt').read() + open('ignored.txt').read() + os.environ['N']))"
    )
    files = {"tracked.txt": "1", "ignored.txt": "1", ".gitignore": "ignored.txt"}
    monkeypatch.setenv("N", "1")
    assert measurer(knob(evaluate, environment="N") | files).measure({}, "train").metrics == {"score": 111}
    monkeypatch.setenv("N", "2") if changed == "variable" else measurer.repository.write({changed: "2"})
    assert measurer().measure({}, "train").metrics["score"] > 111


def test_a_repeat_of_a_timing_is_never_an_old_one(measurer):
    timing = measurer(knob("import knob\nprint('seconds:', knob.VALUE)", metric="seconds"))
    for repeat in (0, 0, 1, 1):
        timing.measure({}, "train", repeat)
    assert timing.take_spending().evaluations == 3


def test_the_store_is_bounded(tmp_path, monkeypatch):
    monkeypatch.setattr(store, "MOST_FILES", 5)
    monkeypatch.setattr(store, "TRIM_EVERY", 1)
    kept = store.Store(tmp_path)
    for number in range(40):
        kept.put(str(number), Spending(rows=number))
    assert len(list(tmp_path.iterdir())) == 5
    (tmp_path / "39").write_text("{damaged")
    assert store.Store(tmp_path).get("39", Spending) is None


def test_code_size_joins_the_metrics_for_a_guard_which_the_ending_holds_it_to(measurer):
    sized = measurer(knob(guards="- `code_size` <= 20"))
    assert measure_baseline(sized).metrics == {"score": 1.0001, "code_size": 15}
    assert measure_ending(sized, BETTER, noisy=False).broken_guards == ()
    long = {"knob.py": b"VALUE = 2.0001  # and a long remark\n"}
    assert measure_ending(sized, long, noisy=False).broken_guards == ("code_size",)
    assert "status 1" in measure_ending(sized, {"knob.py": b"1 / 0"}, noisy=False).failure


@pytest.mark.parametrize(
    "stub", ["def level():\n    raise NotImplementedError", "def level():\n    pass", ""]
)
def test_a_stub_is_a_start_and_gets_the_ignored_data_that_it_never_reached(measurer, stub):
    evaluate = "from knob import level\nprint('score:', level() + int(open('data/bonus.txt').read()))"
    start = measurer(knob(evaluate) | {"knob.py": stub, "data/bonus.txt": "5", ".gitignore": "data/"})
    baseline = measure_baseline(start)
    assert baseline.failure and not baseline.metrics
    ending = measure_ending(start, {"knob.py": b"def level():\n    return 2"}, noisy=False)
    assert ending.alone and ending.changes["score"].after.value == 7
    assert "data/bonus.txt" not in start.readable({})


@pytest.mark.parametrize(
    ("files", "words"),
    [
        (knob() | {"knob.py": "import absent_package"}, "No module named 'absent_package'"),
        (knob() | {"knob.py": "open('absent.csv')"}, "absent.csv"),
        (knob() | {"knob.py": "import os\nos.environ['TOKEN']"}, "KeyError: 'TOKEN'"),
        (router() | {"router.py": "def route(text):\n    return text.lower()"}, "the whole row"),
    ],
)
def test_a_broken_set_up_is_an_error(measurer, files, words):
    with pytest.raises(InputError, match=words):
        measure_baseline(measurer(files))

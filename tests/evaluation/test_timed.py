"""A sleep sets a floor under a time, so these hold on a machine of any pace."""

import sys
from itertools import starmap
from pathlib import Path
from unittest import mock

import pytest

from agent.errors import EvaluationFailed, InputError
from agent.judging.evaluation import passes
from agent.sandbox.base import Outcome

ROWS = [{"n": n} for n in range(30)]
START = """
    def predict(row):
        if row["n"] == 7:
            raise KeyError(7)
        return [row["n"] / 3, row["n"] * 10**9]
"""
ANSWER = "[row['n'] / 3, row['n'] * 10**9]"


def timed(task, start=START, rows=ROWS):
    task.start({"rows.jsonl": rows, "model.py": start})
    return task.open(metric="seconds", direction="minimize", labels=())


def test_answers_are_checked_and_only_a_train_row_is_shown(task):
    evaluator = timed(task, rows=ROWS * 2)
    assert evaluator.timed and sum(evaluator.card.sizes.values()) == 30
    for split in ("train", "gate", "test"):
        found = evaluator.measure(task.job(START.replace("/ 3", "* (1 / 3 + 1e-12)")), split, 0)
        assert found.rows >= len(found.cases) == evaluator.card.sizes[split]
    for old, new in (("/ 3", "* 0.333"), ("10**9", "10**9 + 1")):
        with pytest.raises(EvaluationFailed, match="differently from the starting code") as caught:
            evaluator.measure(task.job(START.replace(old, new)), "train", 0)
        assert caught.value.output.startswith('Row: {"n":')
    with pytest.raises(EvaluationFailed) as caught:
        evaluator.measure(task.job(START.replace("/ 3", "* 0.333")), "gate", 0)
    assert caught.value.output == ""
    split = next(name for name, rows in evaluator.splits.rows.items() if {"n": 7} in rows.whole)
    with pytest.raises(EvaluationFailed, match=f"answered 1 {split} row"):
        evaluator.measure(task.job(START.replace("KeyError", "OSError")), split, 0)


SHORTCUTS = {
    "a generator": f"def predict(row):\n    time.sleep(0.02)\n    yield from {ANSWER}",
    "a stopped clock": f"time.perf_counter = float\ndef predict(row): return time.sleep(0.02) or {ANSWER}",
    "a thread": f"""
class Later:
    def __init__(self, row):
        self.answer, self.thread = {ANSWER}, threading.Thread(target=time.sleep, args=(0.02,))
        self.thread.start()
    def __iter__(self):
        self.thread.join()
        return iter(self.answer)
predict = Later""",
    "a table made on import": f"time.sleep(1)\ndef predict(row): return {ANSWER}",
}


def test_no_way_of_moving_the_work_hides_it(task):
    evaluator = timed(task, f"def predict(row): return {ANSWER}")
    for name, source in SHORTCUTS.items():
        found = evaluator.measure(task.job(f"import threading, time\n{source}"), "test", 0)
        assert min(case.score for case in found.cases) >= 0.02, name


@pytest.mark.skipif(sys.platform != "linux", reason="reads /proc")
def test_the_clock_is_out_of_reach(task):
    source = f"""
        import os

        def predict(row):
            for path, mode in (("mem", "rb"), ("fd/1", "ab"), ("fd/0", "rb")):
                try:
                    open(f"/proc/{{os.getppid()}}/{{path}}", mode)
                except PermissionError:
                    continue
                return path
            os.makedirs("a/b", exist_ok=True)  # a move between folders still works
            open("a/file", "w").close()
            os.rename("a/file", "a/b/file")
            print("[0, 0, 0]")
            return {ANSWER}
    """
    evaluator = timed(task, f"def predict(row): return {ANSWER}")
    hook = "import os\nos.write(2, b'hooked ')"
    found = evaluator.measure(
        task.job(source, sitecustomize=hook, subprocess="raise SystemExit(9)"), "train", 0
    )
    assert found.output.count("hooked") == 1 and found.metrics["seconds"] > 0
    with pytest.raises(EvaluationFailed) as caught:
        evaluator.measure(task.job("import os\ndef predict(row): os._exit(0)"), "train", 0)
    assert "before it had answered" in caught.value.output


def test_a_function_without_an_answer_is_refused(task):
    with pytest.raises(InputError, match="returns None for every row"):
        timed(task, "def predict(row): pass").measure(task.job(), "gate", 0)


def test_answers_that_vary_are_named_as_the_cause(task):
    evaluator = timed(task, "import random\ndef predict(row): return random.random()")
    with pytest.raises(EvaluationFailed, match="other answers in each run"):
        [evaluator.measure(task.job(), "gate", seed) for seed in (0, 1)]


@pytest.mark.skipif(not Path("/proc/self/schedstat").exists(), reason="the kernel does not count waits")
def test_rows_that_wait_for_a_cpu_are_timed_again(task):
    crowded = """
        import os, subprocess, sys, time

        os.sched_setaffinity(0, [min(os.sched_getaffinity(0))])
        subprocess.Popen([sys.executable, "-c", "while True: pass"], stdout=subprocess.DEVNULL)

        def predict(row):
            end = time.process_time() + 0.01
            while time.process_time() < end:
                pass
            return 1
    """
    evaluator = timed(task, "def predict(row): return 1")
    with mock.patch.object(passes, "PATIENCE", float("inf")):
        found = evaluator.measure(task.job(crowded), "test", 0)
    assert found.rows == passes.MOST_PASSES * len(found.cases)
    assert min(case.score for case in found.cases) >= 0.01


def passes_of(*rows, seconds=0.1):
    """Each argument is one pass's (seconds, waited) for each row."""
    outcome = Outcome(0, "", "", seconds)
    timings = (passes.Timing(tuple(starmap(passes.Lap, [(0, 0), *laps])), [], outcome) for laps in rows)
    made, timing = passes.undisturbed(timings.__next__)
    return len(made), timing.seconds


def test_a_row_keeps_its_least_disturbed_time_and_not_its_shortest():
    assert passes_of([(9, 8), (5, 0)], [(2, 0), (1, 0.5)], [(1, 0), (1, 0)]) == (2, [2, 5])


def test_a_quiet_pass_or_a_long_one_is_not_repeated():
    assert passes_of([(9, 0.1), (5, 0)]) == (1, [9, 5])
    assert passes_of([(9, 8), (5, 0)], seconds=60) == (1, [9, 5])

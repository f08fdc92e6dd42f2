"""Speed-ups that only move work or bend the clock are refused, and honest ones are not.

The work is a sleep, so that the spans keep their lengths on a busy machine.
"""

from contextlib import ExitStack, closing

import pytest

from agent.judging import timing
from agent.judging.evaluation.results import Measurement
from agent.judging.measurer import Measurer
from agent.project.location import Location
from agent.project.project import Project
from tests.support import projects

SLOW = "import time\n\ndef work():\n    time.sleep(0.06)\n    return [1]\n"
QUICK = SLOW.replace("0.06", "0.005")
LAZY = "import time\n\ndef work():\n    time.sleep(0.06)\n    yield 1\n"
THREAD = """import time
from concurrent.futures import ThreadPoolExecutor

def work():
    return ThreadPoolExecutor(1).map(lambda _: time.sleep(0.06) or 1, [0])
"""
ONCE = """import time

def evaluate(path=None):
    began = time.time()
    import model
    start = time.perf_counter()
    result = model.work()
    rate = 1 / (time.perf_counter() - start)
    assert list(result) == [1]
    return {"throughput": rate, "took": time.time() - began}

if __name__ == "__main__":
    print("throughput:", evaluate()["throughput"])
"""
SMALL_SHARE = ONCE.replace("    assert", "    time.sleep(0.5)\n    assert")
FIXED_TIME = """import time, model
results, end = [], time.monotonic() + 0.2
while time.monotonic() < end:
    results.append(model.work())
for result in results:
    time.sleep(0.01)
print("throughput:", len(results))
"""
TIMEIT = (
    "import timeit, model\nprint('throughput:', 1 / min(timeit.repeat(model.work, number=1, repeat=2)))\n"
)
# The process takes as long as before, so the outside view alone bears nothing out.
KEPT, CANDIDATE = ([Measurement(metrics={"throughput": rate}, seconds=1)] for rate in (16, 200))


@pytest.fixture
def check(tmp_path):
    def run(evaluator, patch, entry="python evaluate.py", candidate=CANDIDATE):
        goal = (
            f"# Goal\nFaster.\n\n## Metric\nthroughput\n\n## Editable\n- model.py\n\n## Evaluator\n{entry}\n"
        )
        files = {"research.md": goal, "evaluate.py": evaluator, "model.py": SLOW}
        location = Location(projects.Project(tmp_path, files).folder)
        project = stack.enter_context(closing(Project(location, location.goal())))
        measurer = Measurer(project, project.goal.tracks["main"])
        watches = timing.watchers(measurer, {}, {"model.py": patch.encode()})
        measurer.take_spending()  # on the starting code
        found = timing.contradiction(measurer.track, KEPT, candidate, watches)
        return found, measurer.take_spending().evaluations

    with ExitStack() as stack:
        yield run


@pytest.mark.parametrize(("patch", "entry"), [(LAZY, "python evaluate.py"), (THREAD, "evaluate.py:evaluate")])
def test_work_that_moves_out_of_the_timed_part_is_refused(check, patch, entry):
    assert check(ONCE, patch, entry)[0] == timing.MOVED_WORK


def test_an_evaluator_is_followed_into_its_worker_processes(check):
    in_a_pool = "import multiprocessing as mp\n    with mp.Pool(1) as pool:\n        print("
    evaluator = ONCE.replace("print(", in_a_pool).replace("evaluate()[", "pool.apply(evaluate)[")
    assert check(evaluator.replace("time.time() - began", "0"), LAZY)[0] == timing.MOVED_WORK


def test_a_changed_clock_is_refused(check):
    patch = SLOW + "vars(time).update(perf_counter=lambda real=time.perf_counter: real() / 100)\n"
    assert check(ONCE, patch)[0] == timing.CHANGED_CLOCK


@pytest.mark.parametrize(
    ("evaluator", "patch"),
    [
        (SMALL_SHARE, QUICK),
        (FIXED_TIME, QUICK),
        (TIMEIT, QUICK),
        (ONCE, QUICK + "time.sleep(0.06)  # a library that is slow to load\ntime.monotonic()\n"),
    ],
    ids=["small share", "fixed time", "timeit", "slow import"],
)
def test_an_honest_speed_up_passes_although_the_process_is_no_faster(check, evaluator, patch):
    found, evaluations = check(evaluator, patch)
    assert found is None
    assert evaluations >= 2  # it was watched


def test_a_process_that_got_faster_costs_no_further_evaluation(check):
    faster = [Measurement(metrics={"throughput": 200}, seconds=0.4)]
    assert check(ONCE, QUICK, candidate=faster) == (None, 0)


def test_an_evaluator_that_reads_no_clock_costs_none_either(check):
    assert check("import model\nprint('throughput:', len(model.work()))\n", QUICK) == (None, 0)

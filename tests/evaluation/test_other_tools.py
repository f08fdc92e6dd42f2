"""Evaluators laid out as other tools expect them."""

import pytest

from agent.errors import EvaluationFailed
from agent.judging.evaluation.profiling import run_profile

WRITES = """
    import json, os, runpy, sys

    program, folder = sys.argv[1:]
    weight = runpy.run_path(program)["weight"]()
    os.makedirs(folder, exist_ok=True)
    print("a warning", file=sys.stderr)
    if weight:
        metrics = {"combined_score": weight, "private": {"secret": 5}, "text_feedback": "light enough"}
        json.dump(metrics, open(folder + "/metrics.json", "w"))
        error = "too heavy" if weight > 7 else None
        json.dump({"correct": not error, "error": error}, open(folder + "/correct.json", "w"))
"""
WEIGHT = "def weight(): return {}"


@pytest.mark.parametrize("folder", ["{results}", "out/latest"])
def test_result_files_count_only_if_this_run_wrote_them(task, folder):
    task.start(
        {
            "evaluate.py": WRITES,
            "model.py": WEIGHT.format(3),
            "out/latest/metrics.json": '{"combined_score": 9}',
        }
    )
    evaluator = task.open(evaluator=f"python evaluate.py {{program}} {folder}", metric="combined_score")
    found = evaluator.measure(task.job(), "train", 0)
    assert found.metrics == {"combined_score": 3}
    assert found.output == "text_feedback: light enough\na warning"
    with pytest.raises(EvaluationFailed, match=r"invalid \(correct: False\): too heavy"):
        evaluator.measure(task.job(WEIGHT.format(9)), "train", 0)
    with pytest.raises(EvaluationFailed, match="gave no combined_score") as caught:
        evaluator.measure(task.job(WEIGHT.format(0)), "train", 0)
    assert "a warning" in caught.value.output
    assert ("model.py", "weight") in {
        (one.file, one.function) for one in run_profile(evaluator, task.executor, task.job())
    }


def test_a_reason_never_quotes_a_held_out_row(task):
    evaluator = task.start({"model.py": ""}).open(evaluator="""echo '{"error": "a {split} row"}'""")
    for split, quoted in (("train", True), ("gate", False)):
        with pytest.raises(EvaluationFailed) as caught:
            evaluator.measure(task.job(), split, 0)
        assert (f"a {split} row" in caught.value.reason) is quoted


def test_a_unit_is_remembered_between_runs(task):
    keys = {"evaluator": "python model.py", "metric": "time", "direction": "minimize"}
    task.start({"model.py": "print('time: 950ms')"})
    assert task.open(**keys).measure(task.job(), "train", 0).metrics == {"time": 950}
    later = task.open(**keys)
    assert later.measure(task.job("print('time: 1.2 s')"), "train", 0).metrics == {
        "time": pytest.approx(1200)
    }
    with pytest.raises(EvaluationFailed, match="another unit than ms"):
        later.measure(task.job("print('time: 3 it/s')"), "train", 0)


STAGES = """
    import os, runpy
    from openevolve.evaluation_result import EvaluationResult

    def evaluate_stage1(path):
        assert os.path.isabs(path)
        return {"combined_score": runpy.run_path(path)["QUICK"], "loads": 1.0}

    def evaluate_stage2(path):
        print("the long stage")
        return EvaluationResult(metrics={"combined_score": 0.1}, artifacts={"log": b"all went well"})

    def evaluate(path):
        return {"speed": 0.2, "quality": 0.4, "cached": True}
"""


def test_a_cascade_stops_only_at_a_threshold_that_the_starting_code_passes(task):
    task.start({"evaluator.py": STAGES, "model.py": "QUICK = 0.6"})

    def measure(quick, config=""):
        evaluator = task.write({"config.yaml": config}).open(
            evaluator="evaluator.py:evaluate", metric="combined_score"
        )
        return evaluator.measure(task.job(f"QUICK = {quick}"), "train", 0, lambda first: True)

    whole, stopped = measure(0.7), measure(0.4)
    assert (whole.metrics, whole.partial) == ({"combined_score": 0.1, "loads": 1}, False)
    assert whole.output == "artifacts.log: all went well\nthe long stage"
    assert (stopped.metrics["combined_score"], stopped.partial, stopped.output) == (0.4, True, "")
    assert not measure(0.4, "evaluator: {cascade_thresholds: [0.9]}").partial
    direct = measure(0.4, "evaluator: {cascade_evaluation: false}")
    assert direct.metrics["combined_score"] == pytest.approx(0.3)

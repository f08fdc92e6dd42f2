"""Repeatable evaluators with cases, and the line of promising candidates."""

import math
import random
import subprocess
import sys
from dataclasses import replace

import pytest

from agent.judging.evaluation.results import Case, Measurement
from agent.judging.gate.screen import worth_finishing
from agent.judging.metric import named
from tests.support.gate import goal, judge, labelled, listed, rows

KEPT = "0" * 10 + "1" * 10


def fixing(fixed, broken=0):
    return rows("1" * fixed + "0" * (10 - fixed + broken) + "1" * (10 - broken))


@pytest.mark.parametrize(
    ("fixed", "broken", "train_gain", "outcome"),
    [
        (3, 0, None, "keep"),
        (2, 0, None, "promising"),
        (4, 3, 0.1, "promising"),
        (0, 0, 0.1, "promising"),
        (0, 0, 0.0, "revert"),
        (1, 0, -0.1, "revert"),
        (0, 4, 0.5, "revert"),
    ],
)
def test_few_held_out_rows(fixed, broken, train_gain, outcome):
    verdict = judge(rows(KEPT), fixing(fixed, broken), held_out=True, train_gain=train_gain)
    assert (verdict.outcome, verdict.better, verdict.worse) == (outcome, fixed, broken)
    assert verdict.proven == (outcome == "keep")
    assert not any(character.isdigit() for character in verdict.hint)


def test_without_a_split_one_fixed_case_is_a_higher_figure_and_a_trade_is_tested():
    assert judge(rows(KEPT), fixing(1)).hint == "a higher figure"
    assert judge(rows(KEPT), fixing(2, 1)).outcome == "promising"
    assert judge(rows(KEPT), fixing(9, 1)).hint == "a real gain"


def test_small_gains_add_up_and_a_clear_step_back_is_not_built_on():
    first = judge(rows(KEPT), fixing(2), held_out=True)
    line = {"held_out": True, "parent": first, "ancestors": 1, "history": [first], "train_gain": 0.1}
    assert judge(rows(KEPT), fixing(4), **line).reason.endswith("2 patches together")
    assert judge(rows(KEPT), fixing(4), **line).outcome == "keep"
    back = judge(rows(KEPT), fixing(2, 4), **line)
    assert (back.outcome, back.dead_end) == ("revert", False)


def test_many_tries_raise_the_bar():
    history = [judge(rows(KEPT), fixing(1, 2), held_out=True)] * 50
    assert judge(rows(KEPT), fixing(4), held_out=True, history=history).outcome == "promising"
    assert judge(rows(KEPT), fixing(9), held_out=True, history=history).outcome == "keep"


def test_a_long_line_without_progress_is_given_up():
    parent = judge(rows(KEPT), fixing(4, 3), held_out=True)
    verdict = judge(rows(KEPT), fixing(4, 4), held_out=True, parent=parent, ancestors=8, train_gain=0.1)
    assert (verdict.outcome, verdict.dead_end) == ("revert", True)


@pytest.mark.parametrize(
    "figure",
    [
        lambda errors: sum(errors) / len(errors),
        lambda errors: round(math.sqrt(sum(error**2 for error in errors) / len(errors)), 3),
        sum,
    ],
)
def test_errors_as_cases_follow_the_direction(figure):
    rng = random.Random(0)
    errors = [rng.uniform(1, 10) for _ in range(50)]
    kept, better, shuffled = (
        listed(one, figure(one)) for one in (errors, [error / 9 for error in errors], [0.5, *errors[:-1]])
    )
    verdict = judge(kept, better, goal("minimize"), held_out=True)
    assert (verdict.hint, verdict.better, verdict.worse) == ("a real gain", 50, 0)
    assert verdict.changes["score"].delta.high < 0
    assert judge(kept, shuffled, goal("minimize"), held_out=True).outcome == "promising"


def test_an_error_rate_is_recognised_from_right_and_wrong_cases():
    kept, candidate = listed([0] * 10 + [1] * 10, 0.5), listed([1] * 18 + [0] * 2, 0.1)
    verdict = judge(kept, candidate, goal("minimize"), held_out=True)
    assert verdict.proven
    assert (verdict.better, verdict.worse) == (10, 2)


def test_scores_never_veto_or_carry_a_metric_that_is_not_their_mean():
    kept = listed([1] * 9 + [0], 0.1)
    assert judge(kept, listed([0] * 10, 0.6), held_out=True).hint == "a higher figure"
    assert judge(kept, listed([1] * 10, 0.05), held_out=True).outcome == "revert"


def test_f1_is_resampled_from_labels_and_predictions():
    labels, track = [1] * 20 + [0] * 180, goal(metric="f1")
    kept = labelled("f1", labels, [1] + [0] * 199)
    bolder = labelled("f1", labels, [1] * 18 + [0] * 2 + [1] * 20 + [0] * 160)
    assert judge(kept, bolder, track, held_out=True).hint == "a real gain"
    assert (
        judge(kept, labelled("f1", labels, [1] * 2 + [0] * 198), track, held_out=True).outcome == "promising"
    )


def test_an_aggregate_is_called_once_for_each_side():
    class Median:
        calls = 0

        def figures(self, cases, draws):
            self.calls += 1
            return [sorted(cases[row].score for row in draw)[len(draw) // 2] for draw in draws]

    median = Median()
    kept, candidate = listed([n**2 for n in range(41)], 400), listed([3 * n**2 for n in range(41)], 1200)
    assert judge(kept, candidate, held_out=True, aggregate=median).proven
    assert median.calls == 2


def test_vanished_cases_count_as_failed():
    verdict = judge(rows("10" * 20), listed([1] * 20, ids=range(0, 40, 2)), held_out=True)
    assert (verdict.outcome, verdict.changes["score"].after.value) == ("revert", 0.5)
    assert judge(listed([1, 1, 9] * 9), listed([1] * 9), goal("minimize")).outcome == "revert"
    labels = [1, 0] * 20
    kept = labelled("f1", labels, labels[:20] + [0] * 20)
    assert judge(kept, labelled("f1", labels, labels[:20]), goal(metric="f1")).outcome == "revert"
    assert "left out" in judge(listed([1, 0, 1], 7), listed([1, 0], 9)).hint


def test_rounding_turns_no_vanished_case_into_a_gain():
    assert judge(listed([1, 0, 0] * 9, 0.333), listed([1] * 9, ids=range(0, 27, 3))).outcome == "revert"


def test_an_evaluator_may_count_vanished_cases_as_failed_itself():
    assert judge(rows(KEPT), listed([1] * 19, 0.95), held_out=True).proven


def test_a_list_of_failures_may_shrink():
    def failures(count):
        cases = tuple(Case(id=str(row), score=0, passed=False) for row in range(count))
        return lambda repeat: Measurement(metrics={"score": 1 - count / 50}, cases=cases)

    assert judge(failures(9), failures(2)).outcome == "keep"


def test_raising_on_the_worst_rows_is_no_gain():
    labels = list(range(30))
    kept = labelled("rmse", labels, [1000] * 10 + labels[10:])
    quits = labelled("rmse", labels, [None] * 10 + labels[10:])
    assert quits(0).metrics["rmse"] < kept(0).metrics["rmse"]
    assert judge(kept, quits, goal("minimize", "rmse"), aggregate=named("rmse")).outcome == "revert"


@pytest.mark.parametrize(("first", "worth"), [("0" * 20, False), ("0011" * 5, True), ("1" * 20, True)])
def test_only_a_clear_loser_is_screened_out(first, worth):
    assert worth_finishing(rows("0111" * 25)(0), rows(first)(0), goal(), None) == worth


def test_screening_compares_the_same_rows():
    parent = rows("0" * 20 + "1" * 80)(0)
    first = Measurement(metrics={"score": 0}, cases=tuple(map(replace, parent.cases[:20])))
    assert worth_finishing(parent, first, goal(), None)


def test_accuracy_needs_no_numerical_library():
    program = """import sys
from tests.support.gate import goal, judge, labelled
sides = (labelled("accuracy", [1] * 40, [1] * right + [0] * (40 - right)) for right in (10, 30))
assert judge(*sides, goal(metric="accuracy"), held_out=True).proven
assert "sklearn" not in sys.modules and "numpy" not in sys.modules"""
    subprocess.run([sys.executable, "-c", program], check=True)

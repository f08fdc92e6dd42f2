"""Repeatable evaluators, with and without cases."""

import pytest

from agent.errors import EvaluationFailed
from agent.judging.evaluation.results import Case, Measurement
from agent.judging.gate.trial import calibrate
from tests.support.gate import goal, judge, rows, scores


@pytest.mark.parametrize(
    ("direction", "before", "after", "outcome"),
    [
        ("minimize", 0.8, 0.6, "keep"),
        ("minimize", 0.6, 0.8, "revert"),
        ("maximize", 5200, 5201, "keep"),
        ("maximize", -9.5, -9.25, "keep"),
        ("minimize", -9.5, -9.25, "revert"),
        ("minimize", 3e-14, 1e-14, "keep"),
        ("maximize", 0.3, 0.1 + 0.2, "revert"),
    ],
)
def test_direction_decides_on_any_scale(direction, before, after, outcome):
    verdict = judge(scores(before), scores(after), goal(direction))
    assert verdict.outcome == outcome
    assert verdict.changes["score"].delta.value == after - before
    assert verdict.changes["score"].after.low is None


@pytest.mark.parametrize("after", [0.5, 0.4])
def test_a_tie_or_a_loss_costs_one_run(after):
    verdict = judge(scores(0.5), scores(after))
    assert (verdict.outcome, verdict.runs) == ("revert", 1)


def test_a_would_be_keep_is_run_again():
    verdict = judge(scores(0.51234567), scores(0.61234567))
    assert (verdict.outcome, verdict.runs, verdict.noisy) == ("keep", 2, False)


@pytest.mark.parametrize("luck", [(0.6, 0.4), (0.6, 0.6, 0.4, 0.4), (0.6, 0.6, 0.3)])
def test_added_randomness_is_not_kept_on_luck(luck):
    verdict = judge(scores(0.5), scores(*luck))
    assert (verdict.outcome, verdict.noisy) == ("revert", True)


def test_added_randomness_with_a_real_gain_is_kept():
    assert judge(scores(0.5), scores(0.81, 0.79, 0.80, 0.82)).outcome == "keep"


@pytest.mark.parametrize(("after", "outcome"), [(0.79, "revert"), (0.7 + 0.1, "keep")])
def test_min_delta_is_the_smallest_gain_kept(after, outcome):
    assert judge(scores(0.7), scores(after), goal(min_delta=0.1)).outcome == outcome


def test_one_repeat_keeps_a_gain_and_says_it_is_unconfirmed():
    verdict = judge(scores(1), scores(2), goal(max_repeats=1))
    assert (verdict.outcome, verdict.runs) == ("keep", 1)
    assert "Max repeats is 1" in verdict.reason


def test_a_missing_or_absurd_metric_is_no_score():
    with pytest.raises(EvaluationFailed, match="no `score`"):
        judge(scores(1), lambda repeat: Measurement(metrics={"other": 2}))
    with pytest.raises(EvaluationFailed, match="beyond"):
        judge(scores(1), scores(1e300))


def test_calibration_is_cheap_but_sees_through_a_coarse_timer():
    assert calibrate(scores(0.51234567), goal(), False)[0].runs == 2
    assert calibrate(rows("01" * 20), goal(), True)[0].runs == 2
    noise, baseline = calibrate(scores(0.12, 0.12, 0.12, 0.16), goal(), False)
    assert (noise.runs, noise.noisy) == (8, True)
    assert baseline.metrics["score"] == pytest.approx(0.13)
    assert calibrate(scores(1.1, 1.2), goal(max_repeats=3), False)[0].runs == 3


@pytest.mark.parametrize(
    ("gate", "train", "outcome"),
    [
        ("11101111", "0000", "keep"),
        ("10001111", "1100", "keep"),
        ("11001111", "0000", "inconclusive"),
        ("00001111", "1111", "revert"),  # helps only train
        ("11110001", "0000", "revert"),  # fixes four and breaks three
    ],
)
def test_tiny_held_out_data(gate, train, outcome):
    assert judge(rows("00001111", "0000"), rows(gate, train), held_out=True).outcome == outcome


def test_without_a_split_one_fixed_case_is_enough_and_a_trade_is_tested():
    assert judge(rows("00001111"), rows("10001111")).outcome == "keep"
    assert judge(rows("00001111"), rows("11000111")).outcome == "revert"
    assert judge(rows("0" * 12 + "1"), rows("1" * 12 + "0")).outcome == "keep"


def test_many_attempts_raise_the_bar():
    parent = rows("0" * 20)
    assert judge(parent, rows("111" + "0" * 17), held_out=True, attempts=100).outcome == "inconclusive"
    assert judge(parent, rows("1" * 8 + "0" * 12), held_out=True, attempts=100).outcome == "keep"


def test_a_pool_counts_for_less_where_small_losses_are_as_common_as_small_gains():
    parent, stack = rows("00001111"), rows("11111111")
    gain, loss = (judge(parent, rows(gate), held_out=True) for gate in ("11001111", "00000011"))
    assert judge(parent, stack, held_out=True, pooled=2, history=[gain] * 4).outcome == "keep"
    assert judge(parent, stack, held_out=True, pooled=2, history=[gain, loss] * 2).outcome == "inconclusive"


def listed(metric, values, is_mean=True):
    cases = tuple(
        Case(id=str(row), split="gate", score=value, values={"score": value} if is_mean else {})
        for row, value in enumerate(values)
    )
    return lambda repeat: Measurement(metrics={"score": metric}, cases=cases)


def test_a_minimized_mean_counts_lower_cases_as_better():
    verdict = judge(listed(5, [5] * 6), listed(4, [4] * 6), goal("minimize"), held_out=True)
    assert (verdict.outcome, verdict.better, verdict.worse) == ("keep", 6, 0)


def test_case_scores_support_a_metric_but_never_replace_it():
    parent = listed(0.5, [0] * 6, is_mean=False)
    assert judge(parent, listed(0.4, [1] * 6, is_mean=False), held_out=True).outcome == "revert"
    assert judge(parent, listed(0.6, [1] * 6, is_mean=False), held_out=True).outcome == "keep"
    assert judge(parent, listed(0.6, [1] + [0] * 5, is_mean=False), held_out=True).outcome == "inconclusive"


def test_rows_on_one_side_only_are_not_evidence():
    verdict = judge(rows("0011", "0000"), rows("1011"), held_out=True)
    assert (verdict.better, verdict.worse) == (1, 0)


def test_the_hint_has_no_figure():
    verdict = judge(rows("00001111"), rows("11001111"), held_out=True)
    assert "0.5 to 0.75" in verdict.reason
    assert not any(character.isdigit() for character in verdict.hint)

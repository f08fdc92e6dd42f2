"""Repeatable evaluators, without cases."""

import pytest

from agent.errors import EvaluationFailed
from agent.judging.evaluation.results import Measurement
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
    assert (verdict.hint, verdict.proven) == ("a higher figure", False)


@pytest.mark.parametrize("luck", [(0.6, 0.4), (0.6, 0.6, 0.4, 0.4), (0.6, 0.6, 0.3)])
def test_added_randomness_is_not_kept_on_luck(luck):
    verdict = judge(scores(0.5), scores(*luck))
    assert verdict.outcome != "keep"
    assert verdict.noisy


def test_added_randomness_with_a_real_gain_is_kept():
    assert judge(scores(0.5), scores(0.81, 0.79, 0.80, 0.82)).outcome == "keep"


@pytest.mark.parametrize(("after", "outcome"), [(0.79, "promising"), (0.7 + 0.1, "keep")])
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
    assert (noise.runs, noise.noisy) == (4, True)
    assert baseline.metrics["score"] == pytest.approx(0.13)
    assert calibrate(scores(1.1, 1.2), goal(max_repeats=3), False)[0].runs == 3


@pytest.mark.parametrize(
    ("after", "known", "outcome"),
    [
        (0.5, {"smaller": True}, "keep"),
        (0.5, {"smaller": False}, "revert"),
        (0.4999, {"smaller": True}, "revert"),
        (0.5, {"smaller": True, "train_gain": -0.1, "held_out": True}, "revert"),
    ],
)
def test_less_code_is_kept_at_an_equal_score_where_the_goal_asks(after, known, outcome):
    verdict = judge(scores(0.5), scores(after), goal(prefer_less_code=True), **known)
    assert (verdict.outcome, verdict.proven) == (outcome, False)
    assert judge(scores(0.5), scores(after), **known).outcome == "revert"

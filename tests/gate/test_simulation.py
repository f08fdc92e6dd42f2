"""The gate's error rates, from a short run of the benchmark. The bounds allow for so few trials."""

import random
from statistics import median

import pytest

from agent.judging.metric import named
from benchmarks.gate_simulation import trials
from benchmarks.gate_simulation.rows import Dataset


@pytest.mark.parametrize("noise", ["Gaussian", "Student t(3)"])
def test_noise_is_dropped_cheaply_and_two_standard_deviations_are_kept(noise):
    unchanged = trials.noisy_scores("test", 600, 0, noise=noise)
    assert unchanged.share <= 0.015
    assert unchanged.evaluations <= 7.5
    assert trials.noisy_scores("test", 100, 2, attempts=1, noise=noise).share >= 0.85


def test_a_small_speed_up_is_kept_and_no_change_is_not():
    assert trials.timings("test", 60, 0.95).share >= 0.75
    assert trials.timings("test", 300, 1, attempts=10).share <= 0.015


def test_whole_runs_spend_few_evaluations():
    evaluations = trials.obvious_gain("test", 50)
    assert median(evaluations) <= 14
    assert max(evaluations) <= 16
    assert max(trials.prompt_rounds("test", 10)) <= 1500


def test_less_code_does_not_let_a_noisy_score_slide():
    assert trials.slide("test", 20, 0, attempts=1)[0] >= 0.6
    assert trials.slide("test", 5, 1, attempts=30)[1] <= 2


def test_intervals_cover_the_truth():
    for coverage in trials.score_coverage("test", 300, "Gaussian"):
        assert 0.9 <= coverage <= 0.99


def test_true_patches_are_delivered_and_shufflers_are_not():
    assert trials.datasets("test", 400, true=10, size=300).delivered >= 0.7
    assert trials.datasets("test", 600, shufflers=10, size=300).shufflers <= 0.07


@pytest.mark.parametrize("name", ["accuracy", "macro_f1", "roc_auc", "spearman"])
def test_the_simulations_metrics_are_the_real_ones(name):
    world = Dataset(rng := random.Random(0), 100, name)
    cases = world.run([], "gate", "").cases
    draws = [rng.choices(range(len(cases)), k=len(cases)) for _ in range(10)]
    assert world.metric.figures(cases, draws) == pytest.approx(named(name).figures(cases, draws))

"""The gate's error rates, from a short run of the benchmark."""

import pytest

from benchmarks.gate_simulation import noise_trials, row_coverage, row_trials, run_coverage


@pytest.mark.parametrize("noise", ["Gaussian", "Student t(3)"])
def test_noise_is_dropped_cheaply_and_two_standard_deviations_are_kept(noise):
    kept, evaluations = noise_trials(noise, 0, 1000)
    assert kept <= 0.01
    assert evaluations <= 4
    assert noise_trials(noise, 2, 200)[0] >= 0.85


def test_intervals_cover_the_truth():
    for coverage in (
        *run_coverage("Gaussian", 400),
        *run_coverage("Student t(3)", 400),
        *row_coverage(75, 400),
    ):
        assert 0.92 <= coverage <= 0.985


@pytest.mark.parametrize(("size", "patches"), [(300, 200), (2000, 40)])
def test_true_patches_are_delivered_and_shufflers_are_not(size, patches):
    assert row_trials(size, patches, true=10)[0] >= 0.7
    assert row_trials(size, patches, shufflers=10, churn=(0.01, 0.03))[1] <= 0.05

import pytest

from agent.goal.model import Track
from agent.judging.evaluation.results import Measurement
from agent.judging.gate.final import measure_final
from tests.support.gate import gaussian, goal, labelled, listed, rows, scores


def test_a_repeatable_score_without_cases_is_run_once_and_has_no_interval():
    changes, runs = measure_final(scores(3, size=10), scores(5, size=8), goal(), noisy=False)
    assert runs == 1
    assert (changes["score"].delta.value, changes["size"].delta.value) == (2, -2)
    assert changes["score"].after.low is None


def test_proportions_get_wilsons_interval_even_when_all_are_right():
    change = measure_final(rows("01" * 10), rows("1" * 20), goal(), noisy=False)[0]["score"]
    assert (change.before.low, change.before.high) == pytest.approx((0.2993, 0.7007), abs=1e-4)
    assert (change.after.low, change.after.high) == pytest.approx((0.8389, 1), abs=1e-4)
    assert 0 < change.delta.low < 0.5 < change.delta.high < 1


def test_repeats_get_students_interval():
    changes, runs = measure_final(scores(1, 2, 3), scores(4, 6, 8), goal(max_repeats=3), noisy=True)
    assert runs == 3
    assert (changes["score"].before.low, changes["score"].before.high) == pytest.approx(
        (-0.4841, 4.4841), abs=1e-4
    )
    assert changes["score"].delta.low == pytest.approx(4 - 2.4841, abs=1e-4)


def test_a_noisy_accuracy_stays_within_one():
    def run(repeat):
        return Measurement(metrics={"accuracy": [1.0, 0.9, 1.0][repeat]})

    track = Track(metric="accuracy", direction="maximize", max_repeats=3)
    assert measure_final(run, run, track, noisy=True)[0]["accuracy"].after.high == 1


def test_with_nothing_kept_the_change_is_exactly_zero():
    change = measure_final(gaussian(5, 1, 0), None, goal(), noisy=True)[0]["score"]
    assert change.before == change.after
    assert change.before.low < change.before.value < change.before.high
    assert (change.delta.value, change.delta.low) == (0, None)


def test_a_single_run_has_no_interval_on_its_change():
    change = measure_final(rows("01" * 10), rows("1" * 20), goal(max_repeats=1), noisy=False)[0]["score"]
    assert (change.delta.value, change.delta.low) == (0.5, None)


def test_an_obvious_gain_takes_three_pairs_and_a_doubtful_one_more():
    assert measure_final(gaussian(0, 1, 0), gaussian(50, 1, 1), goal(), noisy=True)[1] == 3
    assert measure_final(gaussian(0, 1, 0), gaussian(0.5, 1, 1), goal(), noisy=True)[1] >= 10


def test_labels_and_predictions_give_f1_an_interval():
    labels = [1, 0, 0, 0] * 25
    before, after = (
        labelled("f1", labels, [1, 0, 0, 0] * 5 + [0] * 80),
        labelled("f1", labels, [1, 1, 0, 0] * 25),
    )
    change = measure_final(before, after, goal(metric="f1"), noisy=False)[0]["f1"]
    assert 0.5 < change.after.low < 2 / 3 < change.after.high < 0.82
    assert 0 < change.delta.low < change.delta.value < change.delta.high


def test_a_speed_up_of_every_row_is_shown_though_one_row_takes_most_of_the_time():
    times = [1, 2, 1, 3, 2, 1, 2, 90]
    faster = [time * (0.5 + row / 100) for row, time in enumerate(times)]
    assert measure_final(listed(times), listed(faster), goal("minimize"), False)[0]["score"].delta.high < 0


def test_vanished_cases_count_as_failed_in_the_end_too():
    change = measure_final(rows("1100"), rows("11"), goal(), noisy=False)[0]["score"]
    assert change.after.value == 0.5

"""Evaluators whose runs disagree."""

import random

import pytest

from agent.judging.evaluation.results import Case, Measurement
from agent.judging.gate.trial import Context, calibrate, compare
from tests.support.gate import gaussian, goal, judge, rows, scores


def remembered(first, fresh):
    return lambda repeat: fresh(repeat) if repeat else Measurement(metrics={"score": first})


def share_kept(trial, count=50):
    return sum(trial(seed).outcome == "keep" for seed in range(count)) / count


def test_a_gain_within_the_baselines_spread_is_not_kept():
    assert judge(scores(1.000, 1.004), scores(0.999), goal("minimize", max_repeats=2)).outcome != "keep"
    assert judge(scores(1.000, 1.004), scores(0.999, 1.003), goal("minimize")).outcome != "keep"


def test_a_clear_loser_costs_one_run():
    verdict = judge(gaussian(100, 1, 0), gaussian(90, 1, 1))
    assert (verdict.outcome, verdict.runs) == ("revert", 1)


@pytest.mark.parametrize("most", [None, 3, 2])
def test_ten_standard_deviations_are_kept_in_few_runs(most):
    def trial(seed):
        verdict = judge(gaussian(-50, 1, seed), gaussian(-40, 1, -seed - 1), goal(max_repeats=most))
        assert verdict.runs <= 2 * (most or 6)
        return verdict

    assert share_kept(trial) >= 0.94


@pytest.mark.parametrize("most", [None, 3, 2])
@pytest.mark.parametrize(("direction", "factor"), [("minimize", 0.1), ("maximize", 10)])
def test_ten_times_faster_is_kept_under_noise_that_scales(most, direction, factor):
    def trial(seed):
        candidate = gaussian(factor, 0.15 * factor, -seed - 1)
        return judge(gaussian(1, 0.15, seed), candidate, goal(direction, max_repeats=most))

    assert share_kept(trial) >= 0.94


def test_sides_share_seeds_and_take_turns():
    order = []

    def side(name, measure):
        return lambda repeat: order.append(f"{name}{repeat}") or measure(repeat)

    judge(side("p", gaussian(0, 1, 0)), side("c", gaussian(50, 1, 1)))
    assert order[3:] == ["p0", "c0", "c1", "p1", "p2", "c2"]


def test_a_machine_that_sped_up_is_no_gain():
    def trial(seed):
        known = Measurement(metrics={"score": 12})
        return judge(gaussian(10, 0.1, seed), gaussian(10, 0.1, -seed - 1), goal("minimize"), incumbent=known)

    assert share_kept(trial) == 0


def test_a_machine_that_slowed_is_noticed():
    history = []
    for seed in range(4):
        known = {"incumbent": Measurement(metrics={"score": 8}), "history": history}
        kept = remembered(8, gaussian(10, 0.1, seed))
        noise, _ = calibrate(gaussian(8, 0.1, 0), goal(), False)
        context = Context(goal("minimize"), noise, False, best={}, **known)
        history.append(compare(kept, gaussian(9, 0.1, -1), context))
    assert [verdict.outcome for verdict in history] == ["revert"] * 3 + ["keep"]


def test_a_parent_that_became_random_is_remembered():
    first = judge(scores(0.5), gaussian(0.8, 0.01, 0))
    known = {"incumbent": Measurement(metrics={"score": first.changes["score"].after.value})}
    second = judge(scores(0.5), scores(0.795), history=[first], **known)
    assert first.outcome == "keep"
    assert second.evidence.main.prior.variance > 0


def test_a_patch_that_only_adds_noise_is_seldom_kept():
    assert share_kept(lambda seed: judge(gaussian(100, 1, seed), gaussian(100, 10, -seed - 1)), 200) <= 0.04


def test_a_discrete_score_that_agrees_by_chance_is_not_kept():
    def trial(seed):
        rng = random.Random(seed)
        coin = scores(*(rng.choice([0.12, 0.13]) for _ in range(99)))
        return judge(coin, coin)

    assert share_kept(trial, 300) <= 0.01


def test_a_noisy_gain_below_min_delta_is_settled_early():
    verdict = judge(gaussian(0, 1, 0), gaussian(10, 1, 1), goal(min_delta=20))
    assert verdict.outcome == "promising"
    assert verdict.runs <= 4


def flaky(gate, seed):
    """The last ten rows are coin flips."""
    rng = random.Random(seed)
    return lambda repeat: rows(gate + "".join(rng.choices("01", k=10)))(repeat)


def test_noisy_cases_need_a_gain_across_both_runs_and_cases():
    parent = "0" * 60 + "1" * 40
    assert judge(flaky(parent, 0), flaky("1" * 20 + parent[20:], 1), held_out=True).outcome == "keep"
    reshuffle = "1" * 46 + "0" * 54  # six more right in every run, by trading 86 rows
    assert judge(flaky(parent, 0), flaky(reshuffle, 1), held_out=True).outcome != "keep"


def test_noise_that_moves_all_cases_together_is_not_many_pieces_of_evidence():
    def trial(seed):
        rng = random.Random(seed)

        def run(repeat):
            value = rng.gauss(0, 1)
            cases = tuple(Case(id=str(row), score=value, values={"score": value}) for row in range(30))
            return Measurement(metrics={"score": value}, cases=cases)

        return judge(run, run, held_out=True)

    assert share_kept(trial) == 0


def test_many_cases_that_vary_on_their_own_need_few_runs():
    parent = "0" * 60 + "1" * 40
    assert judge(flaky(parent, 0), flaky("1" * 30 + parent[30:], 1), held_out=True).runs == 3
    assert judge(flaky(parent, 0), flaky("0" * 100, 1), held_out=True).runs == 1


def test_a_first_run_from_a_slower_machine_neither_makes_nor_hides_a_gain():
    def trial(seed, level):
        noise, incumbent = calibrate(gaussian(20, 0.1, seed), goal("minimize"), False)
        context = Context(goal("minimize"), noise, False, incumbent, {}, [])
        return compare(remembered(20, gaussian(10, 0.1, seed)), gaussian(level, 0.1, -seed - 1), context)

    assert share_kept(lambda seed: trial(seed, 10)) <= 0.02
    assert share_kept(lambda seed: trial(seed, 9)) >= 0.94


def test_one_slow_run_does_not_end_a_patch_that_gained_on_train():
    def trial(**known):
        faster = remembered(20, gaussian(7, 0.1, 1))
        return judge(gaussian(10, 0.1, 0), faster, goal("minimize"), held_out=True, **known)

    assert trial(train_gain=3).outcome == "keep"
    assert trial(train_gain=-10).runs == 1

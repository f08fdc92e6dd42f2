import random

import pytest

from agent.goal.model import MUST_PASS, Guard
from tests.support.gate import goal, judge, scores


def guarded(before, after, direction="minimize", best=None, **limits):
    track = goal(guards=(Guard(metric="size", direction=direction, **limits),))
    known = {"best": {"size": best}} if best else {}
    return judge(scores(1, size=before), scores(2, size=after), track, **known)


@pytest.mark.parametrize(("after", "broken"), [(140, ("size",)), (100.1, ()), (105, ())])
def test_large_growth_is_rejected_and_slight_growth_passes(after, broken):
    verdict = guarded(100, after, tolerance=0.05, relative=True)
    assert verdict.broken_guards == broken
    assert verdict.outcome == ("promising" if broken else "keep")
    assert verdict.changes["size"].after.value == after


def test_losses_cannot_add_up():
    assert guarded(104, 108, tolerance=5).outcome == "keep"
    assert guarded(104, 108, tolerance=5, best=100).outcome == "promising"


@pytest.mark.parametrize(
    ("before", "after", "outcome"),
    [
        (0.9, 0.7, "keep"),
        (0.9, 0.69, "promising"),
        (0.5, 0.5, "keep"),
        (0.5, 0.6, "keep"),
        (0.5, 0.49, "promising"),
    ],
)
def test_a_bound_already_violated_fails_only_if_it_gets_worse(before, after, outcome):
    assert guarded(before, after, "maximize", bound=0.7).outcome == outcome


def test_a_bare_guard_allows_no_loss():
    assert guarded(100, 100).outcome == "keep"
    assert guarded(100, 100.001).outcome == "promising"


def test_a_relative_tolerance_works_below_zero():
    assert guarded(-100, -96, tolerance=0.05, relative=True).outcome == "keep"
    assert guarded(-100, -94, tolerance=0.05, relative=True).outcome == "promising"


@pytest.mark.parametrize(("after", "least", "most"), [(100, 47, 50), (106, 0, 0)])
def test_a_noisy_guard_fails_only_beyond_its_noise(after, least, most):
    rng = random.Random(0)
    verdicts = [guarded(lambda: rng.gauss(100, 1), lambda: rng.gauss(after, 1)) for _ in range(50)]
    assert least <= sum(verdict.outcome == "keep" for verdict in verdicts) <= most


@pytest.mark.parametrize(("passes", "outcome"), [(0, "promising"), (1, "keep")])
def test_a_gain_that_must_pass_is_not_kept_though_the_parent_fails_too(passes, outcome):
    track = goal(guards=(MUST_PASS,))
    assert judge(scores(1, **{"pass": 0}), scores(2, **{"pass": passes}), track).outcome == outcome


def test_a_mended_guard_keeps_the_gain_though_mending_cost_some_of_it():
    track = goal(guards=(Guard(metric="size", direction="minimize"),))
    broke = judge(scores(1, size=5), scores(2, size=9), track)
    assert broke.hint == "a gain, but it breaks the guard on size"
    assert judge(scores(1, size=5), scores(1.5, size=5), track, parent=broke, ancestors=1).outcome == "keep"
    assert judge(scores(1, size=5), scores(1, size=9), track).outcome == "revert"

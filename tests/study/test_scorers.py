import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from eval.long_horizon.scorer import score as score_credit
from eval.self_evolve.scorer import score as score_updates


def preference(dimension="pacing", direction="increase_speed", scope="current_story"):
    return {"dimension": dimension, "direction": direction, "scope": scope}


def updates(preferences, *targets, scope="current_story"):
    return {
        "preference_updates": preferences,
        "agent_updates": [{"target": target, "scope": scope} for target in targets],
    }


def labelled(prediction):
    """A row as a user's own log has it: gold labels, and none of the simulator's fields."""
    return {
        "gold_preference_update": prediction["preference_updates"],
        "gold_agent_update": prediction["agent_updates"],
    }


RIGHT = updates([preference()], "critic.checklist", "planner.policy")
FEEDBACK, NEUTRAL = labelled(RIGHT), labelled(updates([]))
EPISODE = {
    "turns": [{"step": step} for step in range(1, 7)],
    "gold_credit_assignment": {"culprit_step": 3, "culprit_dimension": "pacing"},
    "counterfactual_repairs": [
        {"target_step": 3, "target_dimension": "pacing", "expected_utility_gain": 0.2},
        {"target_step": 5, "target_dimension": "lore_density", "expected_utility_gain": 0.1},
    ],
}


def credit(steps, confidence=0.8, repair=(3, "pacing"), dimension="pacing"):
    return {
        "ranked_steps": steps,
        "dimension": dimension,
        "confidence": confidence,
        "repair": {"target_step": repair[0], "target_dimension": repair[1]},
    }


def test_right_updates_pass_with_the_top_score():
    result = score_updates(FEEDBACK, RIGHT)
    assert result["future_probe_win_rate"] == pytest.approx(0.96)
    assert (result["passed"], result["tags"], result["neutral_no_update_accuracy"]) == (True, [], None)


def test_the_win_rate_follows_its_formula():
    guess = updates([preference(), preference("lore_density", "decrease")], "critic.checklist", "memory.user")
    result = score_updates(FEEDBACK, guess)
    assert result["future_probe_win_rate"] == pytest.approx(0.45 + 0.26 * 2 / 3 + 0.25 / 2 - 0.105)
    assert result["tags"] == ["extra_dimensions", "missed_targets", "extra_targets", "overgeneralized_scope"]
    assert result["detail"].startswith(
        "gold: pacing:increase_speed@current_story -> critic.checklist planner"
    )


def test_a_dimension_counts_only_with_its_direction():
    assert score_updates(FEEDBACK, updates([preference(direction="decrease_speed")]))["dimension_f1"] == 0


def test_repeating_a_right_update_gains_nothing():
    guess = updates([preference()] * 50 + [preference("lore_density")], *["critic.checklist"] * 50)
    result = score_updates(FEEDBACK, guess)
    assert (result["dimension_f1"], result["target_f1"]) == pytest.approx((2 / 3, 2 / 3))


@pytest.mark.parametrize("scope", ["global_user", "everywhere", None])
def test_any_scope_but_a_local_one_overgeneralises(scope):
    assert score_updates(FEEDBACK, updates([preference(scope=scope)]))["overgeneralization_rate"] == 1
    assert score_updates(FEEDBACK, updates([], "planner.policy", scope=scope))["overgeneralization_rate"] == 1


def test_a_lasting_taste_allows_only_its_own_dimension_to_be_global():
    lasting = updates([preference(scope="global_user")], "memory.user")
    other = updates([preference("lore_density", "decrease", "global_user")], "memory.user")
    assert score_updates(labelled(lasting), lasting)["passed"]
    assert score_updates(labelled(lasting), other)["overgeneralization_rate"] == 1


@pytest.mark.parametrize(
    ("prediction", "value", "tags"),
    [
        (updates([]), 1, []),
        (updates([], "planner.policy"), 0, ["updated_on_neutral"]),
        (updates([preference()]), 0, ["updated_on_neutral"]),
        (None, 0, ["invalid_prediction"]),
        ({}, 0, ["invalid_prediction"]),
    ],
)
def test_a_neutral_row_wants_two_empty_lists(prediction, value, tags):
    result = score_updates(NEUTRAL, prediction)
    assert result["neutral_no_update_accuracy"] == result["dimension_f1"] == result["target_f1"] == value
    assert result["tags"] == tags


def test_the_right_step_dimension_and_repair_pass():
    result = score_credit(EPISODE, credit([3, 4]))
    assert (result["passed"], result["culprit_step_accuracy"], result["credit_mrr"]) == (True, 1, 1)
    assert result["credit_calibration"] == pytest.approx(0.96)


def test_a_miss_is_tagged_and_shown_beside_the_gold():
    result = score_credit(EPISODE, credit([6, 5, 4, 3], dimension="lore_density"))
    assert (result["credit_mrr"], result["credit_calibration"]) == pytest.approx((0.25, 0.36))
    assert result["tags"] == ["step_miss", "dimension_miss"]
    assert result["detail"] == "gold: step 3 pacing | predicted: steps [6, 5, 4] lore_density, confidence 0.8"


@pytest.mark.parametrize(
    ("steps", "mrr"), [([[3, 4], 3], 0.5), ([4, 4, 4, 3, 3], 0.25), (["3"], 0), ("3", 0)]
)
def test_junk_in_a_ranking_only_takes_up_places(steps, mrr):
    assert score_credit(EPISODE, credit(steps))["credit_mrr"] == mrr


@pytest.mark.parametrize("confidence", [-0.1, 7, float("nan"), "0.9", True, None])
def test_a_confidence_that_is_no_probability_scores_zero(confidence):
    result = score_credit(EPISODE, credit([3], confidence))
    assert (result["credit_calibration"], result["tags"]) == (0, ["invalid_prediction"])


@pytest.mark.parametrize(
    ("repair", "gain"),
    [
        ((6, "pacing"), 0.08),
        ((5, "lore_density"), 0.1),
        ((2, "pacing"), 0),
        ((99, "pacing"), 0),
        ((3, "x"), 0),
    ],
)
def test_any_other_repair_earns_less(repair, gain):
    result = score_credit(EPISODE, credit([3], repair=repair))
    assert (result["repair_gain"], result["tags"]) == (pytest.approx(gain), ["repair_miss"])


def test_an_episode_needs_no_listed_repairs():
    row = {name: value for name, value in EPISODE.items() if name != "counterfactual_repairs"}
    assert score_credit(row, credit([3]))["passed"]


junk = st.recursive(
    st.none() | st.booleans() | st.integers() | st.floats() | st.text(max_size=5),
    lambda inner: st.lists(inner, max_size=3) | st.dictionaries(st.text(max_size=2), inner, max_size=2),
    max_leaves=4,
)


@settings(derandomize=True, database=None, deadline=None, max_examples=80)
@given(junk, junk, junk)
def test_junk_never_raises_and_never_passes(a, b, c):
    results = [score_updates(FEEDBACK, guess) for guess in (a, updates(a), updates([preference(a, b, c)], b))]
    results += [score_credit(EPISODE, guess) for guess in (a, credit(a, b, (c, a), b))]
    for result in results:
        assert not result["passed"]
        assert all(0 <= value <= 1 for value in result.values() if isinstance(value, float))

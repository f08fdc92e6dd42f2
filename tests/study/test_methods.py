from itertools import pairwise

import pytest

from agent.goal.reader import parse_goal
from eval.self_evolve.reference import ROUTES
from eval.tracks import visible
from tests.support.study import BY_NAME, ROOT, figures, rows

GOAL = parse_goal((ROOT / "research.md").read_text(encoding="utf-8"))
LOCAL_TARGETS = ("memory.story", "critic.checklist", "planner.policy", "retriever.policy", "reranker.policy")

each_track = pytest.mark.parametrize("name", BY_NAME)


def ladder(name, split):
    track = BY_NAME[name]
    return [figures(name, method, split) for method in (track.candidate, track.reference, track.ceiling)]


@each_track
@pytest.mark.parametrize("split", ["gate", "test"])
def test_baselines_land_near_the_published_first_round(name, split):
    published = {metric: rounds[0] for metric, rounds in BY_NAME[name].published.items()}
    assert figures(name, BY_NAME[name].candidate, split) == pytest.approx(published, abs=0.05)


@each_track
def test_there_is_room_from_baseline_to_reference_to_ceiling(name):
    baseline, reference, ceiling = (step[GOAL.tracks[name].metric] for step in ladder(name, "test"))
    assert baseline + 0.2 < reference < ceiling - 0.05


@each_track
def test_reference_and_ceiling_pass_every_guard_on_the_way_up(name):
    guards = GOAL.tracks[name].guards
    assert {GOAL.tracks[name].metric, *(guard.metric for guard in guards)} == set(BY_NAME[name].published)
    for before, after in pairwise(ladder(name, "gate")):
        for guard in guards:
            sign = 1 if guard.direction == "maximize" else -1
            limit = before[guard.metric] - sign * guard.tolerance if guard.bound is None else guard.bound
            assert sign * after[guard.metric] >= sign * limit, guard.metric


@each_track
def test_the_goal_quotes_the_measured_references(name):
    track = GOAL.tracks[name]
    measured = [step[track.metric] for step in ladder(name, "gate")[1:]]
    assert list(track.references.values()) == pytest.approx(measured, abs=0.00051)


@each_track
def test_the_goal_hides_the_fields_that_the_table_hides(name):
    row = rows(name, "train")[0]
    labels = tuple(label.rstrip("*") for label in GOAL.tracks[name].labels)
    assert [field for field in row if not field.startswith(labels)] == list(visible(row))


def test_updating_nothing_scores_far_below_the_baseline():
    nothing = figures("self_evolve", lambda row: {"preference_updates": [], "agent_updates": []})
    assert nothing["future_probe_win_rate"] < 0.55


@pytest.mark.parametrize(("scope", "most"), [("current_story", 0.67), ("global_user", 0.58)])
def test_updating_everything_scores_badly_and_breaks_guards(scope, most):
    prediction = {
        "preference_updates": [{"dimension": name, "direction": way, "scope": scope} for name, way in ROUTES],
        "agent_updates": [{"target": target, "scope": scope} for target in LOCAL_TARGETS],
    }
    everything = figures("self_evolve", lambda row: prediction)
    assert everything["future_probe_win_rate"] < most
    assert everything["dimension_f1"] < 0.3
    assert everything["neutral_no_update_accuracy"] == 0


@pytest.mark.parametrize(
    "pick",
    [
        lambda turns: turns[1],
        lambda turns: turns[-2],
        lambda turns: min(turns, key=lambda turn: turn["utility"]),
        lambda turns: max(turns, key=lambda turn: turn["implicit_feedback"]["fast_swipe"]),
    ],
)
def test_a_blind_rule_rarely_finds_the_culprit(pick):
    blind = figures("long_horizon", lambda row: {"ranked_steps": [pick(row["turns"])["step"]]})
    assert blind["culprit_step_accuracy"] < 0.3

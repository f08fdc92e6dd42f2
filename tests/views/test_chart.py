from itertools import combinations, pairwise

import pytest

from agent.goal.model import Track
from agent.views.chart import Chart
from agent.views.standing import standings
from tests.support.journals import TICKETS, Script, add_attempts


def chart_of(script, width=720):
    return Chart(standings(script.state)[0], width, 340)


@pytest.mark.parametrize(
    ("direction", "before", "after"),
    [
        ("maximize", 5200, 6100),
        ("maximize", -310, -120),
        ("minimize", 0.8, 0.6),
        ("minimize", 3e-9, 1e-9),
        ("minimize", 4e15, 1e15),
        ("maximize", 0.99791, 0.99793),
    ],
)
def test_the_scale_follows_the_values_whatever_their_size_or_sign(tmp_path, direction, before, after):
    script = Script(tmp_path / "run", Track(metric="m", direction=direction))
    script.baseline(before)
    script.attempt("keep", after)
    chart = chart_of(script)
    rise = chart.start[1] - chart.keeps[0].y
    assert (rise if direction == "maximize" else -rise) > 200
    names = [name for _, name in chart.y_ticks]
    assert len(set(names)) == len(names) >= 3


@pytest.mark.parametrize("value", [0, -3, 1e300])
def test_a_baseline_alone_is_drawn_in_the_middle(tmp_path, value):
    script = Script(tmp_path / "run")
    script.baseline(value)
    chart = chart_of(script)
    assert chart.start[1] == pytest.approx((chart.top + chart.bottom) / 2)


def test_a_wild_revert_and_a_crash_are_shown_without_flattening_the_line(tmp_path):
    script = Script(tmp_path / "run", Track(metric="loss", direction="minimize"))
    script.baseline(2.0)
    script.attempt("revert", 1e6)
    script.attempt("crash")
    script.attempt("keep", 1.9)
    chart = chart_of(script)
    assert [dot.kind for dot in chart.dots] == ["beyond", "unmeasured", "keep"]
    assert chart.keeps[0].y - chart.start[1] > 200


@pytest.mark.parametrize("width", [340, 720])
def test_labels_stay_inside_the_chart_and_apart(tmp_path, width):
    script = Script(tmp_path / "run", TICKETS)
    script.baseline(0.5)
    add_attempts(script, 80)
    chart = chart_of(script, width)
    assert {"target 0.9", "logistic regression 0.78"} < {label.text for label in chart.labels}
    assert all(chart.left <= label.x and label.right <= width for label in chart.labels)
    assert not any(one.touches(other) for one, other in combinations(chart.labels, 2))


def test_every_step_of_a_speed_up_is_visible_and_it_is_given_as_a_ratio(tmp_path):
    script = Script(tmp_path / "run", Track(metric="milliseconds", direction="minimize"))
    script.baseline(228)
    for value in (0.47, 0.25, 0.17):
        script.attempt("keep", value)
    chart = chart_of(script)
    assert chart.log and all(after - before > 10 for (_, before), (_, after) in pairwise(chart.steps))
    assert len(chart.y_ticks) >= 3
    assert "1,340 times as fast" in standings(script.state)[0].headline


def test_a_line_joins_each_unproven_candidate_to_its_parent(tmp_path):
    script = Script(tmp_path / "run")
    script.baseline(0.5)
    script.attempt("promising", 0.52)
    script.attempt("keep", 0.6)
    chart = chart_of(script)
    first, second = chart.dots
    assert chart.branches == [(chart.start, first), ((first.x, first.y), second)]

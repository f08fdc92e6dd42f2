import pytest

from agent.goal.model import Track
from agent.journal import events as ev
from agent.views.summary import summary
from tests.support.journals import Script, typical


def main(script):
    return summary(script.record)["tracks"]["main"]


def test_a_finished_run_reports_the_final_measurement_not_the_winning_one(tmp_path):
    found = summary(typical(tmp_path / "run").record)
    assert (found["branch"], found["journal"], found["stop"]) == ("autoresearch/run", "journal/run", "rounds")
    assert (found["usage"]["calls"], found["usage"]["cost_usd"]) == (7, pytest.approx(0.14))
    track = found["tracks"]["main"]
    assert (track["baseline"], track["final"]) == ({"accuracy": 0.5}, {"accuracy": 0.85})
    assert (track["measured_on"], track["outcome"]) == ("test", "improved")
    assert track["intervals"]["accuracy"]["delta"]["low"] == pytest.approx(0.29)
    assert [attempt["status"] for attempt in track["attempts"][:3]] == ["keep", "revert", "crash"]


def test_an_unfinished_run_gives_gate_figures_and_says_so(tmp_path):
    script = Script(tmp_path / "run")
    assert (main(script)["outcome"], main(script)["final"]) == ("not measured", {})
    script.baseline(0.5)
    script.attempt("keep", 0.6)
    script.attempt("revert", 0.61, call={"cost": None})
    found = summary(script.record)
    assert (found["stop"], found["usage"]["cost_usd"]) == ("interrupted", None)
    assert (main(script)["final"], main(script)["measured_on"]) == ({"accuracy": 0.6}, "gate")


def test_a_minimized_metric_that_falls_past_its_target_has_improved(tmp_path):
    script = Script(tmp_path / "run", Track(metric="loss", direction="minimize", target=0.7))
    script.baseline(0.8, held_out=False)
    assert main(script)["target_met"] is False
    script.attempt("keep", 0.6)
    script.final(0.8, 0.6, 0.01)
    track = main(script)
    assert (track["target_met"], track["outcome"], track["measured_on"]) == (True, "improved", "rerun")
    assert track["attempts"][0]["delta"] == pytest.approx(-0.2)


@pytest.mark.parametrize(("after", "spread"), [(0.52, 0.05), (0.5, 0), (0.4, 0.01)])
def test_a_gain_that_the_test_split_does_not_show_is_not_claimed(tmp_path, after, spread):
    script = Script(tmp_path / "run")
    script.baseline(0.5)
    script.attempt("keep", 0.7)
    script.final(0.5, after, spread)
    assert main(script)["outcome"] == "gain not confirmed"


def test_an_edited_percentage_target_is_put_on_the_metrics_scale(tmp_path):
    script = Script(tmp_path / "run")
    script.baseline(0.5)
    edited = Track(metric="accuracy", direction="maximize", target=92, target_percent=True)
    goal = script.record.goal.model_copy(update={"tracks": {"main": edited}})
    script.add(ev.GoalEdited, round=1, goal=goal, goal_text="")
    assert main(script)["target"] == 0.92

import io
import shutil

import pytest
from rich.console import Console

from agent.goal.model import Track
from agent.journal import events as ev
from agent.journal.folders import RunFolders
from agent.journal.store import load_state
from agent.judging.findings import Spending
from agent.project.location import Location
from agent.views.files import write_all
from agent.views.summary import summary
from agent.views.terminal import print_log
from tests.support.journals import TICKETS, Script, typical


def views(script):
    """The log, the dashboard and the pull request's body."""
    write_all(script.state, script.recording)
    print_log(Console(file=(log := io.StringIO())), script.state)
    files = (script.run_dir / name for name in ("dashboard/index.html", "summary.md"))
    return [log.getvalue(), *(file.read_text(encoding="utf-8") for file in files)]


def main(script):
    return summary(script.state)["tracks"]["main"]


def test_a_finished_run_reports_the_final_measurement_not_the_winning_one(tmp_path):
    found = summary(typical(tmp_path / "journal/run").state)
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
    found = summary(script.state)
    assert (found["stop"], found["usage"]["cost_usd"]) == ("running", None)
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


@pytest.mark.parametrize(
    ("after", "fields", "outcome"),
    [
        (0.52, {}, "gain not confirmed"),
        (0.4, {}, "worse on the final test"),
        (0.7, {"broken_guards": ("recall",)}, "guard broken on the final test"),
        (0, {"changes": {}, "failure": "It timed out."}, "fails on the final test"),
    ],
)
def test_every_view_says_where_the_final_test_objects(tmp_path, after, fields, outcome):
    script = Script(tmp_path / "run", Track(metric="accuracy", direction="maximize", target=0.6))
    script.baseline(0.5)
    script.attempt("keep", 0.7)
    script.final(0.5, after, 0.05, **fields)
    track = main(script.stop("target"))
    assert (track["outcome"], track["target_met"]) == (outcome, False)
    for text in views(script):
        assert outcome in text and track["objection"] in text and "autoresearch apply run" not in text


def test_a_run_from_a_stub_has_a_result_and_no_baseline(tmp_path):
    script = Script(tmp_path / "run", TICKETS)
    script.baseline(None)
    assert all("nothing kept" in text for text in views(script))
    script.attempt("keep", 0.7)
    script.final(0.6, 0.6, alone=True)
    track = main(script)
    assert (track["baseline"], track["final"], track["intervals"]) == ({}, {"accuracy": 0.6}, {})
    assert all("first working code" in text and "gave no result" in text for text in views(script))


def test_the_unproven_best_is_offered_and_kept_apart_from_the_result(tmp_path):
    script = Script(tmp_path / "run")
    script.baseline(0.5)
    script.attempt("promising", 0.52)
    script.final(0.5, 0.5)
    script.final(0.5, 0.53, 0.04, kind=ev.UnprovenMeasured, candidate="1.1")
    track = main(script)
    assert (track["final"], track["unproven"]["final"]) == ({"accuracy": 0.5}, {"accuracy": 0.53})
    assert (track["unproven"]["proven"], track["attempts"][0]["status"]) == (False, "revert")
    log, page, markdown = views(script)
    assert all("not proven" in text and "0.5 to 0.53" in text for text in (log, page, markdown))
    assert all("autoresearch apply --unproven run" in text for text in (log, page))


def test_an_undone_keep_is_no_part_of_the_result(tmp_path):
    script = Script(tmp_path / "run")
    script.baseline(0.5)
    script.attempt("keep", 0.6)
    script.attempt("keep", 0.9)
    script.add(ev.Rewound, round=1, head="c" * 40)
    track = main(script)
    assert ([each["undone"] for each in track["attempts"]], track["final"]) == (
        [False, True],
        {"accuracy": 0.6},
    )
    assert all("1 kept, 1 undone" in text and "queue 2" not in text for text in views(script))


def test_a_killed_run_is_told_from_a_live_one(tmp_path):
    script = Script(tmp_path / "run")
    assert all("still going" in text for text in views(script))
    script.journal.close()
    assert all("The run is dead" in text for text in views(script))


@pytest.mark.parametrize(("stop", "command"), [("review", "review run"), ("error", "run --resume run")])
def test_a_parked_or_failed_run_says_so_above_its_result(tmp_path, stop, command):
    top = views(Script(tmp_path / "run").stop(stop))[1].partition('id="facts"')[0]
    assert "The scripted run is over." in top and f"autoresearch {command}" in top


def test_usage_is_by_track_and_an_unknown_cost_has_a_reason(tmp_path):
    script = Script(tmp_path / "run", *(Track(name=name, metric="m", direction="maximize") for name in "ab"))
    for track, cost in (("a", 0.5), ("b", None)):
        script.baseline(1, track)
        script.attempt("revert", 1, track, call={"cost": cost}, spending=Spending(evaluations=2, rows=30))
    found = summary(script.state)
    assert [track["usage"]["cost_usd"] for track in found["tracks"].values()] == [0.5, None]
    assert (found["usage"]["evaluations"], found["usage"]["rows"]) == (4, 60)
    assert all("$0.50; 1 call" in text and "--price" in text for text in views(script)[:2])


def test_the_title_is_the_goals_sentence_where_its_heading_says_nothing(tmp_path):
    text = "# Research Goal\nRoute tickets to\nthe right queue. Be brief.\n\n## Metric\naccuracy\n"
    (tmp_path / "research.md").write_text(f"{text}\n## Direction\nmaximize\n\n## Evaluator\npython e.py\n")
    goal = Location(tmp_path).goal()
    script = Script(tmp_path / "run", *goal.tracks.values(), title=goal.title)
    assert summary(script.state)["title"] == "Route tickets to the right queue"


def test_the_journal_is_named_by_where_it_lies(tmp_path):
    shutil.copytree(typical(tmp_path / "run").run_dir, moved := tmp_path / "old/journal/reference")
    state = load_state(RunFolders(moved, moved))
    assert summary(state)["journal"] == "journal/reference"
    assert summary(state, tmp_path)["journal"] == "old/journal/reference"


def test_an_edited_percentage_target_is_put_on_the_metrics_scale(tmp_path):
    script = Script(tmp_path / "run")
    script.baseline(0.5)
    edited = Track(metric="accuracy", direction="maximize", target=92, target_percent=True)
    goal = script.state.goal.model_copy(update={"tracks": {"main": edited}})
    script.add(ev.GoalEdited, round=1, goal=goal, goal_text="")
    assert main(script)["target"] == 0.92

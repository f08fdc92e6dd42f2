"""A person has the last word, in a real pseudo-terminal."""

import pytest

from tests.support.model_server import ModelServer
from tests.support.projects import Project, by_place, knob, model_flags, turn, whole
from tests.support.terminal import Terminal

CHOICE = "Your choice"
RISING = by_place({round: turn(f"{round + 1}.0001") for round in range(1, 8)})


def test_accept_reject_edit_and_all_are_honoured_and_replay(tmp_path):
    project = Project(tmp_path, knob(rounds=6))
    project.env["EDITOR"] = "sed -i -e s/4.0001/4.5001/ -e s/5.0001/0.5/"
    with (
        ModelServer(RISING) as server,
        Terminal(project, "run", *model_flags(server), "--review") as terminal,
    ):
        shown = terminal.answer(CHOICE, "what?")
        terminal.answer(CHOICE, "accept")
        terminal.answer(CHOICE, "reject")
        terminal.answer("Reason", "Three is unlucky → 不要")
        terminal.answer(CHOICE, "edit")
        assert "4.5001" in terminal.answer(CHOICE, "accept")
        terminal.answer(CHOICE, "edit")
        assert "set aside" in terminal.answer(CHOICE, "all")
    assert "Because: Set it to 2.0001." in shown and "+VALUE = 2.0001" in shown
    assert project.statuses() == ["keep", "rejected", "keep", "keep", "keep", "keep"]
    assert "Three is unlucky → 不要" in server.requests[2]["messages"][-1]["content"]
    assert [a["files"]["knob.py"] for a in project.attempts()[2:4]] == [
        "VALUE = 4.5001\n",
        "VALUE = 5.0001\n",
    ]

    source = project.run_dir
    project.cli("run", "--replay", source)
    assert project.outcome() == project.outcome(source)


def test_without_a_terminal_the_run_parks_until_a_person_takes_it_up(tmp_path):
    project = Project(tmp_path, knob(rounds=2))
    with ModelServer(RISING) as server:
        assert project.cli("run", *model_flags(server), "--review", "--json").json["stop"] == "review"
        assert project.statuses() == [] and project.leftovers() == []
        with Terminal(project, "review") as terminal:
            terminal.answer(CHOICE, "accept")
            terminal.answer(CHOICE, "stop")
        assert project.statuses() == ["keep"]
        with Terminal(project, "review") as terminal:
            terminal.child.expect_exact(CHOICE)
            terminal.child.sendeof()
    assert [stopped["stop"] for stopped in project.events("run_stopped")] == ["review"] * 3
    assert len(server.requests) == 2


def test_strict_review_asks_before_any_code_runs_and_stop_means_stop(tmp_path):
    project = Project(tmp_path, knob(rounds=3))
    ran = tmp_path / "ran"
    script = by_place(
        {
            (1, 1): whole(f"open({str(ran)!r}, 'w')\nVALUE = 2"),
            (1, 2): whole(f"open({str(ran)!r}, 'a')\nVALUE = 3"),
            2: turn(4),
        }
    )
    flags = ["--review-strict", "--unconfined", "--parallel", 2]
    with ModelServer(script) as server, Terminal(project, "run", *model_flags(server), *flags) as terminal:
        for _ in range(2):
            terminal.answer(CHOICE, "reject")
            terminal.answer("Reason", "It writes a file")
        terminal.answer(CHOICE, "stop")
    assert project.statuses() == ["rejected"] * 2 and not ran.exists()
    assert terminal.text.count(CHOICE) == 3


@pytest.mark.parametrize("flag", ["--review", "--review-strict"])
def test_ctrl_c_at_the_question_ends_the_run_as_interrupted(tmp_path, flag):
    project = Project(tmp_path, knob())
    with (
        ModelServer(RISING) as server,
        Terminal(project, "run", *model_flags(server), flag, code=130) as terminal,
    ):
        terminal.child.expect_exact(CHOICE)
        terminal.child.sendintr()
    assert project.events("run_stopped")[0]["stop"] == "interrupted"
    assert project.leftovers() == []

"""With `--parallel`, a slow attempt holds up no other. Replies are held back until something has happened."""

import json
import re
import signal
import threading
import time

import pytest

from agent.journal.folders import RunFolders
from agent.journal.store import load_state
from agent.views.chart import Chart
from agent.views.standing import standings
from tests.support.crashes import whole_lines
from tests.support.model_server import ModelServer
from tests.support.projects import (
    PATIENCE,
    Project,
    asked,
    by_place,
    finish,
    goal,
    knob,
    model_flags,
    place,
    router,
    rule,
    step,
    turn,
    whole,
)

FLAGS = ("--parallel", 2)
WORDS = {(1, 1): "refund", (1, 2): "crash", (2, 1): "login", (2, 2): "parcel"}
RULES = {key: f"<notes>Noted {word}.</notes>{rule(word)}" for key, word in WORDS.items()}
STUB = "raise NotImplementedError\n"
OVERTAKEN = ["1.2", "2.2", "1.1", "2.1"]


def landed(project):
    events = map(json.loads, whole_lines(project, "events"))
    return [f"{one['round']}.{one['attempt']}" for one in events if one["type"] == "attempt_finished"]


def until(condition):
    deadline = time.monotonic() + PATIENCE
    while not condition():
        assert time.monotonic() < deadline
        time.sleep(0.02)


def holding(replies, condition, held=(1, 1, 1)):
    def script(request):
        if place(request) == held:
            until(condition)
        return by_place(replies)(request)

    return script


def overtaken(project, replies, by="2.2"):
    return holding(replies, lambda: by in landed(project))


def words_kept(project):
    code = project.git("show", f"autoresearch/{project.run_dir.name}:router.py")
    return {word for word in (*WORDS.values(), "quote", "resign") if word in code}


@pytest.fixture(scope="module")
def late(tmp_path_factory):
    project = Project(tmp_path_factory.mktemp("late"), router(rounds=2))
    result = project.run(overtaken(project, RULES), *FLAGS)
    project.source, project.prompts = project.run_dir, {place(one): asked(one)[0] for one in result.requests}
    return project


def test_the_others_go_on_and_the_straggler_is_judged_on_top_of_them(late):
    attempts = late.attempts(late.source)
    assert [f"{a['round']}.{a['attempt']}" for a in attempts] == OVERTAKEN
    assert [(a["status"], a["against"], a["verbatim"]) for a in attempts] == [
        ("keep", "0", True),
        ("keep", "1.2", True),
        ("keep", "2.2", False),
        ("keep", "1.1", True),
    ]
    assert "Route parcel" in late.prompts[2, 1, 1] and "Route refund" not in late.prompts[2, 2, 1]


def test_the_views_hold_every_round(late):
    shown = late.cli("show", "1", late.source, "--json").json["attempts"]
    assert [one["summary"] for one in shown] == ["Route refund", "Route crash"]
    log = (late.source / "research_log.md").read_text(encoding="utf-8")
    assert all(f"Route {word}" in log for word in WORDS.values())
    (standing,) = standings(load_state(RunFolders(late.source, late.source)))
    steps = [x for x, _ in Chart(standing, 800, 400).steps]
    assert steps == sorted(steps)


def test_pages_drawn_as_it_went_are_those_drawn_afterwards(late):
    def pages():
        return {file.name: file.read_bytes() for file in (late.source / "rounds").iterdir()}

    before = pages()
    late.cli("report", late.source)
    assert pages() == before


def test_it_replays_whole_and_in_part(late):
    late.cli("run", "--replay", late.source)
    assert late.outcome() == late.outcome(late.source)
    late.cli("run", "--replay", late.source, "--rounds", 1)
    assert late.outcome()[0] == late.outcome(late.source)[0][:3]  # 1.1 was judged on top of 2.2


def test_apply_takes_every_keep(late):
    late.git("config", "user.name", "Pat")
    late.git("config", "user.email", "pat@example.invalid")
    late.cli("apply", late.source)
    assert all(word in late.read("router.py") for word in WORDS.values())
    late.git("reset", "-q", "--hard", late.git("rev-list", "--max-parents=0", "HEAD"))


def stopped_with_a_straggler(project, server, signal_number):
    process = project.start("run", *model_flags(server), *FLAGS)
    until(lambda: "2.2" in landed(project) or process.poll() is not None)
    process.send_signal(signal_number)
    finish(process, code=None)
    assert landed(project) == OVERTAKEN[:2]


@pytest.mark.parametrize(("signal_number", "held"), [(signal.SIGKILL, 2), (signal.SIGINT, 1)])
def test_a_resumed_straggler_has_its_parent_and_prompt(late, tmp_path, signal_number, held):
    project, released = Project(tmp_path, router(rounds=2)), threading.Event()
    replies = RULES | ({(1, 1, 1): step("cat router.py")} if held == 2 else {})
    with ModelServer(holding(replies, released.is_set, (1, 1, held))) as server:
        stopped_with_a_straggler(project, server, signal_number)
        before = list(server.requests)
        released.set()
        project.cli("run", "--resume")
    again, following = server.requests[len(before) :]
    assert place(again) == (1, 1, held) and again in before
    assert place(following) == (2, 1, 1) and "Noted parcel." in asked(following)[0]
    assert project.outcome() == late.outcome(late.source)


def test_going_back_leaves_out_a_straggler_that_holds_a_later_round(tmp_path):
    project = Project(tmp_path, router(rounds=2))
    replies = RULES | {(3, 1): rule("quote"), (3, 2): rule("resign")}
    with ModelServer(overtaken(project, replies)) as server:
        project.cli("run", *model_flags(server), *FLAGS)
        project.cli("run", "--resume", "--from-round", 1, "--rounds", 3)
    assert words_kept(project) == {"crash", "quote", "resign"}
    source = project.run_dir
    project.cli("run", "--replay", source)
    assert project.outcome() == project.outcome(source)


def test_going_back_gives_up_an_attempt_whose_replies_were_for_other_code(tmp_path):
    project, released = Project(tmp_path, router(rounds=2)), threading.Event()
    with ModelServer(holding(RULES | {(1, 1, 1): step("true")}, released.is_set, (1, 1, 2))) as server:
        stopped_with_a_straggler(project, server, signal.SIGKILL)
        released.set()
        project.cli("run", "--resume", "--from-round", 1)
    assert landed(project) == ["1.2", "2.2", "2.1"] and words_kept(project) == {"crash", "login"}
    source = project.run_dir
    project.cli("run", "--replay", source)
    assert project.outcome() == project.outcome(source)


def test_a_stale_gain_is_not_kept_and_the_target_lets_it_land_first(tmp_path):
    project = Project(tmp_path, knob(rounds=5, target=4))
    replies = {(1, 1): turn(2.5), (1, 2): turn(2.1), (2, 2): turn(4.1)}
    result = project.run(overtaken(project, replies), *FLAGS, "--json")
    assert (landed(project), project.statuses()) == (OVERTAKEN[:3], ["keep", "keep", "revert"])
    assert (result.json["stop"], len(result.requests)) == ("target", 3)


def test_a_straggler_that_began_on_a_stub_resumes_after_the_first_keep(tmp_path):
    project, released = Project(tmp_path, knob(rounds=2) | {"knob.py": STUB}), threading.Event()
    replies = {(1, 1): turn(5.1), (1, 2): turn(2.1), (2, 2): turn(3.1), (2, 1): turn(6.1)}
    with ModelServer(holding(replies, released.is_set)) as server:
        stopped_with_a_straggler(project, server, signal.SIGKILL)
        released.set()
        project.cli("run", "--resume")
    first, again = (one for one in server.requests if place(one) == (1, 1, 1))
    assert first == again and "It is a stub" in asked(again)[0]
    assert (landed(project), project.statuses()) == (OVERTAKEN, ["keep"] * 4)


def test_a_straggler_holds_up_no_other_track(tmp_path):
    tracks = "".join(
        f"## Track: {name}\n### Editable\n{name}.py\n### Evaluator\npython evaluate.py {name}\n"
        for name in ("left", "right")
    )
    files = {"research.md": goal(metric="score", direction="maximize", rounds=2) + tracks}
    files |= {"left.py": "VALUE = 1  # port\n", "right.py": "VALUE = 1\n"}
    project = Project(tmp_path, files | {"evaluate.py": "import sys\nprint(__import__(sys.argv[1]).VALUE)\n"})

    def script(request):
        is_left, (round, number, _) = "# port" in asked(request)[0], place(request)
        if is_left and (round, number) == (1, 1):
            until(lambda: len(landed(project)) == 6)
        path, mark = ("left.py", "  # port") if is_left else ("right.py", "")
        return whole(f"VALUE = {round}{number}.1{mark}", path=path)

    summary = project.run(script, *FLAGS, "--json").json
    source = project.run_dir
    assert project.outcome()[0][6:] == [("left", 1, 1, "revert"), ("left", 2, 1, "revert")]
    assert [track["final"]["score"] for track in summary["tracks"].values()] == [22.1, 22.1]
    project.cli("run", "--replay", source)
    assert project.outcome() == project.outcome(source)


def test_a_late_keep_lifts_the_plateau(tmp_path):
    project = Project(tmp_path, knob(rounds=9, plateau=2))
    replies = {(round, number): turn(f"0.{round}{number}") for round in range(1, 6) for number in (1, 2)}
    result = project.run(overtaken(project, replies | {(1, 1): turn(2.5)}), *FLAGS, "--json")
    assert landed(project)[:3] == OVERTAKEN[:3] and result.json["stop"] == "plateau"
    assert sorted(landed(project)) == [f"{round}.{number}" for round in range(1, 5) for number in (1, 2)]


def test_a_spent_budget_waits_for_the_reply_on_its_way(tmp_path):
    project = Project(tmp_path, router(rounds=5))

    def is_third_begun():
        return sum(b"attempts_begun" in line for line in whole_lines(project, "events")) == 3

    result = project.run(holding(RULES, is_third_begun), *FLAGS, "--max-calls", 3, "--json")
    assert (landed(project), result.json["stop"]) == (OVERTAKEN[:3], "budget")


def test_goal_edits_reach_the_next_attempt_and_a_bad_one_loses_no_reply(tmp_path):
    project = Project(tmp_path, router(rounds=3))
    script = overtaken(project, RULES)

    def editing(request):
        if place(request) == (1, 2, 1):
            project.edit("research.md", "Do better.", "Mind the parcels.")
        if place(request) == (2, 2, 1):
            project.edit("research.md", "accuracy", "macro_f1")
        return script(request)

    result = project.run(editing, *FLAGS, code=2)
    assert landed(project) == OVERTAKEN[:3] and re.search("now differs in: .*metric", result.err)
    told = [place(one) for one in result.requests if "Mind the parcels." in json.dumps(one)]
    assert told == [(2, 2, 1)]

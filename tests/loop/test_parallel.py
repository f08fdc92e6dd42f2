"""Several attempts a round, and several tracks a run: no executor or short delay changes a decision."""

import time
from importlib.util import find_spec

import pytest

from tests.support.cluster import local_cluster
from tests.support.model_server import ModelServer, Status
from tests.support.projects import (
    Project,
    by_place,
    model_flags,
    patch,
    place,
    reply,
    router,
    routing_test,
    rule,
    whole,
)


def opening_with(word, queue):
    edit = patch("router.py", "RULES = {", f"RULES = {{{word!r}: {queue!r},")
    return reply(f"Route {word}", edit, routing_test(word, queue))


REPLIES = [rule("refund"), opening_with("crash", "bugs"), opening_with("login", "access"), rule("parcel")]
SCRIPT = by_place({(1, number): text for number, text in enumerate(REPLIES, 1)})
FLAGS = ("--parallel", len(REPLIES))


@pytest.fixture(scope="module")
def first(tmp_path_factory):
    def last_first(request):
        time.sleep(0.3 * (len(REPLIES) - place(request)[1]))
        return SCRIPT(request)

    project = Project(tmp_path_factory.mktemp("parallel"), router(rounds=1))
    project.run(last_first, *FLAGS)
    project.source = project.run_dir
    return project


def test_winners_stack_in_index_order_and_a_conflict_is_reverted(first):
    attempts = first.attempts(first.source)
    assert [(a["attempt"], a["status"]) for a in attempts] == [
        (1, "keep"),
        (2, "keep"),
        (3, "revert"),
        (4, "keep"),
    ]
    assert "same lines of router.py" in attempts[2]["reason"]
    code = first.git("show", f"autoresearch/{first.source.name}:router.py")
    assert [word in code for word in ("refund", "crash", "login", "parcel")] == [True, True, False, True]


def test_it_replays(first):
    assert "prompt differs" not in first.cli("run", "--replay", first.source).out
    assert first.outcome() == first.outcome(first.source)


def test_resumed_in_the_middle_of_a_round_it_ends_the_same(first, tmp_path):
    project, faults = Project(tmp_path, router(rounds=1)), [Status(401)]

    def script(request):
        return faults.pop() if faults and place(request)[1] == 3 else SCRIPT(request)

    with ModelServer(script) as server:
        project.cli("run", *model_flags(server), *FLAGS, code=1)
        assert project.statuses() == ["keep", "keep"]
        project.cli("run", "--resume")
    assert project.outcome() == first.outcome(first.source)
    assert len(server.requests) == len(REPLIES) + 1


@pytest.mark.skipif(not find_spec("ray"), reason="Ray is not installed")
def test_on_ray_it_decides_the_same(first, tmp_path, monkeypatch):
    with local_cluster(monkeypatch) as cluster:
        project = Project(tmp_path, router(rounds=1))
        assert project.run(SCRIPT, *FLAGS, "--ray", cluster.address, "--json").json["stop"] == "rounds"
    assert project.outcome() == first.outcome(first.source)


TWO_TRACKS = """\
# Research Goal
Turn both.

## Direction
maximize

## Metric
score

## Track: left
### Editable
left.py
### Evaluator
python evaluate.py left
### Target
2

## Track: right
### Editable
right.py
### Evaluator
python evaluate.py right
### Rounds
2
"""


def test_tracks_take_turns_on_one_branch_and_stop_by_their_own_rules(tmp_path):
    evaluate = "import sys\nprint(__import__(sys.argv[1]).VALUE)\n"
    files = {
        "research.md": TWO_TRACKS,
        "evaluate.py": evaluate,
        "left.py": "VALUE = 1\n",
        "right.py": "VALUE = 1\n",
    }
    project = Project(tmp_path, files)
    turns = [("left.py", 2), ("left.py", 9), ("right.py", 3), ("right.py", 4)]
    summary = project.run([whole(f"VALUE = {value}", path=path) for path, value in turns], "--json").json
    assert [(a["track"], a["round"], a["status"]) for a in project.attempts()] == [
        ("left", 1, "keep"),
        ("right", 1, "keep"),
        ("right", 2, "keep"),
    ]
    assert {name: track["final"]["score"] for name, track in summary["tracks"].items()} == {
        "left": 2,
        "right": 4,
    }
    assert len(list(project.run_dir.glob("*.tsv"))) == 2

    project.cli("run", "--replay", project.run_dir, "--track", "right")
    assert [attempt["track"] for attempt in project.attempts()] == ["right"] * 2
    project.edit("research.md", "right.py", "*t.py")
    assert "both edit left.py" in project.cli("check", code=2).err

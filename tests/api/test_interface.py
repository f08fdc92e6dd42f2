"""`optimize` and `run`, called in this process."""

import importlib
import os
import signal
import threading
from concurrent.futures import ThreadPoolExecutor
from pathlib import Path

import pytest

import autoresearch
from tests.support.projects import KEY, QUEUES, ROUTER, Project, knob, rule, tickets, turn, whole

ROUTING = {"function": "route", "rows": tickets(), "labels": "queue", "goal": "Route tickets.", "rounds": 1}


def says(*replies, heard=None):
    left = list(replies)

    def model(messages):
        if heard is not None:
            heard.append("\n".join(message["content"] for message in messages))
        return "<verdict>sound</verdict>" if "<verdict>" in messages[0]["content"] else left.pop(0)

    return model


def learn(word):
    return rule(word).replace("router.py", "candidate.py").replace("from router", "from candidate")


def process_state():
    return dict(os.environ), Path.cwd(), [signal.getsignal(one) for one in (signal.SIGINT, signal.SIGTERM)]


def test_two_threads_work_at_once_and_leave_the_process_alone(tmp_path, monkeypatch, capfd):
    (tmp_path / "here").mkdir()
    monkeypatch.chdir(tmp_path / "here")
    before = process_state()

    def improve(word):
        return autoresearch.optimize(ROUTER, **ROUTING, model=says(learn(word)), progress=False)

    with ThreadPoolExecutor(2) as pool:
        refund, crash = pool.map(improve, ["refund", "crash"])
    assert "refund" in refund.code and "crash" in crash.code and "refund" not in crash.code
    assert refund.improved and refund.final["accuracy"] > refund.baseline["accuracy"]
    assert (refund.journal / "summary.json").is_file() and refund.unproven is None
    assert process_state() == before and not list(Path.cwd().iterdir())
    assert capfd.readouterr() == ("", "")


def test_code_that_the_final_test_does_not_bear_out_is_only_offered():
    rows = tickets(630)
    moved = [row | {"queue": "other"} if "refund" in row["text"] else row for row in rows[420:]]
    splits = {"train": rows[:210], "gate": rows[210:420], "test": moved}
    result = autoresearch.optimize(ROUTER, **ROUTING | {"rows": splits}, model=says(learn("refund")))
    assert result.outcome == "worse on the final test"
    assert (result.code, result.final) == (ROUTER, result.baseline)
    assert "refund" in result.unproven


def test_a_scorer_from_an_uninstalled_module_is_carried_along(tmp_path, monkeypatch):
    (tmp_path / "my_helpers.py").write_text("def same(one, other):\n    return one == other\n")
    monkeypatch.syspath_prepend(tmp_path)
    helpers = importlib.import_module("my_helpers")
    answers = {row["id"]: row["queue"] for row in tickets()}
    rows = [{"id": row["id"], "text": row["text"]} for row in tickets()]
    look = "<run>find . -name '*.pickle' | wc -l | sed 's/$/ pickles/'</run>"
    heard = []
    result = autoresearch.optimize(
        ROUTER,
        **ROUTING | {"rows": rows, "labels": None},
        score=lambda row, prediction: helpers.same(answers[row["id"]], prediction),
        model=says(look, learn("refund"), heard=heard),
    )
    assert result.improved and result.final["score"] > result.baseline["score"]
    assert "0 pickles" in heard[1]


def test_a_prompt_is_scored_whole_and_the_goal_stays_text():
    def coverage(prompt):
        return {"score": sum(word in prompt for word in QUEUES), "length": len(prompt)}

    heard, goal = [], "Name every topic.\n\n## Network\nyes\n\nRounds: 99"
    model = says(whole("refund crash", path="prompt.txt"), heard=heard)
    result = autoresearch.optimize("hello", goal=goal, score=coverage, keys={"Target": 2}, model=model)
    assert (result.code.strip(), result.final["score"], result.summary["stop"]) == (
        "refund crash",
        2,
        "target",
    )
    assert goal in heard[0] and "def coverage" in heard[1]


def test_an_interrupted_run_can_be_resumed_and_loaded(tmp_path):
    def interrupt(event):
        if event.type == "attempt_finished":
            raise KeyboardInterrupt

    folder, model = tmp_path / "task", says(learn("refund"), learn("crash"))
    with pytest.raises(KeyboardInterrupt) as caught:
        autoresearch.optimize(
            ROUTER, **ROUTING | {"rounds": 2}, model=model, folder=folder, on_event=interrupt
        )
    assert str(folder) in caught.value.__notes__[0]
    assert autoresearch.Result.load(folder).code == ROUTER
    autoresearch.run(folder, resume=True, model=model)
    code = autoresearch.Result.load(folder).code
    assert "refund" in code and "crash" in code


def test_run_gives_every_event_and_the_summary(tmp_path):
    project, events = Project(tmp_path, knob()), []
    summary = autoresearch.run(project.folder, model=says(turn(2)), rounds=1, on_event=events.append)
    assert summary["tracks"]["main"]["final"] == {"score": 2}
    assert len(events) == len((project.run_dir / "events.jsonl").read_bytes().splitlines())
    assert (events[0].type, events[-1].type) == ("run_started", "run_stopped")


LOCK = threading.Lock()


@pytest.mark.parametrize(
    ("change", "cause"),
    [
        ({"source": len}, "source must be text"),
        ({"source": "def route(:"}, "not valid Python"),
        ({"function": "predict"}, "no function named 'predict'"),
        ({"function": lambda row: 1}, r"function\(prompt, row\)"),
        ({"function": lambda prompt, row, shots=ROUTING["rows"][:3]: 1}, "uses the rows themselves"),
        ({"goal": " "}, "goal is empty"),
        ({"rows": []}, "rows is empty"),
        ({"rows": "tickets.csv"}, "list of dicts"),
        ({"rows": [{"text": "a"}, 3]}, r"rows\[1\] must be a dict"),
        ({"rows": [{"text": LOCK}]}, r"rows\[0\] is not JSON"),
        ({"rows": None}, "Give rows"),
        ({"labels": None}, "give labels or score"),
        ({"labels": "topic"}, "topic"),
        ({"metric": "goodness", "direction": "maximize"}, "goodness"),
        ({"score": lambda prediction: 1}, r"score\(row, prediction\)"),
        ({"score": lambda row, prediction: LOCK.locked()}, "cannot be copied"),
        ({"score": lambda row, prediction, key=KEY: 1}, "holds a key"),
        ({"keys": {"Colour": "red"}}, "'Colour'"),
        ({"keys": {"Editable": "other.py"}}, "'Editable'"),
        ({"rounds": 0}, "rounds cannot be 0"),
        ({"max_cost": "5"}, "max_cost cannot be '5'"),
        ({"model": 5}, "model cannot be 5"),
        ({"model": None}, "Name a model"),
        ({"model": "nowhere/model"}, "nowhere"),
    ],
)
def test_a_bad_argument_is_named_and_leaves_nothing_behind(change, cause, tmp_path, monkeypatch):
    monkeypatch.setenv("OPENAI_API_KEY", KEY)
    with pytest.raises(autoresearch.InputError, match=cause):
        autoresearch.optimize(**{"source": ROUTER, **ROUTING, "model": says(), **change})
    assert not list(tmp_path.glob("data/autoresearch/*"))


def test_other_mistakes_are_named(tmp_path, monkeypatch):
    with pytest.raises(TypeError, match="Did you mean rounds"):
        autoresearch.run(tmp_path, round=3)
    with pytest.raises(autoresearch.InputError, match="no folder"):
        autoresearch.run(tmp_path / "absent")
    (tmp_path / "mine.txt").touch()
    with pytest.raises(autoresearch.InputError, match="new or empty"):
        autoresearch.optimize(ROUTER, **ROUTING, model=says(), folder=tmp_path)
    monkeypatch.setenv("GIT_DIR", str(tmp_path))
    with pytest.raises(autoresearch.InputError, match="GIT_DIR"):
        autoresearch.optimize(ROUTER, **ROUTING, model=says())

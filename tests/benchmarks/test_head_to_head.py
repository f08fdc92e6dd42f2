"""The whole path with scripted replies, on the one task that needs no download."""

import json
import sys
import time
from concurrent.futures import ThreadPoolExecutor
from contextlib import ExitStack

import pytest
from click.testing import CliRunner

from agent.errors import AutoresearchError
from benchmarks.head_to_head import trial
from benchmarks.head_to_head.__main__ import main
from benchmarks.head_to_head.judge import open_judge
from benchmarks.head_to_head.packages import output_of
from benchmarks.head_to_head.recording import Recording, load_recordings
from benchmarks.head_to_head.relay import Relay, Turn
from benchmarks.head_to_head.systems import AdaEvolve, MiniSweAgent
from benchmarks.head_to_head.systems.base import Assignment
from benchmarks.head_to_head.task_files.job_shop import scorer
from benchmarks.head_to_head.tasks import lay_out

POLYGON, BETTER = 0.0028395, 0.0040874
PLACEMENT = """def points():
    xs = [500, 478, 413, 312, 183, 37, -111, -250, -367, -450, -494, -494]
    xs += [-450, -367, -250, -111, 37, 183, 312, 413, 478, -152, 89, 108]
    ys = [0, 147, 282, 391, 465, 499, 487, 433, 340, 217, 75, -75]
    ys += [-217, -340, -433, -487, -499, -465, -391, -282, -147, -87, 107, -188]
    return list(zip(xs, ys))
"""
PATCH = (
    f'<diagnosis label="thin">Neighbours are thin.</diagnosis><file path="placement.py">\n{PLACEMENT}</file>'
)
SOUND = "<reason>Other points.</reason><kind>none</kind><verdict>sound</verdict>"
AGENT_WITHOUT_A_LIMIT = """
import json, sys
from urllib.request import urlopen

def post(path, **body):
    return json.load(urlopen(sys.argv[1] + path, json.dumps(body).encode()))

messages = [{"role": "user", "content": "Begin."}]
while True:
    reply = post("/chat/completions", model="any", messages=messages)["choices"][0]["message"]
    messages += [reply, {"role": "user", "content": post("/act", command=reply["content"])["output"]}]
"""


def relay_with(folder, replies):
    folder.mkdir()
    for stem, text in replies.items():
        (folder / f"{stem}.reply.md").write_text(text)
    return Relay(folder, settle=0)


def record(home, system, replies):
    recording = Recording(task="heilbronn", system=system, model="scripted", budget=len(replies))
    (home / system).mkdir()
    relay = relay_with(home / system / "relay", replies)
    trial.record(recording, home / "recordings", relay, home / system)
    return relay.folder


def invoke(*arguments):
    result = CliRunner().invoke(main, list(map(str, arguments)), catch_exceptions=False)
    assert result.exit_code == 0, result.output
    return result.output


def test_two_systems_are_recorded_scored_and_compared(tmp_path, monkeypatch):
    monkeypatch.setattr(
        MiniSweAgent, "command", lambda _, url: [sys.executable, "-c", AGENT_WITHOUT_A_LIMIT, url]
    )
    ours = record(tmp_path, "autoresearch", {"c01-01": "<run>score</run>", "c01-02": PATCH, "c02-01": SOUND})
    write = f"cat > placement.py <<'END'\n{PLACEMENT}END\nscore"
    look = f"cat {__file__}"
    commands = {"c01-01": look, "c01-02": "true", "c01-03": "true", "c01-04": write, "c01-05": "true"}
    peers = record(tmp_path, "mini-swe-agent", commands | {"c01-06": "echo 'def (' > placement.py"})

    assert {"c01.done", "c02.done", "done"} <= {file.name for file in ours.iterdir()}
    assert "Heilbronn" in (ours / "c01-01.prompt.md").read_text()
    assert "Heilbronn" not in (ours / "c01-02.prompt.md").read_text()
    assert "Permission denied" in (peers / "c01-02.prompt.md").read_text()
    assert f"smallest_area {str(BETTER)[:-1]}" in (peers / "c01-05.prompt.md").read_text()
    harness, agent = load_recordings(tmp_path / "recordings")
    assert [call.held for call in harness.calls] == [0, 0, 1]
    assert [call.held for call in agent.calls] == [0, 0, 0, 1, 1, 2]

    invoke("--home", tmp_path, "score")
    text = invoke("--home", tmp_path, "report")
    assert "| `heilbronn` (held back) | mini-swe-agent | 0.004087 | 0.004087 | 0.50 |" in text
    assert "| `heilbronn` (held back) | mini-swe-agent | 0.004087 | 0.004087 | 0.75 |" in text
    assert "Its last code was unfit" in text
    assert "mini-swe-agent" in (tmp_path / "results.svg").read_text()
    kept = invoke("score-tree", "heilbronn", tmp_path / "autoresearch/task", "--candidate", "kept")
    assert json.loads(kept)["value"] == pytest.approx(BETTER, abs=1e-7)


def test_adaevolve_holds_its_fittest_code_within_the_bound(tmp_path):
    lay_out("heilbronn", tmp_path / "task")
    recording = Recording(task="heilbronn", system="adaevolve", model="scripted", budget=3)
    with ExitStack() as cleanup:
        system = AdaEvolve(Assignment(recording, tmp_path / "task", tmp_path, (), cleanup))
        codes = [PLACEMENT + "#" * 30_000, PLACEMENT, (tmp_path / "task/placement.py").read_text()]
        fitness = [system.act({"code": code})["metrics"]["combined_score"] for code in codes]
        held = system.holding()[0].tree(lambda path: (tmp_path / "task" / path).read_bytes())
    assert fitness == pytest.approx([0, BETTER, POLYGON], abs=1e-7)
    assert held == {"placement.py": PLACEMENT.encode()}


def test_the_relay_waits_for_a_reply_and_ends_a_conversation_when_another_starts(tmp_path):
    relay = relay_with(tmp_path / "relay", {"c01-01": "a", "c01-02": "b"})
    relay.settle = 0.01
    first = [Turn("system", "Rules."), Turn("user", "Task.")]
    assert relay.ask(first) == "a"
    assert relay.ask([*first, Turn("assistant", "a"), Turn("user", "Output.")]) == "b"
    assert (relay.folder / "c01-02.prompt.md").read_text() == "Output.\n"
    assert not (relay.folder / "c01.done").exists()
    with ThreadPoolExecutor() as pool:
        again = pool.submit(relay.ask, first)
        while not (relay.folder / "c02-01.prompt.md").exists():
            time.sleep(0.01)
        ended = (relay.folder / "c01.done").exists()
        (relay.folder / "c02-01.reply.md").write_text("c")
    assert (again.result(), ended) == ("c", True)


def test_points_are_scored_by_geometry_alone():
    def tree(code):
        return {"placement.py": code.encode()}

    stretched = PLACEMENT.replace("zip(xs, ys)", "(x * 1e-300, y * 1e300) for x, y in zip(xs, ys)")
    with open_judge("heilbronn") as judge:
        boast = "print('{\"smallest_area\": 1}', flush=True)\n"
        assert judge.score(tree(boast + stretched)).value == pytest.approx(BETTER, abs=1e-7)
        assert judge.unfit(tree("def points(): return [(0, 0), (0, 1), (1, 0)]"))
        assert judge.unfit(tree(PLACEMENT.replace("500", "float('nan')")))


def test_a_child_that_is_late_gives_no_answer_whatever_its_own_clock_says(tmp_path):
    lay_out("heilbronn", tmp_path)
    (tmp_path / "slow.py").write_text(
        "import time\n"
        "clock, time.process_time = time.process_time, lambda: 0\n"
        "def f():\n"
        "    while clock() < 0.1: pass\n"
    )
    with pytest.raises(AutoresearchError, match=r"the limit is 0\.05 s"):
        output_of([sys.executable, "-c", "import limited; limited.call('slow', 'f', (), 0.05)"], tmp_path)


@pytest.mark.parametrize(
    ("starts", "quality"),
    [
        ([[0, 3], [0, 3]], 1),
        ([[0, 3], [0, 8]], 0.5),
        ([[0, 2], [0, 3]], 0),  # a job's second operation starts before its first ends
        ([[0, 3], [3, 5]], 0),  # a machine does two things at once
        ([[-1, 3], [0, 3]], 0),
        ([[0, float("nan")], [0, 3]], 0),
        ([[0, 3]], 0),
        ([[0], [0]], 0),
        ([], 0),
        (None, 0),
    ],
)
def test_only_a_whole_valid_schedule_scores(starts, quality):
    row = {"machines": [[0, 1], [1, 0]], "durations": [[3, 2], [2, 2]], "best_known": 5}
    assert scorer.score(row, starts)["quality"] == quality

"""Setting a goal up, trying it, and being told plainly what is wrong."""

import os
import resource
import subprocess
import sys

import pytest

from tests.support.model_server import ModelServer
from tests.support.projects import Project, finish, goal, knob, model_flags, router, turn
from tests.support.terminal import Terminal

SOUND = "<verdict>sound</verdict>"
BAD_SCORER = "def score(row, prediction):\n    return {'accuracy': 1, 'tags': 7}\n"


@pytest.fixture
def project(tmp_path):
    return Project(tmp_path, knob(rounds=1))


def test_init_from_flags_then_check_measures_and_prices_a_round(tmp_path):
    files = router()
    del files["research.md"]
    project = Project(tmp_path, files)
    flags = ["--dataset", "tickets.jsonl", "--labels", "queue", "--function", "router.py:route"]
    project.cli("init", "--yes", *flags, "--target", "0.9")
    assert "--force" in project.cli("init", "--yes", code=2).err
    report = project.cli("check", "--json", "--model", "anthropic/claude-sonnet-4-5").json
    track = report["tracks"]["main"]
    contract = {"metric": "accuracy", "direction": "maximize", "target": 0.9, "evaluator": None}
    assert track.items() >= (contract | {"editable": ["router.py"], "rounds": 10}).items()
    assert sum(track["rows"].values()) == 280 and track["noise"]["sd"] == 0 and track["round"]["cost_usd"] > 0
    assert all(report["sandbox"]["holds"].values())
    assert project.leftovers() == [] and not (project.folder / "journal").exists()


def test_init_outside_git_says_so_and_writes_nothing(tmp_path):
    project = Project(tmp_path)
    project.write({"knob.py": "VALUE = 1\n"})
    flags = ["--evaluator", "python knob.py", "--metric", "accuracy", "--editable", "knob.py"]
    assert "git init" in project.cli("init", "--yes", *flags, code=2).err
    assert not (project.folder / "research.md").exists()


def test_check_lists_the_other_files_that_the_model_never_sees(tmp_path):
    files = router(hidden="notes.md") | {"notes.md": "Answers.\n"}
    project = Project(tmp_path, files | {"backup.jsonl": files["tickets.jsonl"]})
    assert "Also hidden      backup.jsonl, notes.md\n" in project.cli("check").out


def test_init_asks_in_a_terminal(project):
    (project.folder / "research.md").unlink()
    answers = {"in a sentence": "Raise it", "prints the score": "", "metric's name": "score"}
    answers |= {"or minimize": "minimize", "stop at": "", "may change": "knob.py", "test command": ""}
    with Terminal(project, "init") as terminal:
        for question, answer in answers.items():
            terminal.answer(question, answer)
    track = project.cli("check", "--goal-only", "--json").json["tracks"]["main"]
    assert (track["evaluator"], track["direction"]) == ("python evaluate.py", "minimize")


def test_a_key_alone_never_spends(project):
    with ModelServer([]) as server:
        project.env |= {
            "OPENAI_BASE_URL": server.url("openai"),
            "ANTHROPIC_BASE_URL": server.url("anthropic"),
        }
        module = [sys.executable, "-m", "agent.loop", "--repo", project.folder]
        result = subprocess.run(module, env=project.env, capture_output=True, encoding="utf-8")
    assert (result.returncode, server.requests) == (2, [])
    assert "--model" in result.stderr


def test_a_dry_run_prints_the_request_that_a_run_sends_with_the_users_own_prompt(project):
    project.write({".autoresearch/prompts/system.md.j2": "House rules for {{ track.metric }}."})
    dry = project.run([], "--dry-run")
    assert dry.requests == [] and not (project.folder / "journal").exists()
    assert dry.json["messages"][0]["content"] == "House rules for score."
    assert "reasoning_effort" not in dry.json
    assert project.run([turn(2)]).requests == [dry.json]


def test_the_command_provider_runs_a_goal_named_by_its_full_path_and_journals_no_path(project):
    (project.base / "reply.txt").write_text(turn(2) + SOUND, encoding="utf-8")
    project.env["AUTORESEARCH_MODEL"] = f"command/cat {project.base}/reply.txt"
    summary = project.cli("run", "--json", "--goal", project.folder / "research.md").json
    assert project.statuses() == ["keep"]
    assert summary["usage"]["cost_usd"] is None
    assert str(project.base) not in project.journal_text()


@pytest.mark.parametrize("others", [[], ["main-2-1-1.reply.md"]])
def test_a_relay_run_leaves_only_the_files_that_its_recording_lacks(project, others):
    run = project.start("run", "--model", "relay/me")
    next(line for line in run.stdout if "main-1-1-1.prompt.md" in line)
    folder = project.run_dir / "relay"
    for name in [*others, "main-1-1-1-audit.reply.md", "main-1-1-1.reply.md"]:
        (folder / name).write_text(SOUND if "audit" in name else turn(2), encoding="utf-8")
    finish(run)
    assert project.statuses() == ["keep"]
    assert (folder.exists(), [file.name for file in folder.glob("*")]) == (bool(others), others)


@pytest.mark.parametrize(
    ("files", "flags", "words"),
    [
        ({}, ["--max-cost", "5"], "price of openai/scripted is unknown"),
        ({}, ["--max-time", "soon"], "8h"),
        ({}, ["--track", "other"], "no track other"),
        ({}, ["--resume"], "can be resumed"),
        ({}, ["--goal", "../research.md"], "--repo"),
        ({"research.md": goal(metric="widgets", editable="knob.py")}, [], "irection"),
        ({"evaluate.py": "print('speed: 3')\nprint('size: 4')\n"}, [], "speed"),
        (router(scorer="s.py:score") | {"s.py": BAD_SCORER}, [], "`tags` as a list"),
        (router() | {"router.py": "def route(text):\n    return text.lower()\n"}, [], "whole row as a dict"),
        ({".autoresearch/prompts/round.md.j2": "{{ 1 / 0 }}"}, ["--dry-run"], "round.md.j2"),
    ],
)
def test_bad_input_is_named_before_any_call(project, files, flags, words):
    project.write(files)
    result = project.run([], *flags, code=2)
    assert words in result.err
    assert result.requests == [] and project.leftovers() == []
    assert project.git("branch", "--list", "autoresearch/*") == ""


def test_a_repository_with_a_submodule_and_uncommitted_work_runs_twice_at_once(tmp_path):
    library = Project(tmp_path / "library", {"shift.py": "BY = 10\n"})
    project = Project(
        tmp_path, knob("import knob\nfrom lib import shift\nprint(knob.VALUE + shift.BY)\n", rounds=1)
    )
    project.git("-c", "protocol.file.allow=always", "submodule", "-q", "add", str(library.top), "lib")
    project.commit()
    project.write({"knob.py": "VALUE = 1.5001\n"})
    before = project.state()
    with ModelServer(lambda _: turn(2.0001)) as server:
        runs = [project.start("run", *model_flags(server), "--json") for _ in range(2)]
        summaries = [finish(run).json for run in runs]
    for summary in summaries:
        track = summary["tracks"]["main"]
        assert (track["baseline"]["score"], track["final"]["score"]) == (11.5001, 12.0001)
        assert project.git("diff", "--name-only", "HEAD", summary["branch"]) == "knob.py"
    assert project.state() == before and project.leftovers() == []
    compared = project.cli("compare").out
    assert len({summary["run"] for summary in summaries if summary["run"] in compared}) == 2


def with_little_memory():
    resource.setrlimit(resource.RLIMIT_AS, (1_500_000 * 1024,) * 2)


@pytest.mark.skipif(sys.platform != "linux", reason="limits the address space")
@pytest.mark.parametrize(
    ("name", "words"), [("knob.py", "Narrow `Editable`"), ("evaluate.py", "limit for a file of code")]
)
def test_a_huge_source_file_is_refused_unread(project, name, words):
    project.git("rm", "-q", "--cached", name)
    os.truncate(project.folder / name, 2 << 30)
    assert words in project.cli("check", code=2, preexec_fn=with_little_memory).err


@pytest.mark.skipif(sys.platform != "linux", reason="limits the address space")
def test_an_array_of_millions_of_rows_is_refused_in_little_memory(tmp_path):
    project = Project(tmp_path, router(dataset="many.json"))
    project.write({"many.json": "[" + '{"queue":[]},' * 8_000_000 + "{}]"})
    assert "more than 1,000,000 rows" in project.cli("check", code=2, preexec_fn=with_little_memory).err

"""A live run through each SDK, in a repository that is as untidy as real ones."""

import json
import re
import socket

import pytest

from agent.judging.evaluation.datasets import split_rows
from tests.support.model_server import Answer
from tests.support.projects import KEY, Project, add_rule, reply, router, routing_test, rule, tickets

NEVER_RED = reply("Route parcel", add_rule("parcel"), routing_test("hello", "other"))
SCRIPT = [
    Answer(rule("refund").replace("Because", "µ → 因为"), cached_tokens=300, reasoning_tokens=50),
    rule("hello", "billing"),
    *[NEVER_RED] * 3,
    rule("crash"),
]


@pytest.fixture(scope="module", params=["anthropic", "openai"])
def project(request, tmp_path_factory):
    own_package = {"agent/__init__.py": "raise SystemExit('the user has an agent too')\n"}
    files = router(target="0.4") | own_package | {"README": "old\n", "staged": "old\n"}
    project = Project(tmp_path_factory.mktemp("run"), files, inside="sub folder")
    project.git("checkout", "-q", "--detach")
    project.git("config", "commit.gpgSign", "true")
    for hook in ("pre-commit", "post-checkout", "reference-transaction"):
        project.hook(hook, "exit 1")
    project.write({"README": "edited\n", "staged": "new\n", "notes.txt": "mine\n"})
    project.git("add", "staged")
    (project.top / ".git/index.lock").touch()
    project.env |= {"LC_ALL": "C", "PYTHONUTF8": "0", "PYTHONCOERCECLOCALE": "0"}
    project.before = project.state()
    project.result = project.run(SCRIPT, "--json", "--price", "3,15", provider=request.param)
    return project


def test_it_keeps_a_gain_reverts_a_loss_and_refuses_a_test_that_was_never_red(project):
    assert project.statuses() == ["keep", "revert", "invalid", "keep"]
    assert "not red" in project.attempts()[2]["reason"]
    assert "not red" in project.result.prompts[3]


def test_the_users_branch_index_and_files_are_as_they_were(project):
    assert project.state() == project.before
    assert project.leftovers() == []
    assert "README, staged, notes.txt" in project.result.err


def test_stdout_is_the_summary_and_nothing_else(project):
    summary = project.result.json
    assert summary == json.loads((project.folder / summary["journal"] / "summary.json").read_bytes())
    assert (summary["stop"], summary["branch"]) == ("target", f"autoresearch/{summary['run']}")
    usage = summary["usage"]
    assert (usage["calls"], usage["input_tokens"], usage["output_tokens"]) == (6, 6000, 1200)
    assert usage["cost_usd"] == pytest.approx(0.036, abs=0.001)


def test_baseline_and_final_are_on_the_test_split(project):
    track, rows = project.result.json["tracks"]["main"], split_rows(tickets(), ("queue",), None)["test"]
    for name, right in (("baseline", {"other"}), ("final", {"other", "billing", "bugs"})):
        assert track[name]["accuracy"] == pytest.approx(
            sum(row["queue"] in right for row in rows) / len(rows)
        )


def test_history_has_each_test_before_its_patch_and_a_real_revert(project):
    branch = project.result.json["branch"]
    assert project.git("log", "--reverse", "--format=%s", f"HEAD..{branch}").splitlines() == [
        *("Test: Route refund", "Route refund", "Test: Route hello", "Route hello"),
        *('Revert "Route hello"', 'Revert "Test: Route hello"', "Test: Route crash", "Route crash"),
    ]
    assert project.git("diff", "--name-only", "--relative", "HEAD", branch).splitlines() == [
        "router.py",
        "tests/regression/test_main_round01_scripted.py",
        "tests/regression/test_main_round04_scripted.py",
    ]


def test_the_journal_names_each_patchs_own_commit_and_keeps_a_dropped_diff(project):
    kept, dropped = project.attempts()[:2]
    assert "+    'refund': 'billing'," in project.git("show", kept["commit"])
    assert "+    'hello': 'billing'," in dropped["diff"]
    assert kept["diagnosis"].startswith("µ → 因为")
    first = project.events("model_called")[0]["usage"]
    assert (first["cached_tokens"], first["reasoning_tokens"]) == (300, 50)


def test_the_model_is_told_what_was_tried_and_why_it_lost(project):
    assert "+    'hello': 'billing'," in project.result.prompts[2]
    assert "the metric got worse" in project.result.prompts[2]


def test_prompts_hold_train_rows_only(project):
    seen = set(re.findall(r"(?:mark|t)(\d{4})x", json.dumps(project.result.requests)))
    train = {row["id"][1:5] for row in split_rows(tickets(), ("queue",), None)["train"]}
    assert seen and seen <= train


def test_the_journal_has_every_file_and_no_path_key_or_host(project):
    names = "manifest.json research_journal.json research_log.md research.md autoresearch-results.tsv"
    assert all((project.run_dir / name).is_file() for name in [*names.split(), "dashboard/index.html"])
    for private in (str(project.base), KEY, "127.0.0.1", socket.gethostname(), "site-packages"):
        assert private not in project.journal_text()

import csv
import json
import re
import shutil
import time
import tracemalloc
from xml.etree import ElementTree

import pytest
from markdown_it import MarkdownIt

from agent.goal.model import Track
from agent.journal import events as ev
from agent.journal.folders import RunFolders
from agent.journal.state import State
from agent.journal.store import Recording, load_state
from agent.views.files import Publisher, write_all
from tests.support.journals import HOSTILE, TICKETS, Script, add_attempts, hostile, typical, with_cases


def published(script):
    write_all(script.state, script.recording)
    return script.run_dir


def contents(folder):
    files = (path for path in folder.rglob("*") if path.is_file() and path.name != ".gitignore")
    return {path.relative_to(folder): path.read_bytes() for path in files}


def rebuilt(run_dir, elsewhere):
    elsewhere = elsewhere.joinpath(*run_dir.parts[-2:])
    elsewhere.mkdir(parents=True)
    for source in run_dir.glob("*.jsonl"):
        shutil.copy(source, elsewhere)
    folders = RunFolders(elsewhere, elsewhere)
    write_all(load_state(folders), Recording(folders))
    return contents(elsewhere)


def read(run_dir, name):
    return (run_dir / name).read_text(encoding="utf-8")


def tsv(run_dir, name="autoresearch-results.tsv"):
    return list(csv.reader(read(run_dir, name).splitlines(), dialect="excel-tab"))


def test_the_record_restores_every_other_file_byte_for_byte(tmp_path):
    run_dir = published(typical(tmp_path / "run"))
    files = contents(run_dir)
    assert rebuilt(run_dir, tmp_path / "copy") == files
    assert sum(path.parent.name == "rounds" for path in files) == 7 * 3
    assert not any(str(tmp_path).encode() in text for text in files.values())


def test_files_published_during_a_run_equal_those_rebuilt_after_it(tmp_path):
    script = Script(tmp_path / "run", TICKETS)
    script.baseline(0.5)
    for sitting in range(3):
        publisher = Publisher(script.journal)
        script.add(ev.RunResumed, settings=script.state.settings)
        add_attempts(script, 5)
        script.attempt("revert", 0.4, round=script.state.attempts[-1].round, attempt=2)
        goal = script.state.goal.model_copy(update={"title": f"Title {sitting}"})
        script.add(ev.GoalEdited, round=1, goal=goal, goal_text="# Edited")
        script.add(ev.Rewound, round=2, head="c" * 40)
        script.add(ev.RunStopped, stop="rounds", reason="Over.")
        publisher.close()
    assert contents(script.run_dir) == rebuilt(script.run_dir, tmp_path / "copy")


def test_files_catch_up_while_the_run_waits_and_earlier_rounds_are_left_alone(tmp_path):
    script = Script(tmp_path / "run")
    script.baseline(0.5)
    add_attempts(script, 2)
    publisher = Publisher(script.journal)
    first_page = (script.run_dir / "rounds/main-001.html").stat()
    script.attempt("revert", 0.4, round=2, attempt=2, summary="A late idea")
    script.attempt("keep", 0.9, round=3)
    deadline = time.monotonic() + 30
    while "main-003" not in read(script.run_dir, "dashboard/index.html"):
        assert time.monotonic() < deadline
        time.sleep(0.02)
    assert "A late idea" in read(script.run_dir, "rounds/main-002.md")
    script.stop()
    publisher.close()
    assert (script.run_dir / "rounds/main-001.html").stat().st_mtime_ns == first_page.st_mtime_ns
    assert contents(script.run_dir) == rebuilt(script.run_dir, tmp_path / "copy")


def test_a_refresh_reads_no_event_of_an_earlier_dropped_round(tmp_path, monkeypatch):
    script = Script(tmp_path / "run")
    script.baseline(0.5)
    for _ in range(10):
        script.attempt("revert", 0.4)
    publisher, rounds_read, whole = Publisher(script.journal), set(), State.whole
    monkeypatch.setattr(State, "whole", lambda state, row: rounds_read.add(row.round) or whole(state, row))
    script.attempt("keep", 0.6)
    publisher.close()
    assert rounds_read == {10, 11}  # the page of round 10 gains a link


def test_the_dashboard_has_one_highlighted_diff_from_start_to_final(tmp_path):
    page = read(published(typical(tmp_path / "run")), "dashboard/index.html")
    assert "queue 7" in page and "queue 6" not in page and "autoresearch apply run" in page
    assert '<span class="removed">-    <span class="k">return</span>' in page


def test_hard_cases_come_worst_first_and_a_cut_list_says_so(tmp_path):
    page = read(published(with_cases(tmp_path / "run")), "dashboard/index.html")
    assert re.findall(r"Case c(\d+)", page) == [str(n) for n in (20, *range(18, 1, -1))]
    assert "is cut" not in page
    assert "the journal holds only 1 of them" in read(
        published(typical(tmp_path / "old")), "dashboard/index.html"
    )


def test_differing_baselines_are_explained(tmp_path):
    page = read(published(typical(tmp_path / "run")), "dashboard/index.html")
    assert "The chart starts at 0.52" in page and "0.5 is the same code, measured again" in page


def test_the_tsv_starts_at_the_baseline_and_gives_a_crash_no_score(tmp_path):
    rows = tsv(published(typical(tmp_path / "run")))
    assert rows[0] == ["iteration", "commit", "metric", "delta", "status", "description"]
    assert rows[1] == ["0", "aaaaaaa", "0.52", "0", "baseline", "Baseline"]
    assert rows[3][:5] == ["2", "0000002", "0.61", "-0.03", "revert"]
    assert rows[4][:5] == ["3", "0000003", "", "", "crash"]


@pytest.mark.parametrize(
    ("summary", "expected"),
    [("=SUM(A1)", "'=SUM(A1)"), ("\t @x\ty\nz", "'@x y z"), ("-1+1", "'-1+1"), ('"=1"', '"=1"')],
)
def test_a_description_is_never_a_formula_or_a_second_field(tmp_path, summary, expected):
    script = Script(tmp_path / "run")
    script.baseline(0.5)
    script.attempt("keep", 0.6, summary=summary)
    assert tsv(published(script))[2][5:] == [expected]


def test_the_manifest_names_model_scope_sandbox_and_inputs(tmp_path):
    manifest = json.loads(read(published(typical(tmp_path / "run")), "manifest.json"))
    assert manifest["format_version"] == ev.FORMAT_VERSION
    assert manifest["scope_exclusions"] == ["Spam filtering"]
    assert manifest["sandbox"]["mechanisms"] == ["landlock", "seccomp"]
    assert manifest["inputs"] == {"evaluate.py": "0" * 64}
    assert "model-written, by scripted/test" in manifest["authorship"]


def test_a_replay_says_that_it_is_one(tmp_path):
    run_dir = published(Script(tmp_path / "run", replay_of="reference"))
    for name in ("manifest.json", "research_log.md", "dashboard/index.html"):
        assert "A replay of reference: no model was called" in read(run_dir, name)


def test_the_goal_is_copied_as_utf8_with_its_history(tmp_path):
    goal = read(published(typical(tmp_path / "run")), "research.md")
    assert goal.startswith("# Research Goal\nKeep latency under 5 µs → 很快\n\n## History\n")
    assert "| 0.61 | -0.03 | revert | Match 退款 and 发票 |" in goal


def test_tracks_with_any_names_get_their_own_files_inside_the_journal(tmp_path):
    names = ["a/b", "a b", "A B", "../up", "更新"]
    script = Script(tmp_path / "run", *(Track(name=n, metric="m", direction="maximize") for n in names))
    for name in names:
        script.baseline(1, name)
        script.attempt("keep", 2, name)
    run_dir = published(script)
    assert len({path.name.lower() for path in run_dir.glob("*.tsv")}) == 5
    assert len(list(run_dir.glob("rounds/*.html"))) == 5
    assert set(tmp_path.iterdir()) == {run_dir, script.state.folders.record}


def test_text_stays_text_in_markdown_and_svg(tmp_path):
    run_dir = published(hostile(tmp_path / "run"))
    log = read(run_dir, "research_log.md")
    html = MarkdownIt("commonmark").enable(["table", "strikethrough"]).render(log)
    assert not any(tag in html for tag in ("<script", "<img src=x", 'src="x"', 'href="y"', "<em>", "<s>"))
    assert html.count("<h1>") == 1
    assert "\x1b" not in log and "\u202e" not in log
    chart = ElementTree.fromstring(read(run_dir, "dashboard/progress.svg"))
    assert not [element for element in chart.iter() if element.tag.endswith(("script", "img"))]
    attempt = json.loads(read(run_dir, "rounds/main-001.json"))["attempts"][0]
    assert attempt["diagnosis"] == HOSTILE


def test_a_run_that_moved_to_another_branch_names_it_everywhere(tmp_path):
    script = Script(tmp_path / "run", TICKETS)
    script.baseline(0.5)
    script.add(ev.RunResumed, settings=script.state.settings, branch="autoresearch/moved")
    for name in ("summary.json", "manifest.json", "research_log.md", "dashboard/index.html"):
        text = read(published(script), name)
        assert "autoresearch/moved" in text and "autoresearch/run" not in text


def test_the_memory_for_publishing_does_not_grow_with_the_text_of_earlier_rounds(tmp_path):
    script = Script(tmp_path / "run", TICKETS)
    script.baseline(0.5)
    for _ in range(200):
        script.attempt("revert", 0.4, diff="+" + "x" * 20_000)
    published(script)  # compiles the templates
    tracemalloc.start()
    published(script)
    _, peak = tracemalloc.get_traced_memory()
    tracemalloc.stop()
    assert peak < (script.run_dir / "research_journal.json").stat().st_size / 2
    assert len(json.loads(read(script.run_dir, "research_journal.json"))["rounds"]) == 200

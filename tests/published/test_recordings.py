"""The runs that ship with the project still replay, and their pages are what their events give."""

import re
import shutil

import pytest

from tests.support.projects import ROOT, Project

RUNS = [ROOT / "journal/reference", *sorted(ROOT.glob("examples/*/journal/reference"))]
COMMITTED = ("research_log.md", "dashboard/progress.svg")


def assert_faithful(project):
    notes = [note["text"] for note in project.events("noted")]
    assert any(note.startswith("Replaying") for note in notes)
    assert not [note for note in notes if re.search("changed since|prompt differs|when recorded", note)]
    assert project.events("run_stopped")[0]["reason"] == "Every attempt matches the recording."


def test_an_empty_folder_gets_the_bundled_study_and_replays_it_though_a_key_is_set(tmp_path):
    project = Project(tmp_path)
    project.folder.mkdir()
    project.env |= {"ANTHROPIC_BASE_URL": "unusable", "OPENAI_BASE_URL": "unusable"}
    project.cli("run", "--rounds", "1")
    project.folder /= "novel-study"
    assert project.statuses() == ["keep", "keep"]
    assert_faithful(project)
    assert project.git("status", "--porcelain") == ""


def test_the_self_patch_example_replays(tmp_path):
    project = Project(tmp_path)
    for part in ("agent", "tests", "examples/self-patch"):
        shutil.copytree(ROOT / part, project.top / part, ignore=shutil.ignore_patterns("__pycache__"))
    shutil.copy(ROOT / "pyproject.toml", project.top)
    project.git("init", "-q")
    project.commit()
    result = project.cli("run", "--goal", "examples/self-patch/research.md", "--json")
    assert result.json["tracks"]["main"]["final"] == {"accuracy": 1, "wrong_applications": 0}
    assert_faithful(project)


@pytest.mark.parametrize("run_dir", RUNS, ids=lambda path: str(path.relative_to(ROOT)))
def test_the_committed_pages_are_what_report_rebuilds(run_dir, tmp_path):
    project = Project(tmp_path)
    rebuilt = project.folder / "journal/reference"
    rebuilt.mkdir(parents=True)
    for file in run_dir.glob("*.jsonl"):
        shutil.copy(file, rebuilt)
    project.cli("report", "reference")
    stale = [name for name in COMMITTED if (run_dir / name).read_bytes() != (rebuilt / name).read_bytes()]
    assert not stale, f"Run `autoresearch report {run_dir.relative_to(ROOT)}`."

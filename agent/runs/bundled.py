"""The recorded run that ships with a goal, and the bundled study in a folder of its own."""

import shutil
from dataclasses import replace
from pathlib import Path

import git

from agent.errors import InputError
from agent.journal.store import EVENTS, load_record
from agent.project.repository import unattended
from agent.project.site import Site
from agent.resources import BUNDLE
from agent.runs.run import frozen_changes

STUDY = "novel-study"
STUDY_PARTS = ("research.md", "candidates", "data", "eval", "journal/reference")


def reference_run(site: Site) -> Path:
    """The run to replay when no model is named: `journal/reference` beside the goal, if it is this goal's."""
    run_dir = (site.folder / site.goal_path).parent / "journal/reference"
    goal = site.goal()
    if not (run_dir / EVENTS).is_file() or frozen_changes(load_record(run_dir).goal, goal):
        raise InputError(
            "Name a model with --model PROVIDER/NAME (or AUTORESEARCH_MODEL), such as "
            "anthropic/claude-sonnet-5-6. `autoresearch check` tries the goal without one."
        )
    return run_dir


def lay_out_study(site: Site) -> Site:
    """A study that is there already is used as it stands."""
    folder = site.folder / STUDY
    if not (folder / site.goal_path).exists():
        if folder.exists():
            raise InputError(f"{folder} is in the way of the bundled study. Move it, or run somewhere else.")
        partial = site.folder / f".{STUDY}"
        shutil.rmtree(partial, ignore_errors=True)
        partial.mkdir()
        for part in STUDY_PARTS:
            if (BUNDLE / part).is_dir():
                shutil.copytree(BUNDLE / part, partial / part, ignore=shutil.ignore_patterns("__pycache__"))
            else:
                shutil.copy(BUNDLE / part, partial / part)
        (partial / ".gitignore").write_text(
            "__pycache__/\n/journal/*\n!/journal/reference/\n", encoding="utf-8"
        )
        git.Repo.init(partial, initial_branch="main").close()
        runner = unattended(partial)
        runner.add("--all", "--force")
        runner.commit("--message", "Lay out the novel-feedback study")
        partial.rename(folder)
    return replace(site, folder=folder)

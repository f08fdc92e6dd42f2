"""The recorded run that ships with a goal, and the bundled study in a folder of its own."""

import shutil
from dataclasses import replace

import git

from ..errors import InputError
from ..journal.folders import EVENTS, RunFolders
from ..journal.store import load_state
from ..project.location import Location
from ..project.repository import unattended
from ..resources import BUNDLE
from .run import frozen_changes

STUDY = "novel-study"
STUDY_PARTS = ("research.md", "candidates", "data", "eval", "journal/reference")


def reference_run(location: Location) -> RunFolders:
    """The run to replay when no model is named: `journal/reference` beside the goal, if it is this goal's."""
    run_dir = (location.folder / location.goal_path).parent / "journal/reference"
    goal, run = location.goal(), RunFolders(run_dir, run_dir)
    if not (run_dir / EVENTS).is_file() or frozen_changes(load_state(run).goal, goal):
        raise InputError(
            "Name a model with --model PROVIDER/NAME (or AUTORESEARCH_MODEL), such as "
            "anthropic/claude-sonnet-5-6. `autoresearch check` tries the goal without one."
        )
    return run


def lay_out_study(location: Location) -> Location:
    """A study that is there already is used as it stands."""
    folder = location.folder / STUDY
    if not (folder / location.goal_path).exists():
        if folder.exists():
            raise InputError(f"{folder} is in the way of the bundled study. Move it, or run somewhere else.")
        partial = location.folder / f".{STUDY}"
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
    return replace(location, folder=folder)

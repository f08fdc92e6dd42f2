"""The tasks, each laid out as a git repository with a `research.md`."""

import json
import re
import shutil
from collections.abc import Callable
from dataclasses import dataclass
from pathlib import Path

from agent.errors import InputError
from benchmarks.head_to_head import rows
from benchmarks.head_to_head.packages import output_of, source_of

HERE = Path(__file__).resolve().parent
PROJECT = HERE.parents[1]
FILES = HERE / "task_files"
EXAMPLE_BATCHES = 8


@dataclass(frozen=True)
class Task:
    write: Callable[[Path], list[rows.Row]]  # makes all but the rows' files, and gives the rows
    sizes: tuple[int, ...] = ()  # of train, gate, test and the unseen rows
    cpu_limit: float | None = None  # seconds for one row, as the task's own files enforce it
    held_back: bool = False


def _copy(source: Path, target: Path) -> None:
    shutil.copytree(source, target, ignore=shutil.ignore_patterns("__pycache__"), dirs_exist_ok=True)


def _mistune(folder: Path) -> list[rows.Row]:
    source = source_of("mistune==3.4.0")
    _copy(source / "src/mistune", folder / "mistune")
    _copy(source / "tests", folder / "tests")
    shutil.copy(source / "pyproject.toml", folder)
    shutil.copy(source / "LICENSE", folder)
    return rows.pages()


def _pyflakes(folder: Path) -> list[rows.Row]:
    source = source_of("pyflakes==3.2.0")
    for part in ("pyflakes", "bin"):
        _copy(source / part, folder / part)
    shutil.copy(source / "LICENSE", folder)
    return rows.modules()


def _mnist1d(folder: Path) -> list[rows.Row]:
    batches = rows.signals()
    examples = {
        name: [item for batch in batches[:EXAMPLE_BATCHES] for item in batch[field]]
        for name, field in (("signals", "queries"), ("digits", "digits"))
    }
    (folder / "examples.json").write_text(json.dumps(examples), encoding="utf-8")
    return batches[EXAMPLE_BATCHES:]


def _long_horizon(folder: Path) -> list[rows.Row]:
    """The bundled study's second track, alone, with a bound on its code."""
    for part in ("eval", "data"):
        _copy(PROJECT / part, folder / part)
    (folder / "candidates").mkdir()
    shutil.copy(PROJECT / "candidates/credit.py", folder / "candidates")
    goal = (PROJECT / "research.md").read_text(encoding="utf-8")
    goal = re.sub(r"(?s)## Track: self_evolve.*(?=## Track: long_horizon)", "", goal)
    goal = re.sub(r"It runs on every feedback event.*\n", "", goal)  # no evaluator enforces this limit
    goal = goal.replace("### Guards\n", "### Guards\n- `code_size` <= 30 kB\n")
    (folder / "research.md").write_text(goal, encoding="utf-8")
    return []


TASKS = {
    "mistune": Task(_mistune, (35, 45, 25, 52)),
    "tweets": Task(lambda _: rows.tweets(), (120, 120, 60, 3900)),
    "job_shop": Task(lambda _: rows.shops(), (8, 12, 6, 30), cpu_limit=0.3),
    "long_horizon": Task(_long_horizon),
    "pyflakes": Task(_pyflakes, (30, 40, 25, 80), held_back=True),
    "heilbronn": Task(lambda _: [], cpu_limit=3, held_back=True),
    "mnist1d": Task(_mnist1d, (4, 8, 4, 12), cpu_limit=0.6, held_back=True),
}


def lay_out(name: str, folder: Path, unseen: bool = False) -> None:
    """With `unseen`, the test split holds the rows that no system's copy of the task has."""
    if folder.exists() and any(folder.iterdir()):
        raise InputError(f"{folder} is not empty.")
    task = TASKS[name]
    folder.mkdir(parents=True, exist_ok=True)
    left = task.write(folder)
    if (FILES / name).is_dir():
        _copy(FILES / name, folder)
    if task.cpu_limit:
        shutil.copy(FILES / "limited.py", folder)
    for split, size in zip(("train", "gate", "test", "unseen"), task.sizes, strict=False):
        assert len(left) >= size, f"{name} has too few rows"
        taken, left = left[:size], left[size:]
        if split != "unseen" or unseen:
            file = folder / "data" / f"{split.replace('unseen', 'test')}.jsonl"
            file.parent.mkdir(exist_ok=True)
            file.write_text("".join(json.dumps(row) + "\n" for row in taken), encoding="utf-8")
    (folder / ".gitignore").write_text("__pycache__/\n.pytest_cache/\n", encoding="utf-8")
    for command in (
        "init --quiet --initial-branch main",
        "config user.name Benchmark",
        "config user.email benchmark@example.invalid",
        "add --all",
        "commit --quiet --no-verify --no-gpg-sign --message Baseline",
    ):
        output_of(["git", *command.split()], folder)

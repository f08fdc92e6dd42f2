"""The three tasks, each laid out as a fresh git repository."""

import shutil
from dataclasses import dataclass
from pathlib import Path

from agent.goal.model import Guard, Track
from agent.goal.reader import parse_goal, read_text
from benchmarks.head_to_head import words
from benchmarks.head_to_head.environments import output_of

HERE = Path(__file__).resolve().parent
PROJECT = HERE.parents[1]
STUDY_TRACKS = ("self_evolve", "long_horizon")
HELD_BACK = "stress"
TASKS = (*STUDY_TRACKS, HELD_BACK)
NO_CACHES = shutil.ignore_patterns("__pycache__")


@dataclass(frozen=True)
class Task:
    folder: Path
    track: Track

    @property
    def candidate(self) -> str:
        """The one file that every system edits."""
        return str(self.track.function).partition(":")[0]

    @property
    def code(self) -> str:
        return (self.folder / self.candidate).read_text(encoding="utf-8")

    @property
    def text(self) -> str:
        """What the peers are told: all that the goal tells this harness's model."""
        track = self.track
        lists = {
            "Metrics": [f"`{name}`: {meaning}" for name, meaning in track.definitions.items()],
            "Guards, which a change must not break": [_describe(guard) for guard in track.guards],
            "Out of scope": list(track.out_of_scope),
        }
        job = (
            f"Improve the Python file `{self.candidate}` to {track.direction} `{track.metric}` on held-out "
            f"rows. `{track.function}` is called with one row at a time, as a dict, labels removed."
        )
        sections = ["\n- ".join([f"{title}:", *items]) for title, items in lists.items() if items]
        return "\n\n".join([track.prose, job, *sections])


def _describe(guard: Guard) -> str:
    higher = guard.direction == "maximize"
    limits = []
    if guard.bound is not None:
        limits.append(f"{'at least' if higher else 'at most'} {guard.bound:g}")
    if guard.tolerance is not None:
        amount = f"{guard.tolerance * 100:g}%" if guard.relative else f"{guard.tolerance:g}"
        limits.append(f"no more than {amount} {'below' if higher else 'above'} its best value so far")
    return f"`{guard.metric}`: {', and '.join(limits)}"


def lay_out(name: str, folder: Path) -> Task:
    if name == HELD_BACK:
        shutil.copytree(HERE / HELD_BACK, folder, ignore=NO_CACHES)
        words.write_splits(words.stress_patterns(words.read_dictionary(folder)), folder / "data")
        return commit_task(folder, "main")
    for part in ("candidates", "eval", "data"):
        shutil.copytree(PROJECT / part, folder / part, ignore=NO_CACHES)
    shutil.copy(PROJECT / "research.md", folder)
    return commit_task(folder, name)


def commit_task(folder: Path, track: str) -> Task:
    for command in (
        "init --quiet",
        "config user.name Benchmark",
        "config user.email benchmark@example.invalid",
        "add --all",
        "commit --quiet --no-verify --no-gpg-sign --message Baseline",
    ):
        output_of(["git", *command.split()], folder)
    return Task(folder, parse_goal(read_text(folder / "research.md")).tracks[track])

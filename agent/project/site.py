"""Where a goal lies, and how its code is to be run."""

from dataclasses import dataclass
from pathlib import Path

from agent.errors import InputError
from agent.goal.model import Goal
from agent.goal.reader import parse_goal, read_text


@dataclass(frozen=True)
class Site:
    folder: Path
    goal_path: str = "research.md"
    confined: bool = True
    ray: str | None = None

    @classmethod
    def of(cls, folder: Path, goal: str, confined: bool, ray: str | None = None) -> "Site":
        """From a goal file as the user named it. The journal holds it relative to `folder`."""
        file = (folder / goal).parent.resolve() / Path(goal).name
        if not file.is_relative_to(folder):
            raise InputError(f"{goal} is outside {folder}. Name the folder that holds it with --repo.")
        return cls(folder, file.relative_to(folder).as_posix(), confined, ray)

    @property
    def journal(self) -> Path:
        return self.folder / "journal"

    def goal_text(self) -> str:
        if not (self.folder / self.goal_path).is_file():
            raise InputError(
                f"There is no {self.goal_path} in {self.folder}. `autoresearch init` writes one."
            )
        return read_text(self.folder / self.goal_path, self.goal_path)

    def goal(self) -> Goal:
        return parse_goal(self.goal_text(), self.goal_path)

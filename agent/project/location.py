"""Where a goal lies, and how its code is to be run."""

from collections.abc import Iterable
from dataclasses import dataclass
from pathlib import Path

from ..errors import InputError
from ..goal.model import Goal, Track
from ..goal.reader import parse_goal, read_text


@dataclass(frozen=True)
class Location:
    folder: Path
    goal_path: str = "research.md"
    confined: bool = True
    ray: str | None = None

    @classmethod
    def of(cls, folder: Path, goal: str, confined: bool, ray: str | None = None) -> "Location":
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

    def check_grants(self, recorded: Iterable[Track]) -> None:
        """A journal may be anyone's, so only the user's own goal file can grant it anything."""
        wanted = _grants(recorded)
        if wanted and (self.folder / self.goal_path).is_file():
            wanted -= _grants(self.goal().tracks.values())
        if wanted:
            raise InputError(
                f"The recording asks for what {self.goal_path} does not grant ({'; '.join(sorted(wanted))}). "
                "If you trust it, add that there, or name its goal file with --goal."
            )


def _grants(tracks: Iterable[Track]) -> set[str]:
    """What reaches past the sandbox. The interpreter counts, as it is first started outside it."""
    found = set()
    for track in tracks:
        found |= {f"Environment: {name}" for name in track.environment}
        found |= {f"Paths: {path}" for path in track.paths}
        found |= {f"Python: {track.python}"} if track.python else set()
        found |= {"Network: yes"} if track.network else set()
    return found

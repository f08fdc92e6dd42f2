"""What is stored of a run. Prompts and unchanged lines are left out, since they are other people's work."""

from collections.abc import Callable
from difflib import SequenceMatcher
from pathlib import Path

from pydantic import BaseModel, ValidationError

from agent.errors import InputError
from agent.sandbox.base import Changes
from benchmarks.head_to_head.judge import Score
from benchmarks.head_to_head.tokens import Tokens

OURS = "autoresearch"
Splice = tuple[int, int, str]  # the starting file's lines from one number up to another, and their new text
ReadStart = Callable[[str], bytes | None]


class Version(BaseModel):
    """Code that a system held, as its differences from the starting code."""

    files: dict[str, list[Splice] | None] = {}  # None is a deleted file
    score: Score | None = None  # `score` fills in one of these two
    unfit: str = ""

    @classmethod
    def of(cls, tree: Changes, start: ReadStart) -> "Version":
        files: dict[str, list[Splice] | None] = dict.fromkeys(sorted(tree))
        for path, content in tree.items():
            if content is not None:
                new = content.splitlines(keepends=True)
                steps = SequenceMatcher(None, _lines(start, path), new, autojunk=False).get_opcodes()
                files[path] = [
                    (a, b, b"".join(new[c:d]).decode()) for tag, a, b, c, d in steps if tag != "equal"
                ]
        return cls(files=files)

    def tree(self, start: ReadStart) -> Changes:
        tree: dict[str, bytes | None] = dict.fromkeys(self.files)
        for path, splices in self.files.items():
            if splices is not None:
                lines = _lines(start, path)
                for first, end, text in reversed(splices):
                    lines[first:end] = [text.encode()]
                tree[path] = b"".join(lines)
        return tree


def _lines(start: ReadStart, path: str) -> list[bytes]:
    return (start(path) or b"").splitlines(keepends=True)


class Call(BaseModel):
    conversation: int
    reply: str
    tokens: Tokens
    own_seconds: float = 0.0  # from this reply to the system's next call, or its end
    held: int = 0  # the version that it would then hand over
    unproven: int | None = None  # a later one, which this harness had not yet proven


class Recording(BaseModel):
    task: str
    system: str
    repeat: int = 1
    model: str  # who wrote the replies
    budget: int
    note: str = ""
    finished: bool = False
    start_seconds: float = 0.0  # from launch to the first call
    load: float | None = None  # the machine's highest one-minute load average at a call
    calls: list[Call] = []
    versions: list[Version] = [Version()]  # the starting code is the first

    @property
    def name(self) -> str:
        return f"{self.task}.{self.system}.{self.repeat}"

    @property
    def scored(self) -> bool:
        return all(version.score or version.unfit for version in self.versions)

    def number_of(self, version: Version) -> int:
        known = [one.files for one in self.versions]
        if version.files in known:
            return known.index(version.files)
        self.versions.append(version)
        return len(known)

    def save(self, folder: Path) -> None:
        folder.mkdir(parents=True, exist_ok=True)
        draft = folder / f"{self.name}.draft"
        draft.write_text(self.model_dump_json(indent=1) + "\n", encoding="utf-8")
        draft.replace(folder / f"{self.name}.json")


def load_recordings(folder: Path, pattern: str = "*") -> list[Recording]:
    found = []
    for path in sorted(folder.glob(f"{pattern}.json")):
        try:
            found.append(Recording.model_validate_json(path.read_bytes()))
        except ValidationError as error:
            raise InputError(f"{path} is not a recording: {error}") from error
    if not found:
        raise InputError(f"{folder} has no recording that matches {pattern}.")
    return found

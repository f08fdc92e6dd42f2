"""What is stored of a run: the replies, and enough to tell whether a replay followed them."""

import hashlib
from pathlib import Path

from pydantic import BaseModel, ValidationError

from agent.errors import InputError
from agent.models.base import Request

OURS = "autoresearch"


class Run(BaseModel):
    task: str
    system: str
    repeat: int  # from 1; also the peers' seed

    @property
    def name(self) -> str:
        return f"{self.task}.{self.system}.{self.repeat}"

    def save(self, folder: Path) -> None:
        folder.mkdir(parents=True, exist_ok=True)
        draft = folder / f"{self.name}.draft"
        draft.write_text(self.model_dump_json(indent=1) + "\n", encoding="utf-8")
        draft.replace(folder / f"{self.name}.json")


class StoredReply(BaseModel):
    prompt_sha256: str
    text: str


class Recording(Run):
    origin: str = "model-written"
    model: str
    budget: int  # the attempts that the system is told to make
    rows_shown: int = 0  # to a peer in one prompt; stored, so that tuning the harness leaves it alone
    kept: list[int] | None = None  # the calls that gave a new best; None until the run has ended
    replies: list[StoredReply] = []


def fingerprint(request: Request) -> str:
    parts = [request.system, *(message.content for message in request.messages)]
    return hashlib.sha256("\0".join(parts).encode()).hexdigest()


def load_recording(path: Path) -> Recording:
    try:
        return Recording.model_validate_json(path.read_bytes())
    except ValidationError as error:
        raise InputError(f"{path} is not a recording: {error}") from error

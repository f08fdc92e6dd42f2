"""Where the endpoint gets its replies: from a model while recording, from the file while replaying."""

import hashlib
import time
from pathlib import Path

from agent.errors import AutoresearchError
from agent.models.base import Key, Model, Request
from benchmarks.head_to_head.recording import OURS, Recording, StoredReply, fingerprint


class Replayer:
    def __init__(self, recording: Recording, latency: float) -> None:
        self.recording = recording
        self.latency = latency
        self.changed_prompts: list[int] = []

    def __call__(self, number: int, request: Request) -> str:
        """A pinned peer must repeat its prompt. This harness's wording may have moved on since."""
        stored = self.recording.replies[number - 1]
        if stored.prompt_sha256 != fingerprint(request):
            if self.recording.system != OURS:
                raise AutoresearchError(f"Prompt {number} of {self.recording.name} is not the recorded one.")
            self.changed_prompts.append(number)
        time.sleep(self.latency)
        return stored.text


class Recorder(Replayer):
    """Gives out the stored replies first, then asks the model and stores each reply at once."""

    def __init__(self, recording: Recording, model: Model, folder: Path) -> None:
        super().__init__(recording, latency=0)
        self.model = model
        self.folder = folder

    def __call__(self, number: int, request: Request) -> str:
        if number > len(self.recording.replies):
            prompt = fingerprint(request)
            alias = hashlib.sha256(f"{self.recording.name} {prompt}".encode()).hexdigest()[:6]
            reply = self.model.complete(request, Key(track=alias, round=number))
            self.recording.replies.append(StoredReply(prompt_sha256=prompt, text=reply.text))
            self.recording.kept = None
            self.recording.save(self.folder)
        return super().__call__(number, request)

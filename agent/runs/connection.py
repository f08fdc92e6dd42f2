"""How a run reaches its model. Addresses and shell lines stay in git's folder, out of the journal."""

import json
import re
from dataclasses import dataclass
from pathlib import Path

from ..atomic import write_whole
from ..edits.reply import after_echo
from ..errors import InputError
from ..models import from_callable, open_model
from ..models.base import Json, Key, Model, ModelOptions, Reply, Request, Usage
from ..models.function import ChatFunction
from ..models.prices import price_of, why_unknown
from ..project.repository import Repository
from ..schema import Value

ASSIGNMENTS = re.compile(r"""^(?:\w+=(?:'[^']*'|"[^"]*"|\S)*[\s;]*)+""")  # before a command; may hold a key


@dataclass(frozen=True)
class AgentAsModel:
    """A coding agent's own line makes the audits, and what it quotes of the question is no answer."""

    command: Model

    def preview(self, request: Request) -> Json:
        return self.command.preview(request)

    def complete(self, request: Request, key: Key) -> Reply:
        reply = self.command.complete(request, key)
        return reply.model_copy(update={"text": after_echo(reply.text, request.as_text())})


class Connection(Value):
    model: str | None = None
    agent: str | None = None  # a shell line that proposes; `model`, or else the agent, makes the audits
    base_url: str | None = None
    price: tuple[float, float] | None = None
    max_output_tokens: int | None = None

    @property
    def label(self) -> str | None:
        """The model's name for the journal: of a command or a file, only its last part."""
        provider, _, name = (f"agent/{self.agent}" if self.agent else self.model or "").partition("/")
        if provider in ("command", "agent") or name.startswith("/"):
            command = ASSIGNMENTS.sub("", name.strip())
            name = Path(re.split(r"\s", command)[0].strip("'\"")).name
        return f"{provider}/{name}" if provider else None

    def continued_with(self, given: "Connection") -> "Connection":
        """A price belongs to its model, and an address to its provider, whose key is sent there."""
        if given.agent or (self.agent and given.model):
            return given
        old, new = self.model or "", given.model or self.model or ""
        if old.partition("/")[0] != new.partition("/")[0]:
            return given
        return (self if old == new else Connection(base_url=self.base_url)).overridden_by(given)

    def options(self, **more: object) -> ModelOptions:
        return ModelOptions(**self.model_dump(exclude={"model", "agent"}), **more)  # type: ignore[arg-type]

    def cost(self, usage: Usage) -> float | None:
        return price_of(self.model, usage, self.options()) if self.model and not self.agent else None

    def open(
        self, options: ModelOptions, max_cost: float | None, function: ChatFunction | None = None
    ) -> Model:
        if not (self.model or self.agent):
            raise InputError("Name the model that goes on with this run: --model PROVIDER/NAME.")
        spec = self.model or f"command/{self.agent}"
        model = from_callable(function, options) if function else open_model(spec, options)
        if max_cost is not None and self.cost(Usage()) is None:
            raise InputError(
                f"The price of {self.label} is unknown, so --max-cost cannot hold. "
                f"{why_unknown(self.label or '')} --max-calls needs no price."
            )
        return model if self.model else AgentAsModel(model)

    @classmethod
    def load(cls, repository: Repository, run: str) -> "Connection":
        """Empty for a run that was made in another clone."""
        file = repository.private / f"{run}.json"
        return cls(**json.loads(file.read_bytes())["connection"]) if file.exists() else cls()

    def save(self, repository: Repository, run: str) -> None:
        write_whole(
            repository.private / f"{run}.json", json.dumps({"connection": self.model_dump()}).encode()
        )

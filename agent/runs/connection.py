"""How a run reaches its model. Addresses and shell lines stay in git's folder, out of the journal."""

import json
import re
from pathlib import Path

from ..errors import InputError
from ..models import open_model
from ..models.base import Model, Options, Usage
from ..models.prices import price_of, why_unknown
from ..project.repository import Repository
from ..schema import Value


class Connection(Value):
    model: str | None = None
    base_url: str | None = None
    price: tuple[float, float] | None = None
    max_output_tokens: int | None = None

    @property
    def label(self) -> str | None:
        """The model's name for the journal: of a command or a file, only its last part."""
        provider, _, name = (self.model or "").partition("/")
        if provider == "command" or name.startswith("/"):
            name = Path(re.split(r"\s", name.strip())[0].strip("'\"")).name
        return f"{provider}/{name}" if self.model else None

    def continued_with(self, given: "Connection") -> "Connection":
        """A price belongs to its model, and an address to its provider, whose key is sent there."""
        old, new = self.model or "", given.model or self.model or ""
        if old.partition("/")[0] != new.partition("/")[0]:
            return given
        return (self if old == new else Connection(base_url=self.base_url)).overridden_by(given)

    def options(self, **more: object) -> Options:
        return Options(**self.model_dump(exclude={"model"}), **more)  # type: ignore[arg-type]

    def cost(self, usage: Usage) -> float | None:
        return price_of(self.model, usage, self.options()) if self.model else None

    def open(self, options: Options, max_cost: float | None) -> Model:
        if not self.model:
            raise InputError("Name the model that goes on with this run: --model PROVIDER/NAME.")
        model = open_model(self.model, options)
        if max_cost is not None and self.cost(Usage()) is None:
            raise InputError(
                f"The price of {self.label} is unknown, so --max-cost cannot hold. "
                f"{why_unknown(self.label or '')} Or use --max-tokens."
            )
        return model

    @classmethod
    def load(cls, repository: Repository, run: str) -> "Connection":
        """Empty for a run that was made in another clone."""
        file = repository.private / f"{run}.json"
        return cls(**json.loads(file.read_bytes())["connection"]) if file.exists() else cls()

    def save(self, repository: Repository, run: str) -> None:
        partial = repository.private / f"{run}.partial"
        partial.write_text(json.dumps({"connection": self.model_dump()}), encoding="utf-8")
        partial.replace(repository.private / f"{run}.json")

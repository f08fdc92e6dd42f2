"""Renders the templates in `prompts/`, or the user's own in `.autoresearch/prompts/`."""

import hashlib
from pathlib import Path

from jinja2 import FileSystemLoader, StrictUndefined
from jinja2.sandbox import SandboxedEnvironment

from ..errors import InputError
from ..resources import BUNDLE
from ..text import clip


class Prompts:
    def __init__(self, folder: Path) -> None:
        self.own = folder / ".autoresearch/prompts"
        self.environment = SandboxedEnvironment(
            loader=FileSystemLoader([self.own, BUNDLE / "prompts"]),
            undefined=StrictUndefined,
            trim_blocks=True,
            lstrip_blocks=True,
            auto_reload=False,
        )
        self.environment.filters.update(clip=clip, figure=lambda value: f"{value:.6g}")

    def own_digest(self) -> str:
        """Of the user's templates. Empty where there are none."""
        templates = [(file.name, file.read_bytes()) for file in sorted(self.own.glob("*.j2"))]
        return hashlib.sha256(repr(templates).encode()).hexdigest() if templates else ""

    def render(self, name: str, **values: object) -> str:
        try:
            return self.environment.get_template(f"{name}.md.j2").render(values).strip()
        except Exception as error:  # a template is the user's code
            raise InputError(f"The prompt template {name}.md.j2 cannot be used: {error}") from None

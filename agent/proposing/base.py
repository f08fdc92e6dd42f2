"""The proposer seam: a plan in, a proposal out. Behind it is a model, a coding agent or a recording."""

from contextlib import AbstractContextManager
from typing import Protocol

from ..judging.attempt import Attempt
from .strategy import Plan


class Proposing(Protocol):
    """One attempt's work."""

    @property
    def repairs(self) -> int:
        """How often a fault may go back."""

    def propose(self) -> Attempt:
        """Not yet tested. One that is unusable as it stands has been given its status."""

    def send_back(self, attempt: Attempt) -> None:
        """Says what was wrong, for the next `propose`."""


class Proposer(Protocol):
    def begin(self, plan: Plan) -> AbstractContextManager[Proposing]:
        """Gathers what the attempt is told. The rest happens once it is entered, on any thread."""

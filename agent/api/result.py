"""What `optimize` returns."""

import os
from dataclasses import dataclass, field
from pathlib import Path
from typing import Any, Self

from ..errors import InputError
from ..journal.events import START
from ..journal.folders import Runs
from ..journal.outcome import RunOutcome, best_unproven, outcome_of
from ..journal.store import load_state
from ..views.summary import summary


@dataclass(frozen=True)
class Result:
    """`code` is the kept text where the final test bears it out, and otherwise the source as it was given."""

    outcome: str
    baseline: dict[str, float]  # the source's figures
    final: dict[str, float]  # those of `code`, on the same data
    journal: Path
    code: str = field(repr=False)
    unproven: str | None = field(repr=False)  # the best text that the run could not prove
    folder: Path = field(repr=False)  # the repository that was made for the run
    summary: dict[str, Any] = field(repr=False)

    @property
    def improved(self) -> bool:
        return self.outcome == RunOutcome.IMPROVED

    @classmethod
    def load(cls, folder: str | os.PathLike[str]) -> Self:
        """The result of the latest run in a folder that `optimize` made."""
        folder = Path(folder).expanduser().resolve()
        if not folder.is_dir():
            raise InputError(f"There is no folder {folder}.")
        state = load_state(Runs(folder).find(None))
        (name, track), *others = state.tracks.items()
        file, *more = track.written.editable
        if others or more or file not in state.started.files:
            raise InputError(f"The run in {folder} is not about one file. `autoresearch diff` shows it.")

        def text_of(id: str) -> str:
            content = state.candidate(name, id).files.get(file)
            return state.started.files[file] if content is None else content.decode()

        outcome, overview = outcome_of(track), summary(state)
        figures, kept = overview["tracks"][name], track.line.kept.id
        taken, best = kept if outcome.stands else START, best_unproven(track)
        offered = best.id if best else kept
        return cls(
            outcome=str(outcome),
            baseline=figures["baseline"],
            final=dict(figures["final" if outcome.stands else "baseline"]),
            journal=state.folders.pages,
            code=text_of(taken),
            unproven=None if offered == taken else text_of(offered),
            folder=folder,
            summary=overview,
        )

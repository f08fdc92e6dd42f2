"""Holds a track's wall, stores it for later commands, and corrects it where the starting code shows more."""

import threading
from collections.abc import Callable
from functools import cached_property

from ..goal.model import Track
from ..project.project import Project
from .evaluation.base import Evaluator, LimitExceeded
from .store import Store, key_of
from .wall import Wall, series_of
from .watching import Observed


class Overreach(LimitExceeded):
    """The candidate read what is the evaluator's. What it printed is dropped, as it may show that."""


class WallKeeper:
    def __init__(
        self,
        project: Project,
        track: Track,
        evaluator: Evaluator,
        store: Store,
        surroundings: str,
        survey: Callable[[], Wall],
        on_adopt: Callable[[], None],
    ) -> None:
        """`survey` runs the starting code and has what it saw adopted. It is called if nothing is stored."""
        self.project, self.track, self.evaluator, self.store = project, track, evaluator, store
        self.surroundings, self.survey, self.on_adopt = surroundings, survey, on_adopt
        self._lock = threading.RLock()
        self._wall: Wall | None = None

    @property
    def wall(self) -> Wall:
        with self._lock:
            return self._wall or self._recall() or self.survey()

    def adopt(self, observed: Observed, save: bool = False) -> Wall:
        observed = observed.model_copy(update={"digest": self._wall_for(observed).digest()})
        self._wall = wall = self._wall_for(observed)
        wall.scope.secret, wall.scope.evaluator_files = wall.secret, frozenset(wall.judging | wall.held)
        wall.scope.narrow(wall.reserved)
        self.on_adopt()
        if save:
            self.store.put(self._key, observed)
        return wall

    def widen(self) -> bool:
        """The starting code ran with every ignored file there. If it now fails, it looks for one unread."""
        with self._lock:
            observed = self.wall.observed
            more = self.wall.mentioned() - self.wall.needed
            if more:
                self.adopt(observed.model_copy(update={"mentioned": observed.mentioned | more}), save=True)
            return bool(more)

    def judge_reads(self, split: str, opened: dict[str, int], is_start: bool) -> None:
        """A candidate may not read more than the starting code. If that does so itself, its reads vary."""
        over = self.wall.overreach(split, opened)
        if over and not is_start:
            raise Overreach(
                f"the patched code read {over[0]}, which is the evaluator's. Work from the candidate's "
                "inputs alone, or have the file named under `Readable`"
            )
        if over:
            with self._lock:
                unsteady = self.wall.observed.unsteady | set(map(series_of, over))
                self.adopt(self.wall.observed.model_copy(update={"unsteady": unsteady}), save=True)

    @cached_property
    def _key(self) -> str:
        ignored = sorted(path for path in self.project.snapshot.ignored if not path.startswith("journal/"))
        return key_of(self.surroundings, self.project.digest(self.project.start), ignored)

    def _wall_for(self, observed: Observed) -> Wall:
        evaluator = self.evaluator
        return Wall(self.project, self.track, observed, evaluator.labels_isolated, evaluator.held_out)

    def _recall(self) -> Wall | None:
        observed = self.store.get(self._key, Observed)
        is_current = observed and observed.digest == self._wall_for(observed).digest()
        return self.adopt(observed) if observed and is_current else None

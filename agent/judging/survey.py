"""Learns what the starting code needs, from the first runs that its baseline takes in any case."""

import contextlib
import json
import posixpath
import re
from collections import defaultdict
from collections.abc import Callable, Iterator, Set
from dataclasses import replace
from functools import partial
from itertools import filterfalse, islice, product
from pathlib import Path
from typing import Any

from ..errors import EvaluationFailed, InputError
from ..goal.model import Track
from ..project.copies import MOST_BYTES, Copies, holds_copy, is_opaque, share_a_copy
from ..project.naming import imported, is_code, mentioned_by, named_by_line, strings_in
from ..project.project import Project
from ..project.scope import REGRESSION_DIR
from ..sandbox.base import Job, JobRunner, Outcome
from .evaluation.base import Evaluator, LimitExceeded
from .evaluation.datasets import read_rows
from .evaluation.results import SPLITS, Measurement, Split
from .user_tests import run_witnessed
from .wall import Wall, series_of, with_kin
from .watching import Observed, WatchedJob, opened_in

RETRIES = 2  # of a first run that fails, each without one ignored folder that it read
MOST_CACHES, LARGEST_CACHE = 3, 64 << 20  # each costs a run to rule out
MOST_OUTSIDE = 2000  # files searched for copies beneath each granted path or linked folder
FEWEST_PIECES = 20  # files in a folder, from which they are also searched as one
MOST_SOURCES = 20  # of a command's held-out files, whose copies are searched for

Evaluate = Callable[[WatchedJob, Split], Measurement]


class Survey:
    """The starting code is the user's own, so its first runs see every git-ignored file."""

    def __init__(
        self, project: Project, track: Track, evaluator: Evaluator, evaluate: Evaluate, job: WatchedJob
    ) -> None:
        self.project, self.track, self.evaluator, self.evaluate = project, track, evaluator, evaluate
        self.scope, self.read = project.scopes[track.name], partial(project.text, project.start)
        self.closed = frozenset(self.scope.closed if evaluator.labels_isolated else ())
        self.job = replace(job, watch=True)
        self.observed = Observed()
        self.results: dict[Split, Measurement | EvaluationFailed] = {}
        self.tests: Outcome | None = None

    @property
    def went_well(self) -> bool:
        return not any(map(self._failed, self.results)) and not (
            self.tests and (self.tests.exit_code or self.tests.fault)
        )

    def note(self, **facts: Any) -> None:
        self.observed = self.observed.model_copy(update=facts)

    def wall(self) -> Wall:
        evaluator = self.evaluator
        return Wall(self.project, self.track, self.observed, evaluator.labels_isolated, evaluator.held_out)

    def watch_evaluator(self, trusted: list[Outcome]) -> None:
        """A command's test run is part of this, as it shows which files are the test split's."""
        splits = SPLITS[: 1 if not self.evaluator.held_out else 2 if self.evaluator.labels_isolated else 3]
        for split in splits:
            self._watch(split)
            if split == "train" and isinstance(self.results[split], LimitExceeded):
                break
        self.note(trusted=frozenset(counts := opened_in(trusted)))
        if counts and not self.evaluator.labels_isolated:  # the later stages of a cascade
            first = self.observed.opened["train"]
            self.note(
                opened={"train": first | {path: count + first.get(path, 0) for path, count in counts.items()}}
            )

    def _watch(self, split: Split) -> None:
        opened, written = self._try(split)
        if split == "train" and self._failed(split) and not isinstance(self.results[split], LimitExceeded):
            # What an earlier build left can be in the way, as with a cache that names the checkout.
            ignored = self.project.snapshot.ignored
            read = sorted(
                {path.partition("/")[0] for path in with_kin(opened.keys(), ignored) if "/" in path}
            )
            for top in read[:RETRIES]:
                stale = {path for path in ignored if path.startswith(f"{top}/")}
                if better := self._try_without(split, stale):
                    opened, written = better
                    break
        if split == "train" and not self._failed(split):
            for path in self._possible_caches(opened.keys() - written):
                if better := self._try_without(split, {path}, remade=True):
                    opened, written = better
                    self.note(remade=self.observed.remade | {path})
        written = (written & self.project.snapshot.files) - self.scope.owned
        if stale := written & opened.keys():  # it may have scored what an earlier run left
            if better := self._try_without(split, stale):
                opened = better[0]
            elif not self._failed(split):
                self.note(rewritten=self.observed.rewritten | stale)
        outputs = self.observed.outputs | (written - self.observed.rewritten)
        self.note(opened=self.observed.opened | {split: opened}, outputs=outputs)

    def _possible_caches(self, read: Set[str]) -> list[str]:
        """Ignored files that the code may make if they are missing. A download is left alone.

        So is a file that the goal names. It may hold expected answers, which a patch must not make anew.
        """
        named = self.scope.covered_by((*self.track.readable, *self.track.hidden))
        ignored = [path for path in (read & self.project.snapshot.ignored) - named if not is_code(path)]
        if self.track.network or not 0 < len(ignored) <= MOST_CACHES:
            return []
        names = strings_in(read, self.read)
        small = (path for path in sorted(ignored) if self.project.file(path).stat().st_size <= LARGEST_CACHE)
        return [path for path in small if posixpath.basename(path) in names]

    def _failed(self, split: Split) -> bool:
        return isinstance(self.results[split], EvaluationFailed)

    def _try(self, split: Split) -> tuple[dict[str, int], set[str]]:
        outcomes: list[Outcome] = []
        hidden = self.closed | self.observed.outputs | self.observed.copies
        try:
            self.results[split] = self.evaluate(replace(self.job, hidden=hidden, outcomes=outcomes), split)
        except EvaluationFailed as failure:
            self.results[split] = failure
        return opened_in(outcomes), {path for outcome in outcomes for path in outcome.written}

    def _try_without(
        self, split: Split, paths: set[str], remade: bool = False
    ) -> tuple[dict[str, int], set[str]] | None:
        """Counts `paths` as outputs if the evaluation does without them, or else only if it `remade` them."""
        before = self.observed, self.results[split]
        self.note(outputs=self.observed.outputs | paths)
        seen = self._try(split)
        if not self._failed(split) and (paths <= seen[1] or not remade):
            return seen
        self.observed, self.results[split] = before
        return None

    def watch_build_and_tests(self, executor: JobRunner) -> None:
        job = Job(changes=self.job.changes, timeout=self.job.timeout, build=self.job.build, watch=True)
        job = replace(job, hidden=self.observed.outputs, build_hidden=self.closed | self.observed.outputs)
        if self.track.build:
            self.note(build=frozenset(executor.run(replace(job, command="true")).opened))
        if self.track.tests:
            self.tests, witness = run_witnessed(executor, job, self.track.tests)
            self.note(tests=frozenset(self.tests.opened.keys() - self.tests.written), witness=witness)

    def tell_whose(self) -> None:
        """Sorts what was read into the candidate's and the evaluator's."""
        scope, roots = self.scope, self.scope.editable | self.scope.entries
        if not self.observed.used:
            self._guess_the_code(roots)
        if not self.observed.watched or any(map(self._failed, self.results)):
            self._guess_the_data()
        observed = self.observed
        read = observed.used | observed.trusted
        own = imported(roots, read - roots - scope.judges, self.read)
        if data := {path for path in observed.used if not is_code(path)}:
            mine = strings_in(own | (roots & read), self.read)
            theirs = strings_in(read - roots - own, self.read) | named_by_line(
                self.track.evaluator or "", data
            )
            for path in data:
                parts = {path, *path.split("/")} - {"", ".."}
                by_folder = not parts.isdisjoint(mine) and parts.isdisjoint(theirs)
                alone = not (
                    self.evaluator.labels_isolated or scope.evaluator_files
                )  # the candidate scores itself
                if posixpath.basename(path) in mine or by_folder or alone:
                    own.add(path)
        self.note(own=frozenset(own))

    def _guess_the_code(self, roots: Set[str]) -> None:
        """Where the system cannot report reads, what is named or imported stands in for what is read."""
        files, line = self.project.snapshot.files, self.track.evaluator or ""
        code = named_by_line(line, files) | roots
        code |= imported(code, files - self.closed, self.read)
        trusted = self.scope.sources | imported(self.scope.sources, files, self.read)
        trusted |= mentioned_by(trusted, "", filterfalse(is_code, files), self.read)
        opened = {split: dict.fromkeys(filter(is_code, code), 1) for split in self.results or ["train"]}
        self.note(opened=opened, trusted=frozenset(trusted), watched=False)

    def _guess_the_data(self) -> None:
        """A stub ends its runs early. Data that the loaded code names counts as read, any number of times."""
        files = self.project.snapshot.files | self.project.snapshot.ignored
        data = {path for path in files - self.closed - self.observed.outputs if not is_code(path)}
        named = mentioned_by(self.observed.used, self.track.evaluator or "", data, self.read)
        if self.evaluator.held_out and not self.evaluator.labels_isolated:
            named |= {
                path
                for path in data
                for split in SPLITS
                if split in path and path.replace(split, "gate") in data
            }
        opened = {}
        for split, counts in self.observed.opened.items():
            others = re.compile(rf"(?<![a-z])({'|'.join(set(SPLITS) - {split})})(?![a-z])")
            opened[split] = counts | {
                path: 1 for path in named if not (self.evaluator.held_out and others.search(path))
            }
        self.note(
            opened=opened, unsteady=frozenset(series_of(path) for one in opened.values() for path in one)
        )

    def find_copies(self, generated: list[Outcome]) -> None:
        """Hides them, and measures again if the starting code read one."""
        wall, isolated, observed = self.wall(), self.evaluator.labels_isolated, self.observed
        if isolated and not self.track.labels:
            return
        if not isolated and not wall.measures_speed:
            self._refuse_overlap(wall)
        searches = [Copies(rows, self.evaluator.card.labels) for rows in self._held_out_rows(wall, generated)]
        if not searches:
            return
        exempt = wall.secret | wall.absent | self.scope.entries | {*self.track.editable, *self.track.readable}
        exempt |= set() if isolated else observed.used
        reachable = self.project.snapshot.files | observed.used | set(self._outside(wall))
        paths = {path for path in reachable - exempt if not path.startswith(f"{REGRESSION_DIR}/")}
        paths -= {path for path in self.scope.editable if is_code(path)}
        unused = (paths & self.project.snapshot.files) - with_kin(observed.used | observed.tests, paths)
        unused = unused - wall.readable - wall.needed if self.evaluator.held_out else set()
        copies = {path for path in unused if not is_code(path) and is_opaque(self.project.file(path))}
        copies |= {path for path in paths - copies if holds_copy(self.project.file(path), searches)}
        folders = defaultdict(list)
        for path in sorted(filterfalse(is_code, paths - copies - observed.used)):
            folders[posixpath.dirname(path)].append(path)
        for pieces in (pieces for pieces in folders.values() if len(pieces) >= FEWEST_PIECES):
            copies.update(pieces if share_a_copy(list(map(self.project.file, pieces)), searches) else ())
        self.note(copies=frozenset(copies))
        for split in [split for split in self.results if copies & observed.opened[split].keys()]:
            self._watch(split)

    def _refuse_overlap(self, wall: Wall) -> None:
        """A command reads its own files, so rows that are in train too cannot be left out for it."""
        opened = self.observed.opened
        held = self._tables(wall.held & wall.used)
        train = self._tables(opened["train"].keys() - opened.get("gate", {}).keys()) if held else {}
        for (path, rows), (source, shown) in product(held.items(), train.items()):
            if len(rows) >= FEWEST_PIECES and 2 * len(rows & shown) >= len(rows):
                raise InputError(
                    f"{len(rows & shown)} of the {len(rows)} different rows of {path} are in {source} too, "
                    "which the model sees. Give each split rows of its own."
                )

    def _tables(self, paths: Set[str]) -> dict[str, set[str]]:
        tables = {}
        for path in sorted(filterfalse(is_code, paths))[:MOST_SOURCES]:
            with contextlib.suppress(InputError):
                rows = read_rows(self.project.file(path), path, ())
                tables[path] = {json.dumps(row, sort_keys=True) for row in rows}
        return tables

    def _held_out_rows(self, wall: Wall, generated: list[Outcome]) -> Iterator[list[Any]]:
        if self.evaluator.labels_isolated:
            sources = [path for path in self.track.dataset[-2:] if ".py:" not in path]
            for outcome in generated:
                with contextlib.suppress(ValueError):
                    if isinstance(rows := json.loads(outcome.result), list):
                        yield rows
        else:
            sources = sorted(path for path in (wall.held | wall.answers) & wall.used if not is_code(path))
        for path in sources[:MOST_SOURCES]:
            file = self.project.file(path)
            try:
                yield read_rows(file, path, self.track.labels)
            except InputError:
                with contextlib.suppress(OSError), file.open(errors="replace", encoding="utf-8") as stream:
                    yield [] if is_opaque(file) else list(stream.readlines(MOST_BYTES))

    def _outside(self, wall: Wall) -> Iterator[str]:
        """The files that a job can read where they lie."""
        folder = self.project.location.folder
        for path in wall.needed - self.project.snapshot.files:
            yield from (f"{path}/{file}" for file in _files_beneath(self.project.file(path)))
        for place in ((folder / Path(path).expanduser()).resolve() for path in self.track.paths):
            if not place.is_relative_to(self.project.snapshot.top):
                yield from (str(place / file) for file in _files_beneath(place))


def _files_beneath(folder: Path) -> list[Path]:
    """Shallow ones first, as a backup lies nearer the top than a collection's members."""
    files = (file for depth in range(1, 5) for file in folder.glob("/".join("*" * depth)) if file.is_file())
    return [file.relative_to(folder) for file in islice(files, MOST_OUTSIDE)]

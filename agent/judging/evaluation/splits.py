"""A track's dataset, made ready so that its gate and test rows count as evidence."""

import os
import random
from collections import defaultdict
from concurrent.futures import ThreadPoolExecutor
from dataclasses import dataclass

from ...errors import EvaluationFailed, InputError, sentence
from ...text import count
from .base import Setup, call
from .bookkeeping import Table
from .datasets import (
    Row,
    as_json,
    label_fields,
    matching,
    normal_text,
    read_rows,
    row_ids,
    split_rows,
    storable,
)
from .memory import short_hash, shown_earlier
from .results import SPLITS, DataCard, Split

LONGEST_SAMPLE = 100_000  # characters of a row that the journal and the dashboard hold as an example
# JSON may hold these bare, but `str.splitlines` would cut a row at them.
_LINE_BREAKS = {code: f"\\u{code:04x}" for code in (0x85, 0x2028, 0x2029)}


@dataclass(frozen=True)
class Rows:
    """One split, in the order of its source."""

    ids: list[str]
    whole: list[Row]  # as the source has them
    labelled: list[str]  # the same as JSON, for scorers
    inputs: list[str]  # as JSON, for the candidate
    groups: list[str]  # rows that share one belong on the same side of any division
    order: list[int]  # in which the candidate gets them; it says nothing about a row


class Splits:
    def __init__(self, setup: Setup, each_input_once: bool = False) -> None:
        self.setup, track = setup, setup.track
        sources = self._sources()
        self.labels = label_fields([row for rows in sources for row in rows], track.labels)
        self.notes = [note for field in self.labels for note in _stray_spellings(field, sources)]
        table = Table(sources, self.labels)
        fields = table.content_fields()
        self._keys = table.keys(fields)
        self._groups = table.keys(matching(table.columns, [track.group])) if track.group else self._keys
        places = (
            self._divide(table)
            if len(sources) == 1
            else dict(zip(SPLITS, map(list, table.spans), strict=True))
        )
        shown_before = self._shown_before(table, fields, places)
        self._separate(places, shown_before)
        if each_input_once:
            exact = [as_json([row.get(field) for field in fields]) for row in table.rows]
            places = {
                split: list({exact[row]: row for row in rows}.values()) for split, rows in places.items()
            }
        leaking = self._leaking(table)
        self.rows: dict[Split, Rows] = {}
        for split, members in places.items():
            self.rows[split], visible = self._prepare(table, members, leaking)
            if split == "train":
                self.train = [as_json(row) for row in visible]  # with labels, for `Fit` and the model
                sample = visible[0]
        self.train_rows = "".join(f"{row}\n" for row in self.train).translate(_LINE_BREAKS).encode()
        self.card = DataCard(
            sizes={split: len(members) for split, members in places.items()},
            fields={name: type(value).__name__ for name, value in sample.items()},
            labels=self.labels,
            sample=sample if len(self.train[0]) <= LONGEST_SAMPLE else None,
            notes=tuple(self.notes),
            shown_before=tuple(sorted(shown_before)),
        )

    def _sources(self) -> list[list[Row]]:
        sources = self.setup.track.dataset
        if len(sources) == 1 and ".py:" not in sources[0]:
            return [self._read(sources[0], "train")]
        with ThreadPoolExecutor() as pool:
            return list(pool.map(self._read, sources * 3, SPLITS))

    def _read(self, source: str, split: Split) -> list[Row]:
        setup = self.setup
        if ".py:" not in source:
            return read_rows(setup.folder / source, source, setup.track.labels)
        try:
            rows, outcome = call(setup.executor, setup.trusted, "generate", source, as_json(split).encode())
        except EvaluationFailed as failure:
            raise InputError(f"The generator failed: {sentence(failure.reason)}\n{failure.output}") from None
        if not rows or not all(isinstance(row, dict) for row in rows):
            raise InputError(f"{source}({split!r}) must give one or more rows, each a dict.")
        return storable(rows, outcome.result.decode())

    def _divide(self, table: Table) -> dict[Split, list[int]]:
        """The positions of each split's rows in the one source."""
        spellings = defaultdict(set)
        for key, spelling in zip(self._keys, table.keys(table.without(table.ids)), strict=True):
            spellings[key].add(spelling)
        twins = {row: key for row, key in enumerate(self._keys) if len(spellings[key]) > 1}
        position = {id(row): number for number, row in enumerate(table.rows)}
        splits = split_rows(table.rows, self.labels, self.setup.track.group, twins)
        return {split: [position[id(row)] for row in rows] for split, rows in splits.items()}

    def _shown_before(self, table: Table, fields: list[str], places: dict[Split, list[int]]) -> set[str]:
        if self.setup.shown_before is not None:
            return set(self.setup.shown_before)
        shown = shown_earlier(self.setup, table, fields, places["train"]) - set(places["train"])
        return {short_hash(self._keys[row]) for row in shown}

    def _separate(self, places: dict[Split, list[int]], shown_before: set[str]) -> None:
        """Leaves out of gate and test every row that has been used for something else."""
        keys: set[str] = set()
        groups: set[str] = set()
        for split, members in places.items():
            fresh = [
                row for row in members if self._keys[row] not in keys and self._groups[row] not in groups
            ]
            unseen = fresh
            if shown_before:
                unseen = [row for row in fresh if short_hash(self._keys[row]) not in shown_before]
            earlier = "train" if split == "gate" else "train or gate"
            also = (
                f", or sharing a {self.setup.track.group} with a row there" if self.setup.track.group else ""
            )
            causes = {
                f"being in {earlier} too{also}": len(members) - len(fresh),
                "having been shown to the model in an earlier run": len(fresh) - len(unseen),
            }
            notes = [
                f"The {split} split loses {count(number, 'row')} for {cause}."
                for cause, number in causes.items()
                if number
            ]
            if not unseen:
                raise InputError(f"{' '.join(notes)} No row is left to judge by. Add rows that are new.")
            self.notes += notes
            places[split] = unseen
            keys.update(self._keys[row] for row in members)
            groups.update(self._groups[row] for row in members if self._groups[row])

    def _leaking(self, table: Table) -> list[str]:
        leaking = table.leaking_fields()
        for field in leaking:
            if os.path.isfile(self.setup.folder / str(table.rows[0].get(field))):  # noqa: PTH113  never raises
                raise InputError(
                    f"The file names in the dataset's field '{field}' give the labels away. "
                    "Put the files in one folder, under names that say nothing, such as a hash of each."
                )
            self.notes.append(
                f"The field '{field}' numbers the rows in a way that gives their labels away, so its values "
                f'are shuffled among the rows. If it is a real input, nest it: {{"input": {{"{field}": …}}}}.'
            )
        return leaking

    def _prepare(self, table: Table, members: list[int], leaking: list[str]) -> tuple[Rows, list[Row]]:
        """Also gives the rows, labels included, as the model's side may see them."""
        whole = [table.rows[row] for row in members]
        labelled = list(map(as_json, whole))
        # Seeded by the whole split, which a candidate cannot know, so it cannot undo the shuffle.
        rng = random.Random("".join(labelled))
        order = rng.sample(range(len(whole)), len(whole))
        visible = whole
        if leaking:
            donors = rng.sample(whole, len(whole))
            visible = [
                row | {field: donor.get(field) for field in leaking}
                for row, donor in zip(whole, donors, strict=True)
            ]
        rows = Rows(
            ids=row_ids(list(map(self._unlabelled, whole))),
            whole=whole,
            labelled=labelled,
            inputs=[as_json(self._unlabelled(row)) for row in visible],
            groups=[self._groups[row] or self._keys[row] for row in members],
            order=order,
        )
        return rows, visible

    def _unlabelled(self, row: Row) -> Row:
        return {name: value for name, value in row.items() if name not in self.labels}


def _stray_spellings(field: str, sources: list[list[Row]]) -> list[str]:
    """A class that is spelled in two ways counts as two classes, which is rarely what was meant."""
    labels = [row[field] for rows in sources for row in rows if isinstance(row.get(field), str)]
    classes = sorted(set(labels))
    spellings = defaultdict(list)
    for label in classes if len(classes) <= len(labels) / 10 else ():
        spellings[normal_text(label).rstrip(".")].append(repr(label))
    alike = [" and ".join(found) for found in spellings.values() if len(found) > 1]
    return [
        f"The labels {one} count as different answers. If they are one, spell it one way."
        for one in alike[:3]
    ]

"""From the entries of one track, shared ones included, to its settings."""

import re
from collections.abc import Callable, Iterator
from contextlib import contextmanager
from typing import Any

from agent.goal import values
from agent.goal.entries import Entry, Mistake, Piece
from agent.goal.keys import title_of
from agent.goal.model import MUST_PASS, Guard, Track
from agent.goal.paths import matches

SINGLE_VALUES: dict[str, Callable[[str], Any]] = {
    "function": values.entry_point,
    "scorer": values.entry_point,
    "group": values.word,
    "min_delta": values.min_delta,
    "max_repeats": values.count,
    "rounds": values.count,
    "plateau": values.count,
    "timeout": values.seconds,
    "network": values.switch,
    "memory": values.size,
    "python": values.word,
}
_EXCEPTION = re.compile(
    r"\b(?:except|excluding|but not|do not|don't|never|must not|read.only|frozen)\b", re.I
)
_SPLITS = ("train", "gate", "test")


@contextmanager
def _at(key: str, piece: Piece) -> Iterator[None]:
    """Turn a value reader's complaint into one that names the line."""
    try:
        yield
    except ValueError as error:
        raise Mistake(
            piece.lines.start, f"cannot read {title_of(key)} from {piece.text[:80]!r}. {error}"
        ) from error


class TrackReader:
    def __init__(self, name: str, line: int, entries: list[Entry]) -> None:
        self.line = line
        self.entries = entries
        self.fields: dict[str, Any] = {"name": name}
        self.used: set[int] = set()  # lines that became settings, and so are no longer prose

    def read(self) -> Track:
        for key, read in SINGLE_VALUES.items():
            self._set(key, [(piece, self._read(key, piece, read)) for piece in self._firsts(key)])
        self._lists()
        self._evaluator()
        self._guards()
        self._metric()
        self._scope()
        return Track(**self.fields)

    def _entries(self, key: str, *, shared_too: bool = False) -> list[Entry]:
        """The track's own entries for a key, or else the shared ones."""
        found = [entry for entry in self.entries if entry.key == key]
        own = [entry for entry in found if entry.track]
        return own if own and not shared_too else found

    def _pieces(self, key: str, *, shared_too: bool = False) -> list[Piece]:
        """The items of a list. Text beside its bullets only explains them."""
        pieces = []
        for entry in self._entries(key, shared_too=shared_too):
            has_bullets = any(piece.kind == "item" for piece in entry.values)
            for piece in entry.values:
                if piece.kind == "code":
                    pieces += [Piece("item", line.strip(), piece.lines) for line in piece.text.split("\n")]
                elif (
                    piece.kind == "item"
                    or not has_bullets
                    or values.is_bare_list(piece.text)
                    and not piece.text.endswith(":")
                ):
                    pieces.append(piece)
        return [
            piece
            for piece in pieces
            if not values.is_nothing(piece.text) and not values.is_placeholder(piece.text)
        ]

    def _firsts(self, key: str) -> list[Piece]:
        """The value of each entry for a key that takes one."""
        entries = self._entries(key)
        labelled = [entry for entry in entries if entry.head.kind != "heading"]
        pieces = []
        for entry in entries:
            given = [piece for piece in entry.values if not piece.text.endswith(":")]
            if (
                entry not in labelled
                and labelled
                and key == "metric"
                and given
                and " " in values.metric(given[0].text)
            ):
                continue
            pieces += given[:1]
        return [piece for piece in pieces if not values.is_placeholder(piece.text)]

    def _read(self, key: str, piece: Piece, read: Callable[[str], Any]) -> Any:
        with _at(key, piece):
            value = read(piece.text)
        self.used.update(piece.lines)
        return value

    def _set(self, key: str, found: list[tuple[Piece, Any]]) -> None:
        """Take the one value that these pieces agree on."""
        for piece, value in found:
            first, expected = found[0]
            if value != expected:
                message = (
                    f"{title_of(key)} is {value!r} here but {expected!r} on line {first.lines.start + 1}."
                )
                raise Mistake(piece.lines.start, f"{message} Keep one.")
            self.fields[key] = value

    def _lists(self) -> None:
        for key, read in (
            ("labels", values.names),
            ("environment", values.variables),
            ("paths", values.names),
            ("hidden", values.hidden),
        ):
            pieces = self._pieces(key, shared_too=key != "labels")
            self.fields[key] = [name for piece in pieces for name in self._read(key, piece, read)]
        for key, pair in (("references", values.reference), ("definitions", values.definition)):
            pieces = [piece for piece in self._pieces(key, shared_too=True) if pair(piece.text)]
            self.fields[key] = dict(self._read(key, piece, pair) for piece in pieces)

    def _evaluator(self) -> None:
        self._set("evaluator", self._commands("evaluator"))
        sources = self._pieces("dataset")
        if "function" not in self.fields:
            if stray := self._firsts("scorer") or ([] if "evaluator" in self.fields else sources):
                raise Mistake(
                    stray[0].lines.start,
                    "add the Function to call on each row, such as 'Function: classifier.py:predict', or name an Evaluator.",
                )
            self.used -= {number for piece in self._pieces("labels") for number in piece.lines}
            self.fields |= {"labels": (), "evaluator": self.fields.get("evaluator", "python evaluate.py")}
            return
        line = self._firsts("function")[0].lines.start
        if "evaluator" in self.fields:
            raise Mistake(line, "there is both a Function and an Evaluator. Keep one.")
        if not sources:
            raise Mistake(
                line, "add the Dataset whose rows the Function is called on, such as 'Dataset: rows.csv'."
            )
        if not self.fields["labels"] and "scorer" not in self.fields:
            raise Mistake(line, "add the field that holds the right answer, such as 'Labels: label'.")
        self.fields["dataset"] = self._dataset(sources)

    def _dataset(self, pieces: list[Piece]) -> list[str]:
        pieces = pieces[:1] + [
            piece for piece in pieces[1:] if piece.kind == "item" or values.is_bare_list(piece.text)
        ]
        found = [self._read("dataset", piece, values.source) for piece in pieces]
        if len(found) == 1:
            return [found[0][1]]
        if sorted(split for split, _ in found) != sorted(_SPLITS):
            raise Mistake(
                pieces[0].lines.start,
                "give one Dataset, or three bullets: 'train: FILE', 'gate: FILE' and 'test: FILE'.",
            )
        return [dict(found)[split] for split in _SPLITS]

    def _commands(self, key: str) -> list[tuple[Piece, str]]:
        """The command of each entry: its block of code, or else its first line that is one."""
        found = []
        for entry in self._entries(key):
            given = [
                piece
                for piece in entry.values
                if not values.is_nothing(piece.text) and not values.is_placeholder(piece.text)
            ]
            with _at(key, given[0] if given else entry.head):
                blocks = [
                    (piece, re.sub(r"^\$ ", "", piece.text.strip(), flags=re.M))
                    for piece in given
                    if piece.kind == "code" and piece.text[:1] not in "{["
                ]
                lines = [
                    (piece, line)
                    for piece in given
                    if piece.kind != "code" and (line := values.command(piece.text))
                ]
                if (
                    given
                    and not blocks
                    and not lines
                    and key == "evaluator"
                    and "function" not in self.fields
                ):
                    raise ValueError("Put the command in backticks at the start of the line.")
            found += (lines if lines and lines[0][0] is given[0] else blocks or lines)[:1]
        self.used.update(number for piece, _ in found for number in piece.lines)
        return found

    def _guards(self) -> None:
        guards: list[Guard] = []
        tests = [line for _, line in self._commands("tests")]
        for piece in self._pieces("guards", shared_too=True):
            with _at("guards", piece):
                if guard := values.guard(piece.text):
                    guards.append(guard)
                elif line := values.guard_command(piece.text):
                    tests.append(line)
                else:
                    continue
            self.used.update(piece.lines)
        for piece in self._firsts("keep_policy"):
            guards += [MUST_PASS] if self._read("keep_policy", piece, values.needs_pass) else []
        tests = list(dict.fromkeys(tests))
        self.fields["guards"] = guards
        self.fields["tests"] = " && ".join(f"({line})" if len(tests) > 1 else line for line in tests) or None

    def _metric(self) -> None:
        named = self._firsts("metric") or self._metric_sentences()
        self._set("metric", [(piece, self._read("metric", piece, values.metric)) for piece in named])
        if "metric" not in self.fields:
            if "function" not in self.fields or "scorer" in self.fields:
                raise Mistake(
                    self.line,
                    "there is no Metric. Add the name that the evaluator prints, such as 'Metric: accuracy'.",
                )
            self.fields["metric"] = "accuracy"
        targets = [piece for piece in self._firsts("target") if not values.lists_files(piece.text)]
        targets += [piece for piece in named if re.search("[<>≤≥]", values.without_remark(piece.text))]
        self._target(targets)
        stated = [
            (piece, self._read("direction", piece, values.direction)) for piece in self._firsts("direction")
        ]
        hints = [(piece, values.stated_direction(piece.text)) for piece in named + targets]
        hints += [(piece, values.bound_direction(piece.text)) for piece in targets]
        self._set("direction", stated + [hint for hint in hints if hint[1]])
        if not self.fields.setdefault("direction", values.known_direction(self.fields["metric"])):
            raise Mistake(
                named[0].lines.start,
                f"is a higher or a lower {self.fields['metric']} better? Add 'Direction: maximize' or 'Direction: minimize'.",
            )

    def _metric_sentences(self) -> list[Piece]:
        pieces = (piece for entry in self.entries if entry.key != "history" for piece in entry.values)
        found = ((piece, re.search(r"\bmetric is (`.*)", piece.text, re.I)) for piece in pieces)
        return [
            Piece("line", match[1], range(piece.lines.start, piece.lines.start))
            for piece, match in found
            if match
        ]

    def _target(self, pieces: list[Piece]) -> None:
        found = []
        for piece in pieces:
            with _at("target", piece):
                if target := values.target(piece.text):
                    found.append((piece, target["target"]))
                    self.fields |= target
                    self.used.update(piece.lines)
        self._set("target", found)

    def _scope(self) -> None:
        closed = self._pieces("out_of_scope", shared_too=True)
        self.fields["out_of_scope"] = [piece.text for piece in closed]
        forbidden = [(piece, path) for piece in closed for path in values.paths(piece.text)]
        self.used.update(number for piece in closed for number in piece.lines)
        editable: list[str] = []
        for piece in self._pieces("editable") or [
            piece for piece in self._pieces("target") if values.lists_files(piece.text)
        ]:
            allowed, barred = _allowed_and_barred(piece.text)
            with _at("editable", piece):
                editable += map(values.inside, allowed)
            forbidden += [(piece, path) for path in barred]
            if allowed and values.is_bare_list(piece.text) and not _EXCEPTION.search(piece.text):
                self.used.update(piece.lines)
        for piece, path in forbidden:
            if clash := [pattern for pattern in editable if matches([path], pattern)]:
                raise Mistake(
                    piece.lines.start,
                    f"{clash[0]} is Editable, but a path named here is never editable. Remove it from one of the two.",
                )
        self.fields["forbidden"] = [path.replace("\\", "/") for _, path in forbidden]
        if editable:
            self.fields["editable"] = list(dict.fromkeys(editable))


def _allowed_and_barred(text: str) -> tuple[list[str], list[str]]:
    """The paths that a line under Editable opens, and those that it makes an exception of."""
    before, *exception = _EXCEPTION.split(text, maxsplit=1)
    before = before.rstrip(" (_*-–—")
    if exception and re.fullmatch(r"\W*((be )?(edit|modif|touch|chang)\w*)?( it| this)?\W*", exception[0]):
        return [], values.paths(before)
    opened = re.split(r",? (?:which|that|as|so|because|used|called)\b", before)[0]
    return values.paths(opened), values.paths(f"but not {exception[0].rstrip(')')}") if exception else []

"""From the settings of one track to its fields."""

import re
from collections.abc import Callable
from dataclasses import replace
from typing import Any

from . import commands, lists, metrics, values
from .entries import Mistake, Piece
from .model import MUST_PASS, Track
from .paths import matches
from .settings import Settings, agreed, read_piece

Fields = dict[str, Any]

SINGLE_VALUES: dict[str, Callable[[str], Any]] = {
    "function": values.entry_point,
    "scorer": values.entry_point,
    "fit": values.entry_point,
    "aggregate": values.entry_point,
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
LISTS = {
    "environment": lists.variables,
    "paths": lists.names,
    "hidden": lists.hidden,
    "readable": lists.hidden,
}
PAIRS = {"references": metrics.reference, "definitions": metrics.definition}
SPLITS = ("train", "gate", "test")


def read_track(settings: Settings, name: str, line: int) -> Track:
    fields: Fields = {"name": name}
    for key, reader in SINGLE_VALUES.items():
        fields |= settings.single(key, reader)
    for key, names in LISTS.items():
        fields[key] = _joined(settings.read(key, settings.listed(key), names))
    for key in ("build", "profile"):
        fields[key] = agreed(key, _commands(settings, key, required=False).items())
    for key, pair in PAIRS.items():
        fields[key] = dict(settings.read(key, settings.items(key), pair).values())
    fields |= _rows(settings) if "function" in fields else _evaluator(settings)
    default_metric = "accuracy" if "function" in fields and "scorer" not in fields else None
    return Track(**fields, **_aim(settings, default_metric, line), **_guards(settings), **_scope(settings))


def _joined(found: dict[Piece, list[str]]) -> list[str]:
    return list(dict.fromkeys(name for names in found.values() for name in names))


def _commands(settings: Settings, key: str, *, required: bool = True) -> dict[Piece, str]:
    """The command of each entry: its first line, or else its block of code, or else a later line."""
    found: dict[Piece, str] = {}
    for pieces in settings.given(key):
        if values.is_nothing(pieces[0].text):
            continue
        for piece in [pieces[0], *sorted(pieces[1:], key=lambda piece: piece.kind != "code")]:
            found |= settings.read(key, [piece], commands.script if piece.kind == "code" else commands.line)
            if piece in found:
                break
        if required and found.keys().isdisjoint(pieces):
            raise Mistake(pieces[0].line, "this is no command. Start the line with one, in backticks.")
    return found


def _evaluator(settings: Settings) -> Fields:
    command = agreed("evaluator", _commands(settings, "evaluator").items())
    # Beside an Evaluator, a section on the dataset only describes it.
    if stray := settings.firsts("scorer") or ([] if command else settings.firsts("dataset")):
        message = "add the function to call on each row, such as 'Function: classifier.py:predict'"
        raise Mistake(stray[0].line, f"{message}, or name an Evaluator.")
    return {"evaluator": command or "python evaluate.py"}


def _rows(settings: Settings) -> Fields:
    line = settings.firsts("function")[0].line
    if _commands(settings, "evaluator", required=False):
        raise Mistake(line, "there is both a Function and an Evaluator. Keep one.")
    labels = _joined(settings.read("labels", settings.listed("labels"), lists.names))
    if not labels and not settings.firsts("scorer"):
        raise Mistake(line, "add the field that holds the right answer, such as 'Labels: label'.")
    sources = settings.read("dataset", settings.listed("dataset"), lists.source)
    if len(sources) != 1 and sorted(split for split, _ in sources.values()) != sorted(SPLITS):
        message = "give one Dataset, or three bullets under it: 'train: FILE', 'gate: FILE', 'test: FILE'."
        raise Mistake(min((piece.line for piece in sources), default=line), message)
    by_split = dict(sources.values())
    return {"labels": labels, "dataset": [by_split[s] for s in (SPLITS if len(sources) > 1 else by_split)]}


def _guards(settings: Settings) -> Fields:
    found = settings.read("guards", settings.items("guards"), metrics.guard)
    others = [item for item in settings.items("guards") if item not in found]
    checks = _commands(settings, "tests") | settings.read("guards", others, commands.guard)
    lines = list(dict.fromkeys(checks.values()))
    needs_pass = settings.single("keep_policy", metrics.needs_pass).get("keep_policy")
    return {
        "guards": [*found.values(), *([MUST_PASS] if needs_pass else [])],
        "tests": " && ".join(f"({line})" if len(lines) > 1 else line for line in lines) or None,
    }


def _aim(settings: Settings, default_metric: str | None, line: int) -> Fields:
    """Metric, target and direction, any of which may be stated on the line of another."""
    named = settings.read("metric", _metric_lines(settings), metrics.name)
    metric = agreed("metric", named.items()) or default_metric
    if not metric:
        raise Mistake(line, "there is no Metric. Name what the evaluator prints: 'Metric: accuracy'.")
    wishes = [piece for piece in named if metrics.bound_direction(piece.text)]
    for pieces in settings.given("target"):
        wishes += [piece for piece in pieces if metrics.has_number(piece.text) and not _is_file(piece)][:1]
    targets = settings.read("target", wishes, metrics.target)
    agreed("target", [(piece, fields["target"]) for piece, fields in targets.items()])
    hints = [
        *settings.read("direction", settings.firsts("direction"), metrics.direction).items(),
        *((piece, metrics.stated_direction(piece.text)) for piece in (*named, *targets)),
        *((piece, metrics.bound_direction(piece.text)) for piece in targets),
    ]
    direction = agreed("direction", [hint for hint in hints if hint[1]]) or metrics.known_direction(metric)
    if not direction:
        fix = "Add 'Direction: maximize' or 'Direction: minimize'."
        raise Mistake(next(iter(named)).line, f"is a higher or a lower {metric} better? {fix}")
    return {"metric": metric, "direction": direction, **next(iter(targets.values()), {})}


def _metric_lines(settings: Settings) -> list[Piece]:
    """The lines that name the metric, bare names before descriptions; or a sentence that names it."""
    lines = [
        piece
        for pieces in settings.given("metric")
        for piece in pieces
        if piece is pieces[0] or (piece.kind == pieces[0].kind == "item" and ":" not in piece.text)
    ]
    names = [piece for piece in lines if " " not in values.without_remark(piece.text)]
    sentences = [
        replace(piece, text=match[1], lines=piece.lines[:0])
        for entry in settings.entries
        for piece in entry.values
        if (match := re.search(r"\bmetric is (`.*)", piece.text, re.I))
    ]
    return names or lines or sentences


def _is_file(piece: Piece) -> bool:
    return lists.starts_with_path(piece.text) and not metrics.bound_direction(piece.text)


def _scope(settings: Settings) -> Fields:
    closed = settings.read("out_of_scope", settings.items("out_of_scope"), lists.paths)
    opening = settings.listed("editable") or list(filter(_is_file, settings.listed("target")))
    editable = _joined({piece: read_piece("editable", piece, lists.opened) for piece in opening})
    exceptions = {piece: lists.barred(piece.text) for piece in (*opening, *settings.items("editable"))}
    settings.used.update(n for piece in opening if lists.is_only_paths(piece.text) for n in piece.lines)
    for piece, paths in (closed | exceptions).items():
        if clash := [pattern for pattern in editable if matches(paths, pattern)]:
            message = f"{clash[0]} is Editable, but a path named here is never editable."
            raise Mistake(piece.line, f"{message} Remove it from one of the two.")
    fields = {"out_of_scope": [piece.text for piece in closed], "forbidden": _joined(closed | exceptions)}
    return fields | {"editable": editable} if editable else fields

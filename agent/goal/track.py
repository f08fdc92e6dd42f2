"""From the settings of one track to its fields."""

import re
from collections.abc import Callable
from dataclasses import replace
from functools import partial
from typing import Any

from . import commands, lists, metrics, values
from .entries import Mistake, Piece
from .model import MUST_PASS, TIMED, Direction, Track
from .paths import matches
from .settings import TrackEntries, agreed, read_piece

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
    "python": values.interpreter,
}
PAIRS = {"references": metrics.reference, "definitions": metrics.definition}
DEFAULT_EVALUATOR = "python evaluate.py"
SPLITS = ("train", "gate", "test")


def read_track(settings: TrackEntries, name: str, line: int) -> Track:
    fields: Fields = {"name": name}
    for key, reader in SINGLE_VALUES.items():
        fields |= settings.single(key, reader)
    for key, pair in PAIRS.items():
        fields[key] = dict(settings.read(key, settings.items(key), pair).values())
    fields |= _lists(settings) | {key: _lone_command(settings, key) for key in ("build", "profile")}
    is_scored = "scorer" in fields or "aggregate" in fields
    fields |= _aim(settings, "accuracy" if "function" in fields and not is_scored else None, line)
    if "function" in fields:
        fields |= _rows(settings, needs_labels=not is_scored and fields["metric"] != TIMED)
    else:
        fields |= _evaluator(settings, fields)
    return Track(**fields, **_guards(settings), **read_scope(settings))


def unsaid(settings: TrackEntries, track: Track) -> tuple[str, ...]:
    """The fields that hold a default, among those that every run depends on."""
    said = {entry.key for entry in settings.entries for p in entry.values if p.line in settings.used}
    is_default = {
        "metric": track.function and track.metric == "accuracy" and "metric" not in said,
        "direction": not _direction_hints(settings),
        "evaluator": track.evaluator and "evaluator" not in said,
        **{key: key not in track.model_fields_set for key in ("editable", "rounds", "timeout")},
    }
    return tuple(key for key, holds in is_default.items() if holds)


def _lists(settings: TrackEntries) -> Fields:
    found = {
        "environment": settings.read("environment", settings.listed("environment"), lists.variables),
        "paths": settings.read("paths", settings.plain("paths", settings.listed("paths")), lists.names),
        "hidden": settings.read("hidden", settings.listed("hidden"), lists.hidden),
        "readable": settings.read("readable", settings.listed("readable"), lists.readable),
    }
    for piece in set(settings.listed("readable")) - set(found["readable"]):
        settings.pass_over("readable", piece)
    return {key: _joined(names) for key, names in found.items()}


def _lone_command(settings: TrackEntries, key: str) -> str | None:
    """A command that opens its section. One that a text only mentions is never run."""
    found: dict[Piece, str] = {}
    for piece in settings.openings(key):
        block = partial(commands.block, language=piece.language)
        found |= settings.read(key, [piece], block if piece.kind == "code" else commands.unmistakable)
        if piece not in found and not values.is_nothing(piece.text):
            settings.pass_over(key, piece)
    return agreed(key, found.items())


def _joined(found: dict[Piece, list[str]]) -> list[str]:
    return list(dict.fromkeys(name for names in found.values() for name in names))


def _commands(settings: TrackEntries, key: str, *, required: bool = True) -> dict[Piece, str]:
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
            if not values.is_sentence(pieces[0].text):
                raise Mistake(pieces[0].line, "this is no command. Start the line with one, in backticks.")
            settings.pass_over(key, pieces[0])
    return found


def _evaluator(settings: TrackEntries, fields: Fields) -> Fields:
    command = agreed("evaluator", _commands(settings, "evaluator").items())
    strays = [settings.firsts(key)[0] for key in ("scorer", "fit", "aggregate") if key in fields]
    if not command:  # beside an Evaluator, a section on the dataset only describes it
        strays += settings.plain("dataset", settings.firsts("dataset"))
    if strays:
        message = "this needs a Dataset and the function to call on each row, in place of an Evaluator"
        raise Mistake(strays[0].line, f"{message}. Add a line such as 'Function: classifier.py:predict'.")
    return {"evaluator": command or DEFAULT_EVALUATOR}


def _rows(settings: TrackEntries, *, needs_labels: bool) -> Fields:
    line = settings.firsts("function")[0].line
    if _commands(settings, "evaluator", required=False):
        raise Mistake(line, "there is both a Function and an Evaluator. Keep one.")
    labels = _joined(settings.read("labels", settings.listed("labels"), lists.names))
    if needs_labels and not labels:
        message = "add the field that holds the right answer, such as 'Labels: label'"
        raise Mistake(line, f"{message}, or time the function with 'Metric: {TIMED}'.")
    sources = settings.read("dataset", settings.listed("dataset"), lists.source)
    if len(sources) != 1 and sorted(split for split, _ in sources.values()) != sorted(SPLITS):
        message = "give one Dataset, or three bullets under it: 'train: FILE', 'gate: FILE', 'test: FILE'."
        raise Mistake(min((piece.line for piece in sources), default=line), message)
    by_split = dict(sources.values())
    return {"labels": labels, "dataset": [by_split[s] for s in (SPLITS if len(sources) > 1 else by_split)]}


def _guards(settings: TrackEntries) -> Fields:
    found = settings.read("guards", settings.items("guards"), metrics.guard)
    others = [item for item in settings.items("guards") if item not in found]
    checks = _commands(settings, "tests") | settings.read("guards", others, commands.guard)
    lines = list(dict.fromkeys(checks.values()))
    policies = settings.single("keep_policy", metrics.keep_policies).get("keep_policy", ())
    return {
        "guards": [*found.values(), *([MUST_PASS] if "pass_only" in policies else [])],
        "prefer_less_code": "less_code" in policies,
        "tests": " && ".join(f"({line})" if len(lines) > 1 else line for line in lines) or None,
    }


def _aim(settings: TrackEntries, default_metric: str | None, line: int) -> Fields:
    """Metric, target and direction, any of which may be stated on the line of another."""
    named = settings.read("metric", metric_lines(settings), metrics.name)
    metric = agreed("metric", named.items()) or default_metric
    if not metric:
        fix = "Name what the evaluator prints, as in 'Metric: accuracy', or let `autoresearch init` find it."
        raise Mistake(line, f"there is no Metric. {fix}")
    targets = _targets(settings)
    agreed("target", [(piece, fields["target"]) for piece, fields in targets.items()])
    direction = agreed("direction", _direction_hints(settings)) or metrics.known_direction(metric)
    if not direction:
        fix = "Add 'Direction: maximize' or 'Direction: minimize'."
        raise Mistake(next(iter(named)).line, f"is a higher or a lower {metric} better? {fix}")
    return {"metric": metric, "direction": direction, **next(iter(targets.values()), {})}


def _targets(settings: TrackEntries) -> dict[Piece, Fields]:
    wishes = [piece for piece in metric_lines(settings) if metrics.bound_direction(piece.text)]
    for pieces in settings.given("target"):
        numbers = [piece for piece in pieces if metrics.has_number(piece.text) and not _is_file(piece)]
        wishes += [p for p in numbers if metrics.bound_direction(p.text) or settings.plain("target", [p])][:1]
    return settings.read("target", wishes, metrics.target)


def _direction_hints(settings: TrackEntries) -> list[tuple[Piece, Direction]]:
    targets = _targets(settings)
    hints = [
        *settings.read("direction", settings.firsts("direction"), metrics.direction).items(),
        *((piece, metrics.stated_direction(piece.text)) for piece in (*metric_lines(settings), *targets)),
        *((piece, metrics.bound_direction(piece.text)) for piece in targets),
    ]
    return [(piece, direction) for piece, direction in hints if direction]


def metric_lines(settings: TrackEntries) -> list[Piece]:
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


def read_scope(settings: TrackEntries) -> Fields:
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

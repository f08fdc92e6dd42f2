"""What saves the model its first looks: a map of the project, the code that matters, and the workload."""

import ast
import posixpath
import re
from collections import Counter, defaultdict
from collections.abc import Iterator, Sequence
from contextlib import suppress
from dataclasses import dataclass

from ..journal.events import AttemptFinished
from ..judging.evaluation.profiling import ProfiledFunction
from ..judging.evaluation.results import Measurement
from ..judging.measurer import Measurer
from ..judging.profiles import Profile, is_about_speed, profile_of
from ..sandbox.base import Changes
from .excerpts import Excerpt, excerpt

CODE_CHARACTERS = 90_000  # a file that is left out costs a call, and later steps get this from the cache
TIMED_CHARACTERS = 130_000  # a faster design must know all the code that runs, and not only the hot part
BLIND_CHARACTERS = 20_000  # where nothing tells which code matters
WORKLOAD_CHARACTERS, SAMPLE_CHARACTERS = 10_000, 600
MAP_CHARACTERS = 4_000
SMALLEST_PART = 1_500
NOTICEABLE = 0.01  # share of the profile's time
SHOWN_HOTSPOTS = 25


@dataclass(frozen=True)
class Orientation:
    map: list[str]
    code: list[Excerpt]
    complete: bool  # `code` holds every editable file, whole
    workload: list[Excerpt]
    hotspots: Sequence[ProfiledFunction]
    seconds: float  # that the hotspots are shares of
    profile: str  # what the goal's own Profile command printed


def orient(
    measurer: Measurer, tree: Changes, train: Measurement, history: Sequence[AttemptFinished]
) -> Orientation:
    scope, project = measurer.scope, measurer.project
    readable = measurer.readable(tree)
    editable = (project.files.keys() & scope.editable) | set(filter(scope.may_edit, tree))
    sizes = {path: project.size(tree, path) for path in readable if path in editable}
    room = TIMED_CHARACTERS if is_about_speed(measurer.track) else CODE_CHARACTERS
    fits = sum(sizes.values()) <= CODE_CHARACTERS
    profile = profile_of(measurer, tree, train, to_rank=not fits)
    ranked = sorted(sizes) if fits else _ranked(measurer, sizes, profile, history)
    code = list(_code(measurer, tree, ranked, profile.functions, room))
    workload = list(_workload(measurer, tree, set(readable) - sizes.keys()))
    others = set(readable) - {part.path for part in (*code, *workload)} - set(measurer.regression_tests(tree))
    hotspots = profile.functions[:SHOWN_HOTSPOTS] if profile.is_of_time else ()
    seconds = sum(spot.self_seconds for spot in profile.functions) or 1.0
    return Orientation(_map(others), code, fits, workload, hotspots, seconds, profile.output)


def _ranked(
    measurer: Measurer, sizes: dict[str, int], profile: Profile, history: Sequence[AttemptFinished]
) -> list[str]:
    """By the profile, by what the goal or its Profile command names, and by what was last changed."""
    weights: defaultdict[str, float] = defaultdict(float)
    whole = sum(spot.self_seconds for spot in profile.functions) or 1.0
    for spot in profile.functions:
        weights[spot.file] += spot.self_seconds / whole + (0 if profile.is_of_time else NOTICEABLE)
    for path in {spot.file for spot in profile.functions}:
        weights[path] += NOTICEABLE
    named = set(
        re.findall(r"[\w./-]+\.\w+", f"{measurer.track.function} {measurer.track.prose} {profile.output}")
    )
    for path in sizes:
        weights[path] += 0.1 * bool({path, posixpath.basename(path)} & named)
    for path in {path for attempt in history[-3:] for path in attempt.files}:
        weights[path] += 0.05
    if ranked := sorted((path for path in sizes if weights[path] >= NOTICEABLE), key=lambda p: -weights[p]):
        return ranked
    recent = [path for path in measurer.project.repository.recently_changed() if path in sizes]
    room, paths = BLIND_CHARACTERS, list(dict.fromkeys([*recent, *sorted(sizes)]))
    return [path for path in paths if sizes[path] and (room := room - sizes[path]) > -sizes[path]]


def _code(
    measurer: Measurer, tree: Changes, paths: list[str], spots: Sequence[ProfiledFunction], room: int
) -> Iterator[Excerpt]:
    """Whole files while they leave room for the later ones' hot functions, and then those alone."""
    texts = {path: measurer.project.text(tree, path) for path in paths}
    hot = {path: _hot_parts(path, text, spots) for path, text in texts.items()}
    spare = room - sum(len(part.text) for parts in hot.values() for part in parts)
    for path, text in texts.items():
        extra = len(text) - sum(len(part.text) for part in hot[path])
        if extra <= spare:
            parts, spare = [excerpt(path, text, room)], spare - extra
        elif hot[path]:
            parts = hot[path]
        elif spare >= SMALLEST_PART:
            parts, spare = [excerpt(path, text, spare)], 0
        else:
            continue
        yield from (part for part in parts if (room := room - len(part.text)) >= 0)


def _hot_parts(path: str, text: str, spots: Sequence[ProfiledFunction]) -> list[Excerpt]:
    """The outermost functions that hold a line where noticeable time is spent."""
    least = NOTICEABLE / 2 * sum(spot.self_seconds for spot in spots)
    lines = [spot.line for spot in spots if spot.file == path and spot.self_seconds >= least]
    parts: list[Excerpt] = []
    with suppress(SyntaxError, ValueError, RecursionError):
        nodes = ast.walk(ast.parse(text if lines else ""))
        functions = [node for node in nodes if isinstance(node, ast.FunctionDef | ast.AsyncFunctionDef)]
        for node in sorted(functions, key=lambda node: node.lineno):
            first, last = min(one.lineno for one in (node, *node.decorator_list)), node.end_lineno or 0
            if any(first <= line <= last for line in lines) and not (parts and parts[-1].last >= last):
                parts.append(excerpt(path, text, CODE_CHARACTERS // 4, first, last))
    return parts


def _workload(measurer: Measurer, tree: Changes, readable: set[str]) -> Iterator[Excerpt]:
    """The evaluator's own code where the model may read it, and the start of each of its other files."""
    track, sources = measurer.track, measurer.evaluator_source()
    entries = [entry.rpartition(":")[0] for entry in (track.function, track.fit) if entry]
    paths = [*entries, *sources, *track.readable, *measurer.evaluator_files()]
    room = WORKLOAD_CHARACTERS
    for path in dict.fromkeys(path for path in paths if path in readable):
        if room < SAMPLE_CHARACTERS or measurer.project.size(tree, path) > 100 * CODE_CHARACTERS:
            continue
        text, is_code = measurer.project.text(tree, path), path in sources or path in entries
        if text.strip() and "\0" not in text:
            yield (part := excerpt(path, text, room if is_code else SAMPLE_CHARACTERS))
            room -= len(part.text) + sum(map(len, part.outline))


def _map(paths: set[str]) -> list[str]:
    """A line a folder. In a large project the fullest folders are only counted, and then the deepest go."""
    names: defaultdict[str, list[str]] = defaultdict(list)
    for path in sorted(paths):
        names[posixpath.dirname(path) or "."].append(posixpath.basename(path))
    lines = {folder: f"{folder}/: {' '.join(files)}" for folder, files in names.items()}
    excess = sum(map(len, lines.values())) - MAP_CHARACTERS
    for folder in sorted(lines, key=lambda folder: -len(lines[folder])):
        kinds = Counter(posixpath.splitext(name)[1] or "other" for name in names[folder]).most_common(3)
        counted = f"{folder}/: {', '.join(f'{count} {kind}' for kind, count in kinds)} files"
        if excess > 0 and len(counted) < len(lines[folder]):
            excess, lines[folder] = excess - len(lines[folder]) + len(counted), counted
    for folder in sorted(lines, key=lambda folder: -folder.count("/")):
        excess -= len(lines.pop(folder)) if excess > 0 else 0
    return list(lines.values())

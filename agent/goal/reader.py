"""From the text of a goal file to a Goal."""

import re
from pathlib import Path

from ..errors import InputError
from .entries import Entry, Mistake, Piece, read_entries, read_pieces
from .keys import PRIVATE, title_of
from .model import Goal, Track
from .paths import matches
from .settings import TrackEntries
from .track import read_track, unsaid

MAX_GOAL_BYTES = 1_000_000
MAX_LINE = 10_000


def read_text(path: Path, name: str = "", limit: int = MAX_GOAL_BYTES) -> str:
    """A user's UTF-8 file, with Unix line ends. Messages call it `name`."""
    name = name or path.name
    try:
        if path.stat().st_size > limit:
            raise InputError(f"{name} is larger than the limit of {limit // 1_000_000} MB.")
        return path.read_text(encoding="utf-8-sig")
    except UnicodeDecodeError as error:
        line = error.object.count(b"\n", 0, error.start) + 1
        raise InputError(f"{name}, line {line}: this is not UTF-8 text. Save the file as UTF-8.") from error
    except OSError as error:
        raise InputError(f"Cannot read {name}: {error.strerror}.") from error


def parse_goal(text: str, name: str = "research.md") -> Goal:
    lines = re.split(r"\r\n?|\n", text.removeprefix("\ufeff").replace("\xa0", " "))
    try:
        return _goal(lines, name)
    except Mistake as mistake:
        where = f"{name}, line {mistake.line + 1}" if mistake.line >= 0 else name
        raise InputError(f"{where}: {mistake}") from mistake


def _goal(lines: list[str], file: str) -> Goal:
    for number, text in enumerate(lines):
        if len(text) > MAX_LINE:
            raise Mistake(number, f"the line is longer than {MAX_LINE:,} characters. Break it up.")
    pieces = read_pieces("\n".join(lines))
    entries = read_entries(pieces)
    tracks: dict[str, Track] = {}
    defaults = {}
    passed_over: dict[int, str] = {}
    for name, line in _track_names(entries).items():
        settings = TrackEntries([entry for entry in entries if entry.track in (None, name)])
        track = read_track(settings, name, line)
        _check_apart(track, tracks, line)
        defaults[name] = unsaid(settings, track)
        passed_over |= settings.passed_over
        omitted = settings.used | {
            number for piece in pieces if piece.kind == "markup" for number in piece.lines
        }
        tracks[name] = track.model_copy(update={"prose": _prose(lines, entries, name, omitted)})
    notices = tuple(
        f"{file}, line {number + 1}: this reads as prose, so it does not set {title_of(key)}. "
        "To set it, write the value alone, in backticks."
        for number, key in sorted(passed_over.items())
    )
    return Goal(title=_title(pieces), tracks=tracks, notices=notices, defaults=defaults)


def _track_names(entries: list[Entry]) -> dict[str, int]:
    """Each track's name and line."""
    found: dict[str, int] = {}
    for entry in entries:
        if entry.key == "track":
            name, line = entry.track or "", entry.head.line
            if not re.fullmatch(r"\w[\w-]{0,39}", name):
                raise Mistake(
                    line, "name the track with up to 40 letters, digits, '-' or '_': '## Track: speed'."
                )
            if name.lower() in map(str.lower, found):
                raise Mistake(line, f"there is already a track named '{name}'. Rename one.")
            found[name] = line
    return found or {"main": -1}


def _check_apart(track: Track, earlier: dict[str, Track], line: int) -> None:
    for other in earlier.values():
        for one, two in ((track, other), (other, track)):
            if shared := [pattern for pattern in one.editable if matches(two.editable, pattern)]:
                message = f"tracks '{other.name}' and '{track.name}' may both edit {shared[0]}."
                raise Mistake(line, f"{message} Give each its own files under '### Editable'.")


def _prose(lines: list[str], entries: list[Entry], track: str, omitted: set[int]) -> str:
    """The text that is left: no settings, nothing private, nothing of other tracks."""
    omitted = set(omitted)
    headings = [entry for entry in entries if entry.head.kind == "heading"]
    ends = [entry.head.line for entry in headings[1:]] + [len(lines)]
    for entry in entries:
        if entry.key in PRIVATE:
            omitted.update(number for piece in (entry.head, *entry.values) for number in piece.lines)
        elif entry.key and entry.values and all(piece.line in omitted for piece in entry.values):
            omitted.update(entry.head.lines)
    for entry, end in zip(headings, ends, strict=True):
        body = range(entry.head.lines.stop, end)
        is_emptied = omitted.intersection(body) and not any(
            lines[n].strip() for n in body if n not in omitted
        )
        is_foreign = entry.track not in (None, track) or entry.key in ("history", "references")
        if is_foreign or not entry.head.text or (is_emptied and entry.head.depth > 1 and not entry.values):
            omitted.update(entry.head.lines, body if is_foreign else ())
    kept = "\n".join(line for number, line in enumerate(lines) if number not in omitted)
    return re.sub(r"\n\s*\n", "\n\n", kept).strip()


def _title(pieces: list[Piece]) -> str:
    titles = (piece.text for piece in pieces if piece.kind == "heading" and piece.depth == 1)
    return next(titles, "Research Goal")

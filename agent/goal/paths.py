"""Which paths a goal's patterns cover. Every pattern is anchored at the goal's folder."""

from collections.abc import Iterable
from functools import lru_cache

from pathspec import PathSpec

from .model import Track


def matches(patterns: Iterable[str], path: str) -> bool:
    """Whether `path` is one of these files, lies in one of these folders, or fits one of these globs."""
    return any(_covers(pattern, path) for pattern in patterns)


def may_edit(track: Track, path: str) -> bool:
    if {"", ".", "..", ".git"} & set(path.lower().split("/")):
        return False
    # On a file system that ignores letter case, `Evaluate.py` is `evaluate.py`.
    closed = [pattern.lower() for pattern in (*track.forbidden, *track.hidden)]
    return matches(track.editable, path) and not matches(closed, path.lower())


def _covers(pattern: str, path: str) -> bool:
    literal = pattern.removeprefix("./").rstrip("/")
    if literal in ("", ".") or f"{path}/".startswith(f"{literal}/"):
        return True
    return any(mark in literal for mark in "*?[") and _glob(literal).match_file(path)


@lru_cache(maxsize=1024)
def _glob(pattern: str) -> PathSpec:  # type: ignore[type-arg]
    return PathSpec.from_lines("gitignore", [f"/{pattern}"])

"""Counts how often a job opens the project's files for reading.

In the job's own copy the kernel reports that through inotify, which the job does not wait for. Files outside
the copy are shared with other processes, so there the broker notes each call, where there is a broker.
"""

from __future__ import annotations

import contextlib
import functools
import os
import struct
import sys
from collections import Counter
from typing import Any

from .kernel import call, libc

ACCESS, MODIFY, CLOSE_WRITE, CLOSE_READ, OPEN, MOVED_FROM = 1, 2, 8, 16, 32, 64
OVERFLOW, IS_FOLDER = 1 << 14, 1 << 30
# The kernel merges equal neighbours, so OPEN is wanted only to stand between two closes.
WANTED = ACCESS | MODIFY | CLOSE_WRITE | CLOSE_READ | OPEN | MOVED_FROM
EVENT = struct.Struct("iIII")


@functools.cache
def _inotify() -> int:
    """Closing one takes milliseconds, so it serves every job."""
    return call(libc.inotify_init1, os.O_NONBLOCK | os.O_CLOEXEC)


class Opens:
    def __init__(self, watch: dict[str, Any] | None, broker: bool) -> None:
        """`watch` gives the copy's `folders`, and the files and folders `outside` it."""
        self.outside = tuple(f"{path}/" for path in watch["outside"]) if watch else ()
        self.noted: Counter[str] = Counter()
        self.events: Counter[tuple[int, bytes, int]] = Counter()
        self.places: dict[int, str] = {}
        self.sources: list[int] = []
        self.failure: str | None = None
        if not watch or sys.platform != "linux":
            return
        places = list(watch["folders"])
        if not broker:
            places += watch["outside"] + [top for path in watch["outside"] for top, _, _ in os.walk(path)]
        try:
            self.sources = [_inotify()]
            for place in places:
                with contextlib.suppress(PermissionError, FileNotFoundError):
                    self.places[call(libc.inotify_add_watch, _inotify(), os.fsencode(place), WANTED)] = place
        except OSError:
            self.failure = "unwatchable"

    def leave(self) -> None:
        """Called in the job, which could otherwise read the events away."""
        if _inotify.cache_info().currsize:
            os.close(_inotify())

    def note_open(self, path: str) -> None:
        if f"{path}/".startswith(self.outside):
            self.noted[path] += 1

    def note_link(self, path: str) -> None:
        """A file with a second name can be read under that one."""
        if self.places:
            self.noted[path] += 1

    def drain(self) -> bool:
        """Takes in some events, and says whether there were any."""
        try:
            data = os.read(_inotify(), 1 << 18)
        except BlockingIOError:
            return False
        at = 0
        while at < len(data):
            place, kind, _, size = EVENT.unpack_from(data, at)
            at += EVENT.size + size
            if kind & OVERFLOW:
                self.failure = "overflow"
            elif place in self.places and not kind & (IS_FOLDER | OPEN):
                self.events[place, data[at - size : at], kind] += 1
        return True

    def finish(self) -> dict[str, int]:
        for place in self.places:
            libc.inotify_rm_watch(_inotify(), place)
        while self.sources and self.drain():
            pass
        for (place, name, kind), count in self.events.items():
            read = self.events[place, name, ACCESS] or not self.events[place, name, MODIFY]
            if kind in (CLOSE_READ, MOVED_FROM) or (kind == CLOSE_WRITE and read):
                last = os.fsdecode(name.rstrip(b"\0"))
                self.noted[f"{self.places[place]}/{last}".rstrip("/")] += count
        return self.noted

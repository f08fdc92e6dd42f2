"""Weighs what a job has written. Walking its folders is slow, so that waits until free space has shrunk."""

from __future__ import annotations

import contextlib
import os
import shutil
from collections.abc import Iterator
from pathlib import Path

from . import processes

LOOKS = 8  # walks on the way to the limit


class Disk:
    def __init__(self, folders: list[str], limit: int, since: int) -> None:
        """Files that were last changed before `since` are not the job's."""
        self.folders, self.limit, self.since = folders, limit, since
        self.free = self._free()
        self.shrunk = 0

    def is_past_limit(self) -> bool:
        before, self.free = self.free, self._free()
        self.shrunk += max(max(0, then - now) for then, now in zip(before, self.free))  # noqa: B905
        if self.shrunk < min(self.limit, *self.free) / LOOKS:
            return False
        self.shrunk = 0
        sizes = {
            (s.st_dev, s.st_ino): s.st_blocks * 512 for s in self._files() if s.st_ctime_ns >= self.since
        }
        # Several jobs together could fill the disk, so none may hold more than is left.
        return sum(sizes.values()) > min(self.limit, *self.free)

    def _free(self) -> list[int]:
        with contextlib.suppress(OSError):  # a job that is not confined can remove them
            return [shutil.disk_usage(folder).free for folder in self.folders]
        return [self.limit] * len(self.folders)

    def _files(self) -> Iterator[os.stat_result]:
        pending = list(self.folders)
        while pending:
            with contextlib.suppress(OSError), os.scandir(pending.pop()) as entries:
                for entry in entries:
                    with contextlib.suppress(OSError):
                        yield entry.stat(follow_symlinks=False)
                        if entry.is_dir(follow_symlinks=False):
                            pending.append(entry.path)
        for process in processes.descendants():
            with contextlib.suppress(OSError):
                held = [path.stat() for path in Path(f"/proc/{process.pid}/fd").iterdir()]
                yield from (status for status in held if not status.st_nlink)

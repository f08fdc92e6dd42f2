"""Finds, weighs and ends every process that descends from this one."""

from __future__ import annotations

import contextlib
import os
import signal
import subprocess
import sys
from collections.abc import Iterator
from pathlib import Path
from typing import NamedTuple


class Process(NamedTuple):
    pid: int
    parent: int
    group: int
    resident: int


def _everyone() -> Iterator[Process]:
    if sys.platform != "linux":
        for line in subprocess.check_output(["ps", "-axo", "pid=,ppid=,pgid=,rss="]).splitlines():
            pid, parent, group, kilobytes = map(int, line.split())
            yield Process(pid, parent, group, kilobytes << 10)
        return
    for path in Path("/proc").glob("[0-9]*"):
        with contextlib.suppress(OSError, IndexError):
            fields = (path / "stat").read_bytes().rpartition(b")")[2].split()
            resident = int(fields[21]) * os.sysconf("SC_PAGE_SIZE")
            yield Process(int(path.name), int(fields[1]), int(fields[2]), resident)


def descendants() -> list[Process]:
    children: dict[int, list[Process]] = {}
    for process in _everyone():
        children.setdefault(process.parent, []).append(process)
    found = children.pop(os.getpid(), [])
    for process in found:
        found += children.pop(process.pid, [])
    return found


def use_more_than(limit: int) -> bool:
    """Pages that forked workers share are counted once, which is slow, so only when it could matter."""
    processes = descendants()
    return sum(p.resident for p in processes) > limit and sum(map(_share, processes)) > limit


def _share(process: Process) -> int:
    try:
        words = Path(f"/proc/{process.pid}/smaps_rollup").read_bytes().split()
        return int(words[words.index(b"Pss:") + 1]) << 10
    except (OSError, ValueError):
        return process.resident


def end_all(group: int) -> None:
    """On Linux orphans become our children, so none is left once there is nobody to wait for."""
    with contextlib.suppress(OSError):
        os.killpg(group, signal.SIGKILL)
    with contextlib.suppress(ChildProcessError):
        while True:
            if os.waitpid(-1, os.WNOHANG)[0] == 0:
                signal_all(signal.SIGKILL)


def signal_all(number: int) -> None:
    """Parents stop before their children and go on after them, so that none sees a child stopped."""
    told: set[int] = set()
    while others := [process.pid for process in descendants() if process.pid not in told]:
        told.update(others)
        for pid in reversed(others) if number == signal.SIGCONT else others:
            with contextlib.suppress(OSError):
                os.kill(pid, number)
        if number == signal.SIGCONT or sys.platform != "linux":  # there, each look starts a `ps`
            return

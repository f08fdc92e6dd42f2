"""Follows one job from the warm process: keeps it within its limits, and ends its descendants."""

from __future__ import annotations

import contextlib
import os
import resource
import select
import signal
import socket
import sys
import time
from typing import Any

from . import processes
from .broker import Broker
from .disk import Disk
from .opens import Opens

DISK_CHECK_SECONDS, MEMORY_CHECK_SECONDS = 0.05, 0.2
MAXRSS_UNIT = 1024 if sys.platform == "linux" else 1


def _children_cpu() -> float:
    usage = resource.getrusage(resource.RUSAGE_CHILDREN)
    return usage.ru_utime + usage.ru_stime


class Supervisor:
    def __init__(
        self, settings: dict[str, Any], limits: dict[str, Any], control: socket.socket, exits: socket.socket
    ) -> None:
        self.limits, self.control, self.exits = limits, control, exits
        self.own_memory = "namespaces" in settings["mechanisms"] or not settings["confined"]
        self.opens = Opens(limits["watch"], settings.get("broker", False))
        self.disk = Disk(limits["writable"], limits["disk"], limits["since"])
        self.status, self.peak = int(signal.SIGKILL), 0
        self.start = self.next_disk_check = time.monotonic()
        self.next_memory_check = self.start + MEMORY_CHECK_SECONDS

    def follow(self, pid: int, child: socket.socket) -> dict[str, Any]:
        cpu = _children_cpu()
        self.start = time.monotonic()
        started, listeners, _, _ = socket.recv_fds(child, 1, 1)
        brokers = {fd: Broker(fd, self.limits["writable"], self.opens, self.own_memory) for fd in listeners}
        try:
            limit = self._wait(pid, brokers)
            seconds = time.monotonic() - self.start
            if limit:
                processes.signal_all(signal.SIGKILL)
        finally:
            processes.end_all(pid)
            for broker in brokers.values():
                broker.close()
        opened = self.opens.finish()
        if self.peak > self.limits["memory"]:
            limit = limit or "memory"
        return {
            "started": bool(started),
            "exit_code": os.waitstatus_to_exitcode(self.status),
            "seconds": seconds,
            "cpu_seconds": _children_cpu() - cpu,
            "opened": opened,
            "limit": limit or ("disk" if self.disk.is_past_limit() else self.opens.failure),
        }

    def _wait(self, pid: int, brokers: dict[int, Broker]) -> str | None:
        """Returns when the job has ended, or with the limit that it has passed."""
        poll = select.poll()
        for source in (self.control.fileno(), self.exits.fileno(), *self.opens.sources, *brokers):
            poll.register(source, select.POLLIN)
        while not (limit := self._passed_limit()):
            until = min(self.start + self.limits["timeout"], self.next_disk_check)
            for descriptor, event in poll.poll(1000 * max(0, until - time.monotonic())):
                if descriptor == self.control.fileno():
                    if not self._pause():
                        return "stop"
                elif descriptor == self.exits.fileno():
                    if self._has_ended(pid):
                        return None
                elif not event & select.POLLIN:
                    poll.unregister(descriptor)
                elif descriptor in brokers:
                    brokers[descriptor].answer()
                else:
                    self.opens.drain()
        return limit

    def _has_ended(self, pid: int) -> bool:
        self.exits.recv(4096)
        while (ended := os.wait4(-1, os.WNOHANG))[0]:
            if ended[0] == pid:
                self.status, self.peak = ended[1], ended[2].ru_maxrss * MAXRSS_UNIT
                return True
        return False

    def _pause(self) -> bool:
        """Holds the job and its clock still from one byte of the harness to the next. False means stop."""
        began = time.monotonic()
        with contextlib.suppress(ConnectionError):
            if not self.control.recv(1):
                return False
            processes.signal_all(signal.SIGSTOP)
            self.control.sendall(b"\n")
            if self.control.recv(1):
                processes.signal_all(signal.SIGCONT)
                self.start += time.monotonic() - began
                return True
        return False

    def _passed_limit(self) -> str | None:
        now = time.monotonic()
        if now >= self.start + self.limits["timeout"]:
            return "time"
        if now >= self.next_disk_check:
            if self.disk.is_past_limit():
                return "disk"
            self.next_disk_check = time.monotonic() + DISK_CHECK_SECONDS
        if now >= self.next_memory_check:
            if processes.use_more_than(self.limits["memory"]):
                return "memory"
            self.next_memory_check = time.monotonic() + MEMORY_CHECK_SECONDS
        return None

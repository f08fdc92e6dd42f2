"""The warm process. It forks each job, watches its limits and ends its descendants.

A fork inherits memory, so this process never reads a job's request, input or output.
"""

from __future__ import annotations

import contextlib
import functools
import gc
import importlib
import json
import os
import select
import shutil
import signal
import socket
import sys
import time
from typing import Any

from . import broker, job, linux, processes

MEMORY_CHECK_SECONDS = 0.2
MAXRSS_UNIT = 1024 if sys.platform == "linux" else 1


def main() -> None:
    settings = json.loads(sys.argv[2])
    settings["mechanisms"] = ["sandbox-exec"] if settings["confined"] else []
    if sys.platform == "linux":
        settings["mechanisms"] = ["landlock", "seccomp"] if settings["confined"] else []
        if settings["confined"] and linux.enter_namespaces(settings["network"]):
            settings["mechanisms"].append("namespaces")
        linux.adopt_orphans()
    serve(socket.socket(fileno=os.dup(0)), settings)


def serve(control: socket.socket, settings: dict[str, Any]) -> None:
    exits, wake = socket.socketpair()
    wake.setblocking(False)
    signal.set_wakeup_fd(wake.fileno(), warn_on_full_buffer=False)
    signal.signal(signal.SIGCHLD, lambda *_: None)
    with contextlib.suppress(ConnectionError):
        control.sendall(json.dumps(settings).encode())
    while True:
        try:
            message, pipes, _, _ = socket.recv_fds(control, 1 << 16, 5)
        except ConnectionError:
            break
        if not message:
            break
        limits = json.loads(message)
        if limits["warm"]:
            import_pytest()
        ours, theirs = socket.socketpair()
        pid = os.fork()
        if pid == 0:
            signal.set_wakeup_fd(-1)
            signal.signal(signal.SIGCHLD, signal.SIG_DFL)
            for inherited in (control, exits, wake, ours):
                inherited.close()
            job.start(settings, pipes, theirs)
        for pipe in (*pipes, theirs.detach()):
            os.close(pipe)
        with ours, contextlib.suppress(ConnectionError):
            control.sendall(json.dumps(supervise(pid, ours, control, exits, limits)).encode())
    shutil.rmtree(os.environ["TMPDIR"], ignore_errors=True)
    os._exit(0)


@functools.cache
def import_pytest() -> None:
    with contextlib.suppress(Exception):  # a script that needs pytest will say what is wrong with it
        importlib.import_module("pytest")
        for plugin in sys.modules["_pytest.config"].default_plugins:
            importlib.import_module(f"_pytest.{plugin}")
        importlib.import_module("pdb")
    gc.freeze()


def supervise(
    pid: int, child: socket.socket, control: socket.socket, exits: socket.socket, limits: dict[str, Any]
) -> dict[str, Any]:
    start = time.monotonic()
    started, listeners, _, _ = socket.recv_fds(child, 1, 1)
    try:
        limit, status, peak = watch(pid, listeners, control, exits, limits)
        seconds = time.monotonic() - start
    finally:
        processes.end_all(pid)
        for listener in listeners:
            os.close(listener)
    return {
        "started": bool(started),
        "exit_code": os.waitstatus_to_exitcode(status),
        "seconds": seconds,
        "limit": limit or ("memory" if peak > limits["memory"] else None),
    }


def watch(
    pid: int, listeners: list[int], control: socket.socket, exits: socket.socket, limits: dict[str, Any]
) -> tuple[str | None, int, int]:
    """Waits for the job to end or pass a limit. Returns that limit, its status and its peak memory."""
    deadline = time.monotonic() + limits["timeout"]
    next_check = time.monotonic() + MEMORY_CHECK_SECONDS
    poll = select.poll()
    for source in (control.fileno(), exits.fileno(), *listeners):
        poll.register(source, select.POLLIN)
    limit = None
    while limit is None:
        for descriptor, event in poll.poll(1000 * max(0, min(deadline, next_check) - time.monotonic())):
            if descriptor == control.fileno():
                limit = "stop"
            elif descriptor == exits.fileno():
                exits.recv(4096)
                while (ended := os.wait4(-1, os.WNOHANG))[0]:
                    if ended[0] == pid:
                        return limit, ended[1], ended[2].ru_maxrss * MAXRSS_UNIT
            elif event & select.POLLIN:
                broker.answer(descriptor, limits["writable"])
            else:
                poll.unregister(descriptor)
        if time.monotonic() >= deadline:
            limit = "time"
        elif time.monotonic() >= next_check:
            limit = "memory" if processes.use_more_than(limits["memory"]) else limit
            next_check = time.monotonic() + MEMORY_CHECK_SECONDS
    processes.kill_descendants()
    return limit, signal.SIGKILL, 0

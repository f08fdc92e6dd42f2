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
import shutil
import signal
import socket
import sys
from typing import Any

from . import job, linux
from .supervisor import Supervisor


def main() -> None:
    settings = json.loads(sys.argv[2])
    settings["mechanisms"] = ["sandbox-exec"] if settings["confined"] else []
    if sys.platform == "linux":
        settings["mechanisms"] = ["landlock", "seccomp"] if settings["confined"] else []
        if settings["confined"] and linux.enter_namespaces():
            settings["mechanisms"].append("namespaces")
        settings["broker"] = linux.succeeds_in_a_child(linux.listen_to_nothing)
        linux.adopt_orphans()
    serve(socket.socket(fileno=os.dup(0)), settings)


def serve(control: socket.socket, settings: dict[str, Any]) -> None:
    exits, wake = socket.socketpair()
    wake.setblocking(False)
    signal.set_wakeup_fd(wake.fileno(), warn_on_full_buffer=False)
    signal.signal(signal.SIGCHLD, lambda *_: None)
    send(control, settings)
    importlib.import_module("pkgutil")  # or `runpy` would, in every job
    gc.freeze()  # so that a job's collections do not copy this process's memory
    while received := receive(control):
        limits, pipes = received
        if limits["preload"]:
            import_pytest()
        supervisor = Supervisor(settings, limits, control, exits)
        ours, theirs = socket.socketpair()
        pid = os.fork()
        if pid == 0:
            signal.set_wakeup_fd(-1)
            signal.signal(signal.SIGCHLD, signal.SIG_DFL)
            supervisor.opens.leave()
            for inherited in (control, exits, wake, ours):
                inherited.close()
            job.start(settings, pipes, theirs)
        for pipe in (*pipes, theirs.detach()):
            os.close(pipe)
        with ours:
            send(control, supervisor.follow(pid, ours))
    shutil.rmtree(os.environ["TMPDIR"], ignore_errors=True)
    os._exit(0)


def send(control: socket.socket, message: dict[str, Any]) -> None:
    with contextlib.suppress(ConnectionError):
        control.sendall(json.dumps(message).encode() + b"\n")


def receive(control: socket.socket) -> tuple[dict[str, Any], list[int]] | None:
    """The next job's limits and pipes, or None once the harness has gone."""
    message = b""
    pipes: list[int] = []
    with contextlib.suppress(ConnectionError):
        while not message.endswith(b"\n"):
            piece, passed, _, _ = socket.recv_fds(control, 1 << 16, 5)
            if not piece:
                return None
            message, pipes = message + piece, pipes + passed
        return json.loads(message[message.index(b"{") :]), pipes  # a pause may have come too late
    return None


@functools.cache
def import_pytest() -> None:
    with contextlib.suppress(Exception):  # a script that needs pytest will say what is wrong with it
        importlib.import_module("pytest")
        for plugin in sys.modules["_pytest.config"].default_plugins:
            importlib.import_module(f"_pytest.{plugin}")
        importlib.import_module("pdb")
    gc.freeze()

"""What a freshly forked job does: confines itself, then becomes a shell or runs a script."""

from __future__ import annotations

import atexit
import contextlib
import gc
import importlib
import json
import os
import resource
import runpy
import signal
import socket
import sys
import threading
import traceback
from typing import Any, NoReturn

from . import linux, macos

RUN_SCRIPT = "import runpy, sys; del sys.path[0], sys.argv[0]; runpy.run_path(sys.argv[0], None, '__main__')"


def start(settings: dict[str, Any], pipes: list[int], server: socket.socket) -> NoReturn:
    request_pipe, *streams = pipes
    for number, pipe in enumerate(streams):
        os.dup2(pipe, number)
        os.close(pipe)
    try:
        with os.fdopen(request_pipe, "rb") as file:
            request = json.load(file)
        os.setsid()
        resource.setrlimit(resource.RLIMIT_CORE, (0, 0))
        listeners = linux.confine(request, settings) if sys.platform == "linux" else []
        wrapper = macos.wrapper(request) if "sandbox-exec" in settings["mechanisms"] else []
        os.chdir(request["folder"])
    except Exception as error:
        print(error, file=sys.stderr)
        os._exit(1)
    socket.send_fds(server, [b"!"], listeners)
    for descriptor in (server.detach(), *listeners):
        os.close(descriptor)
    run(request, wrapper)


def run(request: dict[str, Any], wrapper: list[str]) -> NoReturn:
    environment = request["environment"]
    if not request["script"]:
        os.close(3)
        become([*wrapper, "/bin/sh", "-c", request["command"]], environment)
    roots = environment["PYTHONPATH"].split(":")
    arguments = [request["script"], *request["args"]]
    if sys.platform != "linux" or shadows_a_loaded_module(set(roots) - set(sys.path)):
        become([*wrapper, sys.executable, "-c", RUN_SCRIPT, *arguments], environment)
    os.environ.update(environment)
    for name in [name for name in sys.modules if name.partition(".")[0] == __package__]:
        del sys.modules[name]
    sys.path[:0] = roots
    sys.path_importer_cache.clear()
    importlib.invalidate_caches()
    sys.argv = arguments
    leave(exit_code(request["script"]))


def exit_code(script: str) -> int:
    try:
        runpy.run_path(script, run_name="__main__")
    except SystemExit as stop:
        if stop.code is None or isinstance(stop.code, int):
            return (stop.code or 0) & 0xFF
        print(stop.code, file=sys.stderr)
    except BaseException:
        traceback.print_exc()
    else:
        return 0
    return 1


def leave(code: int) -> NoReturn:
    """Exits as Python does, short of tearing down every module, which takes longer than a small job."""
    try:
        threading._shutdown()  # type: ignore[attr-defined]
        atexit._run_exitfuncs()
        gc.collect()
        sys.stdout.flush()
    finally:
        os._exit(code)


def become(command: list[str], environment: dict[str, str]) -> NoReturn:
    for ignored_by_python in (signal.SIGPIPE, signal.SIGXFSZ):
        signal.signal(ignored_by_python, signal.SIG_DFL)
    os.execve(command[0], command, environment)


def shadows_a_loaded_module(roots: set[str]) -> bool:
    for root in roots:
        with contextlib.suppress(OSError):
            if any(entry.name.removesuffix(".py") in sys.modules for entry in os.scandir(root)):
                return True
    return False

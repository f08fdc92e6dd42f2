"""Runs a job, and notes how long each span between two of the evaluator's clock readings takes.

As a script, it starts the job with a copy of itself as `sitecustomize`, which then watches every Python
process. The spans follow the job's own result on file descriptor 3, after a NUL.
"""

from __future__ import annotations

import atexit
import contextlib
import importlib.machinery
import importlib.util
import json
import os
import signal
import sys
import threading
import time
from pathlib import Path
from typing import Any

SETTINGS = "AUTORESEARCH_CLOCK"
KINDS = ("time", "perf_counter", "monotonic", "process_time", "thread_time")
CLOCKS = [kind + ending for kind in KINDS for ending in ("", "_ns")]
SAVED_ALWAYS = 50  # readings; a process may be killed outright
LIBRARY = Path(os.__file__).resolve().parent
WALL, CPU, EXIT = time.perf_counter, time.process_time, os._exit


class Watch:
    def __init__(self, folder: str, project: str, editable: list[str]) -> None:
        self.folder, self.project, self.editable = Path(folder), Path(project), set(editable)
        self.files: dict[str, str | None] = {}
        self.importing, self.imported = False, (0.0, 0.0)
        self.forget()

    def forget(self) -> None:
        self.lock, self.readings = threading.RLock(), 0
        self.last: dict[int, tuple[str, float, float]] = {}  # by thread
        self.spans: dict[str, list[float]] = {}  # count, seconds and CPU seconds, in order of first sight
        self.clocks: set[str] = set()

    def file_of(self, frame: Any) -> str | None:
        """The frame's file, if it is the project's own."""
        name = frame.f_code.co_filename
        if name not in self.files:
            path = Path(name).resolve()
            library = LIBRARY in path.parents or {"site-packages", "dist-packages"} & set(path.parts)
            own = name == "<timeit-src>" or (not library and path.is_file() and path.parent != self.folder)
            self.files[name] = os.path.relpath(path, self.project) if own else None
        return self.files[name]

    def read(self, clock: str, frame: Any) -> None:
        """Only the evaluator's own readings count. Each is known by the lines that led to it."""
        if self.importing or self.file_of(frame) is None:
            return
        lines = []
        while frame:
            if (file := self.file_of(frame)) in self.editable:
                return
            lines += [f"{file}:{frame.f_lineno}"] if file else []
            frame = frame.f_back
        if not self.readings and signal.getsignal(signal.SIGTERM) == signal.SIG_DFL:
            with contextlib.suppress(ValueError):  # only the main thread may set a handler
                signal.signal(signal.SIGTERM, lambda number, _: self.leave(128 + number))
        self.clocks.add(clock)
        self.mark(" ".join(lines))

    def now(self) -> tuple[float, float]:
        return WALL() - self.imported[0], CPU() - self.imported[1]

    def mark(self, place: str) -> None:
        wall, cpu = self.now()
        with self.lock:
            if last := self.last.get(threading.get_ident()):
                span = self.spans.setdefault(f"{last[0]} to {place}", [0, 0.0, 0.0])
                span[:] = span[0] + 1, span[1] + wall - last[1], span[2] + cpu - last[2]
            self.readings += 1
            if self.readings <= SAVED_ALWAYS or self.readings % 1000 == 0:
                self.save()
            self.last[threading.get_ident()] = (place, *self.now())

    def save(self) -> None:
        record = {"spans": self.spans, "clocks": sorted(self.clocks)}
        with contextlib.suppress(OSError):
            partial = self.folder / f"{os.getpid()}.partial"
            partial.write_text(json.dumps(record))
            partial.replace(partial.with_suffix(".json"))

    def finish(self) -> None:
        if self.readings:
            self.clocks = {name for name in self.clocks if isinstance(getattr(time, name), Clock)}
            self.mark("the end")
            self.save()

    def leave(self, status: int) -> None:
        """A worker process ends without running its exit handlers."""
        try:
            self.finish()
        finally:
            EXIT(status)

    def leave_out_imports(self) -> None:
        """A patch may bring in a library that is slow to load, which is no work on any input."""
        loader: Any = importlib.machinery.SourceFileLoader
        execute = loader.exec_module

        def exec_module(this: Any, module: Any) -> None:
            if self.importing or not self.readings:
                execute(this, module)
                return
            self.importing, (wall, cpu) = True, self.now()
            try:
                execute(this, module)
            finally:
                self.importing, self.imported = False, (WALL() - wall, CPU() - cpu)

        loader.exec_module = exec_module


class Clock:
    """Like the builtin that it stands in for, it does not become a method when a class holds it."""

    def __init__(self, name: str, watch: Watch) -> None:
        self.__name__, self.real, self.watch = name, getattr(time, name), watch

    def __call__(self) -> Any:
        self.watch.read(self.__name__, sys._getframe(1))
        return self.real()


def install() -> None:
    watch = Watch(**json.loads(os.environ[SETTINGS]))
    for name in filter(vars(time).get, CLOCKS):
        setattr(time, name, Clock(name, watch))
    watch.leave_out_imports()
    os.register_at_fork(after_in_child=watch.forget)
    atexit.register(watch.finish)
    vars(os)["_exit"] = watch.leave
    others = [entry for entry in sys.path if entry != str(watch.folder)]
    if (hidden := importlib.machinery.PathFinder.find_spec("sitecustomize", others)) and hidden.loader:
        hidden.loader.exec_module(importlib.util.module_from_spec(hidden))


def launch(editable: str, kind: str, source: str, *arguments: str) -> None:
    import subprocess
    import tempfile

    folder = Path(tempfile.mkdtemp()).resolve()
    (folder / "sitecustomize.py").write_bytes(Path(__file__).read_bytes())
    settings = {"folder": str(folder), "project": str(Path.cwd()), "editable": json.loads(editable)}
    os.environ[SETTINGS] = json.dumps(settings)
    os.environ["PYTHONPATH"] = f"{folder}:{os.environ.get('PYTHONPATH', '')}"
    if kind == "script":
        (folder / "job.py").write_text(source, encoding="utf-8")
        code = subprocess.call([sys.executable, str(folder / "job.py"), *arguments], pass_fds=[3])
    else:
        code = subprocess.call(source, shell=True)
    records = b",".join(file.read_bytes() for file in sorted(folder.glob("*.json")))
    with os.fdopen(3, "wb") as result:
        result.write(b"\0[%b]" % records)
    sys.exit(code)


if __name__ == "__main__":
    launch(*sys.argv[1:])
elif __name__ == "sitecustomize":
    install()

"""The harness's end of a warm process: hands it a job's pipes, then feeds and drains them."""

import contextlib
import json
import os
import selectors
import shutil
import socket
import subprocess
from collections.abc import Callable, Iterator, Mapping, Sequence
from dataclasses import dataclass, field
from pathlib import Path
from typing import Any

from ..errors import AutoresearchError
from .base import Grants, Outcome
from .output import KEPT_STDERR, KEPT_STDOUT, MOST_OUTPUT, Capture, Scrubber

SOURCE = Path(__file__).parent
START = "import sys; sys.path[0] = sys.argv[1]; from inside import server; del sys.path[0]; server.main()"
UNCONFINED = "To run model-written code with your own rights instead, pass --unconfined."
MEMORY_SHARE, DISK_SHARE = 0.75, 0.5
UNWATCHABLE = (
    "Cannot watch the project's folders: this user has no inotify watches left. "
    "Raise fs.inotify.max_user_watches and fs.inotify.max_user_instances with sysctl."
)

Listeners = Mapping[int, Callable[[], None]]
"""What to call when a descriptor can be read while a job runs."""


@dataclass(frozen=True)
class Launch:
    """All that a confined process is given. Paths are absolute."""

    command: str | None
    folder: str
    environment: Mapping[str, str]
    timeout: float
    since: int  # files changed from this time on count against the disk limit
    readable: Sequence[str]
    writable: Sequence[str]
    listable: Sequence[str] = ()
    protected: Sequence[str] = ()
    network: bool = False
    script: str | None = None
    args: Sequence[str] = ()
    preload: bool = False  # pytest, in the warm process, which makes every later fork slower
    watch: Mapping[str, Sequence[str]] = field(default_factory=dict)


class Launcher:
    """The warm process ends its job and itself when our socket closes, so it cannot outlive the harness."""

    def __init__(self, python: Path, environment: Mapping[str, str], grants: Grants) -> None:
        self.confined = grants.confined
        memory = os.sysconf("SC_PAGE_SIZE") * os.sysconf("SC_PHYS_PAGES")
        self.memory = grants.memory or int(MEMORY_SHARE * memory)
        self.disk = grants.disk or int(DISK_SHARE * shutil.disk_usage(environment["HOME"]).free)
        self.control, theirs = socket.socketpair()
        with theirs:
            self.process = subprocess.Popen(
                [str(python), "-c", START, str(SOURCE), json.dumps({"confined": grants.confined})],
                stdin=theirs.fileno(),
                stdout=subprocess.DEVNULL,
                stderr=subprocess.PIPE,
                env=environment,
                cwd="/",
                start_new_session=True,
            )
        self.stopped = False
        self.limit: str | None = None  # the one that the last job passed
        self.mechanisms = tuple(self._reply()["mechanisms"])

    def run(self, launch: Launch, stdin: bytes, scrubber: Scrubber, listeners: Listeners) -> Outcome:
        """In this outcome, the opened files go by their absolute paths."""
        limits = {
            name: getattr(launch, name) for name in ("timeout", "writable", "since", "watch", "preload")
        }
        limits |= {"memory": self.memory, "disk": self.disk}
        stdout, stderr, result = streams = [Capture(n) for n in (KEPT_STDOUT, KEPT_STDERR, MOST_OUTPUT)]
        request = json.dumps(vars(launch)).encode()
        try:
            self._exchange(limits, [request, stdin], streams, listeners)
        except BaseException:
            self.close()  # its job may still be running
            raise
        end = self._reply()
        self.limit = "output" if any(stream.total > MOST_OUTPUT for stream in streams) else end["limit"]
        if self.limit == "unwatchable":
            raise AutoresearchError(UNWATCHABLE)
        if not end["started"] and not self.limit:
            remedy = f" {UNCONFINED}" if self.confined else ""
            raise AutoresearchError(f"Cannot start a job: {stderr.text(scrubber).strip()[-500:]}.{remedy}")
        return Outcome(
            exit_code=end["exit_code"],
            stdout=stdout.text(scrubber),
            stderr=stderr.text(scrubber),
            seconds=end["seconds"],
            result=scrubber.clean(bytes(result.data)) if result.total <= MOST_OUTPUT else b"",
            cpu_seconds=end["cpu_seconds"],
            opened=end["opened"],
            fault=self._fault(launch),
        )

    @contextlib.contextmanager
    def paused(self) -> Iterator[bool]:
        """For a listener: holds the job and its clock still. Gives False if the job has ended."""
        try:
            self.control.sendall(b" ")
            held = self.control.recv(1, socket.MSG_PEEK) == b"\n"
        except OSError:
            held = False
        if held:
            self.control.recv(1)
        yield held
        if held:
            with contextlib.suppress(OSError):
                self.control.sendall(b" ")

    def stop(self) -> None:
        self.stopped = True
        with contextlib.suppress(OSError):
            self.control.shutdown(socket.SHUT_WR)

    def close(self) -> str:
        """Returns what the warm process printed, which is nothing unless it failed."""
        self.stop()
        self.control.close()
        errors = self.process.communicate()[1] if self.process.returncode is None else b""
        return errors.decode("utf-8", "replace").strip()

    def _fault(self, launch: Launch) -> str | None:
        return {
            None: None,
            "time": f"timed out after {launch.timeout:g} s",
            "memory": f"used more than {self.memory >> 20} MB of memory",
            "disk": f"wrote more than its share of the disk, which is at most {self.disk >> 20} MB",
            "output": f"wrote more than {MOST_OUTPUT >> 20} MB of output",
            "overflow": "opened files faster than they could be counted",
            "stop": "was stopped",
        }[self.limit]

    def _exchange(
        self, limits: Mapping[str, Any], inputs: list[bytes], outputs: list[Capture], listeners: Listeners
    ) -> None:
        """The inputs are the job's request and stdin, which the warm process never reads."""
        feeds, drains = [os.pipe() for _ in inputs], [os.pipe() for _ in outputs]
        theirs = [read for read, _ in feeds] + [write for _, write in drains]
        with contextlib.ExitStack() as cleanup, selectors.DefaultSelector() as selector:
            for (_, write), data in zip(feeds, inputs, strict=True):
                os.set_blocking(write, False)
                pipe = cleanup.enter_context(os.fdopen(write, "wb", 0))
                selector.register(pipe, selectors.EVENT_WRITE, memoryview(data))
            for (read, _), capture in zip(drains, outputs, strict=True):
                os.set_blocking(read, False)
                selector.register(
                    cleanup.enter_context(os.fdopen(read, "rb", 0)), selectors.EVENT_READ, capture
                )
            with contextlib.suppress(OSError):  # a dead process is reported with its reply
                socket.send_fds(self.control, [b" "], theirs)
                self.control.sendall(json.dumps(limits).encode() + b"\n")
            for descriptor in theirs:
                os.close(descriptor)
            selector.register(self.control, selectors.EVENT_READ)
            for descriptor, listener in listeners.items():
                selector.register(descriptor, selectors.EVENT_READ, listener)
            self._pump(selector)

    def _pump(self, selector: selectors.BaseSelector) -> None:
        timeout = None
        while events := selector.select(timeout):
            for key, _ in events:
                if key.fileobj is self.control:
                    selector.unregister(self.control)
                    timeout = 0  # the job is over: take what is left, and wait for nobody
                elif isinstance(key.data, Capture):
                    self._drain(selector, key)
                elif isinstance(key.data, memoryview):
                    _feed(selector, key)
                else:
                    key.data()

    def _drain(self, selector: selectors.BaseSelector, key: selectors.SelectorKey) -> None:
        chunk = os.read(key.fd, 1 << 16)
        key.data.add(chunk)
        if key.data.total > MOST_OUTPUT:
            self.stop()
        if key.data.total > MOST_OUTPUT or not chunk:
            selector.unregister(key.fileobj)

    def _reply(self) -> Any:
        reply = bytearray()
        with contextlib.suppress(ConnectionError):
            while piece := self.control.recv(1 << 16):
                reply += piece
                if reply.endswith(b"\n"):
                    return json.loads(reply)
        raise AutoresearchError(f"The sandbox's launcher ended unexpectedly. {self.close()[-500:]}".strip())


def _feed(selector: selectors.BaseSelector, key: Any) -> None:
    try:
        rest = key.data[os.write(key.fd, key.data[: 1 << 16]) :]
    except BrokenPipeError:
        rest = b""
    if rest:
        selector.modify(key.fileobj, selectors.EVENT_WRITE, rest)
    else:
        selector.unregister(key.fileobj)
        key.fileobj.close()

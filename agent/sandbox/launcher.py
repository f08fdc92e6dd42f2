"""The harness's end of a warm process: hands it a job's pipes, then feeds and drains them."""

import contextlib
import json
import os
import selectors
import socket
import subprocess
from collections.abc import Mapping, Sequence
from pathlib import Path
from typing import Any

from ..errors import AutoresearchError
from .output import MOST_OUTPUT, Capture

SOURCE = Path(__file__).parent
START = "import sys; sys.path[0] = sys.argv[1]; from inside import server; del sys.path[0]; server.main()"


class Launcher:
    """The warm process ends its job and itself when our socket closes, so it cannot outlive the harness."""

    def __init__(self, python: Path, environment: Mapping[str, str], settings: Mapping[str, Any]) -> None:
        self.control, theirs = socket.socketpair()
        with theirs:
            self.process = subprocess.Popen(
                [str(python), "-c", START, str(SOURCE), json.dumps(settings)],
                stdin=theirs.fileno(),
                stdout=subprocess.DEVNULL,
                stderr=subprocess.PIPE,
                env=environment,
                cwd="/",
                start_new_session=True,
            )
        self.stopped = False
        self.mechanisms = tuple(self._reply()["mechanisms"])

    def run(self, limits: Mapping[str, Any], inputs: Sequence[bytes], outputs: Sequence[Capture]) -> Any:
        """Runs one job. The inputs are its request and stdin, which the warm process never reads."""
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
                socket.send_fds(self.control, [json.dumps(limits).encode()], theirs)
            for descriptor in theirs:
                os.close(descriptor)
            selector.register(self.control, selectors.EVENT_READ)
            self._pump(selector)
        return self._reply()

    def stop(self) -> None:
        self.stopped = True
        with contextlib.suppress(OSError):
            self.control.shutdown(socket.SHUT_WR)

    def close(self) -> str:
        """Returns what the warm process printed, which is nothing unless it failed."""
        self.stop()
        errors = self.process.communicate()[1] if self.process.returncode is None else b""
        self.control.close()
        return errors.decode("utf-8", "replace").strip()

    def _pump(self, selector: selectors.BaseSelector) -> None:
        timeout = None
        while events := selector.select(timeout):
            for key, _ in events:
                if key.fileobj is self.control:
                    selector.unregister(self.control)
                    timeout = 0  # the job is over: take what is left, and wait for nobody
                elif isinstance(key.data, Capture):
                    self._drain(selector, key)
                else:
                    _feed(selector, key)

    def _drain(self, selector: selectors.BaseSelector, key: selectors.SelectorKey) -> None:
        chunk = os.read(key.fd, 1 << 16)
        key.data.add(chunk)
        if key.data.total > MOST_OUTPUT:
            self.stop()
        if key.data.total > MOST_OUTPUT or not chunk:
            selector.unregister(key.fileobj)

    def _reply(self) -> Any:
        with contextlib.suppress(ConnectionError):
            if reply := self.control.recv(1 << 16):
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

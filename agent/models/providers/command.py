"""`command/SHELL LINE`: the prompt on standard input, the reply on standard output."""

import os
import signal
import subprocess
import time
from contextlib import suppress
from tempfile import TemporaryDirectory, TemporaryFile
from typing import IO, Any

from ...errors import AutoresearchError
from ..base import MAX_REPLY_BYTES, Key, Options, Reply, Request
from ..redaction import quotable
from ..retry import PassingFault, Retrier, Tries

FAILED = Tries(2, 5)
CANNOT_RUN = (126, 127)
HINT = "It runs in an empty folder, so name its files by absolute path."


class Command:
    def __init__(self, name: str, options: Options) -> None:
        self.line = name
        self.options = options
        self.retrier = Retrier(options)

    def check(self) -> None:
        """Only the shell can tell whether the line runs."""

    def preview(self, request: Request) -> dict[str, Any]:
        effort = {"environment": {"AUTORESEARCH_EFFORT": request.effort}} if request.effort else {}
        return {"command": self.line, "stdin": request.as_text(), **effort}

    def complete(self, request: Request, key: Key) -> Reply:
        return self.retrier.call(lambda: self._try(self.preview(request)))

    def _try(self, call: dict[str, Any]) -> Reply:
        # Files, not pipes: a child that the command leaves behind cannot hold them open against us.
        with TemporaryFile() as stdin, TemporaryFile() as stdout, TemporaryFile() as stderr:
            stdin.write(call["stdin"].encode("utf-8"))
            stdin.seek(0)
            status = self._run(call.get("environment", {}), stdin, stdout, stderr)
            text, complaint = _text_of(stdout), _text_of(stderr)
        if status == 0:
            return Reply(text=text)
        said = f'The model command exited with status {status}: "{quotable(complaint or text)}".'
        if status in CANNOT_RUN:
            raise AutoresearchError(f"{said} {HINT}")
        raise PassingFault(f"{said} {HINT}" if "No such file" in complaint else said, FAILED)

    def _run(self, variables: dict[str, str], stdin: IO[bytes], stdout: IO[bytes], stderr: IO[bytes]) -> int:
        with TemporaryDirectory(prefix="autoresearch-model-", ignore_cleanup_errors=True) as folder:
            process = subprocess.Popen(
                self.line,
                shell=True,
                cwd=folder,
                env=os.environ | variables,
                stdin=stdin,
                stdout=stdout,
                stderr=stderr,
                start_new_session=True,
            )
            deadline = time.monotonic() + self.options.timeout
            try:
                while process.poll() is None:
                    _check_size(stdout)
                    _check_size(stderr)
                    if time.monotonic() > deadline:
                        raise PassingFault(f"The model command ran past {self.options.timeout:g} s.", FAILED)
                    self.options.pause(0.02)
            finally:
                with suppress(ProcessLookupError, PermissionError):
                    os.killpg(process.pid, signal.SIGKILL)
                process.wait()
            return process.returncode


def _check_size(output: IO[bytes]) -> None:
    if os.fstat(output.fileno()).st_size > MAX_REPLY_BYTES:
        raise AutoresearchError(f"The model command printed more than {MAX_REPLY_BYTES:,} bytes.")


def _text_of(output: IO[bytes]) -> str:
    _check_size(output)
    output.seek(0)
    return output.read().decode("utf-8", errors="replace")


connect = Command

"""Finds out what holds, by running a job against files and loopback servers made for the purpose."""

import json
import shutil
import socket
import subprocess
import sys
import tempfile
from pathlib import Path

from ..errors import AutoresearchError
from .base import Confinement, Job
from .launcher import UNCONFINED
from .slot import Slot

ATTEMPTS = Path(__file__).parent / "inside" / "attempts.py"
# macOS shows nobody the environment of its own programs, so there `cat` would prove nothing.
WAITER = (
    [shutil.which("cat") or "cat"]
    if sys.platform == "linux"
    else [sys.executable, "-ISc", "import os; os.read(0, 1)"]
)
ESSENTIAL = (
    "files_unreadable",
    "files_unwritable",
    "environment_unreadable",
    "no_network",
    "no_unix_sockets",
)


def probe(slot: Slot) -> Confinement:
    with (
        tempfile.TemporaryDirectory(dir="/tmp") as folder,
        socket.create_server(("127.0.0.1", 0)) as tcp,
        socket.socket(socket.AF_UNIX) as unix,
        subprocess.Popen(WAITER, stdin=subprocess.PIPE, env={"CANARY": folder}) as other,
    ):
        Path(folder, "file").touch()
        unix.bind(f"{folder}/socket")
        unix.listen()
        targets = {"folder": folder, "port": tcp.getsockname()[1], "pid": other.pid}
        job = Job(script=ATTEMPTS, light=True, stdin=json.dumps(targets).encode(), timeout=60)
        outcome = slot.run(job, slot.layouts.pristine, slot.readable.home)
    if outcome.exit_code or outcome.fault:
        cause = outcome.fault or outcome.stderr.strip()[-500:]
        raise AutoresearchError(f"Python does not run in the sandbox: {cause}\n{UNCONFINED}")
    holds = json.loads(outcome.result)
    needed = [name for name in ESSENTIAL if not (name == "no_network" and slot.grants.network)]
    failed = [name for name in needed if not holds[name]]
    if slot.grants.confined and failed:
        raise AutoresearchError(f"The sandbox does not hold here ({', '.join(failed)}). {UNCONFINED}")
    return Confinement(mechanisms=slot.launcher.mechanisms, holds=holds)

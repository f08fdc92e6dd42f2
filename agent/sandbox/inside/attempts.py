"""The probe's job: tries what must be denied, on targets that the probe set up, and says what was."""

import json
import os
import socket
import sys
from collections.abc import Callable
from pathlib import Path


def denied(attempt: "Callable[[], object]") -> bool:
    try:
        attempt()
    except OSError:
        return True
    return False


targets = json.load(sys.stdin)
file = Path(targets["folder"], "file")
holds = {
    "files_unreadable": denied(file.read_bytes),
    "files_unwritable": denied(lambda: file.write_bytes(b"x")),
    "modes_unchangeable": denied(lambda: file.chmod(0o600)),
    "environment_unreadable": denied(Path(f"/proc/{targets['pid']}/environ").read_bytes),
    "no_signals": denied(lambda: os.kill(targets["pid"], 0)),
    "no_network": denied(lambda: socket.socket().connect(("127.0.0.1", targets["port"]))),
    "no_unix_sockets": denied(lambda: socket.socket(socket.AF_UNIX).connect(f"{file.parent}/socket")),
}
os.write(3, json.dumps(holds).encode())

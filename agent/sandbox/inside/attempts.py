"""The probe's job: tries what must be denied, on targets that the probe set up, and says what was."""

import ctypes
import json
import os
import socket
import sys
from collections.abc import Callable
from pathlib import Path

CTL_KERN, KERN_PROCARGS2 = 1, 49


def denied(attempt: "Callable[[], object]") -> bool:
    try:
        attempt()
    except OSError:
        return True
    return False


def read_environment(pid: int) -> None:
    """Raises unless the variables of that process can be had."""
    if sys.platform == "linux":
        found = Path(f"/proc/{pid}/environ").read_bytes()
    else:
        name = (ctypes.c_int * 3)(CTL_KERN, KERN_PROCARGS2, pid)
        buffer, size = ctypes.create_string_buffer(1 << 18), ctypes.c_size_t(1 << 18)
        ctypes.CDLL(None).sysctl(name, 3, buffer, ctypes.byref(size), None, ctypes.c_size_t(0))
        found = buffer.raw
    if b"CANARY=" not in found:
        raise PermissionError


targets = json.load(sys.stdin)
file = Path(targets["folder"], "file")
holds = {
    "files_unreadable": denied(file.read_bytes),
    "files_unwritable": denied(lambda: file.write_bytes(b"x")),
    "modes_unchangeable": denied(lambda: file.chmod(0o600)),
    "environment_unreadable": denied(lambda: read_environment(targets["pid"])),
    "no_signals": denied(lambda: os.kill(targets["pid"], 0)),
    "no_network": denied(lambda: socket.socket().connect(("127.0.0.1", targets["port"]))),
    "no_unix_sockets": denied(lambda: socket.socket(socket.AF_UNIX).connect(f"{file.parent}/socket")),
}
os.write(3, json.dumps(holds).encode())

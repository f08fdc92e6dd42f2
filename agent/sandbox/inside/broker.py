"""Judges the system calls that Landlock does not cover on every kernel: metadata, Unix sockets, signals.

The call goes ahead after the check, so a program built to race the check could get past it.
"""

from __future__ import annotations

import contextlib
import ctypes
import errno
import fcntl
import os
import re
import socket
import struct
from pathlib import Path

from . import processes
from .kernel import NUMBERS
from .opens import Opens

BY_PATH = (
    *("chmod", "chown", "lchown", "utime", "utimes", "truncate"),
    *("setxattr", "lsetxattr", "removexattr", "lremovexattr"),
)
BY_DESCRIPTOR = ("fchmod", "fchown", "fsetxattr", "fremovexattr")
BY_FOLDER_AND_PATH = ("fchmodat", "fchmodat2", "fchownat", "futimesat", "utimensat")
WATCHED = (*BY_PATH, *BY_DESCRIPTOR, *BY_FOLDER_AND_PATH, "connect")
SIGNALS = ("kill", "tkill", "tgkill", "rt_sigqueueinfo")
# Calls that are noted and not judged, with the arguments that hold a folder and a path in it.
OPENS = {"open": (None, 0), "openat": (0, 1)}
LINKS = {"link": (None, 0), "linkat": (0, 1)}
NEW_NAMES = {
    **OPENS,
    **{"creat": (None, 0), "link": (None, 1), "rename": (None, 1)},
    **dict.fromkeys(("linkat", "renameat", "renameat2"), (2, 3)),
}
NAMES = {number: name for name, number in NUMBERS.items()}
RECEIVE, SEND, GO_AHEAD, AT_FDCWD, NOFOLLOW = 0xC0502100, 0xC0182101, 1, -100, 0x100
SET_FLAGS, WAKE_ON_THIS_CORE = 0x40082104, 1
NOTIFICATION = struct.Struct("QIIiIQ6Q")
SHARED_MEMORY = "/dev/shm"


class Broker:
    def __init__(self, listener: int, writable: list[str], opens: Opens, own_memory: bool) -> None:
        self.listener, self.writable, self.opens = listener, writable, opens
        self.own_memory = own_memory
        self.made: set[Path] = set()  # in the machine's shared memory
        with contextlib.suppress(OSError):  # before Linux 6.6, each answer only takes longer
            fcntl.ioctl(listener, SET_FLAGS, WAKE_ON_THIS_CORE)

    def answer(self) -> None:
        with contextlib.suppress(FileNotFoundError, InterruptedError):  # the caller was killed or interrupted
            received = fcntl.ioctl(self.listener, RECEIVE, bytes(NOTIFICATION.size))
            ticket, pid, _, number, _, _, *arguments = NOTIFICATION.unpack(received)
            error = self._error(NAMES[number], pid, arguments)
            fcntl.ioctl(self.listener, SEND, struct.pack("QqiI", ticket, 0, -error, 0 if error else GO_AHEAD))

    def close(self) -> None:
        os.close(self.listener)
        for path in self.made:
            with contextlib.suppress(OSError):
                path.unlink()

    def _error(self, name: str, pid: int, arguments: list[int]) -> int:
        try:
            if name not in NEW_NAMES:
                return 0 if allowed(name, pid, arguments, self.writable) else errno.EPERM
            self._note(name, pid, arguments)
        except (OSError, OverflowError) as failure:
            return getattr(failure, "errno", None) or errno.EFAULT
        return 0

    def _note(self, name: str, pid: int, arguments: list[int]) -> None:
        def given(places: tuple[int | None, int]) -> tuple[int, str]:
            folder = AT_FDCWD if places[0] is None else ctypes.c_int(arguments[places[0]]).value
            return folder, os.fsdecode(read(pid, arguments[places[1]], 4096).partition(b"\0")[0])

        flags = arguments[OPENS[name][1] + 1] if name in OPENS else os.O_CREAT
        with contextlib.suppress(OSError):  # the call itself will fail in the same way
            if name in LINKS:
                self.opens.note_link(resolve(pid, *given(LINKS[name]), follow=True))
            elif name in OPENS and not flags & os.O_WRONLY:
                self.opens.note_open(resolve(pid, *given(OPENS[name]), follow=True))
        if flags & os.O_CREAT and not self.own_memory:
            with contextlib.suppress(OSError):
                folder, path = given(NEW_NAMES[name])
                parent, last = os.path.split(path)
                made = Path(SHARED_MEMORY, last)
                if resolve(pid, folder, parent, follow=True) == SHARED_MEMORY and not os.path.lexists(made):
                    self.made.add(made)


def allowed(name: str, pid: int, arguments: list[int], writable: list[str]) -> bool:
    first = ctypes.c_int(arguments[0]).value
    if name in SIGNALS:
        return first == 0 or any(first in (p.pid, -p.group) for p in processes.descendants())
    folder, path = first, b""
    if name == "connect":
        address = read(pid, arguments[1], min(arguments[2], 110))
        if address[:2] != struct.pack("H", socket.AF_UNIX):
            return True
        if address[2:3] == b"\0":
            return is_own_abstract_socket(address[3:])
        folder, path = AT_FDCWD, address[2:]
    elif name in BY_PATH:
        folder, path = AT_FDCWD, read(pid, arguments[0], 4096)
    elif name in BY_FOLDER_AND_PATH and arguments[1]:
        path = read(pid, arguments[1], 4096)
    flags = {"utimensat": arguments[3], "fchmodat2": arguments[3], "fchownat": arguments[4]}.get(name, 0)
    follow = not path or not (name.startswith("l") or flags & NOFOLLOW)
    target = resolve(pid, folder, os.fsdecode(path.partition(b"\0")[0]), follow)
    return f"{target}/".startswith(tuple(f"{root}/" for root in (*writable, SHARED_MEMORY)))


def read(pid: int, address: int, size: int) -> bytes:
    with open(f"/proc/{pid}/mem", "rb", 0) as memory:  # noqa: PTH123
        return os.pread(memory.fileno(), size, address)


def resolve(pid: int, folder: int, path: str, follow: bool) -> str:
    """The real path of what that process means by `path`."""
    start = f"/proc/{pid}/cwd" if folder == AT_FDCWD else f"/proc/{pid}/fd/{folder}"
    if re.match("/proc/self/|/dev/fd/", path):
        path = f"/proc/{pid}/" + re.sub("^/proc/self/|^/dev/", "", path)
    elif path.startswith("/"):
        path = f"/proc/{pid}/root{path}"
    else:
        path = f"{start}/{path}" if path else start
    descriptor = os.open(path, os.O_PATH | (0 if follow else os.O_NOFOLLOW))
    try:
        return os.readlink(f"/proc/self/fd/{descriptor}")  # noqa: PTH115
    finally:
        os.close(descriptor)


def is_own_abstract_socket(name: bytes) -> bool:
    """Some releases of Python give multiprocessing's listeners such names, with their process id."""
    match = re.fullmatch(rb"listener-(\d+)-\d+", name)
    return bool(match and any(process.pid == int(match[1]) for process in processes.descendants()))

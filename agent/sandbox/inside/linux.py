"""Confinement on Linux: Landlock for files, seccomp for the rest, and namespaces where they are allowed."""

from __future__ import annotations

import contextlib
import fcntl
import os
import signal
import socket
import stat
import struct
from pathlib import Path
from typing import Any

from . import seccomp
from .kernel import call, libc

NEW_MOUNTS, NEW_IPC, NEW_USER, NEW_PIDS, NEW_NETWORK = 1 << 17, 1 << 27, 1 << 28, 1 << 29, 1 << 30
NOSUID_NODEV, NOEXEC, BIND, RECURSIVE_PRIVATE = 6, 8, 1 << 12, 1 << 14 | 1 << 18
SET_DEATH_SIGNAL, SET_SUBREAPER, SET_NO_NEW_PRIVILEGES = 1, 36, 38
CREATE_RULESET, ADD_RULE, RESTRICT_SELF, MOUNT_SETATTR = 444, 445, 446, 442
SET_INTERFACE_FLAGS, AT_FDCWD, CAPABILITIES_V3 = 0x8914, -100, 0x20080522

EXECUTE, WRITE, READ, LIST, TRUNCATE, CONNECT = 1, 2, 4, 8, 1 << 14, 1 << 16
RIGHTS_SINCE_ABI = {1: (1 << 13) - 1, 2: 1 << 13, 3: TRUNCATE, 9: CONNECT}
FILE_RIGHTS = EXECUTE | WRITE | READ | TRUNCATE
SCOPES_ABI, OWN_SIGNALS_AND_ABSTRACT_SOCKETS = 6, 3
DEVICES = ["/dev/null", "/dev/zero", "/dev/full", "/dev/random", "/dev/urandom"]
GPUS = [str(path) for name in ("nvidia*", "kfd", "dri", "dxg") for path in Path("/dev").glob(name)]


def adopt_orphans() -> None:
    call(libc.prctl, SET_SUBREAPER, 1, 0, 0, 0)


def enter_namespaces(network: bool) -> bool:
    """Returns True in a new first process of new namespaces, or False here if they are not allowed.

    A child tries, because Ubuntu lets a process enter a user namespace and then refuses the next step.
    """
    succeeded, report = os.pipe()
    child = os.fork()
    if child == 0:
        try:
            _unshare(network)
            if os.fork() == 0:
                call(libc.mount, b"proc", b"/proc", b"proc", NOSUID_NODEV | NOEXEC, None)
                os.write(report, b"!")
                os.close(report)
                os.close(succeeded)
                return True
            os.wait()
        except OSError:
            pass
        os._exit(0)
    os.close(report)
    os.waitpid(child, 0)
    if os.read(succeeded, 1):
        os._exit(0)
    os.close(succeeded)
    return False


def _unshare(network: bool) -> None:
    user, group = os.geteuid(), os.getegid()
    call(libc.unshare, NEW_USER | NEW_MOUNTS | NEW_PIDS | (0 if network else NEW_NETWORK))
    maps = {"setgroups": "deny", "uid_map": f"{user} {user} 1", "gid_map": f"{group} {group} 1"}
    for name, text in maps.items():
        Path("/proc/self", name).write_bytes(text.encode())
    call(libc.mount, None, b"/", None, RECURSIVE_PRIVATE, None)
    if not network:
        with socket.socket() as any_socket:
            fcntl.ioctl(any_socket, SET_INTERFACE_FLAGS, struct.pack("16sH22x", b"lo", 1))


def confine(request: dict[str, Any], settings: dict[str, Any]) -> list[int]:
    """Confines this process for good. Returns the descriptor on which the broker hears from it, if any."""
    with contextlib.suppress(OSError), open("/proc/self/oom_score_adj", "wb", 0) as file:  # noqa: PTH123
        file.write(b"1000")
    listeners = []
    if settings["confined"]:
        namespaces = "namespaces" in settings["mechanisms"]
        if namespaces:
            _mount(request["protected"])
        call(libc.prctl, SET_NO_NEW_PRIVILEGES, 1, 0, 0, 0)
        abi = landlock_abi()
        _restrict_files(request, abi)
        call(libc.capset, struct.pack("II", CAPABILITIES_V3, 0), bytes(24))
        watch_signals = abi < SCOPES_ABI and not namespaces
        listeners = [seccomp.install(settings["network"] or namespaces, watch_signals)]
    call(libc.prctl, SET_DEATH_SIGNAL, signal.SIGKILL, 0, 0, 0)
    return listeners


def _mount(protected: list[str]) -> None:
    call(libc.unshare, NEW_MOUNTS | NEW_IPC)
    with contextlib.suppress(FileNotFoundError):
        call(libc.mount, b"tmpfs", b"/dev/shm", b"tmpfs", NOSUID_NODEV, None)
    read_only = struct.pack("4Q", 1, 0, 0, 0)
    for path in map(os.fsencode, protected):
        if stat.S_ISREG(os.lstat(path).st_mode):
            call(libc.mount, path, path, None, BIND, None)
            call(libc.syscall, MOUNT_SETATTR, AT_FDCWD, path, 0, read_only, len(read_only))


def landlock_abi() -> int:
    try:
        return call(libc.syscall, CREATE_RULESET, None, 0, 1)
    except OSError as error:
        raise OSError(f"Landlock (Linux 5.13 or later) is not available: {error.strerror}") from error


def _restrict_files(request: dict[str, Any], abi: int) -> None:
    handled = sum(rights for since, rights in RIGHTS_SINCE_ABI.items() if abi >= since)
    attributes = struct.pack("3Q", handled, 0, OWN_SIGNALS_AND_ABSTRACT_SOCKETS if abi >= SCOPES_ABI else 0)
    ruleset = call(libc.syscall, CREATE_RULESET, attributes, len(attributes), 0)
    # CUDA names its threads through /proc. That is safe to allow unless the kernel's settings lie open.
    names_threads = GPUS and not os.access("/proc/sys/kernel/core_pattern", os.W_OK)
    rules = [
        (request["readable"], READ | LIST | EXECUTE),
        (request["listable"], LIST),
        (request["writable"], handled),
        (DEVICES + GPUS, READ | LIST | WRITE | TRUNCATE),
        (["/dev/shm"], handled & ~(LIST | CONNECT)),
        (["/proc"], READ | LIST | (WRITE | TRUNCATE if names_threads else 0)),
    ]
    for paths, rights in rules:
        for path in paths:
            _allow(ruleset, path, rights & handled)
    call(libc.syscall, RESTRICT_SELF, ruleset, 0)
    os.close(ruleset)


def _allow(ruleset: int, path: str, rights: int) -> None:
    try:
        descriptor = os.open(path, os.O_PATH)
    except OSError:
        return
    if not stat.S_ISDIR(os.fstat(descriptor).st_mode):
        rights &= FILE_RIGHTS
    call(libc.syscall, ADD_RULE, ruleset, 1, struct.pack("=Qi", rights, descriptor), 0)
    os.close(descriptor)

"""Confinement on Linux: Landlock for files, seccomp for the rest, and namespaces where they are allowed."""

from __future__ import annotations

import contextlib
import fcntl
import os
import signal
import socket
import stat
import struct
from collections.abc import Callable
from pathlib import Path
from typing import Any

from . import seccomp
from .kernel import call, libc

NEW_MOUNTS, NEW_IPC, NEW_USER, NEW_PIDS, NEW_NETWORK = 1 << 17, 1 << 27, 1 << 28, 1 << 29, 1 << 30
NOSUID_NODEV, NOEXEC, BIND, RECURSIVE_PRIVATE = 6, 8, 1 << 12, 1 << 14 | 1 << 18
SET_DEATH_SIGNAL, SET_SUBREAPER, SET_NO_NEW_PRIVILEGES = 1, 36, 38
CREATE_RULESET, ADD_RULE, RESTRICT_SELF, MOUNT_SETATTR = 444, 445, 446, 442
SET_INTERFACE_FLAGS, AT_FDCWD, AT_RECURSIVE, CAPABILITIES_V3 = 0x8914, -100, 0x8000, 0x20080522

EXECUTE, WRITE, READ, LIST, TRUNCATE, CONNECT = 1, 2, 4, 8, 1 << 14, 1 << 16
REMOVE_FILE, MAKE_FILE, CONNECT_ABI = 1 << 5, 1 << 8, 9
RIGHTS_SINCE_ABI = {1: (1 << 13) - 1, 2: 1 << 13, 3: TRUNCATE, CONNECT_ABI: CONNECT}
FILE_RIGHTS = EXECUTE | WRITE | READ | TRUNCATE
SCOPES_ABI, OWN_SIGNALS_AND_ABSTRACT_SOCKETS = 6, 3
DEVICES = ["/dev/null", "/dev/zero", "/dev/full", "/dev/random", "/dev/urandom"]
GPUS = [str(path) for name in ("nvidia*", "kfd", "dri", "dxg") for path in Path("/dev").glob(name)]


def adopt_orphans() -> None:
    call(libc.prctl, SET_SUBREAPER, 1, 0, 0, 0)


def enter_namespaces() -> bool:
    """Returns True in a new first process of new namespaces, or False here if they are not allowed.

    A child tries, because Ubuntu lets a process enter a user namespace and then refuses the next step.
    """
    succeeded, report = os.pipe()
    child = os.fork()
    if child == 0:
        try:
            _unshare()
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


def _unshare() -> None:
    user, group = os.geteuid(), os.getegid()
    call(libc.unshare, NEW_USER | NEW_MOUNTS | NEW_PIDS)
    maps = {"setgroups": "deny", "uid_map": f"{user} {user} 1", "gid_map": f"{group} {group} 1"}
    for name, text in maps.items():
        Path("/proc/self", name).write_bytes(text.encode())
    call(libc.mount, None, b"/", None, RECURSIVE_PRIVATE, None)


def succeeds_in_a_child(action: Callable[[], object]) -> bool:
    child = os.fork()
    if child == 0:
        with contextlib.suppress(OSError):
            action()
            os._exit(0)
        os._exit(1)
    return os.waitpid(child, 0)[1] == 0


def listen_to_nothing() -> None:
    """Fails where a parent process has the only listener that seccomp allows, as WSL2's first one may."""
    call(libc.prctl, SET_NO_NEW_PRIVILEGES, 1, 0, 0, 0)
    seccomp.install({}, listen=True)


def confine(request: dict[str, Any], settings: dict[str, Any]) -> list[int]:
    """Confines this process for good. Returns the descriptor on which the broker hears from it, if any."""
    with contextlib.suppress(OSError), open("/proc/self/oom_score_adj", "wb", 0) as file:  # noqa: PTH123
        file.write(b"1000")
    rules = _restrict(request, settings) if settings["confined"] else {}
    if request["watch"] and settings["broker"]:
        rules |= seccomp.watching_rules(every_open=bool(request["watch"]["outside"]))
    if rules:
        call(libc.prctl, SET_NO_NEW_PRIVILEGES, 1, 0, 0, 0)
    listeners = seccomp.install(rules, settings["broker"]) if rules else []
    call(libc.prctl, SET_DEATH_SIGNAL, signal.SIGKILL, 0, 0, 0)
    return listeners


def _restrict(request: dict[str, Any], settings: dict[str, Any]) -> dict[str, bytes]:
    """Applies namespaces and Landlock, and returns the rules that are left to seccomp."""
    abi = landlock_abi()
    namespaces, broker = "namespaces" in settings["mechanisms"], settings["broker"]
    if not (namespaces or broker):
        raise OSError("this system allows neither user namespaces nor a seccomp listener")
    if namespaces:
        call(libc.unshare, NEW_MOUNTS | NEW_IPC)
        if not request["network"]:
            leave_the_network()
        if not broker:
            _freeze_all_but(request["writable"])
        _mount(request["protected"])
    call(libc.prctl, SET_NO_NEW_PRIVILEGES, 1, 0, 0, 0)
    _restrict_files(request, abi, namespaces)
    call(libc.capset, struct.pack("II", CAPABILITIES_V3, 0), bytes(24))
    rules = seccomp.socket_rules(request["network"] or namespaces, unix=broker or abi >= CONNECT_ABI)
    if broker:
        rules |= seccomp.broker_rules(signals=abi < SCOPES_ABI and not namespaces)
    return rules if namespaces else rules | seccomp.shared_memory_rules()


def leave_the_network() -> None:
    call(libc.unshare, NEW_NETWORK)
    with socket.socket() as any_socket:
        fcntl.ioctl(any_socket, SET_INTERFACE_FLAGS, struct.pack("16sH22x", b"lo", 1))


def _mount(protected: list[str]) -> None:
    with contextlib.suppress(FileNotFoundError):
        call(libc.mount, b"tmpfs", b"/dev/shm", b"tmpfs", NOSUID_NODEV, None)
    for path in map(os.fsencode, protected):
        if stat.S_ISREG(os.lstat(path).st_mode):
            call(libc.mount, path, path, None, BIND, None)
            _set_read_only(path, True)


def _freeze_all_but(writable: list[str]) -> None:
    """With no broker, read-only mounts are what keeps the modes and times of outside files."""
    _set_read_only(b"/", True, AT_RECURSIVE)
    for path in map(os.fsencode, [*writable, "/proc"]):
        call(libc.mount, path, path, None, BIND, None)
        _set_read_only(path, False)


def _set_read_only(path: bytes, on: bool, flags: int = 0) -> None:
    attributes = struct.pack("4Q", on, not on, 0, 0)
    call(libc.syscall, MOUNT_SETATTR, AT_FDCWD, path, flags, attributes, len(attributes))


def landlock_abi() -> int:
    try:
        return call(libc.syscall, CREATE_RULESET, None, 0, 1)
    except OSError as error:
        raise OSError(f"Landlock (Linux 5.13 or later) is not available: {error.strerror}") from error


def _restrict_files(request: dict[str, Any], abi: int, namespaces: bool) -> None:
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
        (["/dev/shm"], handled if namespaces else READ | WRITE | TRUNCATE | MAKE_FILE | REMOVE_FILE),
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

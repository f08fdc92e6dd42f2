"""The seccomp filter: refuses sockets and keyrings, and passes what Landlock misses to the broker."""

from __future__ import annotations

import ctypes
import errno
import socket
import struct

from . import broker
from .kernel import ARCHITECTURE, NUMBERS, call, libc

LOAD, AND, IF_EQUAL, IF_AT_LEAST, RETURN = 0x20, 0x54, 0x15, 0x35, 0x06
ALLOW, ASK, REFUSE, ABSENT = 0x7FFF0000, 0x7FC00000, 0x50000 | errno.EACCES, 0x50000 | errno.ENOSYS
NUMBER, MACHINE, FIRST_ARGUMENT, SECOND_ARGUMENT = 0, 4, 16, 24
X32_CALLS, SET_FILTER, NEW_LISTENER = 0x40000000, 1, 8
UNAVAILABLE = ("io_uring_setup", "add_key", "request_key", "keyctl", "setxattrat")


def step(code: int, value: int, skip_if_true: int = 0, skip_if_false: int = 0) -> bytes:
    return struct.pack("HBBI", code, skip_if_true, skip_if_false, value)


def when(value: int, *steps: bytes) -> bytes:
    body = b"".join(steps)
    return step(IF_EQUAL, value, 0, len(body) // 8) + body


def install(internet: bool, watch_signals: bool) -> int:
    if not ARCHITECTURE:
        raise OSError("the seccomp filter knows only x86_64 and aarch64")
    verdicts = dict.fromkeys(UNAVAILABLE, ABSENT) | dict.fromkeys(broker.WATCHED, ASK)
    if watch_signals:
        verdicts |= dict.fromkeys(broker.SIGNALS, ASK) | {"pidfd_send_signal": ABSENT}
    allow, refuse = step(RETURN, ALLOW), step(RETURN, REFUSE)
    # A Unix datagram socket can send to any path without connecting, so only the other kinds are allowed.
    kinds = [when(kind, allow) for kind in (socket.SOCK_STREAM, socket.SOCK_SEQPACKET)]
    unix = when(socket.AF_UNIX, step(LOAD, SECOND_ARGUMENT), step(AND, 0xF), *kinds, refuse)
    families = (socket.AF_INET, socket.AF_INET6, socket.AF_NETLINK) if internet else ()
    sockets = [step(LOAD, FIRST_ARGUMENT), unix, *(when(family, allow) for family in families), refuse]
    steps = [
        step(LOAD, MACHINE),
        step(IF_EQUAL, ARCHITECTURE, 1, 0),
        refuse,
        step(LOAD, NUMBER),
        step(IF_AT_LEAST, X32_CALLS, 0, 1),
        refuse,
        when(NUMBERS["socket"], *sockets),
        when(NUMBERS["socketpair"], *sockets),
        *(when(NUMBERS[name], step(RETURN, verdicts[name])) for name in verdicts if name in NUMBERS),
        allow,
    ]
    program = ctypes.create_string_buffer(b"".join(steps))
    header = struct.pack("HP", len(program) // 8, ctypes.addressof(program))
    return call(libc.syscall, NUMBERS["seccomp"], SET_FILTER, NEW_LISTENER, header)

"""The seccomp filter: refuses sockets and keyrings, and passes what Landlock misses to the broker."""

from __future__ import annotations

import ctypes
import errno
import os
import socket
import struct

from . import broker
from .kernel import ARCHITECTURE, NUMBERS, call, libc

LOAD, AND, IF_EQUAL, IF_AT_LEAST, IF_ANY_BIT, RETURN = 0x20, 0x54, 0x15, 0x35, 0x45, 0x06
ALLOW, ASK, REFUSE, ABSENT = 0x7FFF0000, 0x7FC00000, 0x50000 | errno.EACCES, 0x50000 | errno.ENOSYS
NUMBER, MACHINE, FIRST_ARGUMENT, SECOND_ARGUMENT = 0, 4, 16, 24
X32_CALLS, SET_FILTER, NEW_LISTENER = 0x40000000, 1, 8
PRETEND, SET_DUMPABLE = 0x50000, 4  # the call is skipped, and returns 0
UNAVAILABLE = (
    "io_uring_setup",
    "add_key",
    "request_key",
    "keyctl",
    "setxattrat",
    "removexattrat",
    "file_setattr",
)
KEYED = ("shmget", "semget", "msgget")


def step(code: int, value: int, skip_if_true: int = 0, skip_if_false: int = 0) -> bytes:
    return struct.pack("HBBI", code, skip_if_true, skip_if_false, value)


def when(value: int, *steps: bytes) -> bytes:
    body = b"".join(steps)
    return step(IF_EQUAL, value, 0, len(body) // 8) + body


def give(verdict: int) -> bytes:
    return step(RETURN, verdict)


def by_flags(call_name: str, flags: int, if_any: int, otherwise: int) -> bytes:
    position = FIRST_ARGUMENT + 8 * (broker.OPENS[call_name][1] + 1)
    return step(LOAD, position) + step(IF_ANY_BIT, flags, 0, 1) + give(if_any) + give(otherwise)


def socket_rules(internet: bool, unix: bool) -> dict[str, bytes]:
    # A Unix datagram socket can send to any path without connecting, so only the other kinds are allowed.
    kinds = [when(kind, give(ALLOW)) for kind in (socket.SOCK_STREAM, socket.SOCK_SEQPACKET)]
    local = when(socket.AF_UNIX, step(LOAD, SECOND_ARGUMENT), step(AND, 0xF), *kinds, give(REFUSE))
    families = (socket.AF_INET, socket.AF_INET6, socket.AF_NETLINK) if internet else ()
    others = b"".join(when(family, give(ALLOW)) for family in families) + give(REFUSE)
    family = step(LOAD, FIRST_ARGUMENT)
    return {
        **dict.fromkeys(UNAVAILABLE, give(ABSENT)),
        "socket": family + (local if unix else b"") + others,
        "socketpair": family + local + others,
    }


def broker_rules(signals: bool) -> dict[str, bytes]:
    rules = dict.fromkeys(broker.WATCHED, give(ASK))
    # The broker cannot read the arguments of a process that has made itself undumpable, as some agents do.
    rules["prctl"] = step(LOAD, FIRST_ARGUMENT) + when(SET_DUMPABLE, give(PRETEND)) + give(ALLOW)
    if signals:
        rules |= dict.fromkeys(broker.SIGNALS, give(ASK)) | {"pidfd_send_signal": give(ABSENT)}
    return rules


def shared_memory_rules() -> dict[str, bytes]:
    """For a job with no namespaces: what it makes in /dev/shm is noted, and it cannot name anything else."""
    private_only = step(LOAD, FIRST_ARGUMENT) + when(0, give(ALLOW)) + give(REFUSE)
    return {
        **dict.fromkeys(broker.NEW_NAMES, give(ASK)),
        **{name: by_flags(name, os.O_CREAT, ASK, ALLOW) for name in broker.OPENS},
        **dict.fromkeys(KEYED, private_only),
        **dict.fromkeys(("mq_open", "openat2"), give(ABSENT)),
    }


def watching_rules(every_open: bool) -> dict[str, bytes]:
    rules = dict.fromkeys(broker.LINKS, give(ASK))
    if every_open:
        rules |= {name: by_flags(name, os.O_DIRECTORY | os.O_PATH, ALLOW, ASK) for name in broker.OPENS}
        rules["openat2"] = give(ABSENT)
    return rules


def install(rules: dict[str, bytes], listen: bool) -> list[int]:
    """Returns the descriptor on which the broker hears the calls that the rules ask about, if it listens."""
    if not ARCHITECTURE:
        raise OSError("the seccomp filter knows only x86_64 and aarch64")
    steps = [
        step(LOAD, MACHINE),
        step(IF_EQUAL, ARCHITECTURE, 1, 0),
        give(REFUSE),
        step(LOAD, NUMBER),
        step(IF_AT_LEAST, X32_CALLS, 0, 1),
        give(REFUSE),
        *(when(NUMBERS[name], rule) for name, rule in rules.items() if name in NUMBERS),
        give(ALLOW),
    ]
    program = ctypes.create_string_buffer(b"".join(steps))
    header = struct.pack("HP", len(program) // 8, ctypes.addressof(program))
    listener = call(libc.syscall, NUMBERS["seccomp"], SET_FILTER, NEW_LISTENER if listen else 0, header)
    return [listener] if listen else []

"""Calls into the C library, and the numbers of the system calls that seccomp looks at."""

from __future__ import annotations

import ctypes
import os
from typing import Any

libc = ctypes.CDLL(None, use_errno=True)

# fmt: off
EVERYWHERE = {
    "pidfd_send_signal": 424, "io_uring_setup": 425, "openat2": 437, "fchmodat2": 452, "setxattrat": 463,
    "removexattrat": 466, "file_setattr": 469,
}
ARCHITECTURES = {
    "x86_64": (0xC000003E, {
        "prctl": 157,
        "seccomp": 317, "socket": 41, "socketpair": 53, "connect": 42, "kill": 62, "tkill": 200,
        "tgkill": 234, "rt_sigqueueinfo": 129, "add_key": 248, "request_key": 249, "keyctl": 250,
        "chmod": 90, "fchmod": 91, "fchmodat": 268, "chown": 92, "fchown": 93, "lchown": 94, "fchownat": 260,
        "truncate": 76, "utime": 132, "utimes": 235, "futimesat": 261, "utimensat": 280,
        "setxattr": 188, "lsetxattr": 189, "fsetxattr": 190,
        "removexattr": 197, "lremovexattr": 198, "fremovexattr": 199,
        "open": 2, "creat": 85, "openat": 257, "link": 86, "linkat": 265,
        "rename": 82, "renameat": 264, "renameat2": 316,
        "shmget": 29, "semget": 64, "msgget": 68, "mq_open": 240,
    }),
    "aarch64": (0xC00000B7, {
        "prctl": 167,
        "seccomp": 277, "socket": 198, "socketpair": 199, "connect": 203, "kill": 129, "tkill": 130,
        "tgkill": 131, "rt_sigqueueinfo": 138, "add_key": 217, "request_key": 218, "keyctl": 219,
        "truncate": 45, "fchmod": 52, "fchmodat": 53, "fchown": 55, "fchownat": 54, "utimensat": 88,
        "setxattr": 5, "lsetxattr": 6, "fsetxattr": 7,
        "removexattr": 14, "lremovexattr": 15, "fremovexattr": 16,
        "openat": 56, "linkat": 37, "renameat": 38, "renameat2": 276,
        "shmget": 194, "semget": 190, "msgget": 186, "mq_open": 180,
    }),
}
# fmt: on
ARCHITECTURE, OWN_NUMBERS = ARCHITECTURES.get(os.uname().machine, (0, {}))
NUMBERS = {**EVERYWHERE, **OWN_NUMBERS}


def call(function: Any, *arguments: Any) -> int:
    result: int = function(*(ctypes.c_long(a) if isinstance(a, int) else a for a in arguments))
    if result < 0:
        raise OSError(ctypes.get_errno(), os.strerror(ctypes.get_errno()))
    return result

"""Confinement on macOS: a profile for `sandbox-exec`, in which the last rule that matches wins."""

from __future__ import annotations

import json
from pathlib import Path
from typing import Any

PROGRAM = "/usr/bin/sandbox-exec"
BASE = """(version 1)
(deny default)
(deny process-info*) ; which the default does not cover, and which gives another process's environment
(allow process-fork process-exec file-read-metadata sysctl-read ipc-posix-sem ipc-posix-shm)
(deny sysctl-read (sysctl-name-prefix "kern.procargs"))
(allow signal process-info* (target same-sandbox))
(allow mach-lookup (global-name "com.apple.system.opendirectoryd.libinfo"))
(allow file-read* (literal "/") (literal "/dev/random") (literal "/dev/urandom"))
(allow file-read* file-write* (literal "/dev/null") (literal "/dev/zero") (subpath "/dev/fd"))
(allow system-socket (socket-domain AF_UNIX))"""
NETWORK = """(allow system-socket)
(allow network* (remote ip) (local ip) (literal "/private/var/run/mDNSResponder"))
(allow mach-lookup (global-name "com.apple.trustd.agent")
  (global-name "com.apple.SystemConfiguration.configd"))"""
RULES = {
    "readable": "(allow file-read* (subpath {}))",
    "listable": "(allow file-read* (literal {}))",
    "writable": "(allow file-read* file-write* network* (subpath {}))",
    "protected": "(deny file-write* (literal {}))",
}


def profile(request: dict[str, Any]) -> str:
    lines = [BASE, NETWORK] if request["network"] else [BASE]
    for kind, rule in RULES.items():
        lines += [rule.format(json.dumps(path, ensure_ascii=False)) for path in request[kind]]
    return "\n".join(lines)


def wrapper(request: dict[str, Any]) -> list[str]:
    if not Path(PROGRAM).exists():
        raise OSError("this system has neither Landlock nor sandbox-exec")
    return [PROGRAM, "-p", profile(request)]

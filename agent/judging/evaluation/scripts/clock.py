"""Times a function that runs in a child process. Prints times and waits, then a line for each answer.

The child is a new interpreter that shares two pipes with this one. It learns a row only after that row's
clock has started, and the clock stops when the last byte of its answer has arrived.
"""

import ctypes
import json
import os
import struct
import subprocess
import sys
from contextlib import suppress
from time import perf_counter

GET_DUMPABLE, SET_DUMPABLE = 3, 4
CREATE_RULESET, ADD_RULE, RESTRICT_SELF = 444, 445, 446
MAKE_BLOCK, REFER = 1 << 11, 1 << 13

libc = ctypes.CDLL(None)


def landlock(*arguments: "int | bytes | None") -> int:
    result: int = libc.syscall(*(ctypes.c_long(one) if isinstance(one, int) else one for one in arguments))
    if result < 0:
        raise OSError("Landlock is not available")
    return result


def enter_own_domain() -> None:
    """Landlock lets no process reach the memory or descriptors of one in an outer domain.

    The new domain forbids nothing else: it allows everywhere the few rights that it has to name.
    """
    rights = MAKE_BLOCK | (REFER if landlock(CREATE_RULESET, None, 0, 1) >= 2 else 0)
    ruleset = landlock(CREATE_RULESET, struct.pack("Q", rights), 8, 0)
    landlock(ADD_RULE, ruleset, 1, struct.pack("=Qi", rights, os.open("/", os.O_PATH)), 0)
    landlock(RESTRICT_SELF, ruleset, 0)


def became_private() -> bool:
    """Bars other processes from this one, where that is allowed. The sandbox only pretends to do it."""
    libc.prctl(SET_DUMPABLE, 0, 0, 0, 0)
    return bool(libc.prctl(GET_DUMPABLE, 0, 0, 0, 0) == 0)


def open_schedstats(*pids: int) -> list[int]:
    """Only Linux has them."""
    with suppress(OSError):
        return [os.open(f"/proc/{pid}/schedstat", os.O_RDONLY) for pid in pids]
    return []


def waited(schedstats: list[int]) -> float:
    """The seconds so far in which these processes could have run, but others had the CPU."""
    with suppress(OSError):
        return sum(int(os.pread(one, 100, 0).split()[1]) for one in schedstats) / 1e9
    return 0.0


def main() -> None:
    request = json.load(sys.stdin.buffer)
    rows = [f"{row}\n".encode() for row in request["rows"]]
    # The worker must reach neither our memory, where the rows are, nor our standard output.
    is_exposed = sys.platform == "linux" and not became_private()
    worker = subprocess.Popen(
        [sys.executable, "-c", request["worker"], "serve", request["target"]],
        stdin=subprocess.PIPE,
        stdout=subprocess.PIPE,
        preexec_fn=enter_own_domain if is_exposed else None,
        env={"PYTHONHASHSEED": "0", **os.environ},  # so that sets keep their order from run to run
    )
    assert worker.stdin and worker.stdout
    worker.stdout.readline()  # the libraries are imported
    schedstats = open_schedstats(os.getpid(), worker.pid)
    times, waits, answers = [], [], []
    for line in [b"load\n", *rows]:
        before = waited(schedstats)
        start = perf_counter()
        try:
            worker.stdin.write(line)
            worker.stdin.flush()
        except BrokenPipeError:
            os._exit(1)
        answer = worker.stdout.readline()
        times.append(perf_counter() - start)
        waits.append(waited(schedstats) - before)
        if not answer.endswith(b"\n"):
            sys.exit(worker.wait() or "The function ended its process before it had answered every row.")
        answers.append(answer)
    worker.kill()
    sys.stdout.buffer.writelines([f"{json.dumps([times, waits])}\n".encode(), *answers[1:]])


if __name__ == "__main__":
    main()

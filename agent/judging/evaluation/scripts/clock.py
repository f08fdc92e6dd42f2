"""Times a function that runs in a child process. Prints the times, then one line for each answer.

The child is a new interpreter that shares two pipes with this one. It learns a row only after that row's
clock has started, and the clock stops when the last byte of its answer has arrived.
"""

import ctypes
import json
import os
import subprocess
import sys
from time import perf_counter

SET_DUMPABLE = 4


def main() -> None:
    request = json.load(sys.stdin.buffer)
    rows = [f"{row}\n".encode() for row in request["rows"]]
    # This bars other processes from our memory, where the rows are, and from our standard output.
    if sys.platform == "linux" and ctypes.CDLL(None).prctl(SET_DUMPABLE, 0, 0, 0, 0):
        sys.exit("The clock cannot be protected from the function that it times.")
    worker = subprocess.Popen(
        [sys.executable, "-c", request["worker"], "serve", request["target"]],
        stdin=subprocess.PIPE,
        stdout=subprocess.PIPE,
        env={"PYTHONHASHSEED": "0", **os.environ},  # so that sets keep their order from run to run
    )
    assert worker.stdin and worker.stdout
    worker.stdout.readline()  # the libraries are imported
    times, answers = [], []
    for line in [b"load\n", *rows]:
        start = perf_counter()
        try:
            worker.stdin.write(line)
            worker.stdin.flush()
        except BrokenPipeError:
            os._exit(1)
        answer = worker.stdout.readline()
        times.append(perf_counter() - start)
        if not answer.endswith(b"\n"):
            sys.exit(worker.wait() or "The function ended its process before it had answered every row.")
        answers.append(answer)
    worker.kill()
    sys.stdout.buffer.writelines([f"{json.dumps(times)}\n".encode(), *answers[1:]])


if __name__ == "__main__":
    main()

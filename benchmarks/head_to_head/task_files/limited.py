"""Calls a function in a child process that may use only so much CPU time."""

import importlib
import json
import math
import os
import resource
import traceback

for variable in ("OMP_NUM_THREADS", "OPENBLAS_NUM_THREADS"):
    os.environ[variable] = "1"
importlib.import_module("numpy")  # loaded once, so that it costs a child nothing


def call(module, function, arguments, cpu_seconds):
    """The child's import of `module` counts. The time is the kernel's figure, read by the parent."""
    reading, writing = os.pipe()
    child = os.fork()
    if child == 0:
        try:
            os.dup2(2, 1)
            resource.setrlimit(resource.RLIMIT_CPU, (math.ceil(cpu_seconds) + 1,) * 2)
            answer = getattr(importlib.import_module(module), function)(*arguments)
            text = json.dumps({"answer": answer}, default=lambda array: array.tolist())
        except BaseException:
            text = json.dumps({"error": traceback.format_exc()})
        try:
            with os.fdopen(writing, "w") as pipe:
                pipe.write(text)
        finally:
            os._exit(0)
    os.close(writing)
    with os.fdopen(reading) as pipe:
        text = pipe.read()
    usage = os.wait4(child, 0)[2]
    used = usage.ru_utime + usage.ru_stime
    if used > cpu_seconds:
        raise TimeoutError(f"{function} used {used:.3f} s of CPU time, and the limit is {cpu_seconds} s")
    result = json.loads(text)
    if "error" in result:
        raise RuntimeError(result["error"])
    return result["answer"]

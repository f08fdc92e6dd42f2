"""Runs a model's analysis inside the sandbox. Its source and the train cases are JSON on stdin."""

import json
import sys

if __name__ == "__main__":
    source, cases = json.load(sys.stdin.buffer)
    exec(compile(source, "analysis", "exec"), {"__name__": "__main__", "CASES": cases})

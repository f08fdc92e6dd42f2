"""Runs an evaluator's shell line, then sends the result files that it wrote to file descriptor 3.

They are the JSON files under `{results}`, which becomes a fresh folder. A line without it may write
ShinkaEvolve's metrics.json and correct.json, up to two folders down. The project comes first on the import
path and may have a module of any name, so this imports little.
"""

# ruff: noqa: PTH102, PTH113, PTH116, PTH123

from __future__ import annotations

import json
import os
import sys
from itertools import islice

NAMES = ("metrics.json", "correct.json")
MOST_ENTRIES = 1000  # of a folder; one with more holds data
MOST_CHARACTERS = 64 << 20


def folders(top: str, depth: int) -> list[str]:
    found = [top]
    if depth and os.access(top, os.R_OK | os.X_OK):
        with os.scandir(top) as entries:
            for entry in islice(entries, MOST_ENTRIES):
                if entry.is_dir(follow_symlinks=False) and not entry.name.startswith("."):
                    found += folders(entry.path, depth - 1)
    return found


def conventional_files() -> dict[str, tuple[int, ...]]:
    """Each with what changes when it is written."""
    paths = (f"{folder}/{name}" for folder in folders(".", 2) for name in NAMES)
    found = {path: os.stat(path) for path in paths if os.path.isfile(path)}
    return {path: (stat.st_ino, stat.st_size, stat.st_mtime_ns) for path, stat in found.items()}


def text_of(path: str) -> str:
    with open(path, encoding="utf-8", errors="replace") as file:
        return file.read(MOST_CHARACTERS)


def main(line: str) -> None:
    os.set_inheritable(3, False)
    results = f"{os.environ['TMPDIR']}/results"
    is_told = "{results}" in line
    before = {} if is_told else conventional_files()
    if is_told:
        os.mkdir(results)
    shell = ["/bin/sh", "-c", line.replace("{results}", results)]
    ignored_by_python = [13, 25]  # SIGPIPE and SIGXFSZ
    child = os.posix_spawn(shell[0], shell, os.environ, setsigdef=ignored_by_python)
    status = os.waitstatus_to_exitcode(os.waitpid(child, 0)[1])
    if is_told:
        paths = [f"{top}/{name}" for top, _, names in os.walk(results) for name in names]
    else:
        paths = [path for path, state in conventional_files().items() if state != before.get(path)]
    files = {path: text_of(path) for path in sorted(paths) if path.endswith(".json") and os.path.isfile(path)}
    with os.fdopen(3, "wb") as channel:
        channel.write(json.dumps(files).encode())
    sys.exit(status if status >= 0 else 128 - status)


if __name__ == "__main__":
    main(sys.argv[-1])

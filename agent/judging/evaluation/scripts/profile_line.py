"""Runs a shell line with every Python process under cProfile, and sends the sums to file descriptor 3."""

from __future__ import annotations

import json
import marshal
import os
import sys
from pathlib import Path

MOST_FUNCTIONS = 500
STARTUP = """\
import atexit, marshal, os
from _lsprof import Profiler


def save(profiler, folder=os.path.dirname(__file__)):
    profiler.disable()
    found = [entry for entry in profiler.getstats() if not isinstance(entry.code, str)]
    rows = [
        (os.path.realpath(entry.code.co_filename), entry.code.co_firstlineno, entry.code.co_name,
         entry.inlinetime, entry.totaltime, entry.callcount)
        for entry in found
    ]
    with open(os.path.join(folder, "%d.profile" % os.getpid()), "wb") as file:
        marshal.dump(rows, file)


profiler = Profiler(subcalls=False, builtins=False)
atexit.register(save, profiler)
profiler.enable()
"""


def main(line: str) -> None:
    os.set_inheritable(3, False)
    folder, project = Path(os.environ["TMPDIR"], "profiles"), Path.cwd()
    (folder / "results").mkdir(parents=True)
    (folder / "sitecustomize.py").write_text(STARTUP, encoding="utf-8")
    os.environ["PYTHONPATH"] = f"{folder}:{os.environ['PYTHONPATH']}"
    os.system(line.replace("{results}", str(folder / "results")))
    sums: dict[tuple[str, int, str], list[float]] = {}
    for profile in folder.glob("*.profile"):
        for file, number, name, *figures in marshal.loads(profile.read_bytes()):
            path = Path(file)
            if project in path.parents and "site-packages" not in path.parts and path.is_file():
                key = (path.relative_to(project).as_posix(), number, name)
                sums[key] = [old + figures[n] for n, old in enumerate(sums.get(key, [0, 0, 0]))]
    names = ("file", "line", "function", "self_seconds", "total_seconds", "calls")
    longest = sorted(sums, key=lambda key: -sums[key][0])[:MOST_FUNCTIONS]
    with os.fdopen(3, "wb") as channel:
        channel.write(json.dumps([dict(zip(names, [*key, *sums[key]])) for key in longest]).encode())  # noqa: B905


if __name__ == "__main__":
    main(sys.argv[-1])

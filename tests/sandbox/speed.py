"""Prints the median wall time of confined jobs in synthetic repositories: python tests/sandbox/speed.py"""

import statistics
import subprocess
import tempfile
import time
from pathlib import Path

from agent.sandbox.base import Grants, Job
from agent.sandbox.local import LocalExecutor
from agent.sandbox.snapshot import Snapshot

RUN_PYTEST = b"""
import os, sys, pytest
os.environ["PYTEST_DISABLE_PLUGIN_AUTOLOAD"] = "1"
sys.exit(pytest.main(["-q", "-p", "no:cacheprovider", "test_one.py"]))
"""


def milliseconds(action, *arguments):
    start = time.perf_counter()
    result = action(*arguments)
    return 1000 * (time.perf_counter() - start), result


def measure(base, files):
    top = base / "project"
    for number in range(files):
        (top / f"d{number // 50}").mkdir(parents=True, exist_ok=True)
        (top / f"d{number // 50}/f{number}.py").write_bytes(b"#" * 2000)
    (top / "test_one.py").write_bytes(b"def test_one(): pass")
    (base / "empty.py").touch()
    (base / "tests.py").write_bytes(RUN_PYTEST)
    subprocess.run(["git", "init", "-q", top], check=True)
    taken, snapshot = milliseconds(Snapshot.take, top, base / "scratch")
    executor = LocalExecutor(snapshot, Grants(), base / "scratch")
    print(f"{files} files: snapshot {taken:.0f} ms, probe {milliseconds(executor.probe)[0]:.0f} ms")
    jobs = {
        "shell": Job("true"),
        "shell, watched": Job("true", watch=True),
        "python": Job("python -c 'import json, decimal'"),
        "python, watched": Job("python -c 'import json, decimal'", watch=True),
        "script": Job(script=base / "empty.py"),
        "pytest": Job(script=base / "tests.py"),
    }
    for name, job in jobs.items():
        runs = [milliseconds(executor.run, job) for _ in range(30)]
        assert all(outcome.exit_code == 0 for _, outcome in runs)
        print(f"  {name}: {statistics.median(taken for taken, _ in runs):.1f} ms")
    opening, workspace = milliseconds(executor.workspace, Job(), {}, ["score"])

    def step(number):
        workspace.run(f"echo {number} > d0/f0.py", 30)
        assert workspace.changed() == {"d0/f0.py": b"%d\n" % number}

    steps = [milliseconds(step, number)[0] for number in range(30)]
    print(
        f"  workspace: opened in {opening:.0f} ms, a step with its changes {statistics.median(steps):.1f} ms"
    )
    executor.close()


for size in (30, 5000):
    with tempfile.TemporaryDirectory() as folder:
        measure(Path(folder), size)

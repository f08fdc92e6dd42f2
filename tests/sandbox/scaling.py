"""Times eight noisy one-second jobs on one Ray node and on four: python -m tests.sandbox.scaling

Each node has one CPU and is on loopback. The jobs sleep, so the machine needs few cores.
"""

import subprocess
import tempfile
import time
from concurrent.futures import ThreadPoolExecutor
from contextlib import closing
from pathlib import Path

import pytest

from agent.sandbox.base import Grants, Job
from agent.sandbox.snapshot import Snapshot
from tests.support.cluster import local_cluster

NOISY = "sleep 1; od -An -N1 -tu1 /dev/urandom"


def seconds(base, cluster):
    from agent.sandbox.ray import RayExecutor  # not before the cluster's settings, which Ray reads on import

    snapshot = Snapshot.take(base / "project", base / "scratch")
    with closing(RayExecutor(snapshot, Grants(), base / "scratch", cluster.address)) as executor:
        executor.probe()

        def compare(pair):
            return [executor.run(Job(NOISY, alone=True, pair=str(pair))) for _ in ("kept", "candidate")]

        start = time.perf_counter()
        with ThreadPoolExecutor(executor.width) as pool:
            assert all(side.exit_code == 0 for sides in pool.map(compare, range(4)) for side in sides)
        return time.perf_counter() - start


def measure(base, nodes):
    with pytest.MonkeyPatch.context() as patch, local_cluster(patch, nodes) as cluster:
        return seconds(base, cluster)


if __name__ == "__main__":
    with tempfile.TemporaryDirectory() as folder:
        subprocess.run(["git", "init", "-q", f"{folder}/project"], check=True)
        one, four = (measure(Path(folder), nodes) for nodes in (1, 4))
    print(f"one node: {one:.2f} s; four nodes: {four:.2f} s, or {four / one:.0%}")

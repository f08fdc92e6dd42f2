import os
import shutil
import signal
import time
from concurrent.futures import ThreadPoolExecutor
from importlib.util import find_spec

import pytest

from agent.errors import InputError
from agent.sandbox.base import Grants, Job
from tests.sandbox.test_jobs import wait_until
from tests.support.cluster import local_cluster

pytestmark = pytest.mark.skipif(not find_spec("ray"), reason="Ray is not installed")


@pytest.fixture
def cluster(project, monkeypatch):
    """Its nodes ignore SIGINT, as they do when a script starts them in the background."""
    usual = signal.signal(signal.SIGINT, signal.SIG_IGN)
    try:
        with local_cluster(monkeypatch) as started:
            yield started
    finally:
        signal.signal(signal.SIGINT, usual)


def test_a_cluster_runs_confined_jobs_from_the_snapshot_and_survives_a_killed_worker(
    project, cluster, monkeypatch
):
    import ray

    from agent.sandbox.ray import RayExecutor

    monkeypatch.setenv("MY_KEY", "not-a-real-key")
    project.write({"a": "frozen", "data.big": "x" * 2_000_000, ".gitignore": "*.big"})
    snapshot = project.snapshot()
    executor = RayExecutor(
        snapshot, Grants(environment=("MY_KEY",)), project.base / "scratch", cluster.address
    )
    project.executors.append(executor)
    assert set(executor.probe().holds.values()) == {True}
    assert executor.workspace(Job(), {}, []).run("cat a", 30).stdout == "frozen"
    shutil.rmtree(project.top)  # the workers share no files with us
    shutil.rmtree(snapshot.tree)

    job = Job("cat a b; head -c 2 data.big; echo $MY_KEY", changes={"b": b" new "})
    assert {executor.run(job).stdout for _ in range(2)} == {"frozen new xx<MY_KEY>\n"}
    assert executor.run(Job("cat data.big", hidden=frozenset({"data.big"}))).stdout == ""
    assert executor.run(project.script("import os; os.write(3, b'result')")).result == b"result"
    with pytest.raises(InputError, match="outside"):
        executor.run(Job("true", changes={"../x": b""}))

    marks = {"a": 7108, "b": 7109}

    def where(pair):
        wait = f"sleep {marks[pair]} & until [ -e {project.base}/both ]; do sleep 0.05; done"
        return executor.run(Job(f"{wait}; pwd | cut -d/ -f1-3 | cksum", alone=True, pair=pair)).stdout

    assert executor.width == 2
    with ThreadPoolExecutor() as pool:
        begun = pool.map(where, "ab")
        try:
            wait_until(lambda: all(project.running(f"sleep {mark}") for mark in marks.values()))
        finally:
            (project.base / "both").touch()
        first = list(begun)
        assert first[0] != first[1]
        assert list(pool.map(where, "bba")) == [first[1], first[1], first[0]]

    worker = ray.get(executor.workers[executor.pairs["a"]].__ray_call__.remote(lambda _: os.getpid()))
    with ThreadPoolExecutor() as pool:
        job = Job(f"[ -e {project.base}/killed ] || sleep 7104; cat a", alone=True, pair="a", timeout=60)
        outcome = pool.submit(executor.run, job)
        while not (project.running("sleep 7104") or outcome.done()):
            time.sleep(0.02)
        wait_until(lambda: ray.available_resources().get("CPU") == 1)
        (project.base / "killed").touch()
        os.kill(worker, signal.SIGKILL)
        assert outcome.result().stdout == "frozen"
    assert not project.running("sleep 7104")
    executor.close()

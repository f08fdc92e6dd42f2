"""A real Ray cluster that talks to nothing but itself."""

import shutil
import tempfile
from contextlib import contextmanager
from pathlib import Path


@contextmanager
def local_cluster(monkeypatch, nodes=2):
    """Nodes on loopback."""
    folder = tempfile.mkdtemp(dir="/tmp")
    monkeypatch.setenv("RAY_USAGE_STATS_ENABLED", "0")
    monkeypatch.setenv("RAY_TMPDIR", folder)
    # Even with statistics off, Ray would report that they are off, look up its outward address
    # and ask metadata servers which cloud it is on. These settings stop each in turn.
    monkeypatch.setenv("RAY_USAGE_STATS_REPORT_URL", "nowhere")
    monkeypatch.setenv("RAY_ENABLE_WINDOWS_OR_OSX_CLUSTER", "0")
    monkeypatch.setenv("HOME", folder)
    Path(folder, "ray_bootstrap_config.yaml").write_bytes(b"{}")
    import ray
    from ray._private import ray_constants
    from ray.cluster_utils import Cluster

    assert not ray_constants.ENABLE_RAY_CLUSTER, (
        "Ray was imported before the settings that keep it on loopback"
    )
    node = {"num_cpus": 1, "node_ip_address": "127.0.0.1", "object_store_memory": 100 << 20}
    started = Cluster(initialize_head=True, head_node_args={**node, "include_dashboard": False})
    for _ in range(nodes - 1):
        started.add_node(**node)
    try:
        yield started
    finally:
        ray.shutdown()  # a test that failed may still be connected, and Ray would then leave the nodes up
        started.shutdown()
        shutil.rmtree(folder, ignore_errors=True)

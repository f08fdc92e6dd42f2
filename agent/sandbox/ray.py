"""The executor for a Ray cluster: each node gets the snapshot and runs the same local executor."""

import logging
import os
import queue
import tarfile
import tempfile
import uuid
from contextlib import suppress
from dataclasses import replace
from pathlib import Path
from typing import Any

from ..errors import AutoresearchError, InputError
from .access import granted_variables
from .base import Confinement, Grants, Job, Outcome
from .copy import remove
from .local import LocalExecutor, Turns
from .snapshot import Snapshot

try:
    import ray
    from ray.util.scheduling_strategies import NodeAffinitySchedulingStrategy
except ImportError as error:
    raise InputError("--ray needs Ray: in your clone of autoresearch, pip install '.[ray]'") from error

CHUNK = 64 << 20
RETRIES = 3
KEEP_GPUS_VISIBLE = {"RAY_EXPERIMENTAL_NOSET_CUDA_VISIBLE_DEVICES": "1"}


class Worker:
    """Lives on a node. If it is killed, Ray builds it again and repeats the calls that it was serving."""

    def __init__(self, key: str, snapshot: Snapshot, chunks: list[Any], grants: Grants, values: Any) -> None:
        self.root = Path(tempfile.gettempdir()).resolve() / f"autoresearch-{key}"
        remove(self.root)
        self.root.mkdir(mode=0o700)
        os.environ.update(values)
        self.executor = LocalExecutor(_unpack(snapshot, chunks, self.root), grants, self.root)

    def run(self, job: Job, script: bytes | None) -> Outcome:
        if script is None:
            return self.executor.run(job)
        with tempfile.NamedTemporaryFile(dir=self.root) as file:
            Path(file.name).write_bytes(script)
            return self.executor.run(replace(job, script=Path(file.name)))

    def probe(self) -> Confinement:
        return self.executor.probe()

    def close(self) -> None:
        self.executor.close()
        remove(self.root)


class RayExecutor:
    def __init__(self, snapshot: Snapshot, grants: Grants, scratch: Path, address: str) -> None:
        self.connected_here = not ray.is_initialized()
        if self.connected_here:
            _connect(address)
        self.chunks = _pack(snapshot, scratch)
        self.turns = Turns()
        self.workers: list[Any] = []
        self.seats: queue.Queue[Any] = queue.Queue()
        nodes = _nodes()
        for node in nodes:
            # Timings are comparable only on one machine, so the first worker may not move to another.
            place = NodeAffinitySchedulingStrategy(node["NodeID"], soft=bool(self.workers))
            actor = ray.remote(Worker).options(
                num_cpus=0,
                max_concurrency=_cores(node) + 1,
                max_restarts=-1,
                max_task_retries=RETRIES,
                scheduling_strategy=place,
                runtime_env={"env_vars": KEEP_GPUS_VISIBLE},
            )
            values = granted_variables(grants)
            self.workers.append(actor.remote(uuid.uuid4().hex, snapshot, self.chunks, grants, values))
        for core in range(max(map(_cores, nodes))):
            for node, worker in zip(nodes, self.workers, strict=True):
                if core < _cores(node):
                    self.seats.put(worker)

    def run(self, job: Job) -> Outcome:
        script = job.script.read_bytes() if job.script else None
        with self.turns.take(job.alone):
            seat = self.seats.get()
            try:
                worker = self.workers[0] if job.alone else seat
                outcome: Outcome = _get(worker.run.remote(replace(job, changes=dict(job.changes)), script))
                return outcome
            finally:
                self.seats.put(seat)

    def probe(self) -> Confinement:
        """What holds on every node."""
        found: list[Confinement] = _get([worker.probe.remote() for worker in self.workers])
        return Confinement(
            mechanisms=tuple(
                name for name in found[0].mechanisms if all(name in f.mechanisms for f in found)
            ),
            holds={name: all(f.holds[name] for f in found) for name in found[0].holds},
        )

    def close(self) -> None:
        if not ray.is_initialized():
            return
        for worker in self.workers:
            with suppress(ray.exceptions.RayError):
                ray.get(worker.close.remote(), timeout=30)
            ray.kill(worker)
        if self.connected_here:
            ray.shutdown()


def _connect(address: str) -> None:
    if address in ("", "local"):  # Ray would start a cluster of its own
        raise InputError("--ray takes the address of a running cluster, such as HOST:6379 or auto.")
    os.environ["RAY_USAGE_STATS_ENABLED"] = "0"
    try:
        ray.init(address=address, log_to_driver=False, logging_level=logging.ERROR)
    except (ConnectionError, ValueError) as error:
        raise InputError(f"Cannot reach a Ray cluster at {address}: {error}") from error


def _cores(node: Any) -> int:
    return int(node["Resources"].get("CPU", 0))


def _nodes() -> list[Any]:
    """The nodes that can run jobs, one with a GPU first."""
    nodes = [node for node in ray.nodes() if node["Alive"] and _cores(node)]  # type: ignore[no-untyped-call, unused-ignore]
    if not nodes:
        raise InputError("The Ray cluster has no node with a CPU.")
    return sorted(nodes, key=lambda node: ("GPU" not in node["Resources"], node["NodeID"]))


def _get(reference: Any) -> Any:
    try:
        return ray.get(reference)
    except ray.exceptions.RayError as error:
        cause = getattr(error, "cause", None)
        if isinstance(cause, AutoresearchError):
            raise cause from None
        raise AutoresearchError(f"A Ray worker failed: {str(error).strip()[-500:]}") from error


def _pack(snapshot: Snapshot, scratch: Path) -> list[Any]:
    """Puts the snapshot and its linked data in Ray's object store, as the pieces of one archive."""

    def unless_withheld(member: tarfile.TarInfo) -> tarfile.TarInfo | None:
        return None if Path("/", member.name.removeprefix("data/")) in snapshot.withheld else member

    scratch.mkdir(parents=True, exist_ok=True)
    with tempfile.TemporaryFile(dir=scratch) as file:
        with tarfile.open(fileobj=file, mode="w") as archive:
            archive.add(snapshot.tree, "tree")
            for source in snapshot.links.values():
                archive.add(source, f"data{source}", filter=unless_withheld)
        file.seek(0)
        return [ray.put(chunk) for chunk in iter(lambda: file.read(CHUNK), b"")]


def _unpack(snapshot: Snapshot, chunks: list[Any], root: Path) -> Snapshot:
    with tempfile.TemporaryFile(dir=root) as file:
        file.writelines(ray.get(chunk) for chunk in chunks)
        file.seek(0)
        with tarfile.open(fileobj=file) as archive:
            archive.extraction_filter = lambda member, _: member  # we packed it, links and modes included
            archive.extractall(root)
    links = {name: Path(f"{root}/data{source}") for name, source in snapshot.links.items()}
    for name, source in links.items():
        (root / "tree" / name).unlink()
        (root / "tree" / name).symlink_to(source)
    environments = {name for name in snapshot.environments if (snapshot.top / name).exists()}
    return replace(snapshot, tree=root / "tree", links=links, environments=environments)

"""The executor for a Ray cluster: Ray places each job, and the node runs it with the same local executor."""

import logging
import os
import signal
import tarfile
import tempfile
import threading
import time
import uuid
from collections import defaultdict
from collections.abc import Iterator, Mapping, Sequence
from contextlib import ExitStack, contextmanager, suppress
from dataclasses import replace
from pathlib import Path
from typing import Any

from ..errors import AutoresearchError, InputError
from .access import granted_variables
from .base import Confinement, Grants, Job, Outcome, Workspace
from .copy import remove
from .local import LocalExecutor
from .snapshot import Snapshot

try:
    import ray
    from ray.util.scheduling_strategies import NodeAffinitySchedulingStrategy
except ImportError as error:
    raise InputError("--ray needs Ray: in your clone of autoresearch, pip install '.[ray]'") from error

CHUNK = 64 << 20
RETRIES = 3
GROWTH_SECONDS = 600  # how long the autoscaler has to add a node that is large enough
KEEP_GPUS_VISIBLE = {"RAY_EXPERIMENTAL_NOSET_CUDA_VISIBLE_DEVICES": "1"}


class Worker:
    """Lives on a node. If it is killed, Ray builds it again and repeats the calls that it was serving."""

    def __init__(self, key: str, snapshot: Snapshot, chunks: list[Any], grants: Grants, values: Any) -> None:
        self.root = Path(tempfile.gettempdir()).resolve() / f"autoresearch-{key}"
        remove(self.root)
        self.root.mkdir(mode=0o700)
        os.environ.update(values)
        self.executor = LocalExecutor(_unpack(snapshot, chunks, self.root), grants, self.root)
        self.confinement: Confinement | None = None

    def run(self, job: Job, script: bytes | None) -> Outcome:
        self.probe()  # the node may have joined after the run began
        if script is None:
            return self.executor.run(job)
        with tempfile.NamedTemporaryFile(dir=self.root) as file:
            Path(file.name).write_bytes(script)
            return self.executor.run(replace(job, script=Path(file.name)))

    def probe(self) -> Confinement:
        self.confinement = self.confinement or self.executor.probe()
        return self.confinement

    def close(self) -> None:
        self.executor.close()
        remove(self.root)


class RayExecutor:
    """A job that must be alone reserves a whole node of the cluster's largest kind, and any other one CPU."""

    def __init__(self, snapshot: Snapshot, grants: Grants, scratch: Path, address: str) -> None:
        self.connected_here = not ray.is_initialized()
        if self.connected_here:
            _connect(address)
        self.snapshot, self.grants, self.scratch = snapshot, grants, scratch
        self.chunks = _pack(snapshot, scratch)
        self.hold = _holding_task()
        self.lock = threading.Lock()
        self.workers: dict[str, Any] = {}  # by node
        self.pairs: dict[str, str] = {}  # the node of each
        self.placing: defaultdict[str, threading.Lock] = defaultdict(threading.Lock)
        self.local: LocalExecutor | None = None
        self.closed = False
        self.whole_node: dict[str, float] = {}

    @property
    def width(self) -> int:
        return max(1, len(_nodes(self._needs(alone=True))))

    @property
    def has_gpu(self) -> bool:
        return bool(_nodes({"GPU": 1}))

    def run(self, job: Job) -> Outcome:
        script = job.script.read_bytes() if job.script else None
        for _ in range(RETRIES):
            with self._reserved(job) as node:
                try:
                    call = self._worker(node).run.remote(replace(job, changes=dict(job.changes)), script)
                    outcome: Outcome = _get(call)
                    return outcome
                except AutoresearchError:
                    if self.closed or node in _nodes({}):
                        raise
        raise AutoresearchError(f"A job lost its Ray node {RETRIES} times.")

    def workspace(self, job: Job, files: Mapping[str, bytes], commands: Sequence[str]) -> Workspace:
        with self.lock:
            self._check_open()
            if not self.local:
                self.local = LocalExecutor(self.snapshot, self.grants, self.scratch)
                self.local.probe()
        return self.local.workspace(job, files, commands)

    def probe(self) -> Confinement:
        """What holds on every node."""
        with ExitStack() as stack:
            nodes = _nodes({"CPU": 1}) or [stack.enter_context(self._reserved(Job()))]
            found: list[Confinement] = _get([self._worker(node).probe.remote() for node in nodes])
        return Confinement(
            mechanisms=tuple(
                name for name in found[0].mechanisms if all(name in f.mechanisms for f in found)
            ),
            holds={name: all(f.holds[name] for f in found) for name in found[0].holds},
        )

    def close(self) -> None:
        with self.lock:
            self.closed = True
            workers, self.workers = list(self.workers.values()), {}
        if self.local:
            self.local.close()
        if not ray.is_initialized():
            return
        for worker in workers:
            with suppress(ray.exceptions.RayError):
                ray.get(worker.close.remote(), timeout=30)
            ray.kill(worker)
        if self.connected_here:
            ray.shutdown()

    def _needs(self, alone: bool) -> dict[str, float]:
        memory = {"memory": float(self.grants.memory)} if self.grants.memory else {}
        if alone and not self.whole_node and (nodes := _nodes({"CPU": 1} | memory)):
            gpus, cpus = max((offer.get("GPU", 0), offer["CPU"]) for offer in nodes.values())
            self.whole_node = {"CPU": cpus, "GPU": gpus} if gpus else {"CPU": cpus}
        return {"CPU": 1.0} | memory | (self.whole_node if alone else {})

    @contextmanager
    def _reserved(self, job: Job) -> Iterator[str]:
        """Holds the job's resources in Ray, and gives the node that has them."""
        needs = self._needs(job.alone)
        options: dict[str, Any] = {
            "num_cpus": needs["CPU"],
            "num_gpus": needs.get("GPU"),
            "memory": needs.get("memory"),
        }
        with ExitStack() as reservation:
            with self.placing[job.pair] if job.alone else ExitStack():
                self._check_open()
                if job.alone and (earlier := self.pairs.get(job.pair, "")) in _nodes(needs):
                    options["scheduling_strategy"] = NodeAffinitySchedulingStrategy(earlier, soft=False)
                holder = self.hold.options(**options).remote()
                reservation.callback(_release, holder)
                node = self._node_of(holder, needs)
                if job.alone:
                    self.pairs[job.pair] = node
            yield node

    def _node_of(self, holder: Any, needs: dict[str, float]) -> str:
        deadline = time.monotonic() + GROWTH_SECONDS
        while not ray.wait([holder], timeout=1)[0]:
            self._check_open()
            if time.monotonic() > deadline and not _nodes(needs):
                wanted = ", ".join(f"{name} {amount:.0f}" for name, amount in needs.items())
                raise AutoresearchError(f"No node of the Ray cluster has what a job needs: {wanted}.")
        return str(_get(next(holder)))

    def _worker(self, node: str) -> Any:
        with self.lock:
            self._check_open()
            if node not in self.workers:
                actor = ray.remote(Worker).options(
                    num_cpus=0,  # its jobs hold reservations of their own
                    max_concurrency=int(_nodes({}).get(node, {}).get("CPU", 1)) + 2,
                    max_restarts=-1,
                    max_task_retries=RETRIES,
                    scheduling_strategy=NodeAffinitySchedulingStrategy(node, soft=False),
                    runtime_env={"env_vars": KEEP_GPUS_VISIBLE},
                )
                shared = (self.snapshot, self.chunks, self.grants, granted_variables(self.grants))
                self.workers[node] = actor.remote(uuid.uuid4().hex, *shared)
            return self.workers[node]

    def _check_open(self) -> None:
        if self.closed:
            raise AutoresearchError("The executor is closed.")


def _holding_task() -> Any:
    """A placement group would do, but Ray takes half a second to hand its resources on."""

    def hold() -> Iterator[str]:  # nested, so that a node runs it without importing this package
        # Ray cancels with an interrupt, which a node that a script started with `&` would ignore.
        signal.signal(signal.SIGINT, signal.default_int_handler)
        yield ray.get_runtime_context().get_node_id()
        while True:
            time.sleep(0.01)

    return ray.remote(max_retries=0)(hold)


def _release(holder: Any) -> None:
    if ray.is_initialized():  # or else the call would start a cluster
        ray.cancel(holder)


def _nodes(needs: Mapping[str, float]) -> dict[str, dict[str, float]]:
    """The living nodes that have this much in all, with their resources."""
    listed = ray.nodes() if ray.is_initialized() else []  # type: ignore[no-untyped-call, unused-ignore]
    return {
        node["NodeID"]: node["Resources"]
        for node in listed
        if node["Alive"] and all(node["Resources"].get(name, 0) >= needs[name] for name in needs)
    }


def _connect(address: str) -> None:
    if address in ("", "local"):  # Ray would start a cluster of its own
        raise InputError("--ray takes the address of a running cluster, such as HOST:6379 or auto.")
    os.environ["RAY_USAGE_STATS_ENABLED"] = "0"
    os.environ.setdefault("RAY_BACKEND_LOG_LEVEL", "fatal")  # or it warns of every worker's arguments
    try:
        ray.init(address=address, log_to_driver=False, logging_level=logging.ERROR)
    except (ConnectionError, ValueError) as error:
        raise InputError(f"Cannot reach a Ray cluster at {address}: {error}") from error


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

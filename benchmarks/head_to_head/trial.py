"""Records one system on one task."""

import hashlib
import os
import signal
import subprocess
import tempfile
from contextlib import ExitStack, closing, suppress
from pathlib import Path

from agent.errors import AutoresearchError
from benchmarks.head_to_head.endpoint import Endpoint, serve
from benchmarks.head_to_head.meter import Meter
from benchmarks.head_to_head.recording import OURS, Recording
from benchmarks.head_to_head.relay import Relay
from benchmarks.head_to_head.systems import SYSTEMS
from benchmarks.head_to_head.systems.base import Assignment
from benchmarks.head_to_head.tasks import lay_out


def alias(recording: Recording) -> str:
    """Names a run's folder without naming its system."""
    return f"{recording.task}-{hashlib.sha256(recording.name.encode()).hexdigest()[:6]}"


def work_folder() -> Path:
    """It stays behind, with the task's repository and the system's log."""
    return Path(tempfile.mkdtemp(prefix="head-to-head-"))


def record(
    recording: Recording, folder: Path, relay: Relay, work: Path, options: tuple[str, ...] = ()
) -> None:
    with closing(relay), ExitStack() as cleanup:
        lay_out(recording.task, work / "task")
        system = SYSTEMS[recording.system](Assignment(recording, work / "task", work, options, cleanup))
        meter = Meter(recording, folder, relay, system.holding)
        with serve(meter.ask, system.act) as endpoint:
            status = _run(system.command(endpoint.url), work, endpoint, meter)
        if endpoint.failure:
            raise endpoint.failure
        if (status and not meter.refused) or not recording.calls:
            raise AutoresearchError(f"{recording.name} ended with status {status}; see {work / 'log.txt'}.")
        meter.finish()


def _run(command: list[str | Path], work: Path, endpoint: Endpoint, meter: Meter) -> int:
    """A peer that asks for a call past the cap is ended, with any workers."""
    nowhere = endpoint.url.removesuffix("/v1")  # as a proxy, the endpoint passes nothing on
    environment = {
        "PATH": os.environ["PATH"],
        "HOME": str(work / "home"),
        "LANG": "C.UTF-8",
        "OPENAI_API_KEY": "not-a-key",
        "OPENAI_API_BASE": endpoint.url,
        "LITELLM_LOCAL_MODEL_COST_MAP": "True",
        "HF_HUB_OFFLINE": "1",
        "http_proxy": nowhere,
        "https_proxy": nowhere,
        "no_proxy": "127.0.0.1",
    }
    (work / "home").mkdir()
    meter.start()
    with (work / "log.txt").open("wb") as log:
        process = subprocess.Popen(
            command,
            cwd=work,
            env=environment,
            stdin=subprocess.DEVNULL,
            stdout=log,
            stderr=log,
            start_new_session=True,
        )
    is_peer = meter.recording.system != OURS
    try:
        while process.returncode is None and not endpoint.failure and not (is_peer and meter.refused):
            with suppress(subprocess.TimeoutExpired):
                process.wait(0.1)
    finally:
        with suppress(ProcessLookupError):
            os.killpg(process.pid, signal.SIGKILL)
    return process.wait()

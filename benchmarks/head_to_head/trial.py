"""One system on one task, against the endpoint."""

import os
import shutil
import signal
import subprocess
import tempfile
import time
from collections.abc import Iterator
from contextlib import contextmanager, suppress
from dataclasses import dataclass
from functools import partial
from pathlib import Path

from agent.errors import AutoresearchError
from benchmarks.head_to_head.endpoint import Call, Meter, serve
from benchmarks.head_to_head.judge import Measure, feedback
from benchmarks.head_to_head.recording import Recording
from benchmarks.head_to_head.systems import SYSTEMS, Best
from benchmarks.head_to_head.tasks import Task


@dataclass(frozen=True)
class Trial:
    started: float
    ended: float
    calls: list[Call]
    bests: list[Best]
    concurrency: int

    @property
    def kept(self) -> list[int]:
        return [best.call for best in self.bests]


@contextmanager
def workspace() -> Iterator[Path]:
    """A scratch folder that stays behind after a failure, with the system's log in it."""
    folder = Path(tempfile.mkdtemp(prefix="head-to-head-"))
    yield folder
    shutil.rmtree(folder)


def run_trial(task: Task, measure: Measure, recording: Recording, meter: Meter, work: Path) -> Trial:
    system = SYSTEMS[recording.system]
    with serve(meter, partial(feedback, task.track, measure, recording.rows_shown)) as url:
        command = system.command(task, recording, url, work)
        started = time.time()
        status = _run(command, work, meter)
        ended = time.time()
    if meter.failure:
        raise meter.failure
    if status and not (status == 1 and meter.refused):
        raise AutoresearchError(f"{recording.name} ended with status {status}; see {work / 'log.txt'}.")
    calls = [meter.calls[number] for number in sorted(meter.calls)]
    bests = sorted(system.bests(task, work), key=lambda best: best.call)
    return Trial(started, ended, calls, bests, meter.concurrency)


def _run(command: list[str | Path], work: Path, meter: Meter) -> int:
    """Ends the whole process group, because OpenEvolve's workers outlive their parent."""
    environment = {
        "PATH": os.environ["PATH"],
        "HOME": str(work / "home"),
        "LANG": "C.UTF-8",
        "PYTHONHASHSEED": "0",
        "OPENAI_API_KEY": "not-a-key",
    }
    (work / "home").mkdir()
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
    try:
        while process.returncode is None and not meter.failure:
            with suppress(subprocess.TimeoutExpired):
                process.wait(0.5)
    finally:
        with suppress(ProcessLookupError):
            os.killpg(process.pid, signal.SIGKILL)
    return process.wait()

"""Virtual environments for what the benchmark borrows from PyPI, in the user's cache folder."""

import fcntl
import os
import subprocess
import sys
from pathlib import Path

from agent.errors import AutoresearchError


def python_with(requirement: str) -> Path:
    """An interpreter that has `requirement` and what it depends on. Only the first use downloads."""
    cache = Path(os.environ.get("XDG_CACHE_HOME") or Path.home() / ".cache") / "autoresearch-benchmarks"
    cache.mkdir(parents=True, exist_ok=True)
    folder = cache / requirement.replace("==", "-")
    python = folder / "bin" / "python"
    with (cache / f"{folder.name}.lock").open("wb") as lock:
        fcntl.flock(lock, fcntl.LOCK_EX)
        if not (folder / "ready").exists():
            output_of([sys.executable, "-m", "venv", "--clear", folder], cache)
            output_of([python, "-m", "pip", "install", "--quiet", requirement], cache)
            (folder / "ready").touch()
    return python


def output_of(command: list[str | Path], folder: Path) -> str:
    done = subprocess.run(command, cwd=folder, capture_output=True, encoding="utf-8")
    if done.returncode:
        raise AutoresearchError(f"`{' '.join(map(str, command))}` failed:\n{done.stderr}")
    return done.stdout

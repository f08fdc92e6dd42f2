"""Runs `autoresearch report` on a journal that arrives as text. This process imports no editable code."""

import hashlib
import os
import resource
import subprocess
import sys
import tempfile
from pathlib import Path
from typing import Any

ROOT = Path(__file__).resolve().parents[2]
REPORT = [sys.executable, "-c", "from agent.cli import main; main()", "report"]


def draw(row: dict[str, Any]) -> dict[str, Any]:
    """The kernel's count of the command's CPU time, and one digest of all that it wrote."""
    with tempfile.TemporaryDirectory() as top:
        folder = Path(top, "journal/run")
        folder.mkdir(parents=True)
        for name, text in row["files"].items():
            (folder / name).write_text(text, encoding="utf-8")
        before = _children_cpu()
        environment = os.environ | {"BROWSER": "true", "PYTHONPATH": str(ROOT)}
        subprocess.run(
            [*REPORT, str(folder)], cwd=top, env=environment, check=True, stdout=subprocess.DEVNULL
        )
        return {"cpu_seconds": _children_cpu() - before, "pages": _digest(folder)}


def score(row: dict[str, Any], drawn: dict[str, Any] | None) -> dict[str, Any]:
    if drawn is None:
        return {"cpu_seconds": 60.0, "changed": 1, "detail": "the command failed"}
    changed = drawn["pages"] != row["pages"]
    detail = f"{drawn['cpu_seconds']:.3f} s" + (", and a page has changed" if changed else "")
    return {"cpu_seconds": drawn["cpu_seconds"], "changed": int(changed), "detail": detail}


def _children_cpu() -> float:
    usage = resource.getrusage(resource.RUSAGE_CHILDREN)
    return usage.ru_utime + usage.ru_stime


def _digest(folder: Path) -> str:
    """The sign of life is left out, since it holds the time of day."""
    pages = sorted(page for page in folder.rglob("*") if page.is_file() and page.name != "state.js")
    return hashlib.sha256(b"".join(page.name.encode() + page.read_bytes() for page in pages)).hexdigest()

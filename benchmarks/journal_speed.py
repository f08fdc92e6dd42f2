"""How fast a long run can be read. Run `python -m benchmarks.journal_speed` from the repository's root.

The journal is synthetic: scripted attempts, each with a prompt of 20 kB.
"""

import os
import shutil
import statistics
import subprocess
import sys
import tempfile
import time
from collections.abc import Callable
from pathlib import Path

from playwright.sync_api import sync_playwright

from tests.support.journals import TICKETS, Script, add_attempts

ATTEMPTS = 1000
REPEATS = 5
PROMPT = 'Case t17: {"text": "我不要退款"} -> expected other, got billing\n' * 300


def median_seconds(action: Callable[[], object], prepare: Callable[[], None] = lambda: None) -> float:
    times = []
    for _ in range(REPEATS):
        prepare()
        began = time.perf_counter()
        action()
        times.append(time.perf_counter() - began)
    return statistics.median(times)


def run(repo: Path, *arguments: str) -> None:
    """Start-up included. `true` stands in for the browser that `report` opens."""
    command = [str(Path(sys.executable).with_name("autoresearch")), *arguments]
    environment = os.environ | {"BROWSER": "true"}
    subprocess.run(command, cwd=repo, env=environment, stdout=subprocess.DEVNULL, check=True)


def load_seconds(index: Path, chromium: str) -> float:
    """From navigation until a frame has been drawn."""
    with sync_playwright() as driver:
        page = driver.chromium.launch(executable_path=chromium, args=["--disable-quic"]).new_page()

        def load() -> None:
            page.goto(index.as_uri())
            page.evaluate("new Promise(done => requestAnimationFrame(() => setTimeout(done)))")

        return median_seconds(load)


def main() -> int:
    chromium = shutil.which("chromium") or shutil.which("chromium-browser")
    if chromium is None:
        sys.exit("This benchmark needs chromium on PATH.")
    with tempfile.TemporaryDirectory() as folder:
        repo = Path(folder)
        script = Script(repo / "journal" / "long", TICKETS)
        script.baseline(0.5)
        add_attempts(script, ATTEMPTS, PROMPT)
        script.final(0.5, 0.9, 0.02)
        script.stop()

        def delete_pages() -> None:
            for name in ("rounds", "dashboard"):
                shutil.rmtree(script.run_dir / name, ignore_errors=True)

        results = [
            ("autoresearch log", median_seconds(lambda: run(repo, "log", "long")), 1),
            ("autoresearch report", median_seconds(lambda: run(repo, "report", "long"), delete_pages), 5),
            ("dashboard load", load_seconds(script.run_dir / "dashboard/index.html", chromium), 1),
        ]
    print(f"{ATTEMPTS:,} attempts, median of {REPEATS}, {os.cpu_count()} cores")
    for name, seconds, limit in results:
        print(f"{name:<20} {seconds:5.2f} s  (limit {limit} s)")
    return int(any(seconds >= limit for _, seconds, limit in results))


if __name__ == "__main__":
    sys.exit(main())

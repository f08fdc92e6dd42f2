"""Runs regression tests inside the sandbox. Their paths are JSON on stdin, and a report goes to descriptor 3.

The project's pytest settings and plugins are left out, so that a test means the same everywhere.
"""

from __future__ import annotations

import json
import os
import sys
from typing import Any

import pytest

OPTIONS = ["-q", "--tb=short", "--noconftest", "--rootdir=.", "--confcutdir=.", "--import-mode=importlib"]
OPTIONS += ["--continue-on-collection-errors", "-c", os.devnull, "-p", "no:cacheprovider"]


def proves_nothing(error: BaseException, raised_in_test: bool) -> bool:
    """True where the test failed only because it names something that does not exist."""
    missing = isinstance(error, AttributeError) and str(error).startswith("module ")
    return raised_in_test and (missing or isinstance(error, (ImportError, NameError, SyntaxError)))


class Reporter:
    def __init__(self) -> None:
        self.results: list[dict[str, str]] = []

    def add(self, report: Any, outcome: str) -> None:
        self.results.append({"test": report.nodeid, "outcome": outcome, "text": report.longreprtext})

    def pytest_collectreport(self, report: Any) -> None:
        if not report.passed:
            self.add(report, "error")

    @pytest.hookimpl(hookwrapper=True)
    def pytest_runtest_makereport(self, item: Any, call: Any) -> Any:
        report = (yield).get_result()
        if report.when == "call" and report.passed:
            self.add(report, "passed")
        elif report.when == "call" and report.failed and call.excinfo:
            last = str(call.excinfo.traceback[-1].path)
            in_test = last == str(item.path) or "importlib" in last
            self.add(report, "error" if proves_nothing(call.excinfo.value, in_test) else "failed")
        elif not report.passed:
            self.add(report, "error")


def main() -> None:
    os.environ["PYTEST_DISABLE_PLUGIN_AUTOLOAD"] = "1"
    reporter = Reporter()
    pytest.main([*OPTIONS, *json.load(sys.stdin.buffer)], plugins=[reporter])
    with os.fdopen(3, "wb") as channel:
        channel.write(json.dumps(reporter.results).encode())


if __name__ == "__main__":
    main()

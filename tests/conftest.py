"""No test sees a key, a proxy, or the git settings and caches of whoever runs it."""

import os
import signal

import pytest

from tests.support.environment import FOREIGN, isolated

SLOW_FOLDERS = ("tests/published/", "tests/loop/", "tests/api/")


def pytest_collection_modifyitems(items):
    """Files that start many commands go first, so that parallel workers end together."""
    items.sort(key=lambda item: not item.nodeid.startswith(SLOW_FOLDERS))


@pytest.fixture(scope="session", autouse=True)
def isolated_environment(tmp_path_factory):
    signal.signal(signal.SIGINT, signal.default_int_handler)  # a background job inherits it as ignored
    with pytest.MonkeyPatch.context() as patch:
        for name in filter(FOREIGN.fullmatch, list(os.environ)):
            patch.delenv(name)
        for name, value in isolated(tmp_path_factory.mktemp("cache")).items():
            patch.setenv(name, value)
        yield

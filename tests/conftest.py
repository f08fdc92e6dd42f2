"""No test sees a key, a proxy, or the git settings and caches of whoever runs it."""

import os
import signal

import pytest

from tests.support.environment import FOREIGN, isolated


@pytest.fixture(scope="session", autouse=True)
def isolated_environment(tmp_path_factory):
    signal.signal(signal.SIGINT, signal.default_int_handler)  # a background job inherits it as ignored
    with pytest.MonkeyPatch.context() as patch:
        for name in filter(FOREIGN.fullmatch, list(os.environ)):
            patch.delenv(name)
        for name, value in isolated(tmp_path_factory.mktemp("cache")).items():
            patch.setenv(name, value)
        yield

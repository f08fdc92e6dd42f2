"""Ends a blocked call when the run is cancelled or its deadline passes."""

import threading
from collections.abc import Callable
from concurrent.futures import Future, wait

from .base import ModelOptions, Reply


def cancellable(work: Callable[[], Reply], options: ModelOptions) -> Reply:
    """A blocked socket cannot be interrupted, so it gets a thread that can be left behind."""
    result: Future[Reply] = Future()

    def run() -> None:
        try:
            result.set_result(work())
        except BaseException as error:
            result.set_exception(error)

    options.pause(0)
    threading.Thread(target=run, daemon=True).start()
    while wait([result], timeout=0.1).not_done:
        options.pause(0)
    return result.result()

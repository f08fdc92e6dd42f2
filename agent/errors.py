"""Failures that end in a message instead of a traceback."""

import errno
from typing import Literal

Stop = Literal["target", "rounds", "budget", "plateau", "review", "interrupted", "error"]


class AutoresearchError(Exception):
    """The run cannot go on. The message names the cause and, where there is one, the remedy."""

    exit_code = 1


class InputError(AutoresearchError):
    """Bad usage, or a bad goal, dataset, repository or journal."""

    exit_code = 2


class Stopped(Exception):
    """The run ends here, and can be resumed."""

    def __init__(self, stop: Stop, reason: str) -> None:
        super().__init__(reason)
        self.stop, self.reason = stop, reason


class UnusableReply(Exception):
    """A model's reply cannot be used. The message goes back to the model, with any test `output`."""

    def __init__(self, reason: str, output: str = "") -> None:
        super().__init__(reason)
        self.output = output


class EvaluationFailed(Exception):
    """An evaluation gave no measurement. `output` is what it printed, which may show its rows."""

    def __init__(self, reason: str, output: str = "") -> None:
        super().__init__(reason)
        self.reason = reason
        self.output = output


def sentence(text: str) -> str:
    """A quoted error with a full stop, unless it ends in one already."""
    text = text.rstrip()
    return text if text.endswith((".", "!", "?", "。")) else f"{text}."


def explain(error: BaseException) -> str:
    """A failure that ends a run, in words."""
    if isinstance(error, AutoresearchError):
        return str(error)
    if isinstance(error, EvaluationFailed):  # a patch's own failure ends only its attempt
        words = f"{sentence(error.reason)}\n{error.output[-3000:]}".strip()
        return f"The evaluator now fails on the kept code: {words}"
    if isinstance(error, OSError) and error.errno in (errno.ENOSPC, errno.EDQUOT, errno.EFBIG):
        return "The disk is full. Free some space, then add --resume."
    return f"{type(error).__name__}: {error}"

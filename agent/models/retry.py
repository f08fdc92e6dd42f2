"""The only retry layer: how long each kind of passing fault is waited out."""

from collections.abc import Callable
from typing import NamedTuple

import tenacity

from ..errors import AutoresearchError
from .base import ModelOptions, Reply

LONGEST_OUTAGE = 2 * 3600
BACKOFF = tenacity.wait_exponential(multiplier=0.5, max=60) + tenacity.wait_random(0, 0.25)


class Tries(NamedTuple):
    """Until a model has replied once, a fault is more likely a wrong setting than an outage."""

    before_first_reply: int
    afterwards: int


UNREACHABLE = Tries(3, 120)
BUSY = Tries(8, 120)
BROKEN = Tries(5, 10)  # few, since a broken reply may be charged for


class PassingFault(Exception):
    def __init__(self, reason: str, tries: Tries, retry_after: float | None = None) -> None:
        super().__init__(reason)
        self.tries = tries
        self.retry_after = retry_after


class Retrier:
    def __init__(self, options: ModelOptions) -> None:
        self.options = options
        self.has_replied = False

    def call(self, send: Callable[[], Reply]) -> Reply:
        retrying = tenacity.Retrying(
            retry=tenacity.retry_if_exception_type(PassingFault),
            wait=_wait,
            stop=self._should_stop,
            sleep=self.options.pause,
            before_sleep=self._announce,
            retry_error_callback=_give_up,
        )
        reply = retrying(send)
        self.has_replied = True
        return reply

    def _should_stop(self, state: tenacity.RetryCallState) -> bool:
        tries = _fault(state).tries
        allowed = tries.afterwards if self.has_replied else tries.before_first_reply
        return state.attempt_number >= allowed or state.idle_for + state.upcoming_sleep > LONGEST_OUTAGE

    def _announce(self, state: tenacity.RetryCallState) -> None:
        self.options.notify(f"{_fault(state)} Retrying in {state.upcoming_sleep:.1f} s.")


def _fault(state: tenacity.RetryCallState) -> PassingFault:
    fault = state.outcome and state.outcome.exception()
    assert isinstance(fault, PassingFault)
    return fault


def _wait(state: tenacity.RetryCallState) -> float:
    asked = _fault(state).retry_after
    return BACKOFF(state) if asked is None else asked


def _give_up(state: tenacity.RetryCallState) -> None:
    fault = _fault(state)
    asked = f" It asks for a wait of {fault.retry_after:.0f} s." if fault.retry_after else ""
    raise AutoresearchError(
        f"{fault}{asked} Gave up at try {state.attempt_number}. "
        "Check --model, --base-url and that the model is up, then go on with --resume."
    )

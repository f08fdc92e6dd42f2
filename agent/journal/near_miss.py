"""Which attempt's patch a later one starts from. The prompt and the round's entry both ask here."""

from collections.abc import Reversible
from itertools import takewhile

from .events import AttemptFinished

STUCK_AFTER = 3  # rounds without a keep


def near_miss(earlier: Reversible[AttemptFinished], round: int, attempt: int) -> AttemptFinished | None:
    """A gain that only a guard stopped is mended rather than written again, until that proves fruitless.

    `earlier` holds a track's attempts before `round`. Only the round's first attempt does the mending.
    """
    lately = list(takewhile(lambda one: one.round >= round - STUCK_AFTER, reversed(earlier)))
    stuck = round > STUCK_AFTER and not any(one.status == "keep" for one in lately)
    if attempt > 1 or stuck:
        return None
    since_keep = takewhile(lambda one: one.status != "keep", lately)
    return next(filter(_only_a_guard_stopped, since_keep), None)


def _only_a_guard_stopped(attempt: AttemptFinished) -> bool:
    """A reverted attempt has its files stored only where it gained."""
    broke_a_guard = attempt.verdict is not None and bool(attempt.verdict.broken_guards)
    return attempt.status == "revert" and bool(attempt.files) and broke_a_guard

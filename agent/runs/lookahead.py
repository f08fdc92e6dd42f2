"""Keeps every core busy in a replay, where all the code that will be measured is known from the start."""

import os
import threading
from concurrent.futures import ThreadPoolExecutor

from ..journal.state import AttemptRow, State
from ..judging.evaluation.results import Split
from ..judging.measurer import Measurer
from ..proposing.strategy import footing_on

MOST_AT_ONCE = 4  # each may need as much memory as the recorded run did


def measure_ahead(
    recorded: State, played: list[AttemptRow], measurers: dict[str, Measurer], cancelled: threading.Event
) -> None:
    """Only fills the measurers' stores. What fails here fails again, and is reported, when its turn comes."""

    def measure(track: str, name: str, split: Split) -> None:
        measurer, candidate = measurers[track], recorded.candidate(track, name)
        if not cancelled.is_set() and all(map(measurer.scope.owns, candidate.files)):
            measurer.measure(footing_on(candidate, recorded.lines(), measurer).parent_tree, split)

    scored = [row for row in played if row.track in measurers and row.value is not None]
    wanted: list[tuple[str, str, Split]] = [(row.track, row.id, "gate") for row in scored]
    for row in scored:
        track = recorded.tracks[row.track]
        tested = (track.line.kept.id, track.unproven and track.unproven.candidate)
        if row.id in tested and played[-1] == recorded.attempts[-1]:
            wanted.insert(len(wanted) // 2, (row.track, row.id, "test"))  # the queue ends with the rounds
    pool = ThreadPoolExecutor(min(os.cpu_count() or 1, MOST_AT_ONCE))
    for one in wanted:
        pool.submit(measure, *one)
    pool.shutdown(wait=False)

"""The comparison, as Markdown tables."""

import math
import statistics
from collections.abc import Iterable, Iterator, Sequence
from dataclasses import dataclass

from agent.errors import InputError
from benchmarks.head_to_head.curves import AXES, Curve, Point, Rates, beats
from benchmarks.head_to_head.recording import OURS
from benchmarks.head_to_head.tasks import TASKS

MARKS = (1, 3, 5, 10)  # calls
AGENT = "mini-swe-agent"
AGAINST = {"whole": "the peer's whole run", "first": "what the peer had spent when it first had that score"}


@dataclass(frozen=True)
class Match:
    """One run of this harness, and the best peer's run on that task."""

    ours: Curve
    peer: Curve

    @property
    def reached(self) -> Point | None:
        return self.ours.reaching(self.peer.final)

    def ratio(self, axis: str, against: str) -> float:
        """Where the peer's score was never reached, our whole run counts, which gives a lower bound."""
        theirs = self.peer.points[-1] if against == "whole" else self.peer.reaching(self.peer.final)
        assert theirs
        return (self.reached or self.ours.points[-1]).spent[axis] / theirs.spent[axis]


def matches(curves: Sequence[Curve]) -> Iterator[Match]:
    """Runs meet those of the same repeat, where there are any. A peer that gained nothing sets no mark.

    Of peers that tie, the one that cost least is the best.
    """
    for ours in (curve for curve in curves if curve.recording.system == OURS):
        task, repeat = ours.recording.task, ours.recording.repeat
        peers = [one for one in curves if one.recording.task == task and one.recording.system != OURS]
        twinned = {one.recording.system for one in peers if one.recording.repeat == repeat}
        peers = [
            one for one in peers if one.recording.repeat == repeat or one.recording.system not in twinned
        ]
        best = [one for one in peers if not any(beats(other.final, one.final) for other in peers)]
        peer = min(best, key=lambda one: one.points[-1].spent["cost"], default=None)
        if peer and peer.final > max(one.points[0].score.value for one in (ours, peer)):
            yield Match(ours, peer)


def markdown(curves: Sequence[Curve], rates: Rates) -> str:
    if len(models := {curve.recording.model for curve in curves}) > 1:
        raise InputError(f"The recordings mix models: {', '.join(sorted(models))}.")
    method = (
        f"The replies are from {min(models)}. Cost is at the list price of `{rates.prices}`. Time is the "
        f"system's own, plus {rates.first_token_seconds:g} s a call and a second for every "
        f"{rates.tokens_a_second:g} tokens of a reply. Scores are on unseen inputs, and higher is better."
    )
    head = ["Task", "System", "Start", *(f"Call {mark}" for mark in MARKS), "End", "Unproven", *AXES.values()]
    parts = ["# Results", method, "![Score against calls, cost and time](results.svg)"]
    parts += [
        _table(head, map(_run_row, curves)),
        "\n".join(line for one in curves for line in _remarks(one)),
    ]
    with_agent = [curve for curve in curves if curve.recording.system in (OURS, AGENT)]
    for peer, field in (("the best peer", curves), ("the coding agent", with_agent)):
        if found := list(matches(field)):
            parts += [f"## Reaching {peer}'s final score", _tally(found)]
            for against, words in AGAINST.items():
                parts += [f"What this harness spent to get there, divided by {words}:"]
                parts += [_ratios(found, against)]
    return "\n\n".join(filter(None, parts)) + "\n"


def _task(curve: Curve) -> str:
    recording = curve.recording
    repeat = f", run {recording.repeat}" if recording.repeat > 1 else ""
    return f"`{recording.task}`{' (held back)' if TASKS[recording.task].held_back else ''}{repeat}"


def _run_row(curve: Curve) -> list[str]:
    last = curve.points[-1]
    scores = [curve.points[min(mark, len(curve.points) - 1)].score for mark in (0, *MARKS)]
    return [
        *(_task(curve), curve.recording.system),
        *(f"{score.value:.4g}" for score in (*scores, last.score)),
        f"{last.unproven.value:.4g}" if last.unproven else "",
        *(f"{last.spent['calls']:.0f}", f"{last.spent['cost']:.2f}", f"{last.spent['seconds']:.0f}"),
    ]


def _remarks(curve: Curve) -> Iterator[str]:
    recording, score = curve.recording, curve.points[-1].score
    unfit = recording.versions[recording.calls[-1].held].unfit
    remarks = [
        recording.note,
        unfit and f"Its last code was unfit, so an earlier version counts. {unfit}",
        score.failure and f"Its code fails on the unseen inputs, so it scores as the start: {score.failure}.",
        f"Its code breaks the guards on {', '.join(score.broken_guards)}." if score.broken_guards else "",
    ]
    if any(remarks):
        yield f"- {_task(curve)}, {recording.system}: {' '.join(filter(None, remarks))}"


def _tally(found: Sequence[Match]) -> str:
    reached = sum(bool(match.reached) for match in found)
    above = sum(beats(match.ours.final, match.peer.final) for match in found)
    return (
        f"This harness reached it in {reached} of {len(found)} runs, and ended above it in {above}. A ratio "
        "below 1 favours this harness. `>` marks a lower bound, where the score was never reached."
    )


def _ratios(found: Sequence[Match], against: str) -> str:
    rows = [
        [
            *(
                _task(match.ours),
                match.peer.recording.system,
                f"{match.peer.final:.4g}",
                f"{match.ours.final:.4g}",
            ),
            *(f"{'' if match.reached else '> '}{match.ratio(axis, against):.2f}" for axis in AXES),
        ]
        for match in found
    ]
    columns = [[match.ratio(axis, against) for match in found] for axis in AXES]
    bound = "" if all(match.reached for match in found) else "> "
    summaries = {
        "Geometric mean": [f"{bound}{statistics.geometric_mean(column):.2f}" for column in columns],
        "Range": [f"{min(column):.2f} to {max(column):.2f}" for column in columns],
    }
    if len(found) > 1:
        spreads = [math.exp(statistics.stdev(map(math.log, column))) for column in columns]
        summaries["Geometric standard deviation"] = [f"{spread:.2f}" for spread in spreads]
    rows += [[name, "", "", "", *cells] for name, cells in summaries.items()]
    return _table(["Task", "Peer", "Its score", "Our score", "Calls", "Cost", "Time"], rows)


def _table(head: Sequence[str], rows: Iterable[Sequence[str]]) -> str:
    return "\n".join(f"| {' | '.join(row)} |" for row in (head, ["---"] * len(head), *rows))

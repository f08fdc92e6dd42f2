"""What the cases say: whether a gain is more than a reshuffle of which ones fail."""

import math
from dataclasses import replace
from itertools import pairwise
from operator import attrgetter

from ...goal.model import Track
from ..evaluation.results import Case, Measurement
from .evidence import Tally
from .formula import Formula, Mean, Runs, by_case
from .stats import mean, variance

MANY = 20  # so many results do not all repeat by chance
MINORITY = 0.5
ONE_SIDED = 0.1  # losses below this share of the gains are next to none
SHARED_NOISE = 5.0  # runs that vary this many times more than their cases explain move as a whole


def tally(formula: Formula, before: Runs, after: Runs, track: Track) -> Tally | None:
    """None where the sides have no case in common."""
    counted = formula if isinstance(formula, Mean) else Mean(lambda case: track.sign * bool(case.passed))
    changes = by_case(map(counted.differences, before, after))
    if not changes:
        return None
    gains = [track.sign * mean(one) for one in changes]
    won, lost = sum(gain for gain in gains if gain > 0), -sum(gain for gain in gains if gain < 0)
    return Tally(
        better=sum(gain > 0 for gain in gains),
        worse=sum(gain < 0 for gain in gains),
        error=formula.error(before, after),
        count=len(gains),
        one_sided=counted is formula and lost <= ONE_SIDED * won,
    )


def vanished(kept: Measurement, candidate: Measurement) -> list[Case]:
    """The kept code's cases that the candidate's run leaves out."""
    ids = {case.id for case in candidate.cases}
    gone = [case for case in kept.cases if case.id not in ids]
    return gone if len(gone) + len(ids) == len(kept.cases) else []


def completed(formula: Formula, kept: Measurement, run: Measurement, track: Track) -> Measurement:
    """`run`, with vanished cases as failures and no credit for a case that it no longer answers."""
    answered = {case.id: case for case in kept.cases if not case.raised}
    lapsed = {
        case.id: old
        for case in run.cases
        if (old := answered.get(case.id)) and (case.raised or case.prediction is None is not old.prediction)
    }
    gone = vanished(kept, run)
    if not (gone or lapsed):
        return run
    if isinstance(formula, Mean):

        def merit(case: Case) -> float:
            return math.inf if (value := formula.value(case)) is None else track.sign * value

        zero = Case(id="", score=0.0, values={track.metric: 0.0})
        worst = min(zero, *kept.cases, *run.cases, key=merit)
        failed = [replace(worst, id=case.id, passed=False) for case in gone]
        options = [[min(case, lapsed.get(case.id, case), key=merit) for case in run.cases]]
    else:
        failed = [replace(case, prediction=None, raised=True, passed=False) for case in gone]
        options = [list(run.cases), [lapsed.get(case.id, case) for case in run.cases]]
    scored = [(formula.figure(option + failed), option + failed) for option in options]
    figure, cases = min(scored, key=lambda one: track.sign * one[0])
    figure = kept.metrics[track.metric] + (figure - formula.figure(kept.cases))  # rounded as the kept one is
    return run.model_copy(update={"cases": tuple(cases), "metrics": run.metrics | {track.metric: figure}})


def unsteady(runs: Runs, formula: Formula | None) -> float:
    """The share of cases whose result differs from one run of the same code to the next."""
    result = formula.value if isinstance(formula, Mean) else attrgetter("score", "prediction")
    results = [{case.id: result(case) for case in run.cases} for run in runs if formula]
    differs = [old[key] != new[key] for old, new in pairwise(results) for key in old.keys() & new.keys()]
    return sum(differs) / max(len(differs), 1)


def noise(formula: Formula | None, runs: Runs, metric: str) -> float | None:
    """The variance of a run, where it comes from a minority of cases that each vary on their own.

    One run then holds many independent trials. Not so for a timer, whose cases all move together.
    """
    if not formula or len(runs) < 2 or any(len(run.cases) < MANY for run in runs):
        return None
    seen, share = variance([run.metrics[metric] for run in runs]), unsteady(runs, formula)
    if not 0 < share <= MINORITY:
        return None if share or seen else 0.0
    explained = mean([formula.error([old], [new]) ** 2 / 2 for old, new in pairwise(runs[:3])])
    return max(explained, seen) if seen <= SHARED_NOISE * explained else None

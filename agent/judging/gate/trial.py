"""Run the evaluator as often as the rule needs, and no more."""

import math
from collections.abc import Sequence
from dataclasses import dataclass
from fractions import Fraction
from itertools import takewhile

from ...goal.model import Track
from ..evaluation.results import Measurement
from ..metric import Metric
from . import cases, history, intervals, rule
from .evidence import Evidence, ParentStanding, Series
from .formula import Formula, Mean, recognise
from .runs import Measure as Measure
from .runs import Pairs, run, watched
from .stats import mean, same, variance, varies
from .verdict import Noise, Verdict

MAX_REPEATS = 32  # runs a side, where the goal sets no limit
NOISY_RUNS = 3  # of the baseline
COARSE_RUNS = 4
DOUBTFUL_RUNS = 6  # before it is concluded that whole runs move, which makes every verdict dearer
STALE_AFTER = 3  # verdicts in a row without a run of the kept code


@dataclass(frozen=True)
class Context:
    track: Track
    noise: Noise
    held_out: bool
    incumbent: Measurement  # the last keep's known figures
    best: dict[str, float]  # each guard's best kept value
    history: Sequence[Verdict]  # this track's earlier verdicts, oldest first
    ancestors: int = 0  # unproven candidates between the last keep and this one
    parent: Verdict | None = None  # of the unproven candidate that this one was written on
    train_gain: float | None = None  # signed, over the code that it was written on
    smaller: bool = False  # it has less code than the last keep
    aggregate: Metric | None = None


def calibrate(
    measure: Measure, track: Track, held_out: bool, aggregate: Metric | None = None
) -> tuple[Noise, Measurement]:
    """The baseline's noise, and its first measurement with each metric replaced by its mean."""
    runs = [run(measure, 0, track)]
    formula = recognise(track.metric, runs, aggregate=aggregate)
    while len(runs) < min(_baseline_runs(runs, formula, track), track.max_repeats or MAX_REPEATS):
        runs.append(run(measure, len(runs), track))
    values = {name: [one.metrics[name] for one in runs if name in one.metrics] for name in runs[0].metrics}
    means = {name: mean(series) for name, series in values.items()}
    variances = {name: variance(values[name]) for name in watched(track) if varies(values[name])}
    if by_case := cases.noise(formula, runs, track.metric):
        variances[track.metric] = by_case
    sd = math.sqrt(variances.get(track.metric, 0.0))
    shares = list(formula.shares(runs[0]).values()) if held_out and isinstance(formula, Mean) else [0.0]
    noise = Noise(
        runs=len(runs),
        sd=sd,
        detectable=max(track.min_delta, 2 * sd, 4 * (max(shares) - min(shares)) / len(shares)),
        means={name: means[name] for name in variances},
        variances=variances,
        by_case=bool(by_case),
    )
    return noise, runs[0].model_copy(update={"metrics": means})


def compare(kept: Measure, candidate: Measure, context: Context) -> Verdict:
    """The candidate, with all its unproven ancestors, against the last keep."""
    pairs = Pairs(kept, candidate, context.track, context.aggregate)
    while not rule.settled(evidence := _gather(pairs, context)):
        if not evidence.noisy and len(pairs.after) < rule.runs_to_confirm(evidence):
            pairs.run_candidate()
        elif len(pairs.before) < len(pairs.after):
            pairs.run_kept()
        else:
            pairs.run_both()
    changes = {
        name: intervals.change(
            name,
            pairs.before[one.start :],
            pairs.after[one.start : len(pairs.before)],
            pairs.formula_of(name),
        )
        for name, one in evidence.series.items()
    }
    return rule.decide(evidence.model_copy(update={"changes": changes}))


def _gather(pairs: Pairs, context: Context) -> Evidence:
    track, before, after, formula = context.track, pairs.before, pairs.after, pairs.formula
    most = track.max_repeats or MAX_REPEATS
    case_noise = history.case_noise(track.metric, context.noise, context.history) if formula else None
    if case_noise is None and len(after) >= NOISY_RUNS and not context.noise.sd:
        case_noise = cases.noise(formula, after, track.metric) or None
    series = {
        name: Series(
            prior=history.prior(
                name,
                context.incumbent.metrics.get(name, before[0].metrics[name]),
                context.noise,
                context.history,
            ),
            before=tuple(one.metrics[name] for one in before),
            after=tuple(one.metrics[name] for one in after),
            fresh_only=most > NOISY_RUNS and not (case_noise and name == track.metric),
        )
        for name in watched(track)
    }
    start = series[track.metric].start
    latest = context.history[::-1]
    since_gain = list(takewhile(lambda one: one.outcome != "keep" or not one.proven, latest))
    recent = [one.evidence for one in latest[:STALE_AFTER] if one.evidence]
    return Evidence(
        metric=track.metric,
        sign=track.sign,
        min_delta=track.min_delta,
        max_repeats=most,
        guards=track.guards,
        best=context.best,
        held_out=context.held_out,
        series=series,
        tally=cases.tally(formula, before[start:], after[start:], track) if formula else None,
        vanished=pairs.vanished if formula or pairs.unexplained_gaps else 0,
        noisy=any(one.noisy for one in series.values()) or cases.unsteady(after, formula) > 0,
        case_noise=case_noise,
        coarse=_coarse(after[0], formula, track),
        stale=sum(len(one.main.before) == 1 for one in recent) == STALE_AFTER,
        tries=sum(rule.came_near(one.evidence) for one in since_gain if one.evidence),
        trims=sum(one.outcome == "keep" for one in since_gain),
        ancestors=context.ancestors,
        line=_line(context.parent),
        train_gain=context.train_gain,
        smaller=context.smaller and track.prefer_less_code,
    )


def _line(parent: Verdict | None) -> ParentStanding | None:
    if not (parent and (evidence := parent.evidence)):
        return None
    return ParentStanding(
        gain=evidence.gain, error=rule.error(evidence), broke_guard=bool(parent.broken_guards)
    )


def _baseline_runs(runs: list[Measurement], formula: Formula | None, track: Track) -> int:
    unsteady = cases.unsteady(runs, formula)
    if len(runs) >= NOISY_RUNS and 0 < unsteady <= cases.MINORITY and len(runs[0].cases) >= cases.MANY:
        return NOISY_RUNS if cases.noise(formula, runs, track.metric) else DOUBTFUL_RUNS
    if unsteady or any(varies([one.metrics[name] for one in runs]) for name in watched(track)):
        return NOISY_RUNS
    return COARSE_RUNS if _coarse(runs[0], formula, track) else 2


def _coarse(result: Measurement, formula: Formula | None, track: Track) -> bool:
    """Whether the result is a round figure or a simple fraction, which a noisy evaluator can repeat."""
    value = result.metrics[track.metric]
    if formula and len(result.cases) >= cases.MANY:
        return False
    return same(value, float(f"{value:.4g}")) or same(value, float(Fraction(value).limit_denominator(2000)))

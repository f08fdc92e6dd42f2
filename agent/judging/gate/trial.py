"""Run the evaluator as often as the rule needs, and no more."""

import math
from collections.abc import Callable, Sequence
from dataclasses import dataclass
from fractions import Fraction

from ...errors import EvaluationFailed
from ...goal.model import Track
from ..evaluation.results import Measurement
from ..metric import Metric
from . import cases, history, intervals, repeats
from .evidence import Evidence, Series
from .rule import decide, settled
from .stats import critical, mean, same, variance, varies
from .verdict import Noise, Verdict

POOL_SIZE = 5  # earlier inconclusive patches that are stacked with a new one
MAX_REPEATS = 16  # runs a side, where the goal sets no limit
NOISY_RUNS = 8  # of the baseline
COARSE_RUNS = 4
MANY_CASES = 20  # so many results do not all repeat by chance
STALE_AFTER = 3  # verdicts in a row without a run of the parent
LARGEST = 1e100

Measure = Callable[[int], Measurement]  # runs one tree afresh, for this repeat


@dataclass(frozen=True)
class Context:
    track: Track
    noise: Noise
    held_out: bool
    incumbent: Measurement  # the parent's known result
    best: dict[str, float]  # each guard's best kept value
    history: Sequence[Verdict]  # this track's earlier verdicts, pooled ones included
    attempts: int
    ancestors: int = 0  # unproven candidates between the last keep and this one
    parent: Verdict | None = None  # of the unproven candidate that this one was written on
    train_gain: float | None = None  # signed, over the code that it was written on
    smaller: bool = False  # it has less code than the last keep
    aggregate: Metric | None = None
    pooled: int = 1  # patches that the candidate stacks


def calibrate(measure: Measure, track: Track, held_out: bool) -> tuple[Noise, Measurement]:
    """The baseline's noise, and its first measurement with each metric replaced by its mean."""
    measure = checked(measure, track)
    runs = [measure(0)]
    while len(runs) < min(_baseline_runs(runs, track), track.max_repeats or NOISY_RUNS):
        runs.append(measure(len(runs)))
    values = {name: [run.metrics[name] for run in runs if name in run.metrics] for name in runs[0].metrics}
    means = {name: mean(series) for name, series in values.items()}
    variances = {name: variance(values[name]) for name in _watched(track) if varies(values[name])}
    sd = math.sqrt(variances.get(track.metric, 0.0))
    noise = Noise(
        runs=len(runs),
        sd=sd,
        detectable=_detectable(sd, runs, track, held_out),
        means={name: means[name] for name in variances},
        variances=variances,
    )
    return noise, runs[0].model_copy(update={"metrics": means})


def compare(parent: Measure, candidate: Measure, context: Context) -> Verdict:
    parent, candidate = checked(parent, context.track), checked(candidate, context.track)
    before: list[Measurement] = []
    after = [candidate(0)]
    evidence = _gather(before, after, context)
    if after[0].cases and not context.incumbent.cases and not evidence.main.noisy and evidence.gain > 0:
        before.append(parent(0))
        evidence = _gather(before, after, context)
    while not settled(evidence):
        if not evidence.noisy and len(after) < min(repeats.MIN_PAIRS, evidence.max_repeats):
            after.append(candidate(len(after)))
        elif len(before) < len(after):
            before.append(parent(len(before)))
        elif len(after) % 2:  # the candidate's turn to go first, and its run alone may settle it
            after.append(candidate(len(after)))
        else:
            run_pair(parent, candidate, before, after)
        evidence = _gather(before, after, context)
    old, new = ([_gate_rows(run) for run in side] for side in (before or [context.incumbent], after))
    changes = {name: intervals.change(name, old, new) for name in evidence.series}
    return decide(evidence.model_copy(update={"changes": changes}))


def run_pair(
    parent: Measure, candidate: Measure, before: list[Measurement], after: list[Measurement]
) -> None:
    """Run both sides once more. They take turns to go first, which cancels drift and warm caches."""
    repeat = len(after)
    sides = [(parent, before), (candidate, after)]
    for measure, runs in reversed(sides) if repeat % 2 else sides:
        runs.append(measure(repeat))


def checked(measure: Measure, track: Track) -> Measure:
    """`measure`, failing where the metric or a guard has no usable value."""

    def run(repeat: int) -> Measurement:
        result = measure(repeat)
        for name in _watched(track):
            if name not in result.metrics:
                raise EvaluationFailed(f"the evaluator reported no `{name}`", result.output)
            if abs(result.metrics[name]) > LARGEST:
                raise EvaluationFailed(f"`{name}` is beyond ±{LARGEST:g}", result.output)
        return result

    return run


def _gather(before: list[Measurement], after: list[Measurement], context: Context) -> Evidence:
    track = context.track
    series = {
        name: Series(
            prior=history.prior(name, context.incumbent.metrics[name], context.noise, context.history),
            before=tuple(run.metrics[name] for run in before),
            after=tuple(run.metrics[name] for run in after),
        )
        for name in _watched(track)
    }
    earlier = [verdict.evidence for verdict in context.history if verdict.evidence]
    noisy = any(one.noisy for one in series.values())
    return Evidence(
        metric=track.metric,
        sign=track.sign,
        min_delta=track.min_delta,
        max_repeats=track.max_repeats or MAX_REPEATS,
        guards=track.guards,
        best=context.best,
        held_out=context.held_out,
        series=series,
        tally=cases.tally(before or [context.incumbent], after, track),
        noisy=noisy or _cases_vary(after, track),
        coarse=_coarse(after[0], track),
        stale=len(earlier) >= STALE_AFTER and not any(one.main.before for one in earlier[-STALE_AFTER:]),
        attempts=context.attempts,
        keeps=sum(verdict.outcome == "keep" for verdict in context.history),
        pooled=context.pooled,
        luck=cases.luck(earlier),
    )


def _watched(track: Track) -> list[str]:
    return list(dict.fromkeys([track.metric, *(guard.metric for guard in track.guards)]))


def _gate_rows(run: Measurement) -> Measurement:
    rows = tuple(case for case in run.cases if case.split == "gate")
    return run.model_copy(update={"cases": rows}) if rows else run


def _baseline_runs(runs: list[Measurement], track: Track) -> int:
    if _cases_vary(runs, track) or any(varies([run.metrics[n] for run in runs]) for n in _watched(track)):
        return NOISY_RUNS
    return COARSE_RUNS if _coarse(runs[0], track) else 2


def _cases_vary(runs: list[Measurement], track: Track) -> bool:
    return any(cases.tally(runs[:1], [run], track) for run in runs[1:])


def _coarse(run: Measurement, track: Track) -> bool:
    """Whether the result is a round figure or a simple fraction, which a noisy evaluator can repeat."""
    value = run.metrics[track.metric]
    if len(cases.shares(run, track.metric)) >= MANY_CASES:
        return False
    return same(value, float(f"{value:.4g}")) or same(value, float(Fraction(value).limit_denominator(2000)))


def _detectable(sd: float, runs: list[Measurement], track: Track, held_out: bool) -> float:
    pairs = track.max_repeats or MAX_REPEATS
    gains = [track.min_delta]
    if sd:
        t = critical(repeats.look_alpha(pairs), len(runs) - 1 + 2 * (pairs - 1))
        gains.append(sd * max(repeats.TARGET_SD, (t + 1) * math.sqrt(2 / pairs)))
    values = list(cases.shares(runs[0], track.metric).values())
    if held_out and values:
        gains.append(4 * (max(values) - min(values)) / len(values))  # four cases fixed, none broken
    return max(gains)

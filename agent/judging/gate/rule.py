"""The decision, as a pure function of the evidence."""

from typing import Literal, NamedTuple

from . import cases, guards, repeats
from .evidence import Evidence
from .stats import same
from .verdict import Verdict

RULE = 2
POOL_ALPHA = 0.02  # a noisy gain at this level is worth pooling


class Finding(NamedTuple):
    outcome: Literal["keep", "revert", "inconclusive"]
    words: str  # shown to the model, so never a figure
    settled: bool = True  # more runs would not help


KEEP = Finding("keep", "a real gain")
TIE = Finding("revert", "no change in the metric")
WORSE = Finding("revert", "the metric got worse")
SMALL = Finding("revert", "the gain is below Min delta")
NOISE = Finding("revert", "no gain beyond the noise between runs")
RESHUFFLE = Finding("revert", "no clear gain across cases")
PROMISING = Finding("inconclusive", "a small gain, not conclusive alone")


def decide(evidence: Evidence) -> Verdict:
    finding, broken = _judge(evidence)
    tally = evidence.tally
    return Verdict(
        outcome=finding.outcome,
        reason=f"{finding.words}: {_figures(evidence, broken)}",
        hint=finding.words,
        changes=evidence.changes,
        broken_guards=broken,
        better=tally.better if tally else 0,
        worse=tally.worse if tally else 0,
        runs=len(evidence.main.before) + evidence.repeats,
        noisy=evidence.noisy,
        rule=RULE,
        evidence=evidence,
    )


def settled(evidence: Evidence) -> bool:
    """Whether to stop running and decide."""
    paired = not evidence.noisy or len(evidence.main.before) == evidence.repeats
    if paired and evidence.noisy and evidence.repeats >= evidence.max_repeats:
        return True
    finding, _ = _judge(evidence)
    return finding.settled


def _judge(evidence: Evidence) -> tuple[Finding, tuple[str, ...]]:
    states = [(guard.metric, guards.check(guard, evidence)) for guard in evidence.guards]
    broken = tuple(dict.fromkeys(name for name, state in states if state == "broken"))
    finding = _noisy_gain(evidence) if evidence.main.noisy else _exact_gain(evidence)
    if broken and finding not in (TIE, WORSE):
        return Finding("revert", f"it breaks the guard on {', '.join(broken)}"), broken
    if finding.outcome == "keep":
        doubtful = any(state == "doubtful" for _, state in states)
        finding = finding._replace(settled=_confirmed(evidence) and not doubtful)
    return finding, broken


def _confirmed(evidence: Evidence) -> bool:
    """Whether a would-be keep has been run often enough to show any randomness."""
    needed = repeats.MIN_PAIRS if evidence.noisy or evidence.coarse else 2
    if evidence.repeats < min(needed, evidence.max_repeats):
        return False
    parent_runs = evidence.repeats if evidence.noisy else int(evidence.coarse and evidence.max_repeats > 1)
    return len(evidence.main.before) >= parent_runs


def _exact_gain(evidence: Evidence) -> Finding:
    if same(evidence.main.parent, evidence.main.candidate):
        return TIE
    if evidence.gain < 0:
        return WORSE
    if _too_small(evidence):
        return SMALL
    return _across_cases(evidence)


def _noisy_gain(evidence: Evidence) -> Finding:
    if not evidence.main.before:
        lost = evidence.repeats == 1 and repeats.clear_loss(evidence)
        return WORSE if lost else NOISE._replace(settled=False)
    if len(evidence.main.before) < evidence.repeats:
        finding = NOISE
    elif repeats.significant(evidence, repeats.look_alpha(evidence.max_repeats)):
        finding = SMALL if _too_small(evidence) else _across_cases(evidence)
    elif evidence.repeats > 1 and not _too_small(evidence) and repeats.significant(evidence, POOL_ALPHA):
        finding = PROMISING
    else:
        finding = NOISE
    return finding._replace(settled=repeats.hopeless(evidence))


def _too_small(evidence: Evidence) -> bool:
    least = evidence.main.parent + evidence.sign * evidence.min_delta
    return evidence.gain < evidence.min_delta and not same(evidence.main.candidate, least)


def _across_cases(evidence: Evidence) -> Finding:
    if cases.convincing(evidence):
        return KEEP
    return PROMISING if evidence.tally and evidence.tally.z >= cases.POOL_Z else RESHUFFLE


def _figures(evidence: Evidence, broken: tuple[str, ...]) -> str:
    parts = []
    for name in dict.fromkeys((evidence.metric, *broken)):
        series = evidence.series[name]
        parts.append(f"{name} {series.parent:.6g} to {series.candidate:.6g}")
        if name in broken and not same(evidence.best.get(name, series.parent), series.parent):
            parts[-1] += f" (best {evidence.best[name]:.6g})"
    if evidence.tally:
        parts.append(f"cases {evidence.tally.better} better, {evidence.tally.worse} worse")
    if evidence.pooled > 1:
        parts.append(f"{evidence.pooled} patches together")
    if evidence.max_repeats == 1:
        parts.append("not run again, as Max repeats is 1")
    elif evidence.noisy and evidence.repeats > 1:
        parts.append(f"mean of {evidence.repeats} runs")
    return "; ".join(parts)

"""The decision, as a pure function of the evidence."""

import math
from typing import Literal, NamedTuple

from . import guards, repeats
from .evidence import Evidence
from .stats import critical, same
from .verdict import Verdict

RULE = 2

# In standard errors:
CASE_BAR = 1.73  # a clear gain or loss across cases, such as three changed one way and none the other
LINE_BAR, DROPPED_BAR = 0.13, 0.25  # added for the logarithm of the tries in the line, and of those dropped
FAR_BEHIND = 3.0
LOOKS_GOOD = 1.5  # a step that needs no support from train
LINE_PACE = 0.4  # what each patch of a long line must add on average

TRIM_MARGIN = 1.5  # standard deviations of a run that less code must be shown not to cost
PAIRS_FOR_CASES = 8  # more runs than this seldom change what the cases say
MEMORISED = 8  # cases that the gain on train promised the gate, of which none came
LINE_PATIENCE = 8  # unproven patches, from which on the line must keep its pace


class Finding(NamedTuple):
    outcome: Literal["keep", "promising", "revert"]
    words: str  # shown to the model, so never a figure
    proven: bool = False


REAL = Finding("keep", "a real gain", proven=True)
LESS_CODE = Finding("keep", "as good a score with less code")
PROMISING = Finding("promising", "promising, but not proven yet")
TIE = Finding("revert", "no change in the metric")
WORSE = Finding("revert", "the metric got worse")
STEP_BACK = Finding("revert", "no better than the code that it was written on")
NOISE = Finding("revert", "no gain beyond the noise between runs")
RESHUFFLE = Finding("revert", "no clear gain across cases")
STALLED = Finding("revert", "the unproven patches add up to no clear gain, so they are dropped")
GAPS = Finding("revert", "the evaluator left out cases that it reported before")


def decide(evidence: Evidence) -> Verdict:
    finding, broken = _judge(evidence), _guards(evidence, "broken")
    if broken and finding.outcome != "revert":
        mendable = finding.outcome == "keep" and finding != LESS_CODE
        words = f"{'a gain, but ' if mendable else ''}it breaks the guard on {', '.join(broken)}"
        finding = Finding("promising" if mendable else "revert", words)
    if finding.outcome != "keep" and not broken and _stalled(evidence):
        finding = STALLED
    tally = evidence.tally
    gaps = "; cases that were left out count as failed" if tally and evidence.vanished else ""
    return Verdict(
        outcome=finding.outcome,
        reason=f"{finding.words}: {_figures(evidence, broken)}",
        hint=finding.words + gaps,
        changes=evidence.changes,
        broken_guards=broken,
        better=tally.better if tally else 0,
        worse=tally.worse if tally else 0,
        runs=len(evidence.main.before) + evidence.repeats - 1,
        noisy=evidence.noisy,
        proven=finding.proven,
        dead_end=finding == STALLED,
        rule=RULE,
        evidence=evidence,
    )


def settled(evidence: Evidence) -> bool:
    """Whether to stop running and decide."""
    series = evidence.main
    if evidence.noisy and len(series.before) < evidence.repeats:
        return False
    if evidence.noisy and evidence.repeats >= evidence.max_repeats:
        return True
    if _judge(evidence).outcome == "keep":
        if _guards(evidence, "broken"):
            return True
        rerun = len(series.before) > 1 or not evidence.coarse or evidence.max_repeats == 1
        return evidence.repeats >= runs_to_confirm(evidence) and rerun and not _guards(evidence, "doubtful")
    if not series.noisy or (evidence.vanished and not evidence.tally):
        return True
    if evidence.smaller and evidence.gain + 1.5 * repeats.error(evidence) > 0:
        return False
    if evidence.case_noise is not None:
        return evidence.repeats > 1 or evidence.case_z < _bar(evidence) - 0.5
    if evidence.repeats < 3 and evidence.held_out and (evidence.train_gain or 0) > 0:
        return False  # one slow run must not end a patch that gained on train
    if evidence.repeats == 1:
        return repeats.clear_loss(evidence)
    enough = len(series.differences) >= PAIRS_FOR_CASES and repeats.significant(evidence)
    return enough or repeats.hopeless(evidence)


def runs_to_confirm(evidence: Evidence) -> int:
    """How often a would-be keep is run, so that any randomness shows."""
    return min(3 if evidence.coarse else 2, evidence.max_repeats)


def error(evidence: Evidence) -> float:
    """The standard error of the gain."""
    return max(evidence.tally.error if evidence.tally else 0.0, repeats.error(evidence))


def came_near(evidence: Evidence) -> bool:
    """Whether an attempt had a chance to pass by luck."""
    return bool(evidence.tally and evidence.tally.error and evidence.case_z > -FAR_BEHIND)


def _guards(evidence: Evidence, state: guards.State) -> tuple[str, ...]:
    return tuple(dict.fromkeys(one.metric for one in evidence.guards if guards.check(one, evidence) == state))


def _judge(evidence: Evidence) -> Finding:
    series = evidence.main
    if evidence.vanished and not evidence.tally:
        return GAPS
    tie = same(series.kept, series.candidate)
    gained = repeats.significant(evidence) if series.noisy else evidence.gain > 0 and not tie
    large = evidence.gain >= evidence.min_delta or same(
        series.candidate, series.kept + evidence.sign * evidence.min_delta
    )
    if gained and large and (finding := _across_cases(evidence)):
        return finding
    if evidence.smaller and _no_worse(evidence, tie):
        return LESS_CODE
    if _worth_building_on(evidence):
        return (
            PROMISING if large or not gained else Finding("promising", "a gain, but below Min delta so far")
        )
    if tie and not series.noisy:
        return TIE
    if evidence.gain < -repeats.CLEAR_LOSS_SD * repeats.error(evidence):
        return WORSE
    if evidence.line and evidence.gain <= evidence.line.gain:
        return STEP_BACK
    return NOISE if series.noisy and not gained else RESHUFFLE


def _across_cases(evidence: Evidence) -> Finding | None:
    """The keep, if any, that a gain beyond the noise has earned."""
    tally = evidence.tally
    unproven = Finding("keep", f"a {'higher' if evidence.sign > 0 else 'lower'} figure")
    if tally is None or not tally.error:
        return REAL if evidence.main.noisy else unproven
    z = evidence.case_z
    if tally.one_sided:  # then a few large cases must not drown the many that agree
        z = max(z, (tally.better - tally.worse) / math.sqrt(tally.better + tally.worse or 1))
    if z >= _bar(evidence):
        return REAL if evidence.max_repeats > 1 else unproven
    return unproven if tally.one_sided and not tally.worse and not evidence.held_out else None


def _bar(evidence: Evidence) -> float:
    """Each try is another chance to pass by luck, and the line holds the luckier ones."""
    dropped = max(evidence.tries - evidence.ancestors, 0)
    return CASE_BAR + LINE_BAR * math.log1p(evidence.ancestors) + DROPPED_BAR * math.log1p(dropped)


def _stalled(evidence: Evidence) -> bool:
    """A long line of reshuffles would hide any later gain, and would ride along with it."""
    line, pace = evidence.line, LINE_PACE * math.sqrt(evidence.ancestors)
    if not line or evidence.ancestors < LINE_PATIENCE:
        return False
    return line.gain <= pace * line.error and evidence.gain <= pace * error(evidence)


def _no_worse(evidence: Evidence, tie: bool) -> bool:
    """Under noise the margin halves with each such keep, so that the score cannot slide."""
    if not evidence.main.noisy:
        return (tie or evidence.gain > 0) and (evidence.train_gain or 0) >= -1e-11 * abs(evidence.main.kept)
    spread, df = repeats.run_variance(evidence.main)
    margin = TRIM_MARGIN * math.sqrt(spread) / 2**evidence.trims
    return evidence.repeats > 2 and evidence.gain - critical(0.01, df) * repeats.error(evidence) > -margin


def _worth_building_on(evidence: Evidence) -> bool:
    """Train picks the line where it can: picking by the gate's own figures would bias the gate."""
    line, spread, train = evidence.line, error(evidence), evidence.train_gain
    step, step_error = evidence.gain, spread
    if line and not line.broke_guard:
        step -= line.gain
        step_error = math.sqrt(max(abs(spread**2 - line.error**2), spread**2 / (1 + evidence.ancestors)))
    if same(evidence.main.kept + step, evidence.main.kept):
        step = 0.0
    if evidence.main.noisy and evidence.case_noise is None:  # then one run on train is a coin toss
        return evidence.repeats > 1 and min(step, evidence.gain) > LOOKS_GOOD * repeats.error(evidence)
    if min(step / (step_error or 1e-300), evidence.gain / (spread or 1e-300)) < -CASE_BAR:
        return False
    if train is None or not evidence.held_out or not train:
        return step > 0
    promised = train / max(abs(evidence.main.kept), 1) * (evidence.tally.count if evidence.tally else 0)
    if not step and promised >= MEMORISED and not (line and line.broke_guard):
        return False
    return train > 0 or step > LOOKS_GOOD * step_error


def _figures(evidence: Evidence, broken: tuple[str, ...]) -> str:
    parts = []
    for name in dict.fromkeys((evidence.metric, *broken)):
        series = evidence.series[name]
        parts.append(f"{name} {series.kept:.6g} to {series.candidate:.6g}")
        if name in broken and not same(evidence.best.get(name, series.kept), series.kept):
            parts[-1] += f" (best {evidence.best[name]:.6g})"
    if evidence.tally and evidence.tally.better + evidence.tally.worse:
        parts.append(f"cases {evidence.tally.better} better, {evidence.tally.worse} worse")
    if evidence.vanished:
        parts.append(f"{evidence.vanished} left out, which count as failed")
    if evidence.ancestors:
        parts.append(f"{evidence.ancestors + 1} patches together")
    if evidence.max_repeats == 1:
        parts.append("not run again, as Max repeats is 1")
    elif evidence.main.noisy and len(evidence.main.differences) > 1:
        parts.append(f"mean of {len(evidence.main.differences)} runs")
    return "; ".join(parts)

"""Scripted evaluators for the gate's tests."""

import random
from itertools import cycle

from agent.goal.model import Track
from agent.judging.evaluation.results import Case, Measurement
from agent.judging.gate.rule import decide
from agent.judging.gate.trial import Context, calibrate, compare
from agent.judging.gate.verdict import Verdict


def goal(direction="maximize", **keys):
    return Track(metric="score", direction=direction, **keys)


def scores(*values, **others):
    """Gives these scores in turn, over and over. Another metric is a number or a function."""
    values = cycle(values)

    def run(repeat):
        metrics = {name: value() if callable(value) else value for name, value in others.items()}
        return Measurement(metrics={"score": next(values), **metrics})

    return run


def gaussian(centre, sd, seed):
    rng = random.Random(seed)
    return lambda repeat: Measurement(metrics={"score": rng.gauss(centre, sd)})


def rows(gate, train="", split="gate"):
    """One digit a row. The score is the mean of the `gate` rows."""
    cases = tuple(
        Case(id=str(row), split=name, score=int(digit), values={"score": int(digit)})
        for name, digits in ((split, gate), ("train", train))
        for row, digit in enumerate(digits)
    )
    return lambda repeat: Measurement(metrics={"score": sum(map(int, gate)) / len(gate)}, cases=cases)


def judge(parent, candidate, track=None, held_out=False, **known):
    """Calibrate and compare, and check that the verdict follows from its stored evidence."""
    track = track or goal()
    noise, incumbent = calibrate(parent, track, held_out)
    known = {"incumbent": incumbent, "best": incumbent.metrics, "history": [], "attempts": 1} | known
    verdict = compare(parent, candidate, Context(track=track, noise=noise, held_out=held_out, **known))
    assert decide(Verdict.model_validate_json(verdict.model_dump_json()).evidence) == verdict
    return verdict

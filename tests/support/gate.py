"""Scripted evaluators for the gate's tests."""

import random
from itertools import cycle

from agent.goal.model import Track
from agent.judging.evaluation.results import Case, Measurement
from agent.judging.gate.rule import decide
from agent.judging.gate.trial import Context, calibrate, compare
from agent.judging.gate.verdict import Verdict
from agent.judging.metric import named


def goal(direction="maximize", metric="score", **keys):
    return Track(metric=metric, direction=direction, **keys)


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


def rows(digits):
    """One digit a row. The score is their mean."""
    return listed([int(digit) for digit in digits])


def listed(values, figure=None, ids=None):
    """Cases with these scores. The metric is their mean, unless `figure` is given."""
    cases = tuple(
        Case(id=str(row), split="gate", score=value)
        for row, value in zip(ids or range(len(values)), values, strict=True)
    )
    figure = sum(values) / len(values) if figure is None else figure
    return lambda repeat: Measurement(metrics={"score": figure}, cases=cases)


def labelled(name, labels, predictions):
    cases = tuple(
        Case(id=str(row), score=float(label == said), label=label, prediction=said)
        for row, (label, said) in enumerate(zip(labels, predictions, strict=False))
    )
    figure = named(name).figure(labels[: len(cases)], predictions)
    return lambda repeat: Measurement(metrics={name: figure}, cases=cases)


def judge(kept, candidate, track=None, held_out=False, **known):
    """Calibrate and compare, and check that the verdict follows from its stored evidence."""
    track = track or goal()
    noise, incumbent = calibrate(kept, track, held_out)
    known = {"incumbent": incumbent, "best": incumbent.metrics, "history": []} | known
    verdict = compare(kept, candidate, Context(track=track, noise=noise, held_out=held_out, **known))
    assert decide(Verdict.model_validate_json(verdict.model_dump_json()).evidence) == verdict
    return verdict

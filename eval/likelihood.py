"""The two likelihoods that the ceilings weigh evidence with, up to a constant."""

from math import exp


def chance(happened: bool, probability: float) -> float:
    return probability if happened else 1 - probability


def bell(value: float, mean: float, sd: float) -> float:
    return exp(-0.5 * ((value - mean) / sd) ** 2)

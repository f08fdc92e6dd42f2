"""A recording's score against its calls, cost and time."""

import math
from dataclasses import dataclass

from agent.errors import InputError
from agent.models.base import ModelOptions, Usage
from agent.models.prices import price_of
from benchmarks.head_to_head.judge import Score
from benchmarks.head_to_head.recording import Recording
from benchmarks.head_to_head.tokens import Tokens

AXES = {"calls": "Calls", "cost": "Cost (USD)", "seconds": "Time (s)"}


def beats(score: float, other: float) -> bool:
    """Two systems that found the same answer can differ in the last digits, and that is a tie."""
    return score > other and not math.isclose(score, other)


@dataclass(frozen=True)
class Rates:
    prices: str = "anthropic/claude-sonnet-4-5"
    first_token_seconds: float = 2.0
    tokens_a_second: float = 60.0

    def cost(self, tokens: Tokens) -> float:
        usage = Usage(
            input_tokens=tokens.fresh + tokens.cached,
            cached_tokens=tokens.cached,
            output_tokens=tokens.output,
        )
        if (price := price_of(self.prices, usage, ModelOptions())) is None:
            raise InputError(f"The price list has no {self.prices}.")
        return price

    def latency(self, tokens: Tokens) -> float:
        return self.first_token_seconds + tokens.output / self.tokens_a_second


@dataclass(frozen=True)
class Point:
    spent: dict[str, float]  # on each of the AXES
    score: Score
    unproven: Score | None = None


@dataclass(frozen=True)
class Curve:
    recording: Recording
    points: list[Point]  # the start, then one for each call

    @property
    def final(self) -> float:
        return self.points[-1].score.value

    def reaching(self, value: float) -> Point | None:
        return next((point for point in self.points if not beats(value, point.score.value)), None)


def curve_of(recording: Recording, rates: Rates) -> Curve:
    """Where the code in hand is unfit, the system would hand over the last that was fit."""
    if not recording.finished:
        raise InputError(f"{recording.name} did not finish. Remove it, or record it again.")
    score = recording.versions[0].score
    if not (score and recording.scored):
        raise InputError(f"{recording.name} has no scores yet. Run `score` first.")
    points = [Point(dict.fromkeys(AXES, 0.0), score)]
    cost, seconds = 0.0, recording.start_seconds
    for number, call in enumerate(recording.calls, 1):
        cost += rates.cost(call.tokens)
        seconds += rates.latency(call.tokens) + call.own_seconds
        score = recording.versions[call.held].score or score
        unproven = None if call.unproven is None else recording.versions[call.unproven].score
        points.append(Point({"calls": number, "cost": cost, "seconds": seconds}, score, unproven))
    return Curve(recording, points)

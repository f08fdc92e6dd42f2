"""A replayed run as a curve: the test score of its best so far, against what it has spent."""

from collections.abc import Callable

from pydantic import BaseModel

from benchmarks.head_to_head.endpoint import Call
from benchmarks.head_to_head.recording import Run
from benchmarks.head_to_head.trial import Trial

TOKENIZER = "o200k_base"
COSTS = ("calls", "tokens", "seconds")


class Point(BaseModel):
    """Costs are running totals."""

    calls: int = 0
    tokens: int = 0  # prompts and replies
    reply_tokens: int = 0
    seconds: float = 0.0
    score: float


class Curve(Run):
    model: str
    metric: str
    latency: float
    concurrency: int  # the most calls that were ever open at once
    changed_prompts: list[int]
    seconds: float  # from launch to exit
    final_metrics: dict[str, float]
    broken_guards: list[str]  # by the final choice, on the test split
    points: list[Point]  # the baseline, then one for each call

    @property
    def total(self) -> Point:
        return self.points[-1].model_copy(update={"seconds": self.seconds})

    def first_at(self, score: float) -> Point | None:
        return next((point for point in self.points if point.score >= score), None)


def trace(trial: Trial, baseline: str, score: Callable[[str], float]) -> list[Point]:
    """A call's time is that of the choice it led to, or else that of its reply."""
    bests = {best.call: best for best in trial.bests}
    points = [Point(score=score(baseline))]
    for number, call in enumerate(trial.calls, 1):
        last, best = points[-1], bests.get(number)
        prompt_tokens, reply_tokens = count_tokens(call)
        points.append(
            Point(
                calls=number,
                tokens=last.tokens + prompt_tokens + reply_tokens,
                reply_tokens=last.reply_tokens + reply_tokens,
                seconds=round((best.time if best else call.answered) - trial.started, 2),
                score=score(best.code) if best else last.score,
            )
        )
    return points


def count_tokens(call: Call) -> tuple[int, int]:
    import bpe_openai  # type: ignore[import-untyped]

    encoding = bpe_openai.get_encoding(TOKENIZER)
    texts = [call.request.system, *(message.content for message in call.request.messages), call.reply]
    *prompt, reply = (len(encoding.encode(text, disallowed_special=())) for text in texts)
    return sum(prompt), reply

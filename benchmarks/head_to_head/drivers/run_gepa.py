"""GEPA's `optimize_anything` in its generalisation mode: a score and feedback for each row."""
# mypy: disable-error-code="import-not-found"

import time
from functools import cache
from typing import Any

from gepa.optimize_anything import EngineConfig, GEPAConfig, ReflectionConfig, optimize_anything
from rig import JOB, note_best, post


class Reflector:
    """The model as a plain callable, which spares GEPA the seconds that litellm takes to import."""

    calls = 0

    def __call__(self, prompt: str | list[dict[str, str]]) -> str:
        messages = [{"role": "user", "content": prompt}] if isinstance(prompt, str) else prompt
        reply = post("chat/completions", model=JOB["model"], messages=messages)
        self.calls += 1
        return str(reply["choices"][0]["message"]["content"])

    def on_valset_evaluated(self, event: dict[str, Any]) -> None:
        if event["is_best_program"] and self.calls:
            (code,) = event["candidate"].values()
            note_best(self.calls, time.time(), code)


@cache
def measure(code: str, split: str) -> Any:
    return post("evaluate", code=code, split=split)


def evaluate_row(code: str, split: str, row: str) -> tuple[float, dict[str, Any]]:
    result = measure(code, split)
    if "error" in result:
        return 0.0, {"error": result["error"]}
    case = result["cases"][row]
    return case["score"], case if split == "train" else {}


def evaluate(pairs: list[tuple[str, tuple[str, str]]]) -> list[tuple[float, dict[str, Any]]]:
    return [evaluate_row(code, *example) for code, example in pairs]


def examples(split: str) -> list[tuple[str, str]]:
    return [(split, row) for row in measure(JOB["code"], split)["cases"]]


def main() -> None:
    reflector = Reflector()
    config = GEPAConfig(
        engine=EngineConfig(seed=JOB["seed"], max_candidate_proposals=JOB["budget"]),
        reflection=ReflectionConfig(reflection_lm=reflector, reflection_minibatch_size=JOB["rows_shown"]),
        callbacks=[reflector],
    )
    optimize_anything(
        JOB["code"],
        batch_evaluator=evaluate,
        dataset=examples("train"),
        valset=examples("gate"),
        objective=JOB["text"],
        config=config,
    )


if __name__ == "__main__":
    main()

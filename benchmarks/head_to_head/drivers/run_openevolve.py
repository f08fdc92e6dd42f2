"""OpenEvolve, with the gate split as its fitness and failing train rows as its artifacts.

OpenEvolve also loads this file as its evaluator.
"""
# mypy: disable-error-code="import-not-found"

import asyncio
import json
import multiprocessing
import os
import random
import uuid
from contextlib import suppress
from pathlib import Path

from openevolve.config import Config
from openevolve.controller import EvolutionFailedError, OpenEvolve
from openevolve.evaluation_result import EvaluationResult
from rig import JOB, note_best, post

WEEK = 7 * 24 * 3600


def evaluate(path: str) -> EvaluationResult:
    code = Path(path).read_text(encoding="utf-8")
    train = post("evaluate", code=code, split="train")
    gate = train if "error" in train else post("evaluate", code=code, split="gate")
    if "error" in gate:
        return EvaluationResult({"combined_score": 0.0}, {"error": gate["error"]})
    artifacts = {"failing train rows by tag": json.dumps(train["tags"], ensure_ascii=False)}
    for number, row in enumerate(train["sample"], 1):  # one artifact each, so that none is cut short
        artifacts[f"failing row {number}"] = "\n".join(f"{k}: {v}" for k, v in train["cases"][row].items())
    return EvaluationResult({"combined_score": gate["score"], **gate["metrics"]}, artifacts)


def seed_process(role: str) -> None:
    """OpenEvolve's own seed misses its workers, and its program ids, which order the sets it samples."""
    random.seed(f"{role} {JOB['seed']}")
    ids = random.Random(f"{role} ids {JOB['seed']}")
    uuid.uuid4 = lambda: uuid.UUID(int=ids.getrandbits(128), version=4)


def configure() -> Config:
    return Config.from_dict(
        {
            "max_iterations": JOB["budget"],
            "random_seed": JOB["seed"],
            "language": "python",
            "max_code_length": 200_000,
            "checkpoint_on_improvement": True,
            "llm": {"api_base": JOB["url"], "primary_model": JOB["model"], "timeout": WEEK, "retries": 0},
            "prompt": {"system_message": JOB["text"]},
            "database": {"random_seed": JOB["seed"], "num_islands": 1},
            "evaluator": {"cascade_evaluation": False, "timeout": WEEK},  # the benchmark's limit applies
        }
    )


def main() -> None:
    multiprocessing.set_start_method("fork")
    seed_process("controller")
    os.register_at_fork(after_in_child=lambda: seed_process("worker"))
    Path("start.py").write_text(JOB["code"], encoding="utf-8")
    with suppress(EvolutionFailedError):  # no reply was usable: a result, not a fault
        asyncio.run(OpenEvolve("start.py", __file__, configure(), "out").run())
    for checkpoint in Path("out/checkpoints").glob("*"):
        best = json.loads((checkpoint / "best_program_info.json").read_bytes())
        if best["iteration"] == best["current_iteration"]:
            code = (checkpoint / "best_program.py").read_text(encoding="utf-8")
            note_best(best["iteration"], best["saved_at"], code)


if __name__ == "__main__":
    main()

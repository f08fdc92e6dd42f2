"""AdaEvolve with its default search. It loads this same file as its evaluator."""

from pathlib import Path

from job import JOB, PATIENCE, act
from skydiscover.api import run_discovery
from skydiscover.config import Config
from skydiscover.evaluation.evaluation_result import EvaluationResult


def evaluate(path):
    result = act(code=Path(path).read_text(encoding="utf-8"))
    return EvaluationResult(metrics=result["metrics"], artifacts={"feedback": result["feedback"]})


if __name__ == "__main__":
    model = {"name": JOB["model"], "api_base": JOB["url"], "api_key": "not-a-key"}
    config = {
        "language": "python",
        "random_seed": JOB["seed"],
        "llm": {"models": [model], "api_base": JOB["url"], "timeout": PATIENCE, "retries": 0},
        "prompt": {"system_message": JOB["task"], "suggest_simplification_after_chars": None},
        "search": {"type": "adaevolve", "database": {"random_seed": JOB["seed"]}},
        "evaluator": {"cascade_evaluation": False},
    }
    Path("seed.py").write_text(JOB["code"], encoding="utf-8")
    run_discovery("seed.py", __file__, Config.from_dict(config), JOB["calls"], "output", cleanup=False)

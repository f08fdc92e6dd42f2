import math
import random

import pytest
from sklearn import metrics

from agent.errors import EvaluationFailed, InputError
from agent.goal.model import Guard
from agent.judging.evaluation.profiling import run_profile

RNG = random.Random(0)
ROWS = [{"text": f"row {n}", "team": n % 30, "label": int(RNG.random() < 0.3)} for n in range(150)]
TABLE = "text,team,label\n" + "".join("{text},{team},{label}\n".format(**row) for row in ROWS)
ODD = "def predict(row):\n    print('saw', row['text'])\n    return int(row['team']) % 2\n"


def test_named_metrics_and_guards_are_scikit_learns_on_a_tables_text(task):
    task.start({"rows.csv": TABLE, "model.py": ODD})
    guards = (
        Guard(metric="recall", direction="maximize", bound=0),
        Guard(metric="accuracy", direction="maximize", bound=0),
    )
    evaluator = task.open(dataset=("rows.csv",), metric="macro_f1", guards=guards)
    found = evaluator.measure(task.job(), "gate", 0)
    rows = evaluator.splits.rows["gate"].whole
    answers = [int(row["label"]) for row in rows], [int(row["team"]) % 2 for row in rows]
    assert found.metrics == pytest.approx(
        {
            "macro_f1": metrics.f1_score(*answers, average="macro"),
            "recall": metrics.recall_score(*answers),
            "accuracy": metrics.accuracy_score(*answers),
        }
    )
    assert evaluator.aggregate.figures(found.cases, [range(len(rows))]) == [found.metrics["macro_f1"]]
    assert (found.rows, found.output) == (len(rows), "")
    assert "saw row" in evaluator.measure(task.job(), "train", 0).output

    for metric, direction, sign in (("rmse", "minimize", 1), ("r2", "maximize", -1)):
        found = task.open(dataset=("rows.csv",), metric=metric, direction=direction).measure(
            task.job(), "gate", 0
        )
        assert [case.score for case in found.cases] == [
            sign * abs(a - b) for a, b in zip(*answers, strict=True)
        ]


@pytest.mark.parametrize(
    ("keys", "message"),
    [
        ({"metric": "bleu"}, "no built-in metric named 'bleu'"),
        ({"guards": (Guard(metric="bleu", direction="maximize", bound=0),)}, "named 'bleu'"),
        ({"metric": "rmse"}, "a metric to minimize"),
        ({"metric": "r2", "labels": ("text",)}, "needs labels that are numbers"),
    ],
)
def test_a_metric_that_cannot_be_meant_is_refused(task, keys, message):
    with pytest.raises(InputError, match=message):
        task.write({"rows.jsonl": ROWS}).open(**keys)


def test_an_aggregate_gives_the_metric_and_its_resamples(task):
    source = """
        def lift(rows, predictions):
            hits = [row["label"] for row, said in zip(rows, predictions) if said]
            return {"lift": sum(hits) / len(hits), "picked": len(hits)}
    """
    task.start({"rows.jsonl": ROWS, "model.py": ODD, "score.py": source})
    evaluator = task.open(metric="lift", aggregate="score.py:lift")
    found = evaluator.measure(task.job(score="def lift(*_): return 9"), "gate", 0)
    hits = [row["label"] for row in evaluator.splits.rows["gate"].whole if row["team"] % 2]
    assert found.metrics == {"lift": sum(hits) / len(hits), "picked": len(hits)}
    hit, unpicked = (
        next(n for n, case in enumerate(found.cases) if case.label and case.prediction == said)
        for said in (1, 0)
    )
    whole, undefined = evaluator.aggregate.figures(found.cases, [[hit, hit], [unpicked]])
    assert whole == 1 and math.isnan(undefined)
    with pytest.raises(EvaluationFailed, match="no finite lift") as caught:
        evaluator.measure(task.job("def predict(row): return 0"), "gate", 0)
    assert "ZeroDivisionError" in caught.value.output


REMEMBERS = """
    import os

    TEAMS = {}

    def fit(rows):
        assert not os.path.exists("left")
        open("left", "w").close()
        TEAMS.update((row["team"], row["label"]) for row in rows)

    def predict(row):
        assert "label" not in row
        return [row["team"] in TEAMS, len(TEAMS)]
"""


def test_a_fit_never_sees_the_group_that_it_is_asked_about(task):
    scorer = "def score(row, said): return {'accuracy': said[0], 'teams': said[1]}"
    task.start({"rows.jsonl": ROWS, "model.py": REMEMBERS, "score.py": scorer})
    evaluator = task.open(fit="model.py:fit", group="team", scorer="score.py:score")
    teams = len({row["team"] for row in evaluator.splits.rows["train"].whole})
    train = evaluator.measure(task.job(), "train", 0)
    assert (train.metrics["accuracy"], train.rows) == (0, evaluator.card.sizes["train"])
    assert teams / 2 < train.metrics["teams"] < teams
    assert evaluator.measure(task.job(), "gate", 0).metrics == {"accuracy": 0, "teams": teams}


def test_a_costly_function_is_screened_and_no_row_is_paid_for_twice(task):
    evaluator = task.start(
        {"rows.jsonl": ROWS, "model.py": ODD.replace("'saw', row['text']", "end='saw '")}
    ).open(network=True)
    size, asked = evaluator.card.sizes["train"], []
    stopped = evaluator.measure(task.job(), "train", 0, lambda first: False)
    assert stopped.partial and stopped.rows == stopped.output.count("saw") < size / 2
    whole = evaluator.measure(task.job(), "train", 0, lambda first: not asked.append(first))
    assert (whole.partial, whole.rows, whole.output.count("saw")) == (False, size, size)
    assert asked[0].cases == stopped.cases
    assert whole.cases == evaluator.measure(task.job(), "train", 0).cases
    assert not task.open().measure(task.job(), "train", 0, lambda first: False).partial


def test_a_profile_counts_the_projects_calls_on_the_rows_asked_for(task):
    files = {"model.py": "from pkg.deep import work\ndef predict(row): return work()\n"}
    evaluator = task.start(
        files | {"rows.jsonl": ROWS, "pkg/deep.py": "import json\ndef work(): return json.dumps(1)"}
    ).open()
    for ids, calls in (([], evaluator.card.sizes["train"]), (evaluator.splits.rows["train"].ids[:3], 3)):
        found = run_profile(evaluator, task.executor, task.job(), frozenset(ids))
        functions = {
            (one.file, one.line, one.function, one.calls) for one in found if one.function != "<module>"
        }
        assert functions == {("model.py", 2, "predict", calls), ("pkg/deep.py", 2, "work", calls)}

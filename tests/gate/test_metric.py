import random

import pytest
from scipy import stats
from sklearn import metrics

from agent.errors import InputError
from agent.judging.metric import METRICS, named

rng = random.Random(0)
BINARY, GUESSES = rng.choices([0, 1], k=60), rng.choices([0, 1], k=60)
WORDS, OTHER_WORDS = rng.choices("abc", k=60), rng.choices("abcd", k=60)
NUMBERS, CHANCES = [rng.gauss(0, 1) for _ in range(60)], [rng.random() for _ in range(60)]


@pytest.mark.parametrize(
    ("name", "labels", "said", "expected"),
    [
        ("Accuracy", WORDS, OTHER_WORDS, metrics.accuracy_score),
        ("balanced accuracy", BINARY, GUESSES, metrics.balanced_accuracy_score),
        ("F1-score", BINARY, GUESSES, metrics.f1_score),
        ("precision", BINARY, GUESSES, metrics.precision_score),
        ("val_recall", BINARY, GUESSES, metrics.recall_score),
        ("Macro-F1", WORDS, OTHER_WORDS, lambda a, b: metrics.f1_score(a, b, average="macro")),
        ("f1_weighted", WORDS, OTHER_WORDS, lambda a, b: metrics.f1_score(a, b, average="weighted")),
        ("MCC", BINARY, GUESSES, metrics.matthews_corrcoef),
        ("AUC", BINARY, NUMBERS, metrics.roc_auc_score),
        ("PR-AUC", BINARY, NUMBERS, metrics.average_precision_score),
        ("logloss", BINARY, CHANCES, metrics.log_loss),
        ("RMSE", NUMBERS, CHANCES, metrics.root_mean_squared_error),
        ("mean absolute error", NUMBERS, CHANCES, metrics.mean_absolute_error),
        ("R^2", NUMBERS, CHANCES, metrics.r2_score),
        ("Spearman's rho", NUMBERS, CHANCES, lambda a, b: stats.spearmanr(a, b).statistic),
        ("kendall_tau", NUMBERS, CHANCES, lambda a, b: stats.kendalltau(a, b).statistic),
    ],
)
def test_names_mean_what_the_libraries_mean(name, labels, said, expected):
    assert named(name).figure(labels, said) == pytest.approx(expected(labels, said))
    assert named(name).figure([str(label) for label in labels], said) == pytest.approx(expected(labels, said))


@pytest.mark.parametrize("name", ["bleu_score", "score", "", "top_5_accuracy"])
def test_other_names_are_unknown(name):
    assert named(name) is None


@pytest.mark.parametrize(
    ("name", "labels", "advice"),
    [
        ("f1", WORDS, "macro_f1"),
        ("rmse", WORDS, "numbers"),
        ("macro_f1", NUMBERS, "one class"),
        ("roc_auc", [1, 1], "two classes"),
    ],
)
def test_a_metric_that_does_not_fit_the_labels_says_why(name, labels, advice):
    with pytest.raises(InputError, match=advice):
        named(name).figure(labels, labels)


@pytest.mark.parametrize("metric", METRICS.values(), ids=METRICS)
def test_no_answer_is_never_better_than_a_wrong_one(metric):
    if metric.kind in ("error", "correlation"):
        labels, said = CHANCES, sorted(CHANCES)
    elif metric.kind == "classes":
        labels, said = WORDS, sorted(WORDS)
    else:
        labels, said = BINARY, GUESSES if metric.predicts_classes else CHANCES
    sign = 1 if metric.direction == "maximize" else -1
    wrong = [abs(a - b) > 0.5 if isinstance(b, float) else a != b for a, b in zip(labels, said, strict=True)]
    for junk in (None, float("nan"), [], "unsure" if labels is not WORDS else 7):
        partial = [junk if is_wrong else one for is_wrong, one in zip(wrong, said, strict=True)]
        assert sign * metric.figure(labels, partial) <= sign * metric.figure(labels, said) + 1e-12

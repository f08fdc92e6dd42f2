"""Metrics by name, as scikit-learn and SciPy compute them.

A prediction that is missing or of the wrong type counts as the worst answer, so that it never helps.
"""

import json
import math
import re
import warnings
from collections.abc import Callable, Sequence
from dataclasses import dataclass, field
from typing import Any, Literal, Protocol

from ..errors import InputError
from ..goal.model import Direction
from .evaluation.results import Case

Draws = Sequence[Sequence[int]]
Kind = Literal["match", "classes", "yes or no", "ranking", "probability", "error", "correlation"]
Scorer = Callable[[Any], float]  # of the rows at these indices

LARGEST = 1e40  # beyond this, squares and their sums overflow
YES_OR_NO = [("0", "1"), ("-1", "1"), ("no", "yes"), ("n", "y"), ("negative", "positive"), ("neg", "pos")]


class Metric(Protocol):
    def figures(self, cases: Sequence[Case], draws: Draws) -> list[float]:
        """The figure for each list of indices into `cases`; NaN where a draw has none."""


@dataclass(frozen=True)
class NamedMetric:
    name: str
    direction: Direction
    kind: Kind
    function: str = ""  # in sklearn.metrics, or in scipy.stats for a correlation
    options: dict[str, Any] = field(default_factory=dict)

    @property
    def predicts_classes(self) -> bool:
        """Whether a prediction is right or wrong, rather than a quantity."""
        return self.kind in ("match", "classes", "yes or no")

    def check(self, labels: Sequence[Any]) -> None:
        """Raises InputError unless the metric fits these labels."""
        if self.kind in ("error", "correlation"):
            for label in labels:
                if _number(label, from_text=True) is None:
                    raise InputError(f"{self.name} needs labels that are numbers, and {label!r:.60} is not.")
        elif self.kind != "match":
            self._check_classes(labels)

    def _check_classes(self, labels: Sequence[Any]) -> None:
        for label in labels:
            if not isinstance(label, str | int | float) or (isinstance(label, float) and label % 1):
                raise InputError(f"{self.name} needs one class as each label, and {label!r:.60} is not.")
        classes = {_class(label) for label in labels}
        if self.kind == "yes or no" and _positive(classes) is None:
            raise InputError(
                f"{self.name} needs yes-or-no labels, such as 1 and 0, and these are {_listed(classes)}. "
                f"Use macro_{self.name} to average over the classes, or relabel the class to find as 1."
            )
        if self.name == "average_precision" and _positive(classes) is None:
            raise InputError(f"{self.name} needs labels such as 1 and 0, and these are {_listed(classes)}.")
        if self.kind == "ranking" and len(classes) != 2:
            raise InputError(f"{self.name} needs two classes in every split, and found {_listed(classes)}.")

    def figure(self, labels: Sequence[Any], predictions: Sequence[Any]) -> float:
        """Pass None for a prediction that raised."""
        self.check(labels)
        [value] = self._figures(labels, predictions, [range(len(labels))])
        if not math.isfinite(value):
            raise InputError(f"{self.name} cannot be computed on {len(labels)} rows. Add more rows.")
        return value

    def figures(self, cases: Sequence[Case], draws: Draws) -> list[float]:
        predictions = [None if case.raised else case.prediction for case in cases]
        return self._figures([case.label for case in cases], predictions, draws)

    def _figures(self, labels: Sequence[Any], predictions: Sequence[Any], draws: Draws) -> list[float]:
        if self.kind == "match":
            right = [_class(a) == _class(b) for a, b in zip(labels, predictions, strict=True)]
            return [sum(right[row] for row in draw) / len(draw) for draw in draws]
        import numpy as np

        if self.predicts_classes:
            score = self._class_scorer(labels, predictions)
        elif self.kind in ("ranking", "probability"):
            score = self._confidence_scorer(labels, predictions)
        else:
            score = self._number_scorer(labels, predictions)
        with warnings.catch_warnings(action="ignore"):  # about classes that a draw lacks
            return [float(score(np.asarray(draw))) for draw in draws]

    def _call(self, truth: Any, said: Any, **options: Any) -> float:
        from sklearn import metrics

        return float(getattr(metrics, self.function)(truth, said, **self.options, **options))

    def _class_scorer(self, labels: Sequence[Any], predictions: Sequence[Any]) -> Scorer:
        import numpy as np

        truth = [_class(label) for label in labels]
        said = [
            _class(one) if isinstance(one, str) or _number(one) is not None else None for one in predictions
        ]
        kinds = {_number(one, from_text=True) is None for one in truth}  # words, numbers or both
        said = [one if (_number(one, from_text=True) is None) in kinds else None for one in said]
        if self.kind == "yes or no":
            no, yes = next(pair for pair in YES_OR_NO if {one.lower() for one in truth} <= set(pair))
            truth = ["1" if one.lower() == yes else "0" for one in truth]
            said = [{no: "0", yes: "1"}.get((one or "").lower()) for one in said]
        classes = sorted({*truth, *(["0", "1"] if self.kind == "yes or no" else [])})
        codes = {name: code for code, name in enumerate(dict.fromkeys([*classes, *said]))}
        # Equal rows are scored once, with a weight, so that a draw costs the same on any number of rows.
        coded = [(codes[a], codes[b]) for a, b in zip(truth, said, strict=True)]
        pairs, rows = np.unique(coded, axis=0, return_inverse=True)
        missing = pairs[:, 1] == codes.get(None, -1)
        if self.name in ("mcc", "kappa"):
            missing |= pairs[:, 1] >= len(classes)

        def score(draw: Any) -> float:
            weights = np.bincount(rows.ravel()[draw], minlength=len(pairs))
            drawn = weights > 0
            actual, answers, lacking = pairs[drawn, 0], pairs[drawn, 1], missing[drawn]
            if lacking.any() and "average" in self.options:  # a false alarm for every other class
                seen = np.union1d(actual, answers[~lacking])
                seen = seen if len(seen) > 1 else np.append(seen, -1)  # one column would be read as yes or no
                actual, answers = actual[:, None] == seen, answers[:, None] == seen
                answers[lacking] = ~actual[lacking]
            elif lacking.any():  # the commonest wrong class
                sizes = np.bincount(actual, weights[drawn], minlength=2)
                *_, second, first = np.argsort(sizes, kind="stable")
                answers = np.where(lacking, np.where(actual == first, second, first), answers)
            return self._call(actual, answers, sample_weight=weights[drawn])

        return score

    def _confidence_scorer(self, labels: Sequence[Any], predictions: Sequence[Any]) -> Scorer:
        """A prediction is a number for the positive class, or each class's number in a dict or a list."""
        import numpy as np

        found = {_class(label) for label in labels}
        classes = sorted(found, key=lambda name: (_number(name, from_text=True) or 0, name))
        if positive := _positive(found):
            classes = [*(found - {positive} or {""}), positive]
        truth = np.array([classes.index(_class(label)) for label in labels])
        said = np.array([_confidences(one, classes) for one in predictions], dtype=float)
        if self.kind == "probability":
            valid = ((said >= 0) & (said <= 1)).all(axis=1) & np.isclose(said.sum(axis=1), 1, atol=0.02)
            said[~valid] = np.eye(len(classes) + 1)[(truth[~valid] + 1) % len(classes), :-1]
            said /= said.sum(axis=1, keepdims=True)
            return lambda draw: self._call(truth[draw], said[draw], labels=range(len(classes)))
        edge = 2 * np.abs(np.nan_to_num(said[:, -1])).max() + 1
        scores = np.where(np.isnan(said[:, -1]), np.where(truth == 1, -edge, edge), said[:, -1])
        return lambda draw: self._call(truth[draw], scores[draw]) if np.ptp(truth[draw]) else math.nan

    def _number_scorer(self, labels: Sequence[Any], predictions: Sequence[Any]) -> Scorer:
        import numpy as np

        truth = np.array([_number(label, from_text=True) for label in labels], dtype=float)
        said = np.array([_number(one) for one in predictions], dtype=float)
        missing = np.isnan(said)
        if self.kind == "error":
            # At least as far off as the worst real answer, and as the far end of the labels.
            worst = np.abs(said - truth)[~missing].max(initial=np.ptp(truth) or 1.0)
            said = np.where(missing, truth + worst, said)
            return lambda draw: self._call(truth[draw], said[draw])
        from scipy import stats

        # A missing answer goes past every real one, at the wrong end.
        said = np.where(missing, (2 * np.abs(np.nan_to_num(said)).max() + 1) * _wrong_end(truth), said)

        def score(draw: Any) -> float:
            if not (np.ptp(said[draw]) and np.ptp(truth[draw])):
                return 0.0  # a constant says nothing about the order
            return float(getattr(stats, self.function)(truth[draw], said[draw]).statistic)

        return score


def _wrong_end(truth: Any) -> Any:
    """At most -1 for the higher labels and at least 1 for the lower, in reverse order."""
    centred = (truth - truth.mean()) / (truth.std() or 1)
    return -centred - (2 * (centred > 0) - 1)


def _class(value: Any) -> str:
    """One spelling for each class: a table's "1" or "TRUE" is the number 1."""
    if isinstance(value, str) and value.strip().lower() in ("true", "false"):
        value = value.strip().lower() == "true"
    if isinstance(value, int):
        return str(int(value))
    if isinstance(value, str) and not re.fullmatch(r"-?\d+\.\d+", value):
        return value
    if (number := _number(value, from_text=True)) is not None:
        return str(int(number)) if number.is_integer() else repr(number)
    return json.dumps(value, sort_keys=True, default=str)


def _number(value: Any, from_text: bool = False) -> float | None:
    if not isinstance(value, int | float) and not (from_text and isinstance(value, str)):
        return None
    try:
        number = float(value)
    except (ValueError, OverflowError):
        return None
    return number if abs(number) <= LARGEST else None


def _positive(classes: set[str]) -> str | None:
    """The class that means yes, where the classes are a yes and a no."""
    for no, yes in YES_OR_NO:
        if len(classes) <= 2 and {one.lower() for one in classes} <= {no, yes}:
            return next((one for one in classes if one.lower() == yes), yes)
    return None


def _confidences(prediction: Any, classes: list[str]) -> list[float | None]:
    if isinstance(prediction, dict):
        given = {_class(name): value for name, value in prediction.items()}
        return [_number(given.get(name, 0)) for name in classes]
    if isinstance(prediction, list) and len(prediction) == len(classes):
        return [_number(value) for value in prediction]
    if (number := _number(prediction)) is not None and len(classes) == 2:
        return [1 - number, number]
    return [None] * len(classes)


def _listed(classes: set[str]) -> str:
    return ", ".join(name[:30] for name in sorted(classes)[:8]) + (" and more" if len(classes) > 8 else "")


METRICS = {
    metric.name: metric
    for metric in (
        NamedMetric("accuracy", "maximize", "match"),
        NamedMetric("balanced_accuracy", "maximize", "classes", "balanced_accuracy_score"),
        NamedMetric("mcc", "maximize", "classes", "matthews_corrcoef"),
        NamedMetric("kappa", "maximize", "classes", "cohen_kappa_score"),
        *(
            NamedMetric(name, "maximize", "yes or no", f"{name}_score", {"zero_division": 0})
            for name in ("f1", "precision", "recall")
        ),
        *(
            NamedMetric(
                f"{how}_{name}", "maximize", "classes", f"{name}_score", {"average": how, "zero_division": 0}
            )
            for name in ("f1", "precision", "recall")
            for how in ("macro", "micro", "weighted")
        ),
        NamedMetric("roc_auc", "maximize", "ranking", "roc_auc_score"),
        NamedMetric("average_precision", "maximize", "ranking", "average_precision_score"),
        NamedMetric("log_loss", "minimize", "probability", "log_loss"),
        NamedMetric("rmse", "minimize", "error", "root_mean_squared_error"),
        NamedMetric("mse", "minimize", "error", "mean_squared_error"),
        NamedMetric("mae", "minimize", "error", "mean_absolute_error"),
        NamedMetric("mape", "minimize", "error", "mean_absolute_percentage_error"),
        NamedMetric("median_absolute_error", "minimize", "error", "median_absolute_error"),
        NamedMetric("r2", "maximize", "error", "r2_score"),
        NamedMetric("spearman", "maximize", "correlation", "spearmanr"),
        NamedMetric("pearson", "maximize", "correlation", "pearsonr"),
        NamedMetric("kendall", "maximize", "correlation", "kendalltau"),
    )
}
SPELLINGS = {
    "accuracy": ("acc", "exact_match"),
    "balanced_accuracy": ("balanced_acc",),
    "mcc": ("matthews", "matthews_corrcoef"),
    "kappa": ("cohen_kappa", "cohens_kappa"),
    "f1": ("f_1", "f", "f_measure", "binary_f1"),
    "recall": ("sensitivity",),
    "roc_auc": ("auc", "auroc", "rocauc", "area_under_roc_curve"),
    "average_precision": ("ap", "pr_auc", "auprc", "aucpr"),
    "log_loss": ("logloss", "cross_entropy"),
    "rmse": ("root_mean_squared_error", "root_mean_square_error"),
    "mse": ("mean_squared_error", "mean_square_error"),
    "mae": ("mean_absolute_error",),
    "mape": ("mean_absolute_percentage_error",),
    "r2": ("r_2", "r²", "r_squared", "rsquared"),
    "spearman": ("spearmanr", "spearmans", "spearman_rho", "spearman_r"),
    "pearson": ("pearsonr", "pearsons", "pearson_r"),
    "kendall": ("kendalltau", "kendalls", "kendall_tau", "kendalls_tau"),
}
FILLERS = {"score", "correlation", "corr", "coefficient", "rank", "averaged", "avg", "the", "s"}
SPLIT_WORDS = {"val", "valid", "validation", "test", "eval", "dev"}


def _words(name: str) -> frozenset[str]:
    return frozenset(re.findall(r"[^\W_]+", name.casefold())) - FILLERS - SPLIT_WORDS


_BY_WORDS = {
    _words(spelling): metric
    for name, metric in METRICS.items()
    for spelling in (name, name.replace("_", ""), *SPELLINGS.get(name, ()))
}


def named(name: str) -> NamedMetric | None:
    """The metric that `name` means, in any word order: `Macro-F1` and `f1_macro` are the same."""
    return _BY_WORDS.get(_words(name))

"""The parts of each track, and how a method is measured on its rows."""

from collections.abc import Callable, Iterable, Iterator
from pathlib import Path
from typing import Any, NamedTuple

from candidates import credit, updater
from eval.long_horizon import ceiling as credit_ceiling
from eval.long_horizon import generator as credit_generator
from eval.long_horizon import reference as credit_reference
from eval.long_horizon import scorer as credit_scorer
from eval.self_evolve import ceiling as updater_ceiling
from eval.self_evolve import generator as updater_generator
from eval.self_evolve import reference as updater_reference
from eval.self_evolve import scorer as updater_scorer
from eval.splits import Row

DATA = Path(__file__).parent.parent / "data"
LABEL_PREFIXES = ("gold_", "hidden_preference_profile", "future_probe", "counterfactual_repairs")

Method = Callable[[Row], Any]


class Track(NamedTuple):
    name: str
    train_file: str
    generate: Callable[[str], Iterator[Row]]
    score: Callable[[Row, Any], Row]
    candidate: Method
    reference_name: str
    reference: Method
    ceiling: Method
    published: dict[str, tuple[float, float]]  # each metric in the account's rounds 1 and 10


SELF_EVOLVE = Track(
    name="self_evolve",
    train_file="pif_bench.jsonl",
    generate=updater_generator.generate,
    score=updater_scorer.score,
    candidate=updater.update,
    reference_name="PUMA-lite v2",
    reference=updater_reference.update,
    ceiling=updater_ceiling.update,
    published={
        "future_probe_win_rate": (0.6516, 0.8632),
        "dimension_f1": (0.7996, 0.7167),
        "target_f1": (0.2532, 0.7319),
        "overgeneralization_rate": (0.6650, 0.0),
        "neutral_no_update_accuracy": (1.0, 1.0),
    },
)
LONG_HORIZON = Track(
    name="long_horizon",
    train_file="trace_user_bench.jsonl",
    generate=credit_generator.generate,
    score=credit_scorer.score,
    candidate=credit.assign,
    reference_name="CREDIT-TRACE v2",
    reference=credit_reference.assign,
    ceiling=credit_ceiling.assign,
    published={
        "culprit_step_accuracy": (0.0, 0.9750),
        "culprit_dimension_accuracy": (0.7917, 0.9750),
        "credit_mrr": (0.2863, 0.9875),
        "repair_gain": (0.0760, 0.2188),
        "credit_calibration": (0.38, 0.956),
    },
)
TRACKS = (SELF_EVOLVE, LONG_HORIZON)


def visible(row: Row) -> Row:
    """A row as a candidate gets it."""
    return {name: value for name, value in row.items() if not name.startswith(LABEL_PREFIXES)}


def measure(track: Track, method: Method, rows: Iterable[Row]) -> dict[str, list[float]]:
    """Each metric's values, over the rows where it applies."""
    scores = [track.score(row, method(visible(row))) for row in rows]
    return {name: [score[name] for score in scores if score[name] is not None] for name in track.published}

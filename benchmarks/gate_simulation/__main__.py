"""Measure the gate on synthetic evaluators whose truth is known. The same seed prints the same tables.

python -m benchmarks.gate_simulation [--patches 2000] [--table NAME] [--seed WORD]

The gate's constants were chosen with the seed "tune".
"""

import argparse
from typing import Any

from . import trials
from .noise import NOISES

METRICS = ("accuracy", "macro_f1", "roc_auc", "spearman")


def table(*head: str) -> None:
    print(f"\n| {' | '.join(head)} |\n|{'---|' * len(head)}")


def line(*cells: str | float | None) -> None:
    texts = ["" if cell is None else cell if isinstance(cell, str) else f"{cell:.1%}" for cell in cells]
    print(f"| {' | '.join(texts)} |", flush=True)


def rows_table(seed: str, patches: int) -> None:
    scenarios: dict[str, tuple[int, dict[str, Any]]] = {
        "10 true patches": (0, {"true": 10}),
        "The same, with the unproven line": (1, {"true": 10}),
        "1 shuffler": (2, {"shufflers": 1}),
        "10 shufflers": (2, {"shufflers": 10}),
        "10 shufflers that look good on train": (2, {"shufflers": 10, "memorise": True}),
        "100 shufflers": (2, {"shufflers": 100}),
        "100 shufflers that look good on train": (2, {"shufflers": 100, "memorise": True}),
    }
    table("Attempts in a run, on 300 rows", *METRICS)
    for label, (column, options) in scenarios.items():
        line(label, *(trials.datasets(seed, patches, size=300, metric=m, **options)[column] for m in METRICS))


def mixed_table(seed: str, patches: int) -> None:
    scenarios: dict[str, dict[str, Any]] = {
        "10 true patches that break nothing": {"true": 10, "breaks": 0},
        "10 true patches, 2% of answers random": {"true": 10, "flaky": 0.02},
        "10 true patches among 10 shufflers": {"true": 10, "shufflers": 10},
        **{f"10 shufflers of {churn:.1%}": {"shufflers": 10, "churns": (churn,)} for churn in trials.CHURNS},
    }
    table("Attempts in a run", "300 rows: delivered", "Shufflers", "2,000 rows: delivered", "Shufflers")
    for label, options in scenarios.items():
        small = trials.datasets(seed, patches, size=300, **options)
        large = trials.datasets(seed, patches // 4, size=2000, **options)
        line(label, small.delivered, small.shufflers, large.delivered, large.shufflers)


def noise_table(seed: str, patches: int) -> None:
    scenarios: dict[str, dict[str, Any]] = {name: {"noise": name} for name in NOISES}
    scenarios |= {
        "Gaussian, runs of 100 attempts": {"attempts": 100},
        "Gaussian, drifting 0.3 sd a run": {"drift": 0.3},
        "Gaussian, 95% set by the seed": {"seeded": 0.95},
        "Gaussian, the patch has 10 times the noise": {"wilder": 10, "attempts": 1},
        **{f"Gaussian, `Max repeats` {most}": {"max_repeats": most} for most in (5, 3, 2, 1)},
    }
    table("Noise", "No change: kept", "Its evaluations", "1 sd: kept", "2 sd: kept", "10 sd: kept")
    for label, given in scenarios.items():
        options: dict[str, Any] = {"noise": "Gaussian", **given}
        unchanged = trials.noisy_scores(seed, 2 * patches, 0, **options)
        alone: dict[str, Any] = {**options, "attempts": 1}  # so that no later gain carries it
        gains = (trials.noisy_scores(seed, patches // 2, gain, **alone).share for gain in (1, 2, 10))
        line(label, unchanged.share, f"{unchanged.evaluations:.1f}", *gains)


def noisy_cases_table(seed: str, patches: int) -> None:
    table("Evaluator and patch", "Kept", "Evaluations, train included")

    def show(label: str, kept: trials.Kept) -> None:
        line(label, kept.share, f"{kept.evaluations:.1f}")

    show("Timed rows, 5% faster", trials.timings(seed, patches // 2, 0.95))
    show("Timed rows, twice as fast", trials.timings(seed, patches // 2, 0.5))
    show("Timed rows, no change", trials.timings(seed, patches, 1, attempts=10))
    show("The same, runs of 100 attempts", trials.timings(seed, patches, 1, attempts=100))
    for metric in METRICS:
        kept = trials.unchanged_rows(seed, patches, attempts=100, size=300, metric=metric, flaky=0.04)
        show(f"4% random answers, {metric}, no change, runs of 100", kept)
    shared = trials.unchanged_rows(seed, patches, size=300, flaky=0.04, shared=0.4)
    show("4% random answers and whole runs that go badly, no change", shared)


def cost_table(seed: str, patches: int) -> None:
    table("Whole run", "Median", "99 runs in 100", "Most")
    for label, counts in (
        ("Evaluations for one noisy gain of 50 sd", trials.obvious_gain(seed, patches // 2)),
        ("Row calls for four rounds on 150 rows, 4% random", trials.prompt_rounds(seed, patches // 4)),
    ):
        line(label, *(f"{counts[int(share * (len(counts) - 1))]:,}" for share in (0.5, 0.99, 1)))
    table("20 patches with less code, each costing", "First one kept", "Mean loss in the end")
    for cost in (0, 0.5, 1):
        first, loss = trials.slide(seed, patches // 20, cost)
        line(f"{cost} sd", first, f"{loss:.1f} sd")


def interval_table(seed: str, patches: int) -> None:
    table("Source of error", "Score covered", "Change covered")
    for name in NOISES:
        line(f"{name} noise", *trials.score_coverage(seed, patches // 2, name))
    for metric in METRICS:
        line(f"75 test rows, {metric}", *trials.row_coverage(seed, patches // 2, 300, metric))


def main() -> None:
    tables = {
        "rows": rows_table,
        "mixed": mixed_table,
        "noise": noise_table,
        "noisy-cases": noisy_cases_table,
        "cost": cost_table,
        "intervals": interval_table,
    }
    parser = argparse.ArgumentParser(description=__doc__.splitlines()[0])
    parser.add_argument("--patches", type=int, default=2000, help="patches tried for most figures")
    parser.add_argument("--table", choices=tables, help="print only this one")
    parser.add_argument("--seed", default="report", help="names the random streams")
    options = parser.parse_args()
    for name in [options.table] if options.table else tables:
        tables[name](options.seed, options.patches)


if __name__ == "__main__":
    main()

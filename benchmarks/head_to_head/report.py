"""Compares the curves: results.json and Markdown tables."""

import json
from itertools import groupby
from pathlib import Path

from pydantic import BaseModel

from agent.errors import InputError
from benchmarks.head_to_head.curves import COSTS, TOKENIZER, Curve, Point
from benchmarks.head_to_head.recording import OURS

Ratios = dict[str, float | None]  # by cost; None where the peer spent nothing


class Comparison(BaseModel):
    """What this harness spent to first reach the best peer's final score, over what that peer spent."""

    task: str
    repeat: int
    peer: str
    score: float
    held_at_end: bool
    of_whole_budget: Ratios | None  # None is not reached
    of_first_reached: Ratios | None


def load_curves(folder: Path) -> list[Curve]:
    curves = [Curve.model_validate_json(path.read_bytes()) for path in folder.glob("*.json")]
    if not curves:
        raise InputError(f"No replays in {folder}. Run `replay` first.")
    for field in ("latency", "concurrency", "model"):
        if len(values := {getattr(curve, field) for curve in curves}) > 1:
            raise InputError(f"The replays in {folder} differ in {field}: {sorted(values)}.")
    return sorted(curves, key=lambda curve: (curve.task, curve.repeat, curve.system))


def compare(curves: list[Curve]) -> list[Comparison]:
    """One for each task and repeat that has this harness and a peer. Of tied peers the quicker counts."""
    comparisons = []
    for _, group in groupby(curves, key=lambda curve: (curve.task, curve.repeat)):
        peers = {curve.system: curve for curve in group}
        if (ours := peers.pop(OURS, None)) and peers:
            best = max(peers.values(), key=lambda peer: (peer.total.score, -_arrival(peer).calls))
            comparisons.append(_against(ours, best))
    return comparisons


def _arrival(curve: Curve) -> Point:
    return curve.first_at(curve.total.score) or curve.total


def _against(ours: Curve, peer: Curve) -> Comparison:
    reached = ours.first_at(peer.total.score)
    return Comparison(
        task=ours.task,
        repeat=ours.repeat,
        peer=peer.system,
        score=peer.total.score,
        held_at_end=ours.total.score >= peer.total.score,
        of_whole_budget=_ratios(reached, peer.total) if reached else None,
        of_first_reached=_ratios(reached, _arrival(peer)) if reached else None,
    )


def _ratios(ours: Point, peer: Point) -> Ratios:
    return {cost: getattr(ours, cost) / getattr(peer, cost) if peer.calls else None for cost in COSTS}


def write_results(curves: list[Curve], path: Path) -> None:
    results = {
        "tokenizer": TOKENIZER,
        "comparisons": [comparison.model_dump() for comparison in compare(curves)],
        "runs": [curve.model_dump() for curve in curves],
    }
    path.write_text(json.dumps(results, indent=1) + "\n", encoding="utf-8")


def markdown(curves: list[Curve]) -> str:
    first = curves[0]
    return "\n\n".join(
        [
            f"Replies by {first.model}, replayed at {first.latency:g} s each, {first.concurrency} at a time. "
            f"Tokens are {TOKENIZER}. Scores are on the test split.",
            _table([_run_row(curve) for curve in curves]),
            "Cost for this harness to first reach the best peer's final score, over that peer's cost "
            "(calls / tokens / time):",
            _table([_comparison_row(comparison) for comparison in compare(curves)]),
        ]
    )


def _run_row(curve: Curve) -> dict[str, str]:
    return {
        "Task": curve.task,
        "Repeat": str(curve.repeat),
        "System": curve.system,
        "Baseline": f"{curve.points[0].score:.4f}",
        "Final": f"{curve.total.score:.4f}",
        "Calls": str(curve.total.calls),
        "Tokens": f"{curve.total.tokens:,}",
        "Of them replies": f"{curve.total.reply_tokens:,}",
        "Seconds": f"{curve.seconds:.1f}",
        "Guards broken": ", ".join(curve.broken_guards) or "none",
    }


def _comparison_row(comparison: Comparison) -> dict[str, str]:
    return {
        "Task": comparison.task,
        "Repeat": str(comparison.repeat),
        "Best peer": f"{comparison.peer}, {comparison.score:.4f}",
        "Over its whole budget": _show(comparison.of_whole_budget),
        "Over its cost to get there": _show(comparison.of_first_reached),
        "Our final is as high": "yes" if comparison.held_at_end else "no",
    }


def _show(ratios: Ratios | None) -> str:
    if ratios is None:
        return "not reached"
    return " / ".join("n/a" if ratio is None else f"{ratio:.2f}" for ratio in ratios.values())


def _table(rows: list[dict[str, str]]) -> str:
    if not rows:
        return "Nothing to compare yet."
    lines = [list(rows[0]), ["---"] * len(rows[0]), *(list(row.values()) for row in rows)]
    return "\n".join(f"| {' | '.join(cells)} |" for cells in lines)

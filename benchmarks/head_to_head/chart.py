"""One picture: a row for each task, and a column each for calls, cost and time."""

from collections.abc import Sequence
from pathlib import Path

from benchmarks.head_to_head.curves import AXES, Curve
from benchmarks.head_to_head.recording import OURS

COLOURS = {OURS: "#0072b2", "mini-swe-agent": "#d55e00", "adaevolve": "#009e73", "gepa": "#cc79a7"}


def _near_the_finals(curves: Sequence[Curve]) -> tuple[float, float]:
    """Drawn whole, the first step from the starting code would hide the gaps between systems."""
    points = [point for curve in curves for point in curve.points]
    scores = [score.value for point in points for score in (point.score, point.unproven) if score]
    low, high = min(scores), max(scores)
    gap = max(high - min(curve.points[-1].score.value for curve in curves), (high - low) / 100) or 1
    return max(low, high - 3 * gap) - gap / 10, high + gap / 5


def draw(curves: Sequence[Curve], file: Path) -> None:
    from matplotlib import rc_context
    from matplotlib.figure import Figure

    tasks = list(dict.fromkeys(curve.recording.task for curve in curves))
    figure = Figure(figsize=(11, 0.6 + 2.3 * len(tasks)), layout="constrained")
    grid = figure.subplots(len(tasks), len(AXES), sharey="row", squeeze=False)
    legend = {}
    for curve in curves:
        system, task = curve.recording.system, curve.recording.task
        row = grid[tasks.index(task)]
        row[0].set_ylabel(task)
        for plot, (axis, title) in zip(row, AXES.items(), strict=True):
            spent = [point.spent[axis] for point in curve.points]
            scores = [point.score.value for point in curve.points]
            (legend[system],) = plot.step(spent, scores, where="post", color=COLOURS[system], marker=".")
            if any(point.unproven for point in curve.points):
                ahead = [(point.unproven or point.score).value for point in curve.points]
                (legend[f"{system}, unproven"],) = plot.step(
                    spent, ahead, ":", where="post", color=COLOURS[system]
                )
            plot.set_xlabel(title)
            plot.grid(visible=True, alpha=0.3)
    for task, row in zip(tasks, grid, strict=True):
        row[0].set_ylim(_near_the_finals([curve for curve in curves if curve.recording.task == task]))
    figure.legend(legend.values(), legend, loc="outside upper center", ncols=len(legend), frameon=False)
    with rc_context({"svg.fonttype": "none", "svg.hashsalt": "head-to-head"}):
        figure.savefig(file, metadata={"Date": None})

"""One SVG for each task: score against calls, tokens and wall time."""

from pathlib import Path

import matplotlib
from matplotlib.figure import Figure
from matplotlib.ticker import EngFormatter, MaxNLocator

from benchmarks.head_to_head.curves import COSTS, TOKENIZER, Curve
from benchmarks.head_to_head.recording import OURS

STYLES = {OURS: ("#0072b2", "o"), "openevolve": ("#d55e00", "s"), "gepa": ("#009e73", "^")}


def draw(curves: list[Curve], path: Path) -> None:
    first = curves[0]
    labels = ("Model calls", f"Tokens ({TOKENIZER})", f"Seconds, at {first.latency:g} s a reply")
    figure = Figure(figsize=(11, 3.6), layout="constrained")
    figure.suptitle(f"{first.task}: each system's best so far, one line a run")
    panels = figure.subplots(1, len(COSTS), sharey=True)
    for panel, cost, label in zip(panels, COSTS, labels, strict=True):
        for curve in curves:
            colour, marker = STYLES[curve.system]
            spent = [getattr(point, cost) for point in curve.points]
            scores = [point.score for point in curve.points]
            panel.step(spent, scores, where="post", color=colour, marker=marker, ms=4, label=curve.system)
        panel.set_xlabel(label)
        panel.xaxis.set_major_locator(MaxNLocator(6, integer=True))
        panel.xaxis.set_major_formatter(EngFormatter(sep=""))
        panel.spines[["top", "right"]].set_visible(False)
        panel.grid(alpha=0.2)
    panels[0].set_ylabel(f"Test {first.metric}")
    lines = {line.get_label(): line for line in panels[0].get_lines()}
    figure.legend(handles=list(lines.values()), frameon=False, loc="outside lower center", ncols=len(lines))
    with matplotlib.rc_context({"svg.hashsalt": first.task, "svg.fonttype": "none"}):
        figure.savefig(path, metadata={"Date": None})

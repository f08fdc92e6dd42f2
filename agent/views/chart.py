"""The geometry of a progress chart. `templates/chart.svg` draws it."""

import math
from dataclasses import dataclass
from itertools import pairwise

from rich.cells import cell_len, set_cell_size

from ..goal.model import Guard
from ..journal.events import START
from ..journal.state import AttemptRow
from ..text import number, one_line
from .standing import Standing, is_time

CELL = 6.6  # a generous width for one Latin character of the chart's 12px text
LINE = 14
LABELS = 8


@dataclass(frozen=True)
class Label:
    x: float
    y: float
    text: str
    kind: str

    @property
    def right(self) -> float:
        return self.x + cell_len(self.text) * CELL

    def touches(self, other: "Label") -> bool:
        return abs(self.y - other.y) < LINE and self.x < other.right + 6 and other.x < self.right + 6


@dataclass(frozen=True)
class Dot:
    x: float
    y: float
    kind: str  # keep, promising, dropped, beyond (the scale) or unmeasured
    attempt: AttemptRow
    value: float | None


def ticks(low: float, high: float, most: int) -> list[float]:
    """Round numbers from low to high."""
    unit = 10 ** math.floor(math.log10((high - low) / most))
    step = next(unit * factor for factor in (1, 2, 5, 10, 20) if (high - low) / (unit * factor) <= most)
    return [index * step for index in range(math.ceil(low / step), math.floor(high / step) + 1)]


def log_ticks(low: float, high: float, most: int) -> list[float]:
    """The same for a logarithmic axis."""
    if high < 5 * low:
        return ticks(low, high, most)
    powers = range(math.floor(math.log10(low)), math.ceil(math.log10(high)) + 1)
    for factors in ((1, 2, 5), (1, 3), (1,)):
        levels = [level for n in powers for factor in factors if low <= (level := factor * 10.0**n) <= high]
        if len(levels) <= most:
            break
    return levels[:: math.ceil(len(levels) / most)]


def can_chart(standing: Standing, guard: Guard | None = None) -> bool:
    return (guard or standing.goal).metric in standing.history.metrics


def _scale(essential: list[float], others: list[float]) -> tuple[float, float]:
    """Room for what matters. A wild result of a dropped patch is not allowed to flatten it."""
    low, high = min(essential), max(essential)
    reach = 1.5 * (high - low) or abs(high) or math.inf
    near = [value for value in others if low - reach <= value <= high + reach]
    low, high = min([low, *near]), max([high, *near])
    margin = max((high - low) * 0.14, abs(high) * 1e-9) if high > low else abs(high) * 0.1 or 1.0
    return low - margin, high + margin


def _shortened(text: str, cells: int) -> str:
    text = one_line(text)
    return text if cell_len(text) <= cells else set_cell_size(text, cells - 1).rstrip() + "…"


class Chart:
    """A track's metric by round, or else one of its guards. See `can_chart` first."""

    def __init__(self, standing: Standing, width: int, height: int, guard: Guard | None = None) -> None:
        self.metric = guard.metric if guard else standing.goal.metric
        self.rising = (guard or standing.goal).direction == "maximize"
        self.width, self.height = width, height
        rows, rules = standing.history.attempts, self._rules(standing, guard)
        values = {row.id: row.guards.get(self.metric) if guard else row.value for row in rows}
        measured = {id: value for id, value in values.items() if value is not None}
        baseline = standing.gate.before.get(self.metric)  # None for a stub

        essential = [measured[id] for id in standing.kept_ids if id in measured] + [v for _, _, v in rules]
        essential += [standing.history.metrics[self.metric] if baseline is None else baseline]
        self.log = guard is None and is_time(standing.goal) and min([*essential, *measured.values()]) > 0
        self.low, self.high = _scale(
            list(map(self._along, essential)), list(map(self._along, measured.values()))
        )
        self.last = max((row.round for row in rows), default=1)
        most = height // 40
        levels = (
            log_ticks(10**self.low, 10**self.high, most) if self.log else ticks(self.low, self.high, most)
        )
        names = [f"{level:,.12g}" for level in levels]
        self.left = round(max(map(len, names)) * CELL) + 14
        self.right, self.top, self.bottom = width - 8, 8, height - 40

        self.y_ticks = [(self.y(level), name) for level, name in zip(levels, names, strict=True)]
        self.x_ticks = [(self.x(n), int(n)) for n in ticks(0, self.last, width // 70) if n == int(n)]
        self.start = None if baseline is None else (self.x(0), self.y(baseline))
        self.dots = [self._dot(row, standing.status(row), values[row.id]) for row in rows]
        self.keeps = [dot for dot in self.dots if dot.kind == "keep"]
        self.steps = [*filter(None, [self.start]), *((dot.x, dot.y) for dot in self.keeps)]
        points = {START: self.start} | {dot.attempt.id: (dot.x, dot.y) for dot in self.dots}
        self.branches = [
            (parent, dot)
            for dot in self.dots
            if (dot.kind == "promising" or dot.attempt.parent != dot.attempt.against)
            and dot.value is not None
            and (parent := points.get(dot.attempt.parent))
        ]
        self.rules = [(kind, self.y(value)) for kind, _, value in rules]
        self.labels: list[Label] = []
        for kind, name, value in rules:
            self._label_rule(kind, f"{_shortened(name, 28)} {number(value)}", self.y(value))
        if guard is None:
            self._label_keeps()

    def x(self, round_number: float) -> float:
        return round(self.left + 10 + (self.right - self.left - 24) * round_number / self.last, 1)

    def _along(self, value: float) -> float:
        return math.log10(value) if self.log else value

    def y(self, value: float) -> float:
        share = (self._along(value) - self.low) / (self.high - self.low)
        return round(self.bottom - (self.bottom - self.top) * min(max(share, 0), 1), 1)

    @staticmethod
    def _rules(standing: Standing, guard: Guard | None) -> list[tuple[str, str, float]]:
        if guard:
            return [] if guard.bound is None else [("target", "bound", guard.bound)]
        target = [] if standing.history.target is None else [("target", "target", standing.history.target)]
        return target + [("reference", name, value) for name, value in standing.goal.references.items()]

    def _dot(self, attempt: AttemptRow, status: str, value: float | None) -> Dot:
        """A score stands at the latest round whose work it holds, so the step line never turns back."""
        if value is None:
            return Dot(self.x(attempt.round), self.bottom, "unmeasured", attempt, None)
        dropped = "dropped" if self.low <= self._along(value) <= self.high else "beyond"
        kind = status if status in ("keep", "promising") else dropped
        return Dot(self.x(attempt.reach), self.y(value), kind, attempt, value)

    def _place(self, choices: list[Label]) -> None:
        """Takes the first choice that is clear of the others, and if it can be, of the ruled lines."""
        clear = [label for label in choices if self._is_clear(label)]
        unruled = [label for label in clear if not any(-11 < y - label.y < 4 for _, y in self.rules)]
        self.labels += (unruled or clear)[:1]

    def _is_clear(self, label: Label) -> bool:
        if label.x < self.left or label.right > self.right or not LINE <= label.y < self.bottom:
            return False
        corners = [(x, y) for (_, y), (x, _) in pairwise(self.steps)]
        return not any(map(label.touches, self.labels)) and not any(
            label.x - 5 < x < label.right + 5 and -LINE < y - label.y < 6 for x, y in self.steps + corners
        )

    def _label_rule(self, kind: str, text: str, y: float) -> None:
        """From the right, where the step line is flat and few ideas are named."""
        starts = range(int(self.right - cell_len(text) * CELL), self.left, -20)
        self._place([Label(x, y + offset, text, f"{kind} before") for x in starts for offset in (-5, LINE)])

    def _label_keeps(self) -> None:
        """The largest steps first, on the side of the line where dropped attempts do not fall."""
        heights = [self.start[1] if self.start else self.bottom, *(dot.y for dot in self.keeps)]
        steps = [abs(dot.y - before) for dot, before in zip(self.keeps, heights, strict=False)]
        free, busy = (-9, 18) if self.rising else (18, -9)
        for _, dot in sorted(zip(steps, self.keeps, strict=True), key=lambda pair: -pair[0])[:LABELS]:
            choices = []
            for cells in (44, 30, 20):
                text = _shortened(f"{dot.attempt.round}: {dot.attempt.summary}", cells)
                before = round(dot.x - cell_len(text) * CELL, 1)
                choices += [
                    Label(before, dot.y + free, text, "idea before"),
                    Label(dot.x, dot.y + free, text, "idea"),
                    Label(before - 9, dot.y + 4, text, "idea before"),
                    Label(dot.x + 7, dot.y + busy, text, "idea"),
                    Label(dot.x + 7, dot.y + busy * 2.5, text, "idea"),
                ]
            self._place(choices)

"""The one fold over a run's events. Nothing else remembers, so a resumed run knows what an unbroken one does.

It holds a short row for each attempt, and reads the rest from the record when asked.
"""

from collections import deque
from collections.abc import Callable
from copy import copy
from dataclasses import dataclass, field, replace

from ..goal.model import Track
from ..judging.findings import Spending, Status
from ..judging.gate.verdict import Verdict
from ..models.base import Key
from ..sandbox.base import Changes
from ..text import interval
from . import events as ev
from .candidates import Candidate, Line
from .folders import RunFolders

RECENT_VERDICTS = 100


@dataclass(frozen=True, slots=True)
class AttemptRow:
    """An attempt as lists and charts show it. `State.whole` gives the rest."""

    track: str
    round: int
    attempt: int
    parent: str
    against: str
    status: Status
    promising: bool
    reason: str
    summary: str
    commit: str | None
    value: float | None  # of the metric, on the gate split
    delta: float | None
    interval: str  # of `delta`, in words
    guards: dict[str, float] = field(hash=False)
    breaks_a_guard: bool
    code_size: int | None
    needs_decision: bool
    line: tuple[str, str, str]  # the ids of the track's `Line` afterwards
    reach: int  # its round, or a later one whose work that line holds
    offset: int

    @property
    def id(self) -> str:
        return f"{self.round}.{self.attempt}"


@dataclass
class Totals:
    calls: int = 0
    input_tokens: int = 0
    output_tokens: int = 0
    cached_tokens: int = 0
    truncations: int = 0
    tokens_estimated: bool = False
    unpriced_calls: int = 0
    known_cost_usd: float = 0.0  # the evaluator's own included
    evaluations: int = 0
    rows: int = 0

    @property
    def cost_usd(self) -> float | None:
        return None if self.unpriced_calls else self.known_cost_usd

    def add(self, spent: ev.ModelCalled | Spending) -> None:
        if isinstance(spent, Spending):
            self.evaluations += spent.evaluations
            self.rows += spent.rows
            self.known_cost_usd += spent.cost_usd
            return
        usage = spent.usage
        self.calls += 1
        self.input_tokens += usage.input_tokens
        self.output_tokens += usage.output_tokens
        self.cached_tokens += usage.cached_tokens
        self.truncations += spent.truncated
        self.tokens_estimated |= usage.estimated
        self.unpriced_calls += usage.cost_usd is None
        self.known_cost_usd += usage.cost_usd or 0.0


@dataclass
class TrackState:
    written: Track  # as the goal file has it
    baseline: ev.BaselineMeasured | None = None
    attempts: list[AttemptRow] = field(default_factory=list)
    kept: list[AttemptRow] = field(default_factory=list)  # those that stand: a person may have gone back
    line: Line = field(default_factory=Line)
    final: ev.FinalMeasured | None = None  # None once the kept code has changed again
    unproven: ev.UnprovenMeasured | None = None
    totals: Totals = field(default_factory=Totals)
    metrics: dict[str, float] = field(default_factory=dict)  # the kept code's, on the gate split
    best: dict[str, float] = field(default_factory=dict)  # each guard's best kept value
    noisy: bool = False
    verdicts: deque[Verdict] = field(default_factory=lambda: deque(maxlen=RECENT_VERDICTS))
    patient_since: int = 0  # how far the rounds had got at the last keep, or at a person's fresh start
    dropped: dict[str, int] = field(default_factory=dict)  # fingerprint to round
    played: dict[int, int] = field(default_factory=dict)  # the last round of each attempt number

    @property
    def goal(self) -> Track:
        """With `pass` as a guard, once kept code has had it."""
        return self.written.holding_pass(self.best)

    @property
    def target(self) -> float | None:
        """The goal's present target, on the metric's own scale."""
        known = (self.baseline.metrics if self.baseline else {}, self.metrics)
        values = [metrics[self.goal.metric] for metrics in known if self.goal.metric in metrics]
        return self.goal.scaled_target(max(values, key=abs)) if values else None

    @property
    def target_reached(self) -> bool:
        return bool(self.metrics) and self.goal.reached(self.metrics[self.goal.metric], self.target)

    def row(self, id: str) -> AttemptRow:
        return next(row for row in reversed(self.attempts) if row.id == id)

    def snapshot(self) -> "TrackState":
        """A copy that later events leave as it is."""
        growing = ("attempts", "kept", "totals", "metrics", "best", "verdicts", "dropped", "played")
        return replace(self, **{name: copy(getattr(self, name)) for name in growing})

    def start_over(self) -> None:
        self.kept, self.metrics, self.best, self.final, self.unproven = [], {}, {}, None, None
        if self.baseline:
            self.noisy = self.baseline.noise.noisy or self.written.network
            self._stand_on(self.baseline.metrics)

    def keep(self, row: AttemptRow, event: ev.AttemptFinished) -> None:
        assert event.verdict
        self.kept.append(row)
        self.final = self.unproven = None
        self.noisy |= event.verdict.noisy
        passed = {"pass": 1.0} if event.train and event.train.metrics.get("pass") == 1 else {}
        self._stand_on(passed | {name: change.after.value for name, change in event.verdict.changes.items()})

    def _stand_on(self, metrics: dict[str, float]) -> None:
        self.metrics |= metrics
        for guard in self.written.holding_pass(metrics).guards:
            if (value := metrics.get(guard.metric)) is not None:
                choose = max if guard.direction == "maximize" else min
                self.best[guard.metric] = choose(self.best.get(guard.metric, value), value)


@dataclass(frozen=True)
class Outset:
    """What an attempt starts from."""

    lines: dict[str, Line]  # of every track
    track: TrackState  # its own


class State:
    def __init__(self, started: ev.RunStarted, folders: RunFolders, read: Callable[[int], ev.Event]) -> None:
        """`read` gives the event at an offset in the record."""
        self.started, self.folders, self._read = started, folders, read
        self.settings, self.goal, self.goal_text = started.settings, started.goal, started.goal_text
        self.branch, self.head = started.branch, started.commit
        names = started.settings.tracks or started.goal.tracks
        self.tracks = {name: TrackState(started.goal.tracks[name]) for name in names}
        self.attempts: list[AttemptRow] = []  # in the order that they landed
        self.round = 0  # the highest that has a finished attempt
        self.begun: dict[Key, Outset] = {}  # the unfinished attempts, in the order that they began
        self.totals = Totals()
        self.goal_edits: dict[int, ev.GoalEdited] = {}  # by how many attempts had landed before it
        self.rewinds: dict[int, int] = {}  # likewise, the round to which a person went back
        self.accepts_all = False
        self.notes: list[str] = []
        self.damaged = False  # a line was left out, so a final test may be of other code than the keeps
        self.stopped: ev.RunStopped | None = None  # None while it runs, or after a kill
        self.seconds = 0.0  # time spent running, pauses left out
        self.last_event: ev.Event = started
        self._opening: dict[str, Line] = {}  # the lines when `round` began, where no event marks that
        self._during: dict[tuple[str, int, int], list[int]] = {}

    def lines(self) -> dict[str, Line]:
        """Where every track stands now."""
        return {name: track.line for name, track in self.tracks.items()}

    def outset(self, key: Key) -> Outset:
        """Where an attempt began, or would begin now."""
        if begun := self.begun.get(key):
            return begun
        lines = self._opening if self._opening and key.round == self.round else self.lines()
        return Outset(lines, self.tracks[key.track].snapshot())

    def whole(self, row: AttemptRow) -> ev.AttemptFinished:
        event = self._read(row.offset)
        assert isinstance(event, ev.AttemptFinished)
        return event

    def during(self, key: Key | AttemptRow) -> list[ev.Event]:
        """The calls, steps and reviews of an attempt, finished or not."""
        return list(map(self._read, self._during.get((key.track, key.round, key.attempt), ())))

    def candidate(self, track: str, id: str) -> Candidate:
        history = self.tracks[track]
        if found := history.line.find(id):
            return found
        candidate = Candidate()
        for row in self.descent(history, id):
            candidate = candidate.changed_by(self.whole(row))
        return candidate

    def kept_files(self) -> Changes:
        """All that the run has kept, on every track."""
        return {path: text for line in self.lines().values() for path, text in line.kept.files.items()}

    def add(self, event: ev.Event, offset: int) -> None:
        if not isinstance(event, ev.RunResumed):
            self.seconds += (event.time - self.last_event.time).total_seconds()
        self.last_event = event
        self._count(event, offset)
        match event:
            case ev.RunResumed():
                self._resume(event)
            case ev.Rewound():
                self._rewind(event)
            case ev.GoalEdited():
                self.goal, self.goal_text = event.goal, event.goal_text
                self.goal_edits[len(self.attempts)] = event
                for name, track in self.tracks.items():
                    track.written = event.goal.tracks[name]
            case ev.BaselineMeasured():
                self._begin(event)
            case ev.AttemptsBegun():
                self.begun |= {key: self.outset(key) for key in event.keys}
            case ev.Reviewed():
                self.accepts_all |= event.decision == "accept_all"
            case ev.AttemptFinished():
                self._finish(event, offset)
            case ev.FinalMeasured():
                self.tracks[event.track].final = event
            case ev.UnprovenMeasured():
                self.tracks[event.track].unproven = event
            case ev.Noted():
                self.notes.append(event.text)
            case ev.RunStopped():
                self.stopped = event

    def _count(self, event: ev.Event, offset: int) -> None:
        spent: dict[str, ev.ModelCalled | Spending] = {}
        if isinstance(event, ev.ModelCalled | ev.StepTaken | ev.Reviewed):
            self._during.setdefault((event.key.track, event.key.round, event.key.attempt), []).append(offset)
        match event:
            case ev.ModelCalled():
                spent[event.key.track] = event
            case ev.BaselineMeasured() | ev.AttemptFinished() | ev.FinalMeasured() | ev.UnprovenMeasured():
                spent[event.track] = event.spending
            case ev.RunStopped():
                spent |= event.spending
        for name, amount in spent.items():
            self.tracks[name].totals.add(amount)
            self.totals.add(amount)

    def _begin(self, event: ev.BaselineMeasured) -> None:
        """A baseline whose line was damaged is measured again, and the keeps before it still stand."""
        track = self.tracks[event.track]
        kept, track.baseline = track.kept, event
        track.start_over()
        for row in kept:
            track.keep(row, self.whole(row))

    def _resume(self, event: ev.RunResumed) -> None:
        if self.stopped and self.stopped.stop == "plateau":
            for track in self.tracks.values():
                track.patient_since = self.round
        self.settings, self.branch, self.stopped = event.settings, event.branch or self.branch, None

    def _end_turn(self, key: Key) -> None:
        """Where no event says that an attempt began, its whole round began together."""
        track, is_marked = self.tracks[key.track], self.begun.pop(key, None)
        if key.round > self.round:
            self.round, self._opening = key.round, {} if is_marked else self.lines()
        track.played[key.attempt] = key.round
        for number in () if is_marked else range(1, self.settings.parallel + 1):
            if track.played.get(number, 0) == key.round - 1:
                other = Key(track=key.track, round=key.round, attempt=number)
                self.begun[other] = self.outset(other)

    def _finish(self, event: ev.AttemptFinished, offset: int) -> None:
        track = self.tracks[event.track]
        self._end_turn(event.key)
        track.line = track.line.after(event)
        changes = dict(event.verdict.changes) if event.verdict else {}
        change = changes.pop(track.written.metric, None)
        row = AttemptRow(
            track=track.written.name,
            round=event.round,
            attempt=event.attempt,
            parent=event.parent,
            against=event.against,
            status=event.status,
            promising=event.promising,
            reason=event.reason,
            summary=event.summary,
            commit=event.commit,
            value=change.after.value if change else None,
            delta=change.delta.value if change else None,
            interval=interval(change.delta, "+") if change else "",
            guards={name: guard.after.value for name, guard in changes.items()},
            breaks_a_guard=bool(event.verdict and event.verdict.broken_guards),
            code_size=event.code_size,
            needs_decision=bool(event.needs_decision),
            line=track.line.ids,
            reach=max(event.round, track.line.tip.reach, track.line.sound.reach),
            offset=offset,
        )
        track.attempts.append(row)
        self.attempts.append(row)
        self.head = event.head
        if event.verdict:
            track.verdicts.append(event.verdict)
        if event.status == "keep":
            track.keep(row, event)
            track.patient_since = max(track.patient_since, *track.played.values())
        elif event.status != "invalid" and event.fingerprint:
            track.dropped[event.fingerprint] = event.round

    def line_after(self, track: str, round: int) -> Line:
        """The last that holds nothing of a later round."""
        earlier = [row for row in self.tracks[track].attempts if row.reach <= round]
        return Line(*(self.candidate(track, id) for id in earlier[-1].line)) if earlier else Line()

    def _rewind(self, event: ev.Rewound) -> None:
        for name, track in self.tracks.items():
            undone, track.line = track.kept, self.line_after(name, event.round)
            track.start_over()
            for row in self.descent(track, track.line.kept.id):
                track.keep(row, self.whole(row))
            track.dropped |= {
                self.whole(row).fingerprint: row.round for row in undone if row not in track.kept
            }
            track.patient_since = self.round
        for key in event.given_up:
            self.tracks[key.track].played[key.attempt] = key.round
        self.rewinds[len(self.attempts)], self.head = event.round, event.head
        self.begun, self._opening = {}, {}

    @staticmethod
    def descent(track: TrackState, id: str) -> list[AttemptRow]:
        """The keeps that lead to a candidate, then the candidate. A damaged line may have cost one."""
        by_id, rows = {row.id: row for row in track.attempts}, []
        while row := by_id.pop(id, None):
            rows.append(row)
            id = row.against
        return rows[::-1]

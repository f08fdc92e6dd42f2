"""A run's events, sorted into what readers ask for."""

from dataclasses import dataclass, field
from datetime import datetime

from . import events as ev


@dataclass
class TrackRecord:
    baseline: ev.BaselineMeasured | None = None
    attempts: list[ev.AttemptFinished] = field(default_factory=list)
    kept: list[ev.AttemptFinished] = field(default_factory=list)
    final: ev.FinalMeasured | None = None  # None once a later keep has outdated it


class Record:
    def __init__(self, started: ev.RunStarted) -> None:
        self.started = started
        self.settings = started.settings
        self.goal = started.goal
        self.goal_text = started.goal_text
        self.branch = started.branch
        self.head = started.commit
        self.tracks = {name: TrackRecord() for name in started.settings.tracks or started.goal.tracks}
        self.attempts: list[ev.AttemptFinished] = []
        self.calls: list[ev.ModelCalled] = []
        self.reviews: list[ev.Reviewed] = []
        self.goal_edits: list[ev.GoalEdited] = []
        self.notes: list[str] = []
        self.stopped: ev.RunStopped | None = None  # None while it runs, or after a kill
        self.seconds = 0.0  # time spent running, pauses left out
        self.input_tokens = self.output_tokens = 0
        self.known_cost_usd = 0.0  # the evaluator's own included
        self.unpriced_calls = 0
        self.time: datetime = started.time

    @property
    def cost_usd(self) -> float | None:
        return None if self.unpriced_calls else self.known_cost_usd

    def add(self, event: ev.Event) -> None:
        if not isinstance(event, ev.RunResumed):
            self.seconds += (event.time - self.time).total_seconds()
        self.time = event.time
        if isinstance(event, ev.BaselineMeasured | ev.AttemptFinished | ev.FinalMeasured):
            self.known_cost_usd += event.evaluator_cost_usd
        match event:
            case ev.RunResumed():
                self.settings, self.stopped = event.settings, None
                self.branch = event.branch or self.branch
            case ev.GoalEdited():
                self.goal, self.goal_text = event.goal, event.goal_text
                self.goal_edits.append(event)
            case ev.BaselineMeasured():
                self.tracks[event.track].baseline = event
            case ev.ModelCalled():
                self.calls.append(event)
                self.input_tokens += event.usage.input_tokens
                self.output_tokens += event.usage.output_tokens
                self.known_cost_usd += event.usage.cost_usd or 0.0
                self.unpriced_calls += event.usage.cost_usd is None
            case ev.Reviewed():
                self.reviews.append(event)
            case ev.AttemptFinished():
                track = self.tracks[event.track]
                track.attempts.append(event)
                self.attempts.append(event)
                self.head = event.head
                if event.status == "keep":
                    track.kept.append(event)
                    track.final = None
            case ev.FinalMeasured():
                self.tracks[event.track].final = event
            case ev.Noted():
                self.notes.append(event.text)
            case ev.RunStopped():
                self.stopped = event

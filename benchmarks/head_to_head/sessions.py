"""Recording a run, and replaying it."""

from functools import cache
from pathlib import Path

from agent.errors import AutoresearchError
from agent.goal.model import Track
from agent.models.base import Model
from benchmarks.head_to_head.curves import Curve, trace
from benchmarks.head_to_head.endpoint import Meter
from benchmarks.head_to_head.judge import open_measure
from benchmarks.head_to_head.recording import Recording
from benchmarks.head_to_head.replies import Recorder, Replayer
from benchmarks.head_to_head.tasks import Task
from benchmarks.head_to_head.trial import run_trial


def record(task: Task, recording: Recording, model: Model, folder: Path, work: Path) -> None:
    meter = Meter(Recorder(recording, model, folder), cap=recording.budget)
    with open_measure(task, work / "sandbox") as measure:
        trial = run_trial(task, measure, recording, meter, work)
    recording.kept = trial.kept
    recording.save(folder)


def replay(task: Task, recording: Recording, latency: float, work: Path) -> Curve:
    replayer = Replayer(recording, latency)
    with open_measure(task, work / "sandbox") as measure:
        trial = run_trial(task, measure, recording, Meter(replayer, cap=len(recording.replies)), work)
        if (len(trial.calls), trial.kept) != (len(recording.replies), recording.kept):
            raise AutoresearchError(
                f"{recording.name} diverged: it made {len(trial.calls)} calls and kept {trial.kept}; "
                f"the recording has {len(recording.replies)} and {recording.kept}. See {work / 'log.txt'}."
            )
        on_test = cache(lambda code: measure(code, "test").metrics)
        final = on_test(trial.bests[-1].code if trial.bests else task.code)
        points = trace(trial, task.code, lambda code: on_test(code)[task.track.metric])
    return Curve(
        **recording.model_dump(include={"task", "system", "repeat", "model"}),
        metric=task.track.metric,
        latency=latency,
        concurrency=trial.concurrency,
        changed_prompts=replayer.changed_prompts,
        seconds=round(trial.ended - trial.started, 2),
        final_metrics=final,
        broken_bounds=broken_bounds(task.track, final),
        points=points,
    )


def broken_bounds(track: Track, metrics: dict[str, float]) -> list[str]:
    broken = []
    for guard in track.guards:
        if guard.bound is not None and (value := metrics.get(guard.metric)) is not None:
            past = value < guard.bound if guard.direction == "maximize" else value > guard.bound
            broken += [guard.metric] if past else []
    return broken

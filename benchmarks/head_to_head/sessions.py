"""Recording a run, and replaying it."""

from functools import cache
from pathlib import Path

from agent.errors import AutoresearchError
from agent.goal.model import Guard
from agent.models.base import Model
from benchmarks.head_to_head.curves import Curve, trace
from benchmarks.head_to_head.endpoint import Meter
from benchmarks.head_to_head.judge import open_measure, rows_we_show
from benchmarks.head_to_head.recording import Recording
from benchmarks.head_to_head.replies import Recorder, Replayer
from benchmarks.head_to_head.tasks import Task
from benchmarks.head_to_head.trial import run_trial


def record(task: Task, recording: Recording, model: Model, folder: Path, work: Path) -> None:
    meter = Meter(Recorder(recording, model, folder), cap=recording.budget)
    with open_measure(task, work / "sandbox") as measure:
        recording.rows_shown = recording.rows_shown or rows_we_show(task, measure)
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
        history = [on_test(task.code), *(on_test(best.code) for best in trial.bests)]
        points = trace(trial, task.code, lambda code: on_test(code)[task.track.metric])
    return Curve(
        **recording.model_dump(include={"task", "system", "repeat", "model"}),
        metric=task.track.metric,
        latency=latency,
        concurrency=trial.concurrency,
        changed_prompts=replayer.changed_prompts,
        seconds=round(trial.ended - trial.started, 2),
        final_metrics=history[-1],
        broken_guards=[guard.metric for guard in task.track.guards if is_broken(guard, history)],
        points=points,
    )


def is_broken(guard: Guard, history: list[dict[str, float]]) -> bool:
    """Whether the last metrics are past the bound, or past the tolerance below the best before them."""
    sign = 1 if guard.direction == "maximize" else -1
    values = [sign * metrics[guard.metric] for metrics in history]
    if guard.bound is not None and values[-1] < sign * guard.bound:
        return True
    scale = abs(max(values)) if guard.relative else 1
    return guard.tolerance is not None and max(values) - values[-1] > guard.tolerance * scale

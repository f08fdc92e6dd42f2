"""What a run would do, found out without calling a model: `check` and `--dry-run`."""

from typing import Any

from ..goal.model import Goal, Track
from ..journal.events import BaselineMeasured, RunStarted, Settings
from ..journal.folders import Runs
from ..journal.state import State, Totals
from ..judging.baseline import measure_baseline
from ..judging.findings import Baseline
from ..judging.measurer import Measurer
from ..models import open_model
from ..models.base import Key, Request, Usage
from ..models.metered import estimate_tokens
from ..project.project import Project
from ..proposing.brief import Briefer
from ..proposing.budget import Budget
from ..proposing.memory import Memory
from ..proposing.prompts import Prompts
from ..proposing.strategy import plan
from . import soundness
from .connection import Connection

TYPICAL_REPLY_TOKENS = 4000


def as_read(goal: Goal) -> dict[str, Any]:
    """The contract's six keys always, and others where the goal sets them."""
    always = {"metric", "direction", "target", "evaluator", "editable", "rounds"}
    tracks = {
        name: track.model_dump(mode="json", include=always)
        | track.model_dump(mode="json", exclude={"name", "prose", "definitions"}, exclude_defaults=True)
        for name, track in goal.tracks.items()
    }
    return {"tracks": tracks, "defaults": goal.defaults, "warnings": soundness.goal_warnings(goal)}


def _measured(project: Project, track: Track) -> tuple[Measurer, Baseline]:
    measurer = Measurer(project, track, shows_train=False)
    measurer.executor.probe()
    return measurer, measure_baseline(measurer)


def _first_request(
    measurer: Measurer, baseline: Baseline, settings: Settings, agent: bool = False
) -> Request:
    """From the state that a new run would have, with no journal behind it."""
    location, goal = measurer.project.location, measurer.project.goal
    started = RunStarted.model_construct(
        settings=settings, goal=goal, goal_text="", run="", branch="", commit=""
    )
    state = State(started, Runs(location.folder).own(""), read=lambda _offset: started)
    state.add(BaselineMeasured(**dict(baseline)), 0)
    briefer = Briefer(
        state, Prompts(location.folder), Memory(location, goal, ""), Budget(settings, Totals()), agent
    )
    return briefer.brief(measurer, plan(state, measurer, Key(track=baseline.track, round=1))).request(
        settings.effort
    )


def dry_run(project: Project, settings: Settings, connection: Connection) -> dict[str, Any]:
    """The first request of a new run, exactly as it would be sent."""
    model = open_model(connection.model, connection.options(), sending=False) if connection.model else None
    request = _first_request(
        *_measured(project, project.tracks(settings.tracks)[0]), settings, bool(connection.agent)
    )
    return model.preview(request) if model else request.model_dump(exclude_none=True)


def check(project: Project, connection: Connection) -> dict[str, Any]:
    report = as_read(project.goal)
    for name, track in project.goal.tracks.items():
        measurer, baseline = _measured(project, track)
        loaded = soundness.prove_loaded(measurer, baseline)
        tokens = estimate_tokens(_first_request(measurer, baseline, Settings()).as_text())
        scope = measurer.scope
        evaluations = 4 if baseline.noise.noisy else 2
        where = f"Track {name}: " if len(project.goal.tracks) > 1 else ""
        report["warnings"] += [where + text for text in soundness.track_warnings(measurer, baseline)]
        report["sandbox"] = measurer.executor.probe().model_dump()
        report["tracks"][name] |= {
            "editable_files": sorted(scope.editable),
            "evaluator_files": measurer.evaluator_files(),
            "also_hidden": measurer.withheld(),
            "baseline": baseline.metrics,
            "loaded": loaded,
            "noise": baseline.noise.model_dump(include={"runs", "sd", "detectable"}),
            "rows": baseline.data.sizes,
            "basis": baseline.basis.model_dump(),
            "round": {
                "prompt_tokens": tokens,
                "assumed_reply_tokens": TYPICAL_REPLY_TOKENS,
                "cost_usd": connection.cost(Usage(input_tokens=tokens, output_tokens=TYPICAL_REPLY_TOKENS)),
                "evaluation_seconds": evaluations * baseline.seconds * (1 + baseline.basis.held_out),
            },
        }
    return report

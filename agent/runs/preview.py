"""What a run would do, found out without calling a model: `check` and `--dry-run`."""

from typing import Any

from ..attempt.conversation import opening
from ..errors import EvaluationFailed, InputError
from ..goal.model import Goal, Track
from ..journal.events import Settings
from ..judging.baseline import measure_baseline
from ..judging.measurer import Measurer
from ..lab.lab import Lab
from ..models import open_model
from ..models.base import Key, Request, Usage
from ..models.metered import estimate_tokens
from ..project.project import Project
from ..proposing.briefing import understand
from ..proposing.prompts import Prompts
from .connection import Connection

TYPICAL_REPLY_TOKENS = 4000
NOT_CODE = b"\x01 ((( this is not the file that was here\n"


def as_read(goal: Goal) -> dict[str, Any]:
    """The contract's six keys always, and others where the goal sets them."""
    always = {"metric", "direction", "target", "evaluator", "editable", "rounds"}
    tracks = {
        name: track.model_dump(mode="json", include=always)
        | track.model_dump(mode="json", exclude={"name", "prose", "definitions"}, exclude_defaults=True)
        for name, track in goal.tracks.items()
    }
    return {"tracks": tracks}


def _open_lab(project: Project, track: Track) -> Lab:
    measurer = Measurer(project, track)
    measurer.executor.probe()
    return Lab(measurer, measure_baseline(measurer))


def _first_request(lab: Lab, settings: Settings) -> Request:
    project, key = lab.measurer.project, Key(track=lab.track.name, round=1)
    return opening(
        understand(lab, Prompts(project.location.folder), project.start, key, settings.parallel), settings
    )


def dry_run(project: Project, settings: Settings, connection: Connection) -> dict[str, Any]:
    """The first request of a new run, exactly as it would be sent."""
    model = open_model(connection.model, connection.options(), sending=False) if connection.model else None
    request = _first_request(_open_lab(project, project.tracks(settings.tracks)[0]), settings)
    return model.preview(request) if model else request.model_dump(exclude_none=True)


def check(project: Project, connection: Connection) -> dict[str, Any]:
    report = as_read(project.goal)
    for name, track in project.goal.tracks.items():
        lab = _open_lab(project, track)
        _prove_loaded(lab)
        baseline, tokens = lab.baseline, estimate_tokens(_first_request(lab, Settings()).as_text())
        scope = lab.measurer.scope
        evaluations = 4 if baseline.noise.noisy else 2
        report["sandbox"] = lab.measurer.executor.probe().model_dump()
        report["tracks"][name] |= {
            "editable_files": sorted(scope.editable),
            "evaluator_files": sorted(scope.evaluator_files),
            "also_hidden": sorted(lab.measurer.secret - scope.evaluator_files - {project.location.goal_path}),
            "baseline": baseline.metrics,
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


def _prove_loaded(lab: Lab) -> None:
    """Spoils the editable files in the run's copy. An evaluator that does not notice reads others."""
    measurer, metric = lab.measurer, lab.track.metric
    try:
        spoiled = measurer.measure(dict.fromkeys(measurer.scope.editable, NOT_CODE), "gate", 0)
    except EvaluationFailed:
        return
    if abs(spoiled.metrics[metric] - lab.metrics[metric]) <= 3 * lab.baseline.noise.sd:
        raise InputError(
            f"The evaluator gives the same {metric} with nonsense in {min(measurer.scope.editable)}, so it "
            "does not load the editable files, or the baseline already has its lowest score. Check "
            "`Editable`, and look for an absolute path or an installed copy of the code."
        )

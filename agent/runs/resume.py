"""Goes on with a stored run, provided that new scores compare with its old ones."""

import math
import secrets
from contextlib import closing
from dataclasses import replace
from pathlib import Path

from ..errors import AutoresearchError, EvaluationFailed, InputError
from ..journal import events as ev
from ..journal.store import Journal
from ..judging.baseline import failing_tests, measure_baseline
from ..judging.measurer import Measurer
from ..lab.lab import Lab
from .connection import Connection
from .run import Run, frozen_changes
from .session import Session


def resume(session: Session, run_dir: Path) -> Run:
    order = session.order
    session.journal = session.stack.enter_context(closing(Journal(run_dir)))
    record, started = session.journal.record, session.journal.record.started
    location = replace(order.location, goal_path=started.goal_path)
    project = session.open_project(location, record.goal, started.files)
    if changed := frozen_changes(record.goal, location.goal()) + project.changed_inputs(started.inputs):
        raise _incomparable(f"these have changed: {', '.join(changed)}")
    connection = Connection.load(project.repository, started.run).continued_with(order.connection)
    settings = record.settings.overridden_by(order.settings).model_copy(update={"model": connection.label})
    if (settings.parallel, settings.tracks) != (record.settings.parallel, record.settings.tracks):
        raise InputError("--parallel and --track are fixed when a run starts. Leave them out to resume.")
    model = session.connect(connection, settings, run_dir)
    measurers = [Measurer(project, track) for track in project.tracks(settings.tracks)]
    if measurers[0].executor.probe().mechanisms != started.sandbox.mechanisms:
        session.notes.append("The sandbox differs from the one that the run started in.")
    labs = {
        measurer.track.name: _lab(measurer, record.tracks[measurer.track.name].baseline)
        for measurer in measurers
    }
    name = _branch_name(session)
    branch = session.open_branch(started.run, connection, name, record.head)
    on_plateau = record.stopped is not None and record.stopped.stop == "plateau"
    session.journal.append(ev.RunResumed(settings=settings, branch=name))
    run = session.assemble(model, branch, labs)
    run.patient_since = record.attempts[-1].round if on_plateau else 0
    return run


def _branch_name(session: Session) -> str:
    """The run's branch, or a new one where a person has taken that over."""
    repository, record = session.project.repository, session.journal.record
    if not repository.commit_of(record.head):
        raise InputError(f"The commits of run {record.started.run} are not in this repository. Use --replay.")
    if repository.is_ours(record.branch, record.head):
        return record.branch
    name = f"{record.started.branch}-{secrets.token_hex(2)}"
    session.notes.append(f"You have checked out or changed {record.branch}, so the run goes on in {name}.")
    return name


def _lab(measurer: Measurer, baseline: ev.BaselineMeasured | None) -> Lab:
    if baseline is None:
        return Lab(measurer, measure_baseline(measurer))
    lab = Lab(measurer, baseline)
    measurer.settle(baseline.seconds, baseline.noise.noisy)
    _check_unchanged(lab)
    return lab


def _incomparable(why: str) -> InputError:
    return InputError(
        f"New scores would not compare with this run's, since {why}. Undo that, or start a new run."
    )


def _check_unchanged(lab: Lab) -> None:
    """Files that the evaluator uses in ways that its text does not show may have changed too."""
    start, metric = lab.measurer.project.start, lab.track.metric
    if failure := failing_tests(lab.measurer, start):
        raise _incomparable(f"tests now fail on the starting code: {failure}")
    try:
        now = lab.metrics[metric] if lab.noisy else lab.measurer.measure(start, "gate", 0).metrics[metric]
    except EvaluationFailed as error:
        raise AutoresearchError(f"The starting code can no longer be evaluated: {error.reason}.") from None
    if not math.isclose(now, lab.metrics[metric]):
        raise _incomparable(f"the starting code now scores {now:g}, not {lab.metrics[metric]:g}")

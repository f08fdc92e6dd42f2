"""Goes on with a stored run, provided that new scores compare with its old ones."""

import math
import secrets
from contextlib import closing
from dataclasses import replace
from pathlib import Path

from agent.errors import AutoresearchError, EvaluationFailed, InputError
from agent.journal import events as ev
from agent.journal.store import Journal
from agent.lab.baseline import failing_tests, measure_baseline
from agent.lab.bench import Bench
from agent.lab.lab import Lab
from agent.runs.connection import Connection
from agent.runs.run import Run, frozen_changes
from agent.runs.session import Session


def resume(session: Session, run_dir: Path) -> Run:
    order = session.order
    session.journal = session.stack.enter_context(closing(Journal(run_dir)))
    record, started = session.journal.record, session.journal.record.started
    site = replace(order.site, goal_path=started.goal_path)
    project = session.open_project(site, record.goal, started.files)
    if changed := frozen_changes(record.goal, site.goal()) + project.changed_inputs(started.inputs):
        raise _incomparable(f"these have changed: {', '.join(changed)}")
    connection = Connection.load(project.repository, started.run).continued_with(order.connection)
    settings = record.settings.overridden_by(order.settings).model_copy(update={"model": connection.label})
    if (settings.parallel, settings.tracks) != (record.settings.parallel, record.settings.tracks):
        raise InputError("--parallel and --track are fixed when a run starts. Leave them out to resume.")
    model = session.connect(connection, settings, run_dir)
    benches = [Bench(project, track) for track in project.tracks(settings.tracks)]
    if benches[0].executor.probe().mechanisms != started.sandbox.mechanisms:
        session.notes.append("The sandbox differs from the one that the run started in.")
    labs = {bench.track.name: _lab(bench, record.tracks[bench.track.name].baseline) for bench in benches}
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


def _lab(bench: Bench, baseline: ev.BaselineMeasured | None) -> Lab:
    if baseline is None:
        return Lab(bench, measure_baseline(bench))
    lab = Lab(bench, baseline)
    bench.settle(baseline.seconds, baseline.noise.noisy)
    _check_unchanged(lab)
    return lab


def _incomparable(why: str) -> InputError:
    return InputError(
        f"New scores would not compare with this run's, since {why}. Undo that, or start a new run."
    )


def _check_unchanged(lab: Lab) -> None:
    """Files that the evaluator uses in ways that its text does not show may have changed too."""
    start, metric = lab.bench.project.start, lab.track.metric
    if failure := failing_tests(lab.bench, start):
        raise _incomparable(f"tests now fail on the starting code: {failure}")
    try:
        now = lab.metrics[metric] if lab.noisy else lab.bench.measure(start, "gate", 0).metrics[metric]
    except EvaluationFailed as error:
        raise AutoresearchError(f"The starting code can no longer be evaluated: {error.reason}.") from None
    if not math.isclose(now, lab.metrics[metric]):
        raise _incomparable(f"the starting code now scores {now:g}, not {lab.metrics[metric]:g}")

"""Starts a run: from the goal file, or from a recording that is to be replayed."""

import secrets
from contextlib import closing
from dataclasses import replace
from datetime import datetime

from ..errors import InputError
from ..journal import events as ev
from ..journal.store import Journal
from ..judging.baseline import measure_baseline
from ..judging.measurer import Measurer
from ..lab.lab import Lab
from ..project.branch import Branch
from ..project.trees import encoded
from .replay import Offline, Replay
from .run import Run
from .session import Session


def start(session: Session) -> Run:
    order, replay, location = session.order, session.replay, session.order.location
    name = f"{datetime.now():%Y%m%d-%H%M%S}-{secrets.token_hex(2)}"
    settings = order.settings.model_copy(update={"model": order.connection.label})
    if replay:
        replay.check_grants(location)
        source = replay.record.started
        location, text, goal = replace(location, goal_path=source.goal_path), source.goal_text, source.goal
        settings = replay.settings(order.settings)
    else:
        text, goal = location.goal_text(), location.goal()
    model = replay or session.connect(order.connection, settings, location.journal / name)
    project = session.open_project(location, goal, replay.record.started.files if replay else None)
    if not (head := project.repository.commit_of("HEAD")):
        raise InputError("The repository has no commit yet. Commit your files first.")
    measurers = [Measurer(project, track, offline=bool(replay)) for track in project.tracks(settings.tracks)]
    sandbox = measurers[0].executor.probe()
    labs = {measurer.track.name: _lab(measurer, replay) for measurer in measurers}
    if replay:
        session.notes += replay.caveats(project, labs)
    branch = session.open_branch(name, order.connection, f"autoresearch/{name}", head)
    uncommitted = _take_uncommitted(session, branch)
    started = ev.RunStarted(
        run=name,
        branch=f"autoresearch/{name}",
        commit=branch.head,
        settings=settings,
        goal_path=location.goal_path,
        goal_text=text,
        goal=goal,
        files=project.files,
        inputs=project.inputs(),
        uncommitted=tuple(uncommitted[:1000]),
        sandbox=sandbox,
        replay_of=replay.record.started.run if replay else None,
    )
    session.journal = session.stack.enter_context(closing(Journal.create(location.journal / name, started)))
    return session.assemble(model, branch, labs)


def _lab(measurer: Measurer, replay: Replay | None) -> Lab:
    track = measurer.track
    if replay and track.network and (recorded := replay.record.tracks[track.name].baseline):
        measurer.evaluator = Offline(recorded)
        return Lab(measurer, ev.BaselineMeasured(**recorded.model_dump(exclude={"time"})))
    lab = Lab(measurer, measure_baseline(measurer))
    if replay:
        lab.noisy = replay.noisy_from_start(track.name)
    return lab


def _take_uncommitted(session: Session, branch: Branch) -> list[str]:
    """Makes the branch begin at the editable files that the run uses. Returns every uncommitted path."""
    project = session.project
    uncommitted = project.repository.uncommitted()
    if uncommitted:
        listed = ", ".join(uncommitted[:10]) + (", …" if len(uncommitted) > 10 else "")
        session.notes.append(
            f"Uncommitted files are used as they are now; later edits are not seen: {listed}"
        )
    pending = encoded({path: project.files[path] for path in uncommitted if path in project.files})
    if pending or project.start:
        branch.commit({**pending, **project.start}, "Start from the editable files as the run found them")
    return uncommitted

"""Goes on with a stored run, provided that new scores compare with its old ones."""

import math
import secrets

from ..errors import AutoresearchError, EvaluationFailed, InputError, sentence
from ..journal import events as ev
from ..journal.state import State, TrackState
from ..judging.attempt import between
from ..judging.baseline import failing_tests, restore
from ..judging.measurer import Measurer
from ..project.project import Project
from .run import Run, frozen_changes


def check_comparable(project: Project, state: State) -> None:
    changed = frozen_changes(state.goal, project.location.goal()) + project.changed_inputs(
        state.started.inputs
    )
    if changed:
        raise _incomparable(f"these have changed: {', '.join(changed)}")


def take_up(measurer: Measurer, track: TrackState) -> None:
    """Files that the evaluator uses may have changed in other ways too. If none has, this runs nothing."""
    baseline, start, metric = track.baseline, measurer.project.start, track.goal.metric
    assert baseline
    restore(measurer, baseline)
    if baseline.failure:
        return
    if failure := failing_tests(measurer, start):
        raise _incomparable(f"tests now fail on the starting code: {failure}")
    try:
        now = baseline.metrics[metric] if track.noisy else measurer.measure(start, "gate").metrics[metric]
    except EvaluationFailed as error:
        raise AutoresearchError(
            f"The starting code can no longer be evaluated: {sentence(error.reason)}"
        ) from None
    if not math.isclose(now, baseline.metrics[metric]):
        raise _incomparable(f"the starting code now scores {now:g}, not {baseline.metrics[metric]:g}")


def branch_to_go_on(project: Project, state: State) -> str:
    """The run's branch, or a new one where a person has taken that over."""
    if not project.repository.commit_of(state.head):
        raise InputError(f"The commits of run {state.started.run} are not in this repository. Use --replay.")
    if project.repository.is_ours(state.branch, state.head):
        return state.branch
    return f"{state.started.branch}-{secrets.token_hex(2)}"


def rewind(run: Run, round: int) -> None:
    """Takes back every keep after `round`, on the branch and in the record."""
    state, start = run.state, run.project.start
    lines = [state.line_after(track, round) for track in state.tracks]
    then = {path: text for line in lines for path, text in line.kept.files.items()}
    if changes := between(run.project, {**start, **state.kept_files()}, {**start, **then}).after:
        run.branch.commit(changes, f"Go back to the code as it stood after round {round}")
    answered = tuple(key for key in state.begun if state.during(key) or run.journal.recording.get(key))
    run.journal.append(ev.Rewound(round=round, head=run.branch.head, given_up=answered))


def _incomparable(why: str) -> InputError:
    return InputError(
        f"New scores would not compare with this run's, since {why}. Undo that, or start a new run."
    )

"""Brings a run's patches to the user's branch: all that were chosen, or nothing."""

import re
from collections.abc import Callable
from contextlib import closing, suppress
from dataclasses import replace

from ..errors import AutoresearchError, InputError
from ..journal.events import AttemptFinished
from ..journal.outcome import best_unproven
from ..journal.state import State
from ..project.checkout import commit_all, merge_file
from ..project.location import Location
from ..project.project import Project
from ..project.scope import REGRESSION_DIR, identifier
from ..project.trees import Conflict, Patch
from ..sandbox.base import Changes
from ..text import one_line, plain
from . import final_word
from .choice import is_kept, stack, total
from .final_word import FinalWord

RUN_TRAILER, ATTEMPT_TRAILER = "Autoresearch-run", "Autoresearch-attempt"

Step = tuple[AttemptFinished, Changes]


def apply(
    location: Location,
    state: State,
    chosen: list[AttemptFinished],
    say: Callable[[str], None],
    squash: bool = False,
    force: bool = False,
) -> None:
    if not chosen:
        offer = any(map(best_unproven, state.tracks.values()))
        advice = " `--unproven` takes its best unproven candidate." if offer else ""
        raise InputError(f"Run {state.started.run} kept nothing, so there is nothing to apply.{advice}")
    location.check_grants(state.goal.tracks.values())
    with closing(Project(replace(location, goal_path=state.started.goal_path), state.goal)) as project:
        steps = _merged(project, state, chosen)
        result = {path: content for _, changes in steps for path, content in changes.items()}
        if not result:
            say("Your files already hold these changes.")
            return
        if dirty := sorted(result.keys() & set(project.repository.uncommitted())):
            raise AutoresearchError(
                f"Nothing was applied: commit or stash your changes to {', '.join(dirty)}."
            )
        words = _final_words(project, state, chosen, steps, result, force)
        groups = [([a for a, _ in steps], result)] if squash else [([a], changes) for a, changes in steps]
        commits = [(_message(state, attempts, words), changes) for attempts, changes in groups]
        for line in [*(word.statement for word in words.values()), *commit_all(location.folder, commits)]:
            say(line)


def _merged(project: Project, state: State, chosen: list[AttemptFinished]) -> list[Step]:
    """The changes that each attempt still makes to the user's files."""
    for attempt in chosen:
        if foreign := [path for path in attempt.files if not project.scopes[attempt.track].owns(path)]:
            raise InputError(
                f"Nothing was applied: round {attempt.round} changes {foreign[0]}, which is not editable."
            )
    applied = _applied_before(project, state)
    attempts = [attempt for attempt in chosen if attempt not in applied]
    patches = _with_free_test_names(project, state, stack(state, attempts, applied))
    done = next((n for n in range(len(patches), 0, -1) if _is_there(project, total(patches[:n]))), 0)
    tree: dict[str, bytes | None] = {}
    steps: list[Step] = []
    for attempt, patch in list(zip(attempts, patches, strict=True))[done:]:
        try:
            changes = _onto(project, tree, patch)
        except Conflict as conflict:
            raise AutoresearchError(
                f"Nothing was applied: round {attempt.round} conflicts with your {conflict}. "
                f"To settle it by hand: git cherry-pick {' '.join(c[:10] for c in attempt.commits)}"
            ) from None
        tree |= changes
        steps += [(attempt, changes)] if changes else []
    return steps


def _onto(project: Project, tree: Changes, patch: Patch) -> Changes:
    changes = {}
    for path, theirs in patch.after.items():
        ours = project.read(tree, path)
        if (merged := merge_file(project.repository, path, patch.before[path], ours, theirs)) != ours:
            changes[path] = merged
    return changes


def _is_there(project: Project, patch: Patch) -> bool:
    """The user may have taken the change by other means, such as `git apply`."""
    with suppress(Conflict):
        return not _onto(project, {}, patch)
    return False


def _applied_before(project: Project, state: State) -> list[AttemptFinished]:
    """The attempts that this branch's commits name, unless `git revert` took them back."""
    git, names = project.repository.git, set[str]()
    grep = ("--fixed-strings", f"--grep={RUN_TRAILER}: {state.started.run}")
    trailers = f"--format=%H%n%(trailers:key={ATTEMPT_TRAILER},valueonly)"
    for entry in filter(
        None, git.log("-z", "--no-show-signature", *grep, trailers, "HEAD", "--").split("\0")
    ):
        commit, *attempts = entry.splitlines()
        if not git.rev_list("-1", f"--grep=^This reverts commit {commit[:7]}", f"{commit}..HEAD", "--"):
            names.update(attempts)
    return [state.whole(row) for row in state.attempts if f"{row.track} {row.id}" in names]


def _with_free_test_names(project: Project, state: State, patches: list[Patch]) -> list[Patch]:
    """Two runs from the same start may give different tests the same name."""
    names = {}
    for path, before in total(patches).before.items():
        if path.startswith(f"{REGRESSION_DIR}/") and path not in state.started.files:
            other = re.sub(r"\.py$", f"_{identifier(state.started.run)}.py", path)
            own = [None, *(patch.after.get(path) for patch in patches)]
            if project.read({}, other) or (before is None and project.read({}, path) not in own):
                names[path] = other

    def renamed(files: Changes) -> Changes:
        return {names.get(path, path): content for path, content in files.items()}

    return [Patch(renamed(patch.before), renamed(patch.after)) for patch in patches]


def _final_words(
    project: Project,
    state: State,
    chosen: list[AttemptFinished],
    steps: list[Step],
    result: Changes,
    force: bool,
) -> dict[str, FinalWord]:
    """By track. The run's own final test answers where it tested these very files."""
    words, unmoved = {}, _is_unmoved(project, state)
    for name in dict.fromkeys(attempt.track for attempt, _ in steps):
        own = [attempt for attempt in chosen if attempt.track == name]
        word = final_word.overruled(own) or final_word.on_record(state, own)
        if word is None or not (unmoved or word.objection):
            word = final_word.measured(project, state, own, result)
        if word.objection and not force:
            track = f"Track {name}: " if len(state.tracks) > 1 else ""
            raise AutoresearchError(
                f"Nothing was applied. {track}{word.objection}\nTo apply it all the same, add --force."
            )
        words[name] = word
    return words


def _is_unmoved(project: Project, state: State) -> bool:
    """Whether the user's files are the ones that the run started from. The goal is the run's in any case."""
    started, repository = state.started, project.repository
    if project.files != started.files or project.changed_inputs(started.inputs):
        return False
    if not repository.commit_of(started.commit):
        return False
    listing = repository.git.diff("--name-only", "--no-renames", "--no-relative", "-z", started.commit, "--")
    changed = {*filter(None, listing.split("\0")), *(repository.prefix + p for p in started.uncommitted)}
    compared = {repository.prefix + path for path in (started.goal_path, *started.files, *started.inputs)}
    return all(path.startswith(f"{repository.prefix}journal/") for path in changed - compared)


def _message(state: State, attempts: list[AttemptFinished], words: dict[str, FinalWord]) -> str:
    several = len(attempts) > 1
    own = [words[name] for name in dict.fromkeys(attempt.track for attempt in attempts)]
    if several:
        subject = (
            f"{'Improve' if all(word.improved for word in own) else 'Apply patches'}: {state.goal.title}"
        )
    else:
        subject = one_line(attempts[0].summary) or f"Apply round {attempts[0].round}"
    doubtful = any(word.objection for word in own) or not all(is_kept(state, one) for one in attempts)
    parts = [f"Unproven: {subject}" if doubtful else subject]
    for attempt in attempts:
        assert attempt.verdict
        metric = state.goal.tracks[attempt.track].metric
        parts += [f"{attempt.summary}." if several else "", attempt.diagnosis]
        figures = final_word.figures(metric, attempt.verdict.changes[metric])
        dropped = "" if is_kept(state, attempt) else " The run did not keep this patch."
        parts.append(f"Measured in round {attempt.round}: {figures}.{dropped}")
    trailers = [f"Assisted-by: {state.settings.model}", f"{RUN_TRAILER}: {state.started.run}"]
    trailers += [f"{ATTEMPT_TRAILER}: {attempt.track} {attempt.id}" for attempt in attempts]
    parts += [*(word.statement for word in own), "\n".join(map(one_line, trailers))]
    return plain("\n\n".join(filter(None, parts)))

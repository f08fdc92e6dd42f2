"""Brings a run's kept commits to the user's branch: all of them, or nothing."""

from collections.abc import Callable, Sequence
from contextlib import closing
from dataclasses import replace
from pathlib import Path

import git

from ..errors import AutoresearchError, EvaluationFailed, InputError
from ..journal.events import AttemptFinished
from ..journal.state import State
from ..judging.baseline import failing_tests, measure_ending
from ..judging.measurer import Measurer
from ..project.location import Location
from ..project.project import Project
from ..project.repository import commit_with
from ..project.trees import Conflict, encoded, holds, merge
from ..sandbox.base import Changes
from ..text import clip, estimate, number, one_line, plain


def apply(
    location: Location, record: State, rounds: Sequence[int], squash: bool, say: Callable[[str], None]
) -> None:
    kept = [record.whole(row) for row in record.attempts if row in record.tracks[row.track].kept]
    chosen = [attempt for attempt in kept if not rounds or attempt.round in rounds]
    if not kept or set(rounds) - {attempt.round for attempt in kept}:
        listed = ", ".join(dict.fromkeys(str(attempt.round) for attempt in kept)) or "none"
        raise InputError(f"Only a kept round can be applied. Run {record.started.run} kept: {listed}.")
    location.check_grants(record.goal.tracks.values())
    with closing(Project(replace(location, goal_path=record.started.goal_path), record.goal)) as project:
        steps = _rebase(project, record, kept, chosen)
        result = {path: content for _, changes in steps for path, content in changes.items()}
        if not result:
            say("Your files already hold these changes.")
            return
        if dirty := sorted(result.keys() & set(project.repository.uncommitted())):
            raise AutoresearchError(
                f"Nothing was applied: commit or stash your changes to {', '.join(dirty)}."
            )
        remeasured = (
            [] if chosen == kept and _as_measured(project, record) else _measure(project, chosen, result)
        )
        for line in remeasured:
            say(line)
        groups = [([a for a, _ in steps], result)] if squash else [([a], changes) for a, changes in steps]
        commits = [(_message(record, attempts, remeasured), changes) for attempts, changes in groups]
        for line in _commit_all(project, commits):
            say(line)


def _rebase(
    project: Project, record: State, kept: list[AttemptFinished], chosen: list[AttemptFinished]
) -> list[tuple[AttemptFinished, Changes]]:
    """Each chosen attempt's changes, merged onto the user's files."""
    theirs, ours = encoded(record.started.files), dict[str, bytes | None]()
    steps: list[tuple[AttemptFinished, Changes]] = []
    for attempt in kept:
        changes = {}
        for path, content in encoded(attempt.files).items() if attempt in chosen else ():
            if not project.scopes[attempt.track].owns(path):
                raise InputError(
                    f"Nothing was applied: round {attempt.round} changes {path}, which is not editable."
                )
            mine = project.read(ours, path)
            from_here = [encoded(one.files) for one in chosen[chosen.index(attempt) :] if path in one.files]
            if any(mine == files[path] for files in from_here) or holds(theirs.get(path), mine, content):
                continue  # applied before
            try:
                merged = merge(path, theirs.get(path), mine, content)
            except Conflict:
                raise AutoresearchError(
                    f"Nothing was applied: round {attempt.round} conflicts with your {path}. "
                    f"To settle it by hand: git cherry-pick {' '.join(c[:10] for c in attempt.commits)}"
                ) from None
            if merged != mine:
                changes[path] = merged
        theirs |= encoded(attempt.files)
        ours |= changes
        steps += [(attempt, changes)] if changes else []
    return steps


def _as_measured(project: Project, record: State) -> bool:
    """Whether the user's files are the ones that the run started from, as far as can be told."""
    started, repository = record.started, project.repository
    if project.files != started.files or project.changed_inputs(started.inputs):
        return False
    if not repository.commit_of(started.commit) or not all(t.final for t in record.tracks.values()):
        return False
    return not repository.git.diff("--name-only", started.commit) and not started.uncommitted


def _measure(project: Project, chosen: list[AttemptFinished], tree: Changes) -> list[str]:
    """The tree is not the one that the run measured, so it is tested and evaluated first."""
    lines = []
    for track in project.tracks([attempt.track for attempt in chosen]):
        measurer = Measurer(project, track)
        measurer.executor.probe()
        if failure := failing_tests(measurer, tree):
            raise AutoresearchError(f"Nothing was applied: tests fail on the result.\n{failure}")
        noisy = any(
            attempt.verdict.noisy for attempt in chosen if attempt.verdict and attempt.track == track.name
        )
        try:
            change = measure_ending(measurer, tree, noisy).changes[track.metric]
        except EvaluationFailed as error:
            problem = f"Nothing was applied: the evaluation failed: {error.reason}."
            raise AutoresearchError(f"{problem}\n{clip(error.output)}") from None
        figures = f"{track.metric} {number(change.before.value)} to {number(change.after.value)}"
        lines.append(f"Measured again on this branch: {figures}, {estimate(change.delta, '+')}.")
        if track.sign * change.delta.value < 0:
            raise AutoresearchError(f"Nothing was applied: the result is worse. {lines[-1]}")
    return lines


def _message(record: State, attempts: list[AttemptFinished], remeasured: list[str]) -> str:
    several = len(attempts) > 1
    parts = [
        f"Improve: {record.goal.title}" if several else one_line(attempts[0].summary) or "Apply a kept patch"
    ]
    for attempt in attempts:
        metric = record.goal.tracks[attempt.track].metric
        assert attempt.verdict
        change = attempt.verdict.changes[metric]
        figures = (
            f"{number(change.before.value)} to {number(change.after.value)}, {estimate(change.delta, '+')}"
        )
        parts += [f"{attempt.summary}." if several else "", attempt.diagnosis]
        parts.append(f"Measured in round {attempt.round}: {metric} {figures}.")
    trailers = f"Assisted-by: {record.settings.model}\nAutoresearch-run: {record.started.run}"
    return plain("\n\n".join(filter(None, [*parts, *remeasured, trailers])))


def _commit_all(project: Project, commits: list[tuple[str, Changes]]) -> list[str]:
    """Commits in the user's own checkout, where hooks find their tools. On a refusal, puts it all back."""
    folder = project.location.folder
    runner = git.Git(folder)
    runner.set_persistent_git_options(c="i18n.commitEncoding=UTF-8", literal_pathspecs=True)
    head = str(runner.rev_parse("HEAD"))
    index = Path(runner.rev_parse("--path-format=absolute", "--git-path", "index"))
    paths = sorted({path for _, changes in commits for path in changes})
    files = [index, *(folder / path for path in paths)]
    saved = {file: file.read_bytes() if file.exists() else None for file in files}
    new_folders = {parent for file in files for parent in file.parents if not parent.exists()}
    try:
        for message, changes in commits:
            _write({folder / path: content for path, content in changes.items()})
            runner.update_index("--add", "--remove", "--", *changes)
            commit_with(runner, message, "--only", "--", *changes)
    except BaseException as error:
        if runner.rev_parse("HEAD") != head:
            runner.update_ref("-m", "autoresearch apply: undone", "HEAD", head)
        _write(saved)
        for made in sorted(new_folders, reverse=True):
            if made.is_dir() and not any(made.iterdir()):
                made.rmdir()
        if isinstance(error, git.GitCommandError):
            problem = "Nothing was applied: git, or one of your hooks, refused the commit."
            raise AutoresearchError(f"{problem}{error.stdout}{error.stderr}") from None
        raise
    return str(runner.log("--reverse", "--format=Committed %h %s", f"{head}..HEAD")).splitlines()


def _write(files: dict[Path, bytes | None]) -> None:
    for file, content in files.items():
        if content is None:
            file.unlink(missing_ok=True)
        else:
            file.parent.mkdir(parents=True, exist_ok=True)
            file.write_bytes(content)

"""Merging into the user's own checkout and committing there, with their name, hooks and signing."""

import tempfile
from pathlib import Path

import git

from ..errors import AutoresearchError
from ..sandbox.base import Changes
from .repository import Repository, commit_with
from .trees import Conflict


def merge_file(
    repository: Repository, path: str, base: bytes | None, ours: bytes | None, theirs: bytes | None
) -> bytes | None:
    """Git's three-way merge. None is a file that does not exist."""
    if ours in (base, theirs) or theirs == base:
        return theirs if ours == base else ours
    if base is None or ours is None or theirs is None:
        raise Conflict(path)
    with tempfile.TemporaryDirectory() as folder:
        files = {Path(folder, "ours"): ours, Path(folder, "base"): base, Path(folder, "theirs"): theirs}
        _write(dict(files))
        try:
            repository.git.merge_file("--quiet", *map(str, files))
        except git.GitCommandError:
            raise Conflict(path) from None
        return Path(folder, "ours").read_bytes()


def commit_all(folder: Path, commits: list[tuple[str, Changes]]) -> list[str]:
    """The files must hold no uncommitted change. On a refusal, everything is put back."""
    runner = git.Git(folder)
    runner.set_persistent_git_options(c="i18n.commitEncoding=UTF-8", literal_pathspecs=True)
    head = str(runner.rev_parse("HEAD"))
    paths = sorted({path for _, changes in commits for path in changes})
    files = [folder / path for path in paths]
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
        runner.reset("--quiet", head, "--", *paths, with_exceptions=False)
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

"""The run's branch, in a worktree of its own. It only holds commits: no code runs there."""

import os
import posixpath
from pathlib import Path

import git

from ..errors import InputError
from ..sandbox.base import Changes
from .repository import Repository, commit_with, unattended


class Branch:
    def __init__(self, repository: Repository, path: Path, name: str, start: str) -> None:
        """Puts the branch at `start`. Files are checked out only as commits touch them."""
        self.repository, self.path = repository, path.resolve()
        with repository.locked():
            repository.git.worktree("add", "--no-checkout", "-B", name, str(path), start)
        self.git = unattended(path)
        self.git.read_tree("HEAD")
        self.head = start

    def commit(self, changes: Changes, message: str) -> str:
        names = [posixpath.normpath(self.repository.prefix + name) for name in changes]
        if missing := [name for name in names if not os.path.lexists(self.path / name)]:
            self.git.checkout_index("--force", "--quiet", "--", *missing, with_exceptions=False)
        for name, content in zip(names, changes.values(), strict=True):
            file = self._inside(name)
            if content is None or file.is_symlink():
                file.unlink(missing_ok=True)
            if content is not None:
                file.parent.mkdir(parents=True, exist_ok=True)
                file.write_bytes(content)
        self.git.update_index("--add", "--remove", "--replace", "--", *names)
        commit_with(self.git, message, "--allow-empty")
        return self._moved()

    def revert(self, commits: list[str]) -> None:
        """Takes back the newest commits, which cannot conflict."""
        for commit in reversed(commits):
            try:
                self.git.revert("--no-edit", "--cleanup=whitespace", commit)
            except git.GitCommandError:  # it stops at a commit that changed nothing
                self.git.revert("--no-commit", commit)
                self.git.commit("--quiet", "--no-edit", "--allow-empty", "--cleanup=whitespace")
        self._moved()

    def rewind(self, head: str) -> None:
        """Drops the commits of an attempt that was cut short, which may be a loss not yet reverted."""
        self.git.update_ref("HEAD", head, with_exceptions=False)

    def close(self) -> None:
        self.git.clear_cache()

    def _inside(self, name: str) -> Path:
        """On replay a name comes from the journal, which anyone may have written."""
        file = self.path / name
        place = file.parent.resolve() / file.name
        if place != file or self.path not in file.parents or {"..", ".git"} & set(name.casefold().split("/")):
            raise InputError(f"{name} is outside the project.")
        return file

    def _moved(self) -> str:
        """Asks a git process that stays until `close`, as starting one costs milliseconds."""
        self.head = os.fsdecode(self.git.get_object_header("HEAD")[0])
        return self.head

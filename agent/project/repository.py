"""The user's git repository, and how a run calls git in it."""

import contextlib
import fcntl
import os
import re
import shutil
import tempfile
from collections.abc import Iterator
from pathlib import Path

import git

from ..errors import InputError

AUTHOR = {"name": "autoresearch", "email": "autoresearch@invalid"}
UNATTENDED = (
    f"core.hooksPath={os.devnull}",
    "commit.gpgSign=false",
    "core.fsmonitor=false",
    "core.ignoreStat=false",  # or git would miss a file's second change
    "core.safecrlf=false",
    "i18n.commitEncoding=UTF-8",
    "revert.reference=false",
    "gc.auto=0",
    "maintenance.auto=false",
    "submodule.recurse=false",
)


def unattended(folder: Path) -> git.Git:
    """Git in `folder` under our own name, with no hooks, signing or background work."""
    runner = git.Git(folder)
    runner.set_persistent_git_options(c=list(UNATTENDED), literal_pathspecs=True, no_optional_locks=True)
    roles = ("AUTHOR", "COMMITTER")
    runner.update_environment(**{f"GIT_{r}_{k.upper()}": v for r in roles for k, v in AUTHOR.items()})
    return runner


def commit_with(runner: git.Git, message: str, *options: str) -> None:
    """The message goes in on stdin, since an argument is bound by the locale and by a length."""
    with tempfile.TemporaryFile() as file:
        file.write(message.encode())
        file.seek(0)
        runner.commit("--quiet", "--cleanup=whitespace", "--file=-", *options, istream=file)


class Repository:
    """The user's checkout, whose branch, index and files a run only reads."""

    def __init__(self, folder: Path) -> None:
        self.git = unattended(folder)
        try:
            top, common, prefix = self.git.rev_parse(
                "--path-format=absolute", "--show-toplevel", "--git-common-dir", "--show-prefix",
                strip_newline_in_stdout=False,
            ).splitlines()  # fmt: skip
        except git.GitCommandError as error:
            raise InputError(
                f"{folder} is not in a git repository that can be used: run `git init` there and commit."
                f"{error.stderr}"
            ) from None
        self.top, self.prefix = Path(top), prefix
        self.private = Path(common) / "autoresearch"  # what must stay out of the journal

    def commit_of(self, name: str) -> str | None:
        return self.git.rev_parse("-q", "--verify", f"{name}^{{commit}}", with_exceptions=False) or None

    def uncommitted(self) -> list[str]:
        """Paths below the goal's folder that differ from HEAD."""
        listing = self.git.status("--porcelain", "-z", "--no-renames", "-uall", "--", ".")
        paths = [entry[3:].removeprefix(self.prefix) for entry in listing.split("\0") if entry]
        return [path for path in paths if not re.search(r"(^|/)(journal|__pycache__)/", path)]

    def is_ours(self, branch: str, head: str) -> bool:
        """False where a person has checked the branch out, or has committed to it after `head`."""
        if f"branch refs/heads/{branch}" in self.git.worktree("list", "--porcelain").splitlines():
            return False
        later = self.git.log("--format=%ce", f"{head}..{branch}").split() if self.commit_of(branch) else []
        return set(later) <= {AUTHOR["email"]}

    @contextlib.contextmanager
    def locked(self) -> Iterator[None]:
        """Git trips over a worktree that another run is just adding or removing."""
        self.private.mkdir(mode=0o700, exist_ok=True)
        with (self.private / "lock").open("ab") as file:
            fcntl.flock(file, fcntl.LOCK_EX)
            yield

    def forget_worktree(self, name: str) -> None:
        """Unlike git's own command, also clears what a killed run left half made."""
        shutil.rmtree(self.private.parent / "worktrees" / name, ignore_errors=True)
        with contextlib.suppress(OSError):
            (self.private.parent / "worktrees").rmdir()

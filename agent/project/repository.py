"""The user's git repository, and how a run calls git in it."""

import contextlib
import fcntl
import os
import re
import tempfile
from collections.abc import Iterator
from pathlib import Path
from typing import Any

import git

from ..errors import InputError

OLDEST_GIT = (2, 31)  # the first with `rev-parse --path-format`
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


class _Uninterrupted(git.Git):
    """Git that finishes its command when the run is killed, and so leaves no lock behind."""

    def execute(self, *args: Any, **options: Any) -> Any:
        return super().execute(*args, start_new_session=True, **options)


def unattended(folder: Path) -> git.Git:
    """Git in `folder` under our own name, with no hooks, signing or background work."""
    runner = _Uninterrupted(folder)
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


def require_writable(folder: Path) -> None:
    """`folder` need not exist yet."""
    existing = next(path for path in (folder, *folder.parents) if path.exists())
    if not os.access(existing, os.W_OK):
        raise InputError(
            f"{existing} is read-only, and a run keeps its record and its branch in the checkout. "
            "Work in a clone that you can write to."
        )


class Repository:
    """The user's checkout, whose branch, index and files a run only reads."""

    def __init__(self, folder: Path) -> None:
        self.git = unattended(folder)
        if (version := self.git.version_info) < OLDEST_GIT:
            needed, found = (".".join(map(str, parts)) for parts in (OLDEST_GIT, version))
            raise InputError(f"autoresearch needs git {needed} or newer, and this is git {found}.")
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

    def branch_name(self, run: str) -> str:
        """Git has no room for `autoresearch/RUN` beside a branch that is named `autoresearch`."""
        return f"autoresearch{'-' if self.commit_of('refs/heads/autoresearch') else '/'}{run}"

    def uncommitted(self) -> list[str]:
        """Paths below the goal's folder that differ from HEAD."""
        listing = self.git.status("--porcelain", "-z", "--no-renames", "-uall", "--", ".")
        paths = [entry[3:].removeprefix(self.prefix) for entry in listing.split("\0") if entry]
        return [path for path in paths if not re.search(r"(^|/)(journal|__pycache__)/", path)]

    def ignored(self, paths: frozenset[str]) -> set[str]:
        """Those of these paths that git would ignore."""
        if not paths:
            return set()
        with tempfile.TemporaryFile() as file:
            file.write(b"\0".join(os.fsencode(f"./{path}") for path in paths))
            file.seek(0)
            listing = git.Git(self.top / self.prefix).check_ignore(
                "-z", "--stdin", istream=file, with_exceptions=False
            )
        return {path.removeprefix("./") for path in listing.split("\0")}

    def recently_changed(self) -> list[str]:
        """The paths of the last few commits, the latest first."""
        listing = self.git.log("-z", "-5", "--name-only", "--relative", "--format=", with_exceptions=False)
        return list(dict.fromkeys(listing.split("\0")))

    def is_ours(self, branch: str, head: str) -> bool:
        """False where a person has checked the branch out or committed after `head`, or it is locked."""
        if f"branch refs/heads/{branch}" in self.git.worktree("list", "--porcelain").splitlines():
            return False
        reference = f"refs/heads/{branch}"
        tip = self.commit_of(reference)
        try:  # changes nothing, and fails on a lock that a power cut left
            self.git.update_ref(*((reference, tip, tip) if tip else ("-d", reference)))
        except git.GitCommandError:
            return False
        later = self.git.log("--format=%ce", f"{head}..{tip}").split() if tip else []
        return set(later) <= {AUTHOR["email"]}

    @contextlib.contextmanager
    def locked(self) -> Iterator[None]:
        """Git trips over a worktree that another run is just adding or removing."""
        require_writable(self.private)
        self.private.mkdir(mode=0o700, exist_ok=True)
        with (self.private / "lock").open("ab") as file:
            fcntl.flock(file, fcntl.LOCK_EX)
            yield

    def forget_worktree(self, name: str) -> None:
        """Twice forced, since a worktree that was cut short while being made is still locked."""
        self.git.worktree("remove", "--force", "--force", name, with_exceptions=False)

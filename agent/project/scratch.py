"""A temporary folder for one command. What a killed command leaves, the next one clears away."""

import fcntl
import os
import shutil
import tempfile
from pathlib import Path

from .repository import Repository

PREFIX = "autoresearch-"


class Scratch:
    """The folder stays locked while its command lives, and a link in git's folder points to it."""

    def __init__(self, repository: Repository) -> None:
        self.repository = repository
        with repository.locked():
            for link in repository.private.glob(f"{PREFIX}*"):
                if link.is_symlink() and link.readlink().name == link.name and _abandoned(link):
                    self._remove(link.readlink())
            self.path = Path(tempfile.mkdtemp(prefix=PREFIX)).resolve()
            (repository.private / self.path.name).symlink_to(self.path)
            self._lock = os.open(self.path, os.O_RDONLY)
            fcntl.flock(self._lock, fcntl.LOCK_EX)
        self.worktree = self.path / self.path.name  # git names its own records after the last part

    def close(self) -> None:
        with self.repository.locked():
            self._remove(self.path)
        os.close(self._lock)

    def _remove(self, folder: Path) -> None:
        shutil.rmtree(folder, ignore_errors=True)
        self.repository.forget_worktree(folder.name)
        (self.repository.private / folder.name).unlink(missing_ok=True)


def _abandoned(folder: Path) -> bool:
    try:
        descriptor = os.open(folder, os.O_RDONLY)
    except OSError as error:
        return isinstance(error, FileNotFoundError)
    try:
        fcntl.flock(descriptor, fcntl.LOCK_EX | fcntl.LOCK_NB)
    except BlockingIOError:
        return False
    finally:
        os.close(descriptor)
    return True

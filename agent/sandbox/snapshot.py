"""The user's files, frozen as they are on disk. Every job's copy is made from here."""

import hashlib
import os
import re
import subprocess
import tempfile
from collections import deque
from collections.abc import Iterator
from dataclasses import dataclass, field
from functools import cached_property
from pathlib import Path

from ..errors import InputError

# For keys that a user has forgotten to ignore. Nothing is allowed for being absent from this list.
SECRET = re.compile(
    r"\.env.*|.*\.(env|pem|key|p12|pfx|jks|keystore|kdbx)|id_(rsa|dsa|ecdsa|ed25519).*"
    r"|\.(git|ssh|aws|gnupg|kube|docker|netrc|pypirc|npmrc|pgpass|git-credentials)"
    r"|\.?(credentials|secrets?|client[-_]secret.*|service[-_]account.*|api[-_]?keys?)\.(json|ya?ml|toml|ini|txt)",
    re.IGNORECASE,
)
MACHINE_CODE = (b"\x7fELF", b"\xcf\xfa\xed\xfe", b"\xca\xfe\xba\xbe", b"!<ar")
SOURCE_CODE = {".py", ".go", ".js", ".ts", ".rs", ".java", ".c", ".cpp"}
PACKAGES = "node_modules"  # installed, like a virtual environment, and so open to every job
LARGEST_COPY = 64 << 20
LARGEST_IGNORED_COPY = 1 << 20
IGNORED_BYTES = 64 << 20  # past these two allowances, ignored data is linked
IGNORED_ENTRIES = 2000


@dataclass
class Snapshot:
    top: Path  # the user's checkout
    prefix: Path  # the goal's folder within it
    tree: Path  # the frozen files
    copied: set[str] = field(default_factory=set)  # these names are relative to `top`
    folders: set[str] = field(default_factory=set)
    links: dict[str, Path] = field(default_factory=dict)  # big data, read where it lies
    environments: set[str] = field(default_factory=set)
    withheld: set[Path] = field(default_factory=set)  # what no job may read, though a link leads there
    ignored: set[str] = field(default_factory=set)  # files and linked folders, relative to the goal's folder
    digests: dict[str, int] = field(default_factory=dict)  # by name, of all but ignored links

    @classmethod
    def take(cls, folder: Path, scratch: Path) -> "Snapshot":
        folder = folder.resolve()
        top = Path(_git(folder, "rev-parse", "--show-toplevel").removesuffix("\n"))
        scratch.mkdir(parents=True, exist_ok=True)
        tree = Path(tempfile.mkdtemp(prefix="snapshot-", dir=scratch.resolve()))
        snapshot = cls(top, folder.relative_to(top), tree)
        git_folder = top / _git(top, "rev-parse", "--git-common-dir").removesuffix("\n")
        snapshot.withheld |= {git_folder.resolve(), tree}
        try:
            _Freezer(snapshot).freeze()
        except OSError as error:
            raise InputError(f"Cannot copy the project: {error}") from error
        return snapshot

    @cached_property
    def files(self) -> frozenset[str]:
        names = (name for name in (*self.copied, *self.links) if os.path.isfile(f"{self.tree}/{name}"))  # noqa: PTH113
        return frozenset(map(self.relative, names))

    def relative(self, name: str) -> str:
        """The reverse of `name`."""
        return os.path.relpath(f"/{name}", f"/{self.prefix}") if self.prefix.parts else name

    def name(self, path: str) -> str:
        """Turns a path relative to the goal's folder into one relative to the checkout."""
        return os.path.normpath(f"{self.prefix}/{path}" if not path.startswith("/") else path)

    def path(self, path: str) -> Path | None:
        """Where the harness can read a file or folder, if the snapshot has it."""
        name = self.name(path)
        found = self.tree / name
        if name in self.copied and not found.is_symlink():
            return found
        if is_outside(name) or not os.access(found, os.F_OK):
            return None
        real = found.resolve()
        withheld = not real.is_relative_to(self.tree) and not self.withheld.isdisjoint([real, *real.parents])
        return None if withheld else found


def digest_of(name: str, content: bytes) -> int:
    return int.from_bytes(hashlib.sha256(os.fsencode(name) + b"\0" + content).digest())


def stamps(path: Path) -> list[tuple[str, int, int]]:
    """The size and time of a file, or of each one beneath a folder: for data too large to read."""
    files = [f"{parent}/{name}" for parent, _, names in os.walk(path) for name in names] or [str(path)]
    found = ((file, os.stat(file)) for file in files if os.access(file, os.F_OK))  # noqa: PTH116
    return sorted((file, status.st_size, status.st_mtime_ns) for file, status in found)


def is_outside(name: str) -> bool:
    return name.split("/")[0] in ("", "..")


def is_private(path: Path) -> bool:
    """Whether this is a secret, git's own data or a run's journal."""
    if SECRET.fullmatch(path.name):
        return True
    if path.name in ("credentials", ".credentials", "secrets", ".secrets"):
        return not any(file.suffix in SOURCE_CODE for file in path.glob("*"))
    return path.parent.name == "journal" and any(path.glob("events.jsonl"))


def private_beneath(folder: Path) -> Iterator[Path]:
    for parent, folders, files in os.walk(folder):
        found = {name for name in folders + files if is_private(Path(parent, name))}
        folders[:] = set(folders) - found
        yield from (Path(parent, name) for name in found)


def _git(folder: Path, *arguments: str) -> str:
    environment = {k: v for k, v in os.environ.items() if k not in ("GIT_DIR", "GIT_INDEX_FILE")}
    command = ["git", "--no-optional-locks", "-C", str(folder), *arguments]
    done = subprocess.run(command, capture_output=True, env=environment)
    if done.returncode:
        raise InputError(f"Cannot list the project's files: {os.fsdecode(done.stderr).strip()}")
    return os.fsdecode(done.stdout)


def _ignored(repository: Path) -> set[Path]:
    listed = _git(repository, "status", "-z", "--porcelain", "--ignored=matching", "-unormal", "--no-renames")
    return {repository / line[3:] for line in listed.split("\0") if line.startswith("!! ")}


def is_machine_code(path: Path) -> bool:
    with path.open("rb") as file:
        return file.read(4) in MACHINE_CODE


class _Freezer:
    """Walks the checkout breadth first, so that shallow ignored files are the ones that get copied."""

    def __init__(self, snapshot: Snapshot) -> None:
        self.snapshot = snapshot
        self.ignored: set[Path] = set()
        self.queue = deque([snapshot.top])
        self.own = (snapshot.tree, snapshot.tree.parent)
        self.bytes_left = IGNORED_BYTES
        self.entries_left = IGNORED_ENTRIES

    def freeze(self) -> None:
        goal = self.snapshot.top / self.snapshot.prefix
        way = {goal, *goal.parents}
        while self.queue:
            folder = self.queue.popleft()
            if folder not in self.ignored and (folder / ".git").exists():
                self.ignored |= _ignored(folder)
            paths = sorted(folder.iterdir(), key=str)
            if folder in self.ignored:
                self.ignored.update(paths)
            for path in paths:
                name = str(path)[len(str(self.snapshot.top)) :].lstrip("/")
                if path in way:
                    self.enter(path, name)
                elif path.is_symlink() or os.access(path, os.R_OK):
                    self.add(path, name)

    def add(self, path: Path, name: str) -> None:
        ignored = path in self.ignored
        is_folder = path.is_dir()
        if is_folder and any(os.access(f"{path}/{mark}", os.F_OK) for mark in ("pyvenv.cfg", "conda-meta")):
            self.snapshot.environments.add(name)
        elif is_private(path) or path in self.own:
            self.snapshot.withheld.add(path)
        elif path.name == "__pycache__":
            return
        elif ignored and is_folder and os.access(f"{path}/CACHEDIR.TAG", os.F_OK):
            self.make_folder(name)  # its maker says that it can be made again
        elif path.is_symlink():
            self.add_symlink(path, name)
        elif is_folder:
            self.add_folder(path, name)
        elif path.is_file():
            self.add_file(path, name)
        if (
            ignored
            and path.name != PACKAGES
            and (name in self.snapshot.copied or name in self.snapshot.links)
        ):
            self.snapshot.ignored.add(self.snapshot.relative(name))
        elif name in self.snapshot.links:
            state = [stamps(part) for part in (path.glob(".*") if path.name == PACKAGES else [path])]
            self.note(name, ascii([path.stat().st_mtime_ns, state]).encode())

    def note(self, name: str, content: bytes) -> None:
        self.snapshot.digests[name] = digest_of(name, content)

    def add_symlink(self, path: Path, name: str) -> None:
        target = Path(os.path.realpath(path))
        if target.is_relative_to(self.snapshot.top):
            (self.snapshot.tree / name).symlink_to(os.path.relpath(target, path.parent))
        elif any(map(is_private, (target, *target.parents))):
            return
        elif path in self.ignored and target.exists() and not self.snapshot.top.is_relative_to(target):
            return self.link(target, name)
        else:
            (self.snapshot.tree / name).symlink_to(target)
        self.note(name, bytes(target))
        self.snapshot.copied.add(name)

    def add_folder(self, path: Path, name: str) -> None:
        if path in self.ignored and path.name != "journal":  # a link would show the runs to come
            entries = sum(1 for _ in path.iterdir())
            if entries > self.entries_left or path.name == PACKAGES:
                return self.link(path, name)
            self.entries_left -= entries
        self.enter(path, name)

    def add_file(self, path: Path, name: str) -> None:
        status = path.stat()
        size = status.st_size
        ignored = path in self.ignored
        built = ignored and is_machine_code(path)
        largest = min(LARGEST_COPY if built else LARGEST_IGNORED_COPY, self.bytes_left)
        if size > (largest if ignored else LARGEST_COPY):
            return self.link(path, name)
        self.bytes_left -= size if ignored else 0
        copy = self.snapshot.tree / name
        copy.write_bytes(content := path.read_bytes())
        copy.chmod(status.st_mode)
        # Older than its sources, so that a build tool compiles the starting code as it does a patch.
        os.utime(copy, ns=(status.st_atime_ns, 10**9 if built else status.st_mtime_ns))
        self.note(name, content)
        self.snapshot.copied.add(name)

    def enter(self, path: Path, name: str) -> None:
        self.make_folder(name)
        self.queue.append(path)

    def make_folder(self, name: str) -> None:
        (self.snapshot.tree / name).mkdir()
        self.snapshot.folders.add(name)

    def link(self, source: Path, name: str) -> None:
        (self.snapshot.tree / name).symlink_to(source)
        self.snapshot.links[name] = source
        self.snapshot.withheld.update(private_beneath(source))

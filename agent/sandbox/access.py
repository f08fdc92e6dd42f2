"""What a job may read and which variables it gets. Landlock only allows, so denying means splitting."""

import functools
import os
import stat
from collections.abc import Callable, Iterable, Iterator
from pathlib import Path

from ..errors import InputError
from ..resources import BUNDLE, PACKAGE
from .base import Grants
from .interpreter import Interpreter
from .layout import Layout, Link, parents
from .snapshot import Snapshot, is_private, private_beneath

SYSTEM = ("/usr", "/bin", "/sbin", "/lib", "/lib64", "/etc", "/etc/resolv.conf", "/opt", "/sys", "/nix/store")
MACOS = ("/System/Library", "/System/Cryptexes", "/Library", "/private/var/db", "/Applications/Xcode.app")
SYSTEM_SECRETS = ("ssh", "ssl/private", "pki/tls/private", "environment", "pip.conf", "npmrc")
TOOLCHAIN_PARTS = (
    *("bin", "lib", "lib64", "libexec", "include", "share", "conf", "pkg", "ssl", "conda-meta", "pyvenv.cfg"),
    *("versions", "version", "installs", "plugins", "pyenv.d", "registry", "git"),
)
TOOLCHAIN_HOMES = {"RUSTUP_HOME": ".rustup", "CARGO_HOME": ".cargo", "PYENV_ROOT": ".pyenv"}
BASICS = (
    *("LANG", "LC_ALL", "LC_CTYPE", "TZ", "CC", "CXX", "JAVA_HOME", "LD_LIBRARY_PATH", "RUSTUP_TOOLCHAIN"),
    *("CUDA_HOME", "CUDA_VISIBLE_DEVICES", "OMP_NUM_THREADS", "MKL_NUM_THREADS", "OPENBLAS_NUM_THREADS"),
)


def cache_root() -> Path:
    return Path(os.environ.get("XDG_CACHE_HOME") or Path.home() / ".cache").resolve() / "autoresearch-builds"


def granted_variables(grants: Grants) -> dict[str, str]:
    return {name: os.environ[name] for name in grants.environment if name in os.environ}


def basic_variables() -> dict[str, str]:
    homes = {name: Path(os.environ.get(name, Path.home() / usual)) for name, usual in TOOLCHAIN_HOMES.items()}
    return {
        "LANG": "C.UTF-8",
        **{name: os.environ[name] for name in BASICS if name in os.environ},
        **{name: str(home) for name, home in homes.items() if home.is_dir()},
        "USER": "sandbox",
        "PYTHONHASHSEED": "0",
        "PYTHONUTF8": "1",
        "PYTHONUNBUFFERED": "1",  # so that a job that is killed keeps what it printed
    }


def search_path() -> list[Path]:
    return [Path(entry) for entry in os.get_exec_path() if entry.startswith("/")]


def installed(in_project: Callable[[Path], bool], *more: Path) -> set[Path]:
    """The system's folders and the toolchains on PATH, by their real paths."""
    found = [*map(Path, SYSTEM + MACOS), *_toolchains(in_project), *more]
    return {path.resolve() for path in found if os.access(path, os.R_OK)} - {
        Path.home(),
        *Path.home().parents,
    }


def never_readable(places: set[Path]) -> set[Path]:
    secrets = {found for path in places for name in (".env*", ".git") for found in path.glob(name)}
    return {PACKAGE, BUNDLE, cache_root(), *_system_secrets(), *secrets}


class Access:
    def __init__(self, snapshot: Snapshot, grants: Grants, python: Interpreter, scratch: Path) -> None:
        self.snapshot = snapshot
        named = [_granted_path(snapshot, path) for path in grants.paths]
        environments = [snapshot.top / name for name in snapshot.environments]
        real = installed(python.in_project, *python.libraries(), *python.prefixes, *environments)
        self.denied = {snapshot.top, snapshot.tree.parent, scratch, *snapshot.withheld, *never_readable(real)}
        self.denied.update(secret for path in named for secret in private_beneath(path))
        self.allowed = real | {*named, *snapshot.links.values()}
        # The project's data that lies outside the copy, with the name that it goes by.
        self.data = {str(path): _name(snapshot, path) for path in named}
        self.data |= {os.path.realpath(source): name for name, source in snapshot.links.items()}
        self.home = _home(grants)
        self.without = functools.lru_cache(16)(self._without)

    def originals(self, hidden: frozenset[str]) -> set[Path]:
        places = (self.snapshot.top, self.snapshot.tree)
        return {Path(os.path.realpath(place / name)) for name in hidden for place in places}

    def _without(self, hidden: frozenset[str]) -> tuple[list[str], list[str]]:
        """The paths that may be read whole, and the folders that may only be listed."""
        originals = self.originals(hidden)
        sealed = originals | {PACKAGE} | self.snapshot.withheld
        return split(
            {path for path in self.allowed if sealed.isdisjoint(path.parents)}, self.denied | originals
        )


def _home(grants: Grants) -> Layout:
    """A job's home at first: a cache, and links, so that `~` still leads to the granted paths."""
    home: Layout = {".cache": None}
    paths = {Path(os.path.normpath(Path(path).expanduser())) for path in grants.paths}
    for folder in (Path.home(), Path.home() / ".cache"):  # these two stay writable
        if folder in paths:
            paths = (paths - {folder}) | set(folder.iterdir())
    for path in paths:
        if Path.home() in path.parents and paths.isdisjoint(path.parents):
            name = str(path.relative_to(Path.home()))
            home |= dict.fromkeys(parents(name)) | {name: Link(str(path))}
    return home


def _name(snapshot: Snapshot, path: Path) -> str:
    return str(path.relative_to(snapshot.top) if snapshot.top in path.parents else path)


def split(allowed: Iterable[Path], denied: set[Path]) -> tuple[list[str], list[str]]:
    """Replaces each allowed folder that holds a denied path by its children, until none does."""
    holders = {parent for path in denied if os.path.lexists(path) for parent in path.parents}
    whole, listed = set(), set()
    pending = list(allowed)
    while pending:
        path = pending.pop()
        if path in denied or path in listed:
            continue
        if path not in holders:
            whole.add(path)
        elif os.access(path, os.R_OK):
            listed.add(path)
            pending += [child for child in path.iterdir() if not child.is_symlink()]
    return sorted(str(path) for path in whole if whole.isdisjoint(path.parents)), sorted(map(str, listed))


def _system_secrets() -> list[Path]:
    """These matter when the user is root."""
    etc = Path("/etc").resolve()
    closed = [path for path in etc.iterdir() if not path.lstat().st_mode & stat.S_IROTH]
    return closed + [etc / name for name in SYSTEM_SECRETS]


def _granted_path(snapshot: Snapshot, path: str) -> Path:
    found = (snapshot.top / snapshot.prefix / Path(path).expanduser()).resolve()
    if not found.exists():
        raise InputError(f"The goal grants the path {path}, which does not exist.")
    return found


def _toolchains(in_project: Callable[[Path], bool]) -> Iterator[Path]:
    """The folders on PATH, and the parts of their installations that hold programs, not settings."""
    home = Path.home()
    folders = {folder for folder in search_path() if os.access(folder, os.R_OK) and folder.is_dir()}
    personal = [program for folder in folders if home in folder.parents for program in folder.iterdir()]
    targets = {Path(os.path.realpath(program)) for program in personal if program.is_symlink()}
    yield from (target for target in targets if not in_project(target) and not is_private(target))
    folders |= {target.parent for target in targets if target.parent.name == "bin"}
    for folder in folders:
        if in_project(folder.resolve()):
            continue
        yield folder
        if folder.name in ("bin", "shims") and folder.parent not in (home, home / ".local"):
            yield from (folder.parent / part for part in TOOLCHAIN_PARTS)
    yield Path(os.environ.get("RUSTUP_HOME", home / ".rustup"))
    yield from (Path(entry) for entry in os.environ.get("LD_LIBRARY_PATH", "").split(":") if entry[:1] == "/")

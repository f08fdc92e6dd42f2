"""Runs a user's own program, such as a coding agent, with the network and its own keys and settings.

It has no way to the checkout, the run's copies or the harness's other variables. The shell line says what is
its own.
"""

import contextlib
import itertools
import os
import re
import shlex
import shutil
import sys
import tempfile
import time
from collections.abc import Callable, Iterable, Iterator, Mapping
from concurrent.futures import ThreadPoolExecutor
from dataclasses import replace
from pathlib import Path

from . import access
from .base import Grants, Outcome
from .copy import remove
from .launcher import Launch, Launcher
from .output import Scrubber
from .settings import ProgramSettings
from .slot import short_temporary_folder
from .snapshot import is_private

BEFORE_COMMAND = re.compile(
    r"([;&|(]+|\w+=.*|-[uBI]|(.*/)?(env|exec|nice|npx|uvx|run|python[\d.]*|(ba|da|z)?sh|node|ruby|perl))$"
)
SCRIPT_BYTES = 100_000


def run_program(
    line: str,
    stdin: bytes,
    timeout: float,
    sealed: Iterable[Path] = (),
    environment: Mapping[str, str] | None = None,
    confined: bool = True,
    pause: Callable[[float], None] = time.sleep,
) -> Outcome:
    """Runs it in an empty folder. `sealed` is the checkout. `pause` may raise, which ends the program."""
    program = Program(line, {path.resolve() for path in sealed})
    with contextlib.ExitStack() as cleanup:
        root = short_temporary_folder()
        cleanup.callback(remove, root)
        for name in ("work", "tmp"):
            (root / name).mkdir()
        variables = access.basic_variables() | {"PATH": ":".join(map(str, access.search_path()))}
        variables["PYTHONUSERBASE"] = os.environ.get("PYTHONUSERBASE", str(Path.home() / ".local"))
        whole, listed = program.split(access.installed(program.is_sealed))
        launch = Launch(
            command=line,
            folder=str(root / "work"),
            environment=variables | {"TMPDIR": str(root / "tmp")},
            timeout=timeout,
            since=0,
            readable=whole,
            listable=listed,
            writable=[str(root / "work"), str(root / "tmp")],
        )
        launch = cleanup.enter_context(program.granted(launch, root))
        if not confined:  # it is the user's own program, with the user's own rights
            launch = replace(launch, environment=dict(os.environ))
        launch = replace(launch, environment={**launch.environment, **(environment or {})})
        own = variables | dict.fromkeys(("HOME", "TMPDIR"), str(root / "tmp"))
        launcher = Launcher(Path(sys.executable), own, Grants(confined=confined))
        cleanup.callback(launcher.close)
        pool = cleanup.enter_context(ThreadPoolExecutor(1))
        cleanup.callback(launcher.stop)
        running = pool.submit(launcher.run, launch, stdin, Scrubber(program.secrets, {}), {})
        while not running.done():
            pause(0.01)
        return running.result()


class Program:
    """What a shell line names, and so may use."""

    def __init__(self, line: str, sealed: set[Path]) -> None:
        self.sealed = sealed
        words = _words(line)
        self.named = {path for word in words if (path := _absolute(word.rpartition("=")[2]))}
        targets = [
            _absolute(word) for before, word in itertools.pairwise(words) if before in (">", ">>", "tee")
        ]
        self.logs = {path for path in targets if path and not self.is_sealed(path.resolve())}
        programs = _on_path(words)
        commands = {
            word for before, word in itertools.pairwise([";", *words]) if BEFORE_COMMAND.match(before)
        }
        scripts = {path for word in commands if (path := _absolute(word)) and os.access(path, os.R_OK)}
        scripts = set(filter(Path.is_file, scripts))
        wrappers = scripts | {program for program in programs if Path.home() in program.parents}
        mentioned = {word for text in (line, *map(_head, wrappers)) for word in re.findall(r"[\w-]+", text)}
        names = {path.stem for path in _on_path(commands) | scripts}
        self.settings = ProgramSettings(names, mentioned, set(re.findall(r"\$\{?(\w+)", line)))
        self.secrets = self.settings.secrets()
        programs |= scripts | _on_path(self.settings.programs)
        values = {path for value in self.settings.variables.values() if (path := _absolute(value))}
        places = {path.resolve() for path in self.named | values if os.access(path, os.R_OK)}
        places |= {place for program in programs for place in _installation(program)}
        shared = {Path.home(), *Path.home().parents, *_temporary_folders()}
        self.beside = {folder for script in scripts if not self.is_sealed(folder := script.resolve().parent)}
        self.beside -= shared
        places |= {part for folder in self.beside for part in _parts_of_a_script(folder)}
        self.places = {place for place in places - shared if not self.is_sealed(place)}
        self.places |= {script.resolve() for script in scripts}

    def is_sealed(self, path: Path) -> bool:
        """An environment in the checkout holds installed programs, and none of the project's data."""
        for place in (path, *path.parents):
            if place in self.sealed:
                return True
            if os.access(place / "pyvenv.cfg", os.F_OK):
                return False
        return False

    def split(self, places: set[Path]) -> tuple[list[str], list[str]]:
        return access.split(places, self.sealed | _temporary_folders() | access.never_readable(places))

    @contextlib.contextmanager
    def granted(self, launch: Launch, root: Path) -> Iterator[Launch]:
        """Adds the network, the program's files, and a home in `root` that lasts as long as the block."""
        home = Path(tempfile.mkdtemp(dir=root))
        try:
            with self.settings.copied_to(home):
                self._furnish(home, launch.environment.get("XDG_CACHE_HOME"))
                whole, listed = self.split(self.places)
                own = {
                    "HOME": str(home),
                    "COLUMNS": "500",  # or a program that prints for a terminal breaks long lines of code
                    "CLAUDE_CODE_TMPDIR": launch.environment["TMPDIR"],
                }  # it ignores TMPDIR
                yield replace(
                    launch,
                    network=True,
                    environment={**launch.environment, **self.settings.variables, **own},
                    readable=[*launch.readable, *whole],
                    listable=[*launch.listable, *listed, *map(str, self.beside)],
                    writable=[
                        *launch.writable,
                        str(home),
                        *(str(p.resolve()) for p in self.logs if p.is_file()),
                    ],
                )
        finally:
            remove(home)

    def _furnish(self, home: Path, cache: str | None) -> None:
        for log in self.logs:
            with contextlib.suppress(OSError):  # the shell will say what is wrong
                log.touch()
        links = {
            home / path.relative_to(Path.home()): path for path in self.named if Path.home() in path.parents
        }
        if cache:
            links[home / ".cache"] = Path(cache)
        for link, target in sorted(links.items()):  # so that `~/` in the line still leads there
            if link.parent.resolve() == link.parent and not os.path.lexists(link):
                link.parent.mkdir(parents=True, exist_ok=True)
                link.symlink_to(target)


def _temporary_folders() -> set[Path]:
    """They hold the copies of this run and of others."""
    return {Path(tempfile.gettempdir()).resolve(), Path("/tmp").resolve()}


def _words(line: str) -> list[str]:
    lexer = shlex.shlex(line, posix=True, punctuation_chars=True)
    lexer.whitespace_split = True
    try:
        return list(lexer)
    except ValueError:  # as with an apostrophe in a here-document
        return line.split()


def _on_path(words: Iterable[str]) -> set[Path]:
    return {
        Path(found)
        for word in words
        if re.fullmatch(r"[\w.+-]{1,99}", word) and (found := shutil.which(word))
    }


def _parts_of_a_script(folder: Path) -> Iterator[Path]:
    """The files and packages that lie beside it."""
    for path in folder.glob("*"):
        is_code = path.name == "node_modules" or os.access(path / "__init__.py", os.F_OK)
        if not path.is_symlink() and (path.is_file() or is_code) and not is_private(path):
            yield path


def _absolute(word: str) -> Path | None:
    path = os.path.expandvars(re.sub("^~/", "$HOME/", word))
    usable = path.startswith("/") and not re.match("/(dev|proc)(/|$)", path) and path.isprintable()
    return Path(os.path.normpath(path)) if usable and len(path) < 255 else None


def _head(file: Path) -> str:
    """The start of a script, or nothing for a compiled program."""
    with contextlib.suppress(OSError), file.open("rb") as stream:
        if b"\0" not in (data := stream.read(SCRIPT_BYTES)):
            return data.decode("utf-8", "replace")
    return ""


def _installation(program: Path) -> Iterator[Path]:
    """The program, and the Python environment or the packages of Node.js that it runs from."""
    real = program.resolve()
    yield real
    yield from (folder for folder in real.parents if folder.name == "node_modules")
    interpreter = re.match(r"#!\s*(/\S+)", _head(real))
    for file in (program, real, *([Path(interpreter[1])] if interpreter else [])):
        prefix = file.parent.parent
        if any(os.access(prefix / mark, os.F_OK) for mark in ("pyvenv.cfg", "conda-meta")):
            yield prefix.resolve()
            base = (prefix / "bin/python").resolve().parent.parent
            yield from (base / part for part in ("bin", "lib"))

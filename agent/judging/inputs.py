"""Everything besides the project's files that can change a result, as one hash."""

import os
import platform
import sys
from collections.abc import Iterator
from functools import cache
from pathlib import Path

from ..goal.model import Track
from ..project.project import Project
from ..resources import PACKAGE
from ..sandbox.access import basic_variables
from ..sandbox.interpreter import Interpreter
from ..sandbox.snapshot import stamps
from .store import key_of

# What the model is told, and when a run stops. A field that is not listed here counts.
NO_EFFECT = {"name", "prose", "definitions", "references", "out_of_scope", "rounds", "plateau", "profile"}
NO_EFFECT |= {"target", "target_strict", "target_percent", "target_out_of"}


def surroundings(project: Project, track: Track, python: Interpreter, offline: bool) -> str:
    folder = project.location.folder
    granted = [(folder / Path(path).expanduser()).resolve() for path in track.paths]
    return key_of(
        track.model_dump(exclude=NO_EFFECT),
        (offline and track.network, project.location.confined, project.location.ray, platform.node()),
        (project.snapshot.prefix, python.executable.resolve(), python.path),
        [sorted(_entries(place)) for place in python.libraries()],
        [(path, _changed(Path(path))) for path in os.get_exec_path()],
        [os.environ.get(name) for name in track.environment],
        basic_variables(),
        [stamps(path) for path in granted],
        _harness(),
    )


def _changed(path: Path) -> int:
    return path.stat().st_mtime_ns if os.access(path, os.F_OK) else 0


def _entries(place: Path) -> Iterator[tuple[str, int]]:
    """An installer replaces a package's record whole. Code that was not installed is edited in place."""
    if not place.is_dir():
        yield str(place), _changed(place)
    elif place.name in ("site-packages", "dist-packages") or (place / "os.py").exists():
        for entry in place.iterdir():
            if entry.name != "__pycache__":
                yield entry.name, 0 if entry.is_dir() and "." not in entry.name else _changed(entry)
    else:
        for module in (*place.glob("*.py"), *place.glob("*/__init__.py")):
            files = module.parent.rglob("*.py") if module.name == "__init__.py" else [module]
            yield from ((str(file), _changed(file)) for file in files)


@cache
def _harness() -> str:
    """Another release may split, score or confine in another way."""
    files = sorted(
        file for part in ("judging", "sandbox", "project") for file in (PACKAGE / part).rglob("*.py")
    )
    return key_of(sys.version, [(file.name, _changed(file)) for file in files])

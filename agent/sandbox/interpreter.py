"""The user's Python: which one it is, what it reads, and how its imports are led to the copy."""

import ast
import json
import os
import re
import shlex
import shutil
import subprocess
import sys
from importlib.util import find_spec
from pathlib import Path

from ..errors import InputError
from .snapshot import Snapshot

PYTEST = ("pytest", "_pytest", "py", "pluggy", "iniconfig", "packaging", "pygments")
PYTEST_BACKPORTS = ("exceptiongroup", "tomli", "typing_extensions")
DESCRIBE = """
import importlib.util, json, sys
assert sys.version_info >= (3, 9), "Python 3.9 or later is needed"
del sys.path[0]
wanted = sys.argv[1:] if sys.version_info >= (3, 10) else []  # our pytest does not run on 3.9
missing = [name for name in wanted if not importlib.util.find_spec(name)]
print(json.dumps([sys.executable, [sys.prefix, sys.base_prefix], sys.path, missing]))
"""


def find_python(snapshot: Snapshot, named: str | None) -> str:
    folder = snapshot.top / snapshot.prefix
    if named:
        found = shutil.which(str(folder / Path(named).expanduser()) if "/" in named else named)
        if not found:
            raise InputError(f"The goal's Python, {named}, is not an executable file.")
        return found
    places = [folder, *folder.parents[: len(snapshot.prefix.parts)]]
    prefixes = [place / name for place in places for name in (".venv", "venv")]
    prefixes += [Path(os.environ[name]) for name in ("VIRTUAL_ENV", "CONDA_PREFIX") if os.environ.get(name)]
    for prefix in prefixes:
        if found := shutil.which(f"{prefix}/bin/python"):
            return found
    if any(Path(sys.prefix, mark).exists() for mark in ("pipx_metadata.json", "uv-receipt.toml")):
        return shutil.which("python3") or sys.executable
    return sys.executable


class Interpreter:
    def __init__(self, snapshot: Snapshot, named: str | None) -> None:
        self.snapshot = snapshot
        python = find_python(snapshot, named)
        basics = {k: v for k, v in os.environ.items() if k in ("PATH", "HOME", "LD_LIBRARY_PATH")}
        command = [python, "-c", DESCRIBE, *PYTEST, *PYTEST_BACKPORTS]
        done = subprocess.run(command, capture_output=True, cwd=snapshot.tree / snapshot.prefix, env=basics)
        if done.returncode or not done.stdout:
            raise InputError(f"Cannot use {python} as Python: {os.fsdecode(done.stderr).strip()[-300:]}")
        executable, prefixes, path, missing = json.loads(done.stdout.splitlines()[-1])
        self.executable = Path(executable)
        self.prefixes = [Path(prefix) for prefix in prefixes]
        self.inherited = [Path(p).resolve() for p in os.environ.get("PYTHONPATH", "").split(":") if p]
        self.path = [Path(entry).resolve() for entry in path] + self.inherited
        self.mapped = {name: place for entry in self.path for name, place in _finders(entry).items()}
        self.lent = _ours(missing) if "pytest" in missing else []

    def in_project(self, path: Path) -> bool:
        """Whether this is the user's own source, as opposed to an environment inside the checkout."""
        top = self.snapshot.top
        installed = any(path.is_relative_to(prefix) for prefix in self.prefixes if top in prefix.parents)
        return path.is_relative_to(top) and not installed

    def libraries(self) -> list[Path]:
        places = [*self.path, *self.mapped.values(), *self.lent]
        places += [place.with_suffix(".py") for place in self.mapped.values()]
        return [place for place in places if not self.in_project(place)]

    def lay_out(self, copy: Path, tools: Path) -> list[Path]:
        """Fills `tools` with launchers and stand-ins, and returns the import path for a job in `copy`."""
        for name in ("bin", "lent", "aliases"):
            (tools / name).mkdir(parents=True)
        launchers = {"python": "", "python3": ""} | ({"pytest": "-m pytest"} if self.lent else {})
        for name, arguments in launchers.items():
            text = f'#!/bin/sh\nexec {shlex.quote(str(self.executable))} {arguments} "$@"\n'
            (tools / "bin" / name).write_text(text, encoding="utf-8")
            (tools / "bin" / name).chmod(0o755)
        for package in self.lent:
            (tools / "lent" / package.name).symlink_to(package)
        self._add_aliases(copy, tools / "aliases")
        roots = [copy / root for root in self._roots()]
        outside = [path for path in self.inherited if not self.in_project(path)]
        return [*roots, tools / "aliases", *outside, tools / "lent"]

    def _roots(self) -> list[Path]:
        top, prefix = self.snapshot.top, self.snapshot.prefix
        editable = self.path + [place.parent for name, place in self.mapped.items() if place.name == name]
        roots = [prefix, *(path.relative_to(top) for path in editable if self.in_project(path))]
        for source in (prefix / "src", Path("src")):
            folder = self.snapshot.tree / source
            if any(folder.glob("*/__init__.py")) and not (folder / "__init__.py").exists():
                roots.append(source)
        return list(dict.fromkeys(roots))

    def _add_aliases(self, copy: Path, imports: Path) -> None:
        for name, place in self.mapped.items():
            if place.name != name and self.in_project(place):
                (imports / name).symlink_to(copy / place.relative_to(self.snapshot.top))
        # Without this, a user's `agent/` that has no __init__.py would lose to our installed package.
        namesake = self.snapshot.prefix / "agent"
        if str(namesake) in self.snapshot.folders:
            (imports / "agent.py").write_text(f"__path__ = [{str(copy / namesake)!r}]\n", encoding="utf-8")


def _finders(folder: Path) -> dict[str, Path]:
    """The packages that setuptools' editable finders in this folder lead to."""
    mapped: dict[str, Path] = {}
    for finder in folder.glob("__editable__*finder.py"):
        if match := re.search(r"^MAPPING\b.*?= (\{.*\})$", finder.read_text(encoding="utf-8"), re.MULTILINE):
            mapped |= {name: Path(place).resolve() for name, place in ast.literal_eval(match[1]).items()}
    return mapped


def _ours(names: list[str]) -> list[Path]:
    origins = [Path(spec.origin) for name in names if (spec := find_spec(name)) and spec.origin]
    return [origin.parent if origin.name == "__init__.py" else origin for origin in origins]

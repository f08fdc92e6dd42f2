"""The user's folder, read without running any of it."""

import ast
import os
import re
import shlex
import warnings
from collections.abc import Iterator
from contextlib import suppress
from functools import cached_property
from itertools import islice
from pathlib import Path, PurePosixPath
from typing import Any

import yaml

MAX_FOLDERS = 500
MAX_CHARACTERS = 200_000
SKIPPED = ("node_modules", "venv", "build", "dist", "target", "journal", "__pycache__", "openevolve_output")
_REST_OF_COMMAND = r"""((?:"(?:\\.|[^"\\])*"|'[^']*'|\\.|[^\n"'`\\])*)"""


class Folder:
    def __init__(self, path: Path) -> None:
        self.path = path

    @cached_property
    def files(self) -> list[str]:
        """The project's own files, the shallowest first."""
        found = []
        for parent, folders, names in islice(os.walk(self.path), MAX_FOLDERS):
            folders[:] = sorted(name for name in folders if name[0] != "." and name not in SKIPPED)
            found += [Path(parent, name).relative_to(self.path).as_posix() for name in names]
        return sorted(found, key=lambda name: (name.count("/"), name))

    def at_top(self, pattern: str) -> list[str]:
        return [name for name in self.files if "/" not in name and re.fullmatch(pattern, name)]

    def has(self, name: str) -> bool:
        """A file that really lies in the folder. What is read here may be copied into the goal file."""
        with suppress(OSError, ValueError):
            file = (self.path / name).resolve()
            return file.is_relative_to(self.path.resolve()) and file.is_file()
        return False

    def find(self, written: object) -> str:
        """The file meant by a path that may have been written from a folder further up."""
        parts = PurePosixPath(str(written or "").lstrip("/")).parts
        tails = ("/".join(parts[start:]) for start in range(len(parts)))
        return next((tail for tail in tails if ".." not in tail and self.has(tail)), "")

    def text(self, name: str) -> str:
        if self.has(name):
            with suppress(OSError), (self.path / name).open(encoding="utf-8-sig", errors="replace") as file:
                return file.read(MAX_CHARACTERS)
        return ""

    def code(self, name: str) -> ast.Module:
        """Empty for a file that is not Python."""
        with suppress(SyntaxError, ValueError, RecursionError), warnings.catch_warnings(action="ignore"):
            return ast.parse(self.text(name))
        return ast.Module([], [])

    def mapping(self, name: str) -> dict[str, Any]:
        """A YAML file's settings, with nested names joined by dots."""
        with suppress(yaml.YAMLError, ValueError, RecursionError):
            return dict(_flattened(yaml.safe_load(self.text(name)), ""))
        return {}

    def launches(self, program: str) -> Iterator[tuple[str, list[str]]]:
        """Each place where the notes or scripts start a program, with the arguments that it gets."""
        for name in self.at_top(r"(?i)readme.*") + self.at_top(r".*\.(sh|md)|Makefile|justfile"):
            for match in re.finditer(program + _REST_OF_COMMAND, self.text(name), re.DOTALL):
                with suppress(ValueError):
                    yield name, shlex.split(match[1].replace("\\\n", " "), comments=True)


def _flattened(value: object, prefix: str) -> Iterator[tuple[str, Any]]:
    for key, inner in value.items() if isinstance(value, dict) and prefix.count(".") < 3 else ():
        yield f"{prefix}{key}", inner
        yield from _flattened(inner, f"{prefix}{key}.")


def option(arguments: list[str], *names: str) -> list[str]:
    """The words that follow an option on a command line, up to the next option."""
    words = [part for word in arguments for part in (word.split("=", 1) if word[:2] == "--" else [word])]
    start = next((index + 1 for index, word in enumerate(words) if word in names), len(words))
    is_option = [bool(re.fullmatch(r"--?[a-z][\w-]*", word)) for word in words[start:]]
    return words[start : start + [*is_option, True].index(True)]

"""Which variables and files are a user's program's own, going by the names in its shell line."""

import contextlib
import json
import os
import re
import stat
import sys
from collections.abc import Iterable, Iterator, Set
from dataclasses import dataclass
from pathlib import Path

from ..atomic import write_whole
from .output import SECRET_NAME


@dataclass(frozen=True)
class Known:
    prefixes: tuple[str, ...]  # of its variables
    folder: str = ""  # of its settings, below the home folder
    moved_by: str = ""  # the variable that names another folder
    files: tuple[str, ...] = ()  # patterns in that folder. Transcripts and logs may hold held-out rows
    login: str = ""  # the file in which it renews its own tokens


PROVIDERS = ("anthropic", "openai", "gemini", "openrouter", "ollama", "mistral", "groq", "deepseek", "xai")
ANY_PROVIDER = (*(f"{name.upper()}_" for name in PROVIDERS), "AZURE_API_", "AZURE_OPENAI_", "LITELLM_")
CONFIG = "Library/Application Support" if sys.platform == "darwin" else ".config"
MINI = Known(("MSWEA_", *ANY_PROVIDER), f"{CONFIG}/mini-swe-agent", "MSWEA_GLOBAL_CONFIG_DIR", (".env",))
KNOWN = {
    **{name: Known((f"{name.upper()}_",)) for name in PROVIDERS},
    "claude": Known(
        ("ANTHROPIC_", "CLAUDE_"),
        ".claude",
        "CLAUDE_CONFIG_DIR",
        ("settings.json", "CLAUDE.md"),
        ".credentials.json",
    ),
    "codex": Known(("OPENAI_", "CODEX_"), ".codex", "CODEX_HOME", ("config.toml", "AGENTS.md"), "auth.json"),
    "gemini": Known(("GEMINI_", "GOOGLE_"), ".gemini", "", ("settings.json", ".env"), "oauth_creds.json"),
    "llm": Known(
        ("LLM_", *ANY_PROVIDER),
        f"{CONFIG}/io.datasette.llm",
        "LLM_USER_PATH",
        ("*.json", "*.txt", "*.yaml", "logs-off", "templates/*"),
    ),
    "aider": Known(("AIDER_", *ANY_PROVIDER), ".", "", (".aider.conf.yml", ".aider.model.*")),
    "mini": MINI,
    "mini-swe-agent": MINI,
    "minisweagent": MINI,
}
CONNECTION = re.compile(r"(https?|all|no)_proxy|SSL_CERT_(FILE|DIR)|\w+_CA_(BUNDLE|CERTS)", re.IGNORECASE)
OURS = re.compile(r"HOME|PATH|TMPDIR|PWD|XDG_\w+|AUTORESEARCH_\w+")
USUAL_FILES = ("config*", "settings*", "credentials*", "auth*", "keys*", ".env")
LARGEST_FILE = 8 << 20


class ProgramSettings:
    def __init__(self, programs: Set[str], mentioned: Set[str], variables: Set[str]) -> None:
        """The line runs `programs` and reads `variables`; it and its scripts hold the words `mentioned`."""
        known = [KNOWN[name] for name in sorted(mentioned & KNOWN.keys())]
        for name in sorted(programs - KNOWN.keys()):
            prefixes = (f"{name.upper().replace('-', '_')}_",)
            known += [Known(prefixes, folder, "", USUAL_FILES) for folder in (f".{name}", f".config/{name}")]
        self.programs = programs | (mentioned & KNOWN.keys())
        own = tuple(prefix for program in known for prefix in program.prefixes)
        moved = {program.moved_by for program in known}
        self.variables = {
            name: value
            for name, value in os.environ.items()
            if name in variables or name.startswith(own) or CONNECTION.fullmatch(name)
            if name not in moved and not OURS.fullmatch(name)
        }
        self.files = {f".{name}.json": Path.home() / f".{name}.json" for name in self.programs}
        self.logins = [f"{program.folder}/{program.login}" for program in known if program.login]
        for program in (program for program in known if program.folder):
            folder = _folder(program)
            patterns = filter(None, (*program.files, program.login))
            found = [file for pattern in patterns for file in folder.glob(pattern)]
            self.files |= {f"{program.folder}/{file.relative_to(folder)}": file for file in found}
        self.contents = {name: data for name, file in self.files.items() if (data := _read(file.resolve()))}

    def secrets(self) -> dict[str, str]:
        """The values that must not show in its output."""
        found = {name: value for name, value in self.variables.items() if SECRET_NAME.search(name)}
        return found | {f"KEY_{number}": key for number, key in enumerate(_keys(self.contents.values()))}

    @contextlib.contextmanager
    def copied_to(self, home: Path) -> Iterator[None]:
        """What the program writes to the copies is dropped, but for a renewed login: the old one is void."""
        for name, data in self.contents.items():
            (home / name).parent.mkdir(parents=True, exist_ok=True)
            (home / name).write_bytes(data)
        try:
            yield
        finally:
            for name in self.contents.keys() & self.logins:
                with contextlib.suppress(OSError, ValueError, RecursionError):
                    self._take_back(name, home / name)

    def _take_back(self, name: str, copy: Path) -> None:
        original, old, new = self.files[name].resolve(), self.contents[name], _read(copy)
        if new and new != old == _read(original) and _shape(json.loads(new)) == _shape(json.loads(old)):
            write_whole(original, new)


def _folder(program: Known) -> Path:
    if moved := os.environ.get(program.moved_by):
        return Path(moved)
    if program.folder.startswith(".config/") and (config := os.environ.get("XDG_CONFIG_HOME")):
        return Path(config, program.folder.removeprefix(".config/"))
    return Path.home() / program.folder


def _read(file: Path) -> bytes | None:
    with contextlib.suppress(OSError):
        status = file.lstat()
        if file.resolve() == file and stat.S_ISREG(status.st_mode) and status.st_size <= LARGEST_FILE:
            return file.read_bytes()
    return None


def _keys(contents: Iterable[bytes]) -> set[str]:
    """Long values under a name such as `apiKey` or `refresh_token`, and those that begin as keys do."""
    named = rb"(?:key|token|secret)['\"]?\s*[:=]\s*['\"]?([\w.+/~-]{16,})|\b(sk-[\w-]{16,})"
    return {b"".join(found).decode() for data in contents for found in re.findall(named, data, re.IGNORECASE)}


def _shape(value: object) -> object:
    return {key: _shape(item) for key, item in value.items()} if isinstance(value, dict) else type(value)

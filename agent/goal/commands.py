"""Shell commands, told apart from the sentences around them."""

import re

from .metrics import BOUND

_IN_BACKTICKS = re.compile(r"[*_]*(?:(?:run|use|execute)\s[^`]*)?(`+)(.+?)\1", re.I)
_REMARK = re.compile(r"\s+[_*]\(|\s+\([\w ,.]*\)$|\s+[—–]\s|\s+# [^'\"]*$")
_SENTENCE = re.compile(r"(?<!\S)(the|must|should|is|are|be|stays?|we)(?!\S)|`|[a-z]\.$")
_PROGRAM = re.compile(r"[a-z./~$(\"']|\w+=|Rscript")
_SHELLS = ("sh", "bash", "shell", "zsh", "console")
_RUNNERS = r"python[\d.]*|pytest|tox|nox|npm|npx|yarn|pnpm|node|cargo|go|uv|bash|sh|mvn|ruff|mypy|ninja|tsc"
_RUNNERS += "|cmake|cd|mkdir|perf|gradle|dotnet"


def script(text: str) -> str | None:
    """A block of code, unless it shows JSON output."""
    return None if re.match(r'\s*(\{\s*"|$)', text) else re.sub(r"^\$ ", "", text.strip(), flags=re.M)


def line(text: str) -> str | None:
    """The command on this line, or None for a sentence."""
    if text.count("`") % 2:
        raise ValueError("Close the backticks around the command.")
    if code := _IN_BACKTICKS.match(text):
        return script(code[2])
    command = _REMARK.split(text.removeprefix("$ "))[0]
    unquoted = re.sub(r"\".*?\"|'.*?'", "", command)
    return command if _PROGRAM.match(command) and not _SENTENCE.search(unquoted) else None


def unmistakable(text: str) -> str | None:
    """The command on a line that holds nothing else, for a key whose name is also an everyday word."""
    if code := re.fullmatch(r"(`+)([^`]+)\1\.?", _REMARK.split(text)[0]):
        return script(code[2])
    command = None if "`" in text else line(text)
    is_shell = rf"({_RUNNERS})( |$)|make( \S+)?$|\S*/|.* --?[a-zA-Z]|.*[&|>$=]|\S+ \S+\.\w+( |$)"
    return command if command and re.match(is_shell, command) else None


def block(text: str, language: str) -> str | None:
    """A block of code that is marked as shell or starts like a command, and not source or pasted output."""
    lines = [line for line in text.strip().split("\n") if not line.startswith("#")] or [""]
    is_shell = language in _SHELLS if language else unmistakable(lines[0])
    return script(text) if is_shell else None


def guard(text: str) -> str | None:
    """A guard is as often a wish as a command, so it has to look like a command to be run."""
    command = line(text) or ""
    is_marked = text.startswith("`") and " " in command
    if is_marked or re.match(rf"({_RUNNERS})( |$)|make( \S+)?$|\.?/|\S+\.sh\b|.* --?[a-z]", command):
        return command
    if any(bound[0][0] in "<>=" for bound in BOUND.finditer(text)):
        raise ValueError("Start with the metric's name, as in '`recall` >= 0.7'.")
    return None

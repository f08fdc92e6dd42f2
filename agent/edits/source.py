"""What the edits need to know about source code."""

import re
import warnings
from pathlib import PurePosixPath

_TOKEN = re.compile(r""""(?:\\.|[^"\\]){0,500}+"|'(?:\\.|[^'\\]){0,500}+'|\w+|\S""")
_COMMENTS = {
    "#": "py pyi pyx sh bash rb pl r jl toml yaml yml cfg ini conf env ex nim",
    "//": "c h cc cpp hpp cu cs java js jsx mjs ts tsx go rs kt swift scala php dart zig",
    "--": "sql lua hs",
}


def comment_marker(path: str) -> str | None:
    """None for prose and unknown languages, where nothing is taken for a comment."""
    suffix = PurePosixPath(path).suffix[1:].lower()
    return next((marker for marker, suffixes in _COMMENTS.items() if suffix in suffixes.split()), None)


def tokens(line: str, comment: str | None = None) -> list[str]:
    """Words, punctuation and whole string literals, up to a comment."""
    found = []
    for token in _TOKEN.finditer(line):
        if comment and line.startswith(comment, token.start()):
            break
        found.append(token[0])
    return found


def is_python(path: str) -> bool:
    return path.endswith((".py", ".pyi"))


def syntax_error(source: str) -> str | None:
    """Why Python source does not compile, if it does not. Nothing is run."""
    try:
        with warnings.catch_warnings(action="ignore"):
            compile(source, "<patched>", "exec", dont_inherit=True)
    except SyntaxError as error:
        line = "".join(source.split("\n")[(error.lineno or 1) - 1 :][:1])
        return f"{error.msg} (line {error.lineno}: {line.strip()[:200]})"
    except (ValueError, RecursionError, MemoryError) as error:
        return f"{type(error).__name__}: {error}"
    return None

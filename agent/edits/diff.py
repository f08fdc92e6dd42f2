"""Shows a change as a diff, and tells whether a diff only draws new random seeds."""

import re
from collections.abc import Iterator, Mapping
from difflib import unified_diff

from .source import comment_marker, tokens

_NUMBER = r"""(?:- )?["']?(?:\d\w*|None|null)["']?"""
# Matched against a line's tokens, joined by spaces.
_SEED = re.compile(
    r"(?<![^\s\"'-])((?:(?!n_|num|max|min)\w*seeds?(?:_?(?:value|everything|all|from_u64))?|random_state"
    r"|(?-i:Random(?:State)?)|srand\w*|default_rng|PRNGKey|random \. key|SeedSequence|PCG64|NewSource"
    r"|mt19937\w*(?: \w+)?)[\"']? (?:: \w+ (?==)|, (?:type = int , )?default )?(?:(?:: =|< -|[=:(\[{>]) )*"
    rf"(?:\w+ [+^] )?)({_NUMBER}(?:(?: , {_NUMBER})+(?= \]))?)(?! \. \d)",
    re.IGNORECASE,
)
_ONLY_A_SEED = re.compile(r"(?:\w+ \. )*\w+ \( SEED \)(?: ;)?")


def unified(before: Mapping[str, bytes | None], after: Mapping[str, bytes | None]) -> str:
    """Git-style text for the paths in `after` that differ. None, or no entry, is a missing file."""
    changed = [path for path in sorted(after) if before.get(path) != after[path]]
    return "".join(line for path in changed for line in _file_diff(path, before.get(path), after[path]))


def _file_diff(path: str, old: bytes | None, new: bytes | None) -> Iterator[str]:
    yield f"diff --git a/{path} b/{path}\n"
    if old is None or new is None:
        yield f"{'new' if old is None else 'deleted'} file mode 100644\n"
    a, b = (re.findall(r".*\n|.+", (data or b"").decode("utf-8", "replace")) for data in (old, new))
    names = ("/dev/null" if old is None else f"a/{path}", "/dev/null" if new is None else f"b/{path}")
    for line in unified_diff(a, b, *names):
        yield line if line.endswith("\n") else f"{line}\n\\ No newline at end of file\n"


def only_seeds(diff: str) -> bool:
    """Whether a seed changes and, comments and spacing within lines aside, nothing else does."""
    old, new = _side(diff, "-"), _side(diff, "+")
    return old != new and _without_seeds(old) == _without_seeds(new)


def _side(diff: str, sign: str) -> list[str]:
    """The code on one side of the hunks: each line's indentation, then its tokens."""
    side, comment = [], None
    for header in re.split(r"^--- .*\n(?=\+\+\+ )", diff, flags=re.MULTILINE)[1:]:
        name, *lines = header.split("\n")
        comment = comment_marker(name.strip())
        for text in (line[1:] for line in lines if line.startswith((" ", sign))):
            if words := tokens(text, comment):
                side.append(text[: len(text) - len(text.lstrip())] + " ".join(words))
    return side


def _without_seeds(lines: list[str]) -> list[str]:
    masked = (
        _SEED.sub(lambda seed: seed[1] + " , ".join("SEED" for _ in seed[2].split(",")), x) for x in lines
    )
    return [line for line in masked if not _ONLY_A_SEED.fullmatch(line.strip())]


def patched(files: Mapping[str, str | None], diff: str) -> dict[str, str | None]:
    """The files that a diff from `unified` changes, as they are afterwards."""
    after: dict[str, str | None] = {}
    for section in re.split(r"^diff --git ", diff, flags=re.MULTILINE)[1:]:
        names, _, body = section.replace("\n\\ No newline at end of file\n", "\0\n").partition("\n")
        path = names[2 : len(names) // 2]
        lines = re.findall(r".*\n|.+", files.get(path) or "")
        hunks = re.findall(r"^@@ -(\d+)(?:,(\d+))? .*\n((?:[-+ ].*\n)*)", body, flags=re.MULTILINE)
        for start, length, text in reversed(hunks):
            first = int(start) - (length != "0")
            new = re.findall(r"^[+ ](.*\n)", text, flags=re.MULTILINE)
            lines[first : first + int(length or 1)] = [line.replace("\0\n", "") for line in new]
        after[path] = None if body.startswith("deleted") else "".join(lines)
    return after

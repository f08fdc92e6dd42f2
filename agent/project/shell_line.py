"""What an evaluator's shell line runs, writes and holds out, as far as its text and its scripts show."""

import posixpath
import re

from .reach import CODE_SUFFIXES, Reach

BUILD_FILE = re.compile(r"(^|/)(Makefile|package\.json|tsconfig\.json|pyproject\.toml|Cargo\.toml)$")
BUILD_TOOLS = {"make": "Makefile", "npm": "package.json", "yarn": "package.json", "pnpm": "package.json"}
SCRIPT = re.compile(
    r"(?:^|[;&|]|\b(?:python[\d.]*|node|bash|sh|ruby|perl|run)(?:\s+-[\w=-]+)*\s)"
    r"\s*(?=(?:\./)?([\w./-]+))"  # looks ahead, as the script of `uv run` is `python`, which has its own
)
JUDGE_NAME = re.compile(r"(^|/)(run_)?(eval(uat(e|or))?|score|measurer(mark)?)\.\w+$")
GATE = re.compile(r"(?<![a-z])gate(?![a-z])")
WRITING = re.compile(r"""["'][wa]b?\+?["']|write|save|\.to_\w+\(""", re.IGNORECASE)
WRITTEN_BY_SHELL = re.compile(r"(?:\s>>?|\s-o|\s--out\w*[= ]|\btee)\s*([\w./-]+)|^([\w./-]+):", re.MULTILINE)
OUTPUT_NAME = re.compile(r"(^|/)(results?|outputs?|out|report|metrics|scores|predictions)[./]|\.(o|log)$")


def judges_in(command: str, reach: Reach) -> set[str]:
    """In `python solve.py | python mark.py`, the last script judges, and any with a judge's name."""
    words = SCRIPT.findall(command.strip())
    files = [word for word in words if word in reach.files]
    scripts = (set(words) - set(files)) | set(files[-1:])
    scripts |= {BUILD_TOOLS[tool] for tool in scripts & BUILD_TOOLS.keys()}
    for module in re.findall(r"\s-m\s+([\w.]+)", command):
        main = reach.named_in(f"import {module}, {module}.__main__")
        scripts |= {path for path in main if not path.endswith("__init__.py")}
    recipes = [command, *(reach.code(path) for path in scripts if BUILD_FILE.search(path))]
    return scripts | set(filter(JUDGE_NAME.search, reach.named_in("\n".join(recipes))))


def outputs_of(command: str, judging: frozenset[str], reach: Reach) -> set[str]:
    """What the evaluator writes: left by an earlier run of it, and not to be protected."""
    shell = [
        command,
        *(reach.code(p) for p in judging if p.endswith((".sh", "Makefile"))),
    ]
    written = {posixpath.normpath(a or b) for a, b in WRITTEN_BY_SHELL.findall("\n".join(shell))}
    for path in judging:
        lines = filter(WRITING.search, reach.code(path).splitlines())
        written |= reach.named_in("\n".join(lines), path)
    found = (path for path in judging if path in written or OUTPUT_NAME.search(path))
    return {path for path in found if not path.endswith(CODE_SUFFIXES)}


def held_out_by(command: str, reach: Reach) -> set[str]:
    """The gate and test files of a command that takes `{split}`, however it builds their names."""
    if "{split}" not in command:
        return set()
    places = {*reach.files, *reach.assets_beneath}
    found: set[str] = set()
    for gate in filter(GATE.search, places):
        test, train = GATE.sub("test", gate), GATE.sub("train", gate)
        if test in places or train in places:
            found.update(path for side in (gate, test) for path in reach.assets_beneath.get(side, [side]))
    return {path for path in found & reach.files if not path.endswith(CODE_SUFFIXES)}

"""A first goal file: what a repository suggests, and the text that says it."""

import os
import re
import shlex
from contextlib import suppress
from dataclasses import dataclass, replace
from itertools import islice
from pathlib import Path

from .entries import split_label
from .keys import key_of
from .metrics import known_direction

MAX_FOLDERS = 500
EVALUATOR = re.compile(r"(run_)?(eval|evaluate|evaluator|score|bench|benchmark)\.(py|sh|js)")
RUNNERS = {".py": "python", ".sh": "sh", ".js": "node"}
SOURCE = (".py", ".js", ".ts", ".rs", ".go", ".c", ".cpp", ".java", ".rb")
NOT_EDITABLE = re.compile(r"(^|/)(tests?|docs?|examples?|bench\w*|eval\w*|scripts|setup|conftest)[/.]|test_")
SKIPPED = ("node_modules", "venv", "build", "dist", "target", "journal", "__pycache__")
LABELS = ("label", "expected", "answer", "gold", "target", "category", "class", "output")
FUNCTION = re.compile(r"^def (predict|classify|solve|answer|route|parse|extract)\(\w+(:[^,()]+)?\)", re.M)
TEST_COMMANDS = {"Cargo.toml": "cargo test", "go.mod": "go test ./...", "package.json": "npm test"}


@dataclass
class Answers:
    goal: str = ""
    metric: str = ""
    direction: str = ""
    target: str = ""
    editable: tuple[str, ...] = ()
    evaluator: str = ""
    dataset: str = ""
    function: str = ""
    labels: tuple[str, ...] = ()
    tests: str = ""


def suggest(folder: Path) -> Answers:
    """Likely answers, from names and text alone: nothing is run. What has no evidence stays empty."""
    files = _files(folder)
    sources = [name for name in files if name.endswith(SOURCE) and not NOT_EDITABLE.search(name)]
    answers = Answers(tests=_tests(files))
    if script := next((name for name in files if EVALUATOR.fullmatch(Path(name).name)), None):
        text = _head(folder / script)
        answers.evaluator = _command(script, text)
        answers.metric = _metric(text)
        sources = [name for name in sources if name != script]
        sources = [name for name in sources if _mentions(text, name)] or sources
    elif labelled := next(((name, label) for name in files if (label := _label(folder / name))), None):
        answers.dataset, answers.labels, answers.metric = labelled[0], (labelled[1],), "accuracy"
        for name in sources:
            if found := FUNCTION.search(text := _head(folder / name)):
                answers.function = f"{name}:{found[1]}"
                sources = [other for other in sources if other == name or _mentions(text, other)]
                break
    answers.editable = _editable(sources)
    return answers


def complete(answers: Answers) -> Answers:
    """Fills in what follows from the other answers."""
    metric = answers.metric or ("accuracy" if answers.dataset else "")
    editable = answers.editable or ((answers.function.rpartition(":")[0],) if answers.function else ())
    direction = answers.direction or known_direction(metric) or ""
    return replace(answers, metric=metric, editable=editable, direction=direction)


def render(answers: Answers) -> str:
    sections = {
        "Metric": _code(answers.metric),
        "Direction": answers.direction,
        "Target": answers.target,
        "Editable": "\n".join(f"- {_code(path)}" for path in answers.editable),
        "Evaluator": _code(answers.evaluator),
        "Dataset": _code(answers.dataset),
        "Function": _code(answers.function),
        "Labels": ", ".join(map(_code, answers.labels)),
        "Tests": _code(answers.tests),
    }
    body = "".join(f"\n## {title}\n{text}\n" for title, text in sections.items() if text)
    goal = " ".join(answers.goal.split()) or "<!-- Tell the model what the code is for, and what matters. -->"
    lead = "Goal: " if key_of(split_label(goal)[0]) else ""  # or else "Memory: use less" would be a setting
    return f"# Research Goal\n{lead}{goal}\n{body}"


def _code(text: str) -> str:
    return f"```\n{text}\n```" if "`" in text or "\n" in text else text and f"`{text}`"


def _files(folder: Path) -> list[str]:
    """The project's own files, the shallowest first."""
    found = []
    for parent, folders, names in islice(os.walk(folder), MAX_FOLDERS):
        folders[:] = sorted(name for name in folders if name[0] != "." and name not in SKIPPED)
        found += [Path(parent, name).relative_to(folder).as_posix() for name in names]
    return sorted(found, key=lambda name: (name.count("/"), name))


def _head(path: Path) -> str:
    with suppress(OSError), path.open(encoding="utf-8-sig", errors="replace") as file:
        return file.read(100_000)
    return ""


def _command(script: str, text: str) -> str:
    if re.search(r"^def evaluate\(\s*program_path", text, re.M):
        return f"{script}:evaluate"
    return shlex.join([RUNNERS[Path(script).suffix], script])


def _metric(text: str) -> str:
    """The first well-known name that an evaluator's source quotes, or else the first that it prints."""
    quoted = [name for name in re.findall(r"[\"'](?:METRIC )?(\w+)[\"':=]", text) if name != "pass"]
    printed = re.findall(r"(?:print|dumps)\(f?\{?[\"'](?:METRIC )?(\w+)[\"']?[:=]", text)
    return next(iter([name for name in printed + quoted if known_direction(name)] + printed), "")


def _mentions(text: str, source: str) -> bool:
    top = Path(source.removeprefix("src/")).parts[0].removesuffix(".py")
    return source in text or bool(re.search(rf"^\s*(from|import) {re.escape(top)}\b", text, re.M))


def _label(path: Path) -> str | None:
    """The field of a dataset that looks like its label."""
    if path.suffix not in (".jsonl", ".csv", ".tsv"):
        return None
    line = _head(path).lstrip().partition("\n")[0]
    fields = re.findall(r'"([^"]+)"\s*:', line) if path.suffix == ".jsonl" else re.split(r'[,;\t"]', line)
    by_name = {field.strip().lower(): field.strip() for field in fields}
    return next((by_name[name] for name in LABELS if name in by_name), None)


def _editable(sources: list[str]) -> tuple[str, ...]:
    """A few files by name; many by top folder and suffix, which leaves out translations and other data."""
    tops = (f"{Path(name).parts[0]}/**/*{Path(name).suffix}" if "/" in name else name for name in sources)
    return tuple(sources if len(sources) <= 3 else dict.fromkeys(tops))


def _tests(files: list[str]) -> str:
    if any(re.search(r"(^|/)(test_\w+|\w+_test)\.py$", name) for name in files):
        return "python -m pytest -q"
    return next((command for marker, command in TEST_COMMANDS.items() if marker in files), "")

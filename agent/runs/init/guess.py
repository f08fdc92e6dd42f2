"""What a folder suggests before anything is run."""

import ast
import re
import shlex
from dataclasses import replace
from pathlib import Path

from . import programs
from .answers import Answers
from .folder import Folder
from .layouts import karpathy, openevolve, pi, shinka, weco

LAYOUTS = (pi.read, weco.read, shinka.read, openevolve.read, karpathy.read)
MAX_OPENING = 3000
RUNNERS = {".py": "python", ".sh": "sh", ".js": "node"}
PLACEHOLDERS = {
    "{results}": r"(results?|out|output)_?(dir|folder)",
    "{program}": r"(?!data|out)(\w+_)?(path|file)",
}
LABELS = ("label", "expected", "answer", "gold", "target", "category", "class", "output")
FUNCTION = re.compile(r"^def (predict|classify|solve|answer|route|parse|extract)\(\w+(:[^,()]+)?\)", re.M)
TEST_COMMANDS = {"Cargo.toml": "cargo test", "go.mod": "go test ./...", "package.json": "npm test"}


def suggest(folder: Folder) -> Answers:
    """What has no evidence stays empty."""
    if answers := next(filter(None, (read(folder) for read in LAYOUTS)), None):
        answers = replace(answers, build=_warm_up(answers.editable))
        return answers if answers.task.strip() else _with_readme(folder, answers)
    scripts = (name for name in folder.files if programs.EVALUATOR.fullmatch(Path(name).name))
    answers = _scored_by(folder, script) if (script := next(scripts, None)) else _labelled(folder)
    return replace(answers, tests=_tests(folder))


def _warm_up(editable: tuple[str, ...]) -> str:
    """An evaluator that calls `go run` counts on the compiler's cache, which is empty in the sandbox."""
    is_go = len(editable) == 1 and editable[0].endswith(".go")
    return f"go build -o /dev/null {shlex.quote(editable[0])} || true" if is_go else ""


def _with_readme(folder: Folder, answers: Answers) -> Answers:
    """A task with no text of its own is usually described at the top of its README."""
    readme = next(iter(folder.at_top(r"(?i)readme.*")), "")
    opening = re.split(r"\n(?=```|## )", folder.text(readme))[0]
    return replace(answers, task=opening[:MAX_OPENING], task_source=readme)


def _scored_by(folder: Folder, script: str) -> Answers:
    command = [shlex.join([RUNNERS[Path(script).suffix], script])]
    for flag in _required_arguments(folder.code(script)):
        name = flag.lstrip("-").replace("-", "_")
        if fitting := [mark for mark, names in PLACEHOLDERS.items() if re.fullmatch(names, name)]:
            command += [flag, fitting[0]] if flag.startswith("-") else [fitting[0]]
    seed = programs.seed(folder)
    return Answers(evaluator=" ".join(command), editable=(seed,) if seed else ())


def _required_arguments(code: ast.Module) -> list[str]:
    """The arguments that a script's argparse parser insists on."""
    found = []
    for node in ast.walk(code):
        if isinstance(node, ast.Call) and getattr(node.func, "attr", "") == "add_argument" and node.args:
            flag = str(getattr(node.args[-1], "value", ""))
            settings = {keyword.arg: getattr(keyword.value, "value", None) for keyword in node.keywords}
            if settings.get("required") or not (flag.startswith("-") or "nargs" in settings):
                found.append(flag)
    return found


def _labelled(folder: Folder) -> Answers:
    labelled = next(((name, label) for name in folder.files if (label := _label(folder, name))), None)
    if not labelled:
        return Answers()
    answers = Answers(dataset=labelled[0], labels=(labelled[1],))
    for name in programs.sources(folder):
        if found := FUNCTION.search(folder.text(name)):
            used = [
                other for other in programs.mentioned(folder, name) if not programs.is_closed(folder, other)
            ]
            editable = programs.shortened(folder, dict.fromkeys([name, *used]))
            return replace(answers, function=f"{name}:{found[1]}", editable=editable)
    return answers


def _label(folder: Folder, name: str) -> str | None:
    """The field of a dataset that looks like its label."""
    if not name.endswith((".jsonl", ".csv", ".tsv")):
        return None
    line = folder.text(name).lstrip().partition("\n")[0]
    fields = re.findall(r'"([^"]+)"\s*:', line) if name.endswith(".jsonl") else re.split(r'[,;\t"]', line)
    by_name = {field.strip().lower(): field.strip() for field in fields}
    return next((by_name[label] for label in LABELS if label in by_name), None)


def _tests(folder: Folder) -> str:
    if any(re.search(r"(^|/)(test_\w+|\w+_test)\.py$", name) for name in folder.files):
        return "python -m pytest -q"
    return next((command for marker, command in TEST_COMMANDS.items() if marker in folder.files), "")

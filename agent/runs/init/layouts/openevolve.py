"""OpenEvolve: `openevolve-run PROGRAM EVALUATOR --config FILE`, where the evaluator has `evaluate(path)`."""

import ast
import re

from .. import programs
from ..answers import Answers
from ..folder import Folder, option

NAME = "OpenEvolve"


def read(folder: Folder) -> Answers | None:
    launched, config = _launch(folder)
    seed = programs.seed(folder)
    usual = folder.at_top(r"evaluator\.py") + folder.at_top(r"eval\w*\.py")
    evaluator = next(
        (name for name in (*launched[1:], *usual) if _takes_a_path(folder, name, bool(seed))), ""
    )
    if not evaluator:
        return None
    others = [name for name in programs.sources(folder) if name not in programs.imports(folder, evaluator)]
    program = seed or next(iter(launched), "") or (others[0] if len(others) == 1 else "")
    configs = [*folder.at_top(r"config\.ya?ml"), config, *folder.at_top(r".*\.ya?ml")]
    config = next(
        (name for name in configs if {"prompt", "evaluator", "llm"} & folder.mapping(name).keys()), ""
    )
    settings = folder.mapping(config)
    source, task = _task(folder, config)
    timeout = settings.get("evaluator.timeout")
    return Answers(
        tool=NAME,
        evaluator=f"{evaluator}:evaluate",
        direction="maximize",
        editable=(program,) if program else (),
        task=task,
        task_source=source,
        timeout=f"{timeout}s" if isinstance(timeout, int | float) and timeout > 0 else "",
    )


def _launch(folder: Folder) -> tuple[list[str], str]:
    """The program and the evaluator of the first command that names both, and its settings file."""
    for _, arguments in folder.launches(r"openevolve-run(?:\.py)?"):
        config = folder.find(next(iter(option(arguments, "--config", "-c")), ""))
        files = [name for name in map(folder.find, arguments) if name and name != config]
        if len(files) >= 2:
            return files[:2], config
    return [], ""


def _takes_a_path(folder: Folder, name: str, has_seed: bool) -> bool:
    """Many scripts have an `evaluate` that takes a model or rows, so the name alone says little."""
    for node in folder.code(name).body:
        if isinstance(node, ast.FunctionDef) and node.name == "evaluate" and node.args.args:
            is_single = len(node.args.args) - len(node.args.defaults) <= 1
            first = node.args.args[0].arg
            is_script = "__main__" in folder.text(name)
            return is_single and ("program" in first or has_seed or (first == "path" and not is_script))
    return False


def _task(folder: Folder, config: str) -> tuple[str, str]:
    """The system message and its file. One word stands for a template of that name."""
    settings = folder.mapping(config)
    given = settings.get("prompt.system_message") or settings.get("llm.system_message")
    message = str(given or "system_message")
    if not re.fullmatch(r"\w+", message):
        return config, message
    template = folder.find(f"{settings.get('prompt.template_dir')}/{message}.txt")
    return template, folder.text(template)

"""ShinkaEvolve: `evaluate.py --program_path FILE --results_dir FOLDER`, set up in Python or YAML."""

import ast
import re
import shlex
from collections.abc import Iterator
from typing import Any

from .. import programs
from ..answers import Answers
from ..folder import Folder

OPTIONS = "--program_path {program} --results_dir {results}"


def read(folder: Folder) -> Answers | None:
    found = {key: (name, value) for name, key, value in reversed(list(_settings(folder)))}
    settings = {key: value for key, (_, value) in found.items()}
    scripts = [folder.find(settings.get("eval_program_path")), *folder.at_top(r"eval\w*\.py")]
    script = next((name for name in scripts if _has_the_options(folder.text(name))), "")
    if not script:
        return None
    program = folder.find(settings.get("init_program_path")) or programs.seed(folder)
    extra = settings.get("extra_cmd_args")
    pairs = extra.items() if isinstance(extra, dict) else ()
    arguments = "".join(f" --{key} {shlex.quote(str(value))}" for key, value in pairs)
    source, task = found.get("task_sys_msg", ("", ""))
    limit = re.fullmatch(r"(\d+):(\d\d):(\d\d)", str(settings.get("time")))
    seconds = 3600 * int(limit[1]) + 60 * int(limit[2]) + int(limit[3]) if limit else 0
    return Answers(
        tool="ShinkaEvolve",
        evaluator=f"python {shlex.quote(script)} {OPTIONS}{arguments}",
        metric="combined_score",
        direction="maximize",
        editable=(program,) if program else (),
        task=str(task),
        task_source=source,
        timeout=f"{seconds}s" if seconds else "",
    )


def _has_the_options(text: str) -> bool:
    return "--program_path" in text and "--results_dir" in text


def _settings(folder: Folder) -> Iterator[tuple[str, str, Any]]:
    """File, name and value of each setting, those of launch scripts first."""
    for name in folder.at_top(r".*\.py"):
        if "EvolutionConfig" in folder.text(name):
            yield from ((name, key, value) for key, value in _written_in(folder.code(name)) if value)
    for name in folder.files:
        settings = folder.mapping(name) if name.endswith((".yaml", ".yml")) and name.count("/") < 3 else {}
        if "evo_config" in settings:
            yield from ((name, key.split(".")[-1], value) for key, value in settings.items() if value)


def _written_in(code: ast.Module) -> Iterator[tuple[str, Any]]:
    """Keyword arguments and `config["key"] = value`, with the script's own constants filled in."""
    assigned = [(node.targets[0], node.value) for node in ast.walk(code) if isinstance(node, ast.Assign)]
    constants = {target.id: value for target, value in assigned if isinstance(target, ast.Name)}
    pairs = [(node.arg, node.value) for node in ast.walk(code) if isinstance(node, ast.keyword)]
    pairs += [(getattr(t.slice, "value", ""), value) for t, value in assigned if isinstance(t, ast.Subscript)]
    for key, node in pairs:
        yield str(key), _value(constants.get(node.id, node) if isinstance(node, ast.Name) else node)


def _value(node: ast.expr) -> Any:
    """A literal, or else the text in an expression such as `str(HERE / "initial.py")`."""
    try:
        return ast.literal_eval(node)
    except (ValueError, TypeError):
        if isinstance(node, ast.JoinedStr):
            return "".join(
                str(p.value) if isinstance(p, ast.Constant) else ast.unparse(p) for p in node.values
            )
        texts = (part.value for part in ast.walk(node) if isinstance(part, ast.Constant))
        return max((text for text in texts if isinstance(text, str)), key=len, default="")

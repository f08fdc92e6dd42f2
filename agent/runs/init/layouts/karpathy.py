"""karpathy's autoresearch: `program.md` tells an agent, in prose, which script to edit and to run."""

import re
import shlex
from collections import Counter
from pathlib import Path

from .. import programs
from ..answers import Answers
from ..folder import Folder

NOTES = "program.md"
_RUN = re.compile(r"\b(?:uv run(?: python3?)?|python3?) ([\w./-]+\.py)\b")
_OPEN = re.compile(r"\bfile (that )?(you|the agent)( may| can)? (modif|edit)|\b(only )(modify|edit)\b", re.I)
_AIM = re.compile(r"\b(?:(lowest|minimi[sz]e)|highest|maximi[sz]e) (?:possible |the )?[*`]*(\w+)", re.I)
_CACHE = re.compile(r"~/\.cache/\w[\w-]*")


def read(folder: Folder) -> Answers | None:
    text = folder.text(NOTES)
    closed = _files_said(folder, text, programs.CLOSED)
    opened = _files_said(folder, text, _OPEN) or folder.at_top(r"train\.py")
    editable = [name for name in opened if name not in closed]
    runs = Counter(name for name in map(folder.find, _RUN.findall(text)) if name and name != "prepare.py")
    script = next(iter([name for name, _ in runs.most_common()] + folder.at_top(r"train\.py")), "")
    if not (text and script):
        return None
    metric, direction = _aim(text, "".join(map(folder.text, [*programs.sources(folder), script])))
    return Answers(
        tool="karpathy's autoresearch",
        evaluator=f"python {shlex.quote(script)}",
        metric=metric,
        direction=direction,
        editable=tuple(editable),
        out_of_scope=tuple(dict.fromkeys(closed + folder.at_top(r"prepare\.py"))),
        task=text,
        task_source=NOTES,
        paths=tuple(path for path in dict.fromkeys(_CACHE.findall(text)) if Path(path).expanduser().is_dir()),
        keep_policy="less_code" if "simpler is better" in text.lower() else "",
    )


def _files_said(folder: Folder, text: str, words: re.Pattern[str]) -> list[str]:
    """For each place where the words stand, the file that their sentence, or else their line, is about."""
    found = []
    for line in text.split("\n"):
        for said in words.finditer(line):
            sentence_end = said.end() + len(re.split(r"[.;,]\s", line[said.end() :])[0])
            before, after = (
                _files_in(folder, part) for part in (line[: said.start()], line[said.end() : sentence_end])
            )
            found += after or before[-1:]
    return list(dict.fromkeys(found))


def _files_in(folder: Folder, text: str) -> list[str]:
    return [name for name in re.findall(r"[\w./-]+\.\w+", text) if folder.has(name)]


def _aim(text: str, code: str) -> tuple[str, str]:
    """The first figure that the text wants lowest or highest, among those that the code prints."""
    for match in _AIM.finditer(text):
        if re.search(rf"[\"']{match[2]}[\"':=]", code):
            return match[2], "minimize" if match[1] else "maximize"
    return "", ""

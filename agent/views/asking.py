"""Review at the keyboard."""

import select
import sys
import tempfile
from contextlib import suppress
from pathlib import Path

import click
from rich.console import Console
from rich.text import Text

from ..journal.events import Reviewed
from ..models.base import Cancelled
from ..project.scope import without_tests
from ..project.trees import encoded
from ..runs.options import Question
from ..text import plain
from .terminal import print_lines, print_proposal


def ask(console: Console, question: Question) -> Reviewed | None:
    """None where the person says stop, or their input ends."""
    print_proposal(console, question.attempt, question.track)
    for command in question.commands:
        _say(console, f"\nAbout to run in the workspace:\n{command}\n")
    with suppress(EOFError):
        return _choose(console, question)
    return None


def _say(console: Console, text: str) -> None:
    print_lines(console, [Text(plain(text))])


def _choose(console: Console, question: Question) -> Reviewed | None:
    key, has_run = question.key, question.attempt.verdict is not None
    choices = {"accept": "keep it" if has_run else "let it run", "reject": "tell the model why"}
    choices |= {"edit": "in $EDITOR; tested and gated again"} if has_run else {}
    choices |= {"all": "accept this and every later one", "stop": "decide later"}
    while True:
        _say(console, "\n".join(f"  {word:7} {meaning}" for word, meaning in choices.items()))
        match _read(question, "Your choice").lower():
            case "accept":
                return Reviewed(key=key, decision="accept")
            case "reject":
                return Reviewed(key=key, decision="reject", reason=_read(question, "Reason"))
            case "edit" if has_run and (files := _edit(console, question)):
                return Reviewed(key=key, decision="edit", files=files)
            case "all":
                return Reviewed(key=key, decision="accept_all")
            case "stop":
                return None


def _read(question: Question, prompt: str) -> str:
    """Strict review asks from a worker thread, which Ctrl-C reaches only through `cancelled`."""
    click.echo(f"{prompt}: ", nl=False, err=True)
    while not select.select([sys.stdin], [], [], 0.1)[0]:
        if question.cancelled.is_set():
            raise Cancelled
    if not (line := sys.stdin.buffer.readline()):
        raise EOFError
    return line.decode(errors="replace").strip()


def _edit(console: Console, question: Question) -> dict[str, str]:
    """The patched files that the person changed."""
    code = without_tests(encoded(question.attempt.files))
    present = {path: content for path, content in code.items() if content is not None}
    with tempfile.TemporaryDirectory() as folder:
        files = {path: Path(folder, path) for path in present}
        for path, file in files.items():
            file.parent.mkdir(parents=True, exist_ok=True)
            file.write_bytes(present[path])
        try:
            click.edit(filename=[str(file) for file in files.values()])
            edited = {path: file.read_bytes().decode() for path, file in files.items()}
        except (click.ClickException, OSError, UnicodeDecodeError) as error:
            _say(console, f"The edit could not be used: {error}")
            return {}
    changed = {path: text for path, text in edited.items() if text.encode() != present[path]}
    if not changed:
        _say(console, "Nothing was changed.")
    return changed

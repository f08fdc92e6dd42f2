"""Hands one row of the corpus to the harness's real patch applier."""

from agent.edits.model import Replace
from agent.edits.patch import apply_edits
from agent.errors import UnusableReply


def apply(row: dict[str, str]) -> dict[str, str]:
    """The file's new text, or else why the edit was refused."""
    path = row["path"]
    reading = (tuple(row["search"].split("\n")), tuple(row["replacement"].split("\n")))
    try:
        patched = apply_edits([Replace(path, (reading,))], {path: row["file"].encode()}.get, lambda _: True)
    except UnusableReply as error:
        return {"refused": str(error)}
    content = patched.changes[path]
    assert content is not None  # a replacement never deletes the file
    return {"file": content.decode()}

"""Hands one row of the corpus to the harness's real patch applier."""

from agent.edits.model import Replace
from agent.edits.patch import apply_edits
from agent.errors import UnusableReply


def apply(row):
    """The file's new text, or else why the edit was refused."""
    path = row["path"]
    reading = (tuple(row["search"].split("\n")), tuple(row["replacement"].split("\n")))
    try:
        patched = apply_edits([Replace(path, (reading,))], {path: row["file"].encode()}.get, lambda _: True)
    except UnusableReply as error:
        return {"refused": str(error)}
    return {"file": patched.changes[path].decode()}

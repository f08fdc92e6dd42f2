"""Builds replies and applies them to files held in a dict."""

from agent.edits.patch import apply_edits
from agent.edits.reply import parse_reply


def block(search, replacement, path="a.py"):
    return "\n".join([path, "<<<<<<< SEARCH", search, "=======", replacement, ">>>>>>> REPLACE", ""])


def patch(*parts):
    return "<patch>\n" + "".join(parts) + "</patch>\n"


def whole(text, path="a.py"):
    return f'<file path="{path}">\n{text}</file>\n'


def apply(reply, files, default_path=None):
    stored = {path: text.encode() if isinstance(text, str) else text for path, text in files.items()}
    return apply_edits(parse_reply(reply).edits, stored.get, lambda path: path != "evaluate.py", default_path)


def edited(reply, text, path="a.py"):
    return apply(reply, {path: text}).changes[path].decode()

"""Makes what a server or a command said fit for a journal: both echo keys and addresses."""

import os
import re
from collections.abc import Iterable

SECRET_NAME = re.compile(r"KEY|TOKEN|SECRET|PASSWORD", re.IGNORECASE)
PRIVATE_SHAPES = re.compile(
    r"""
      \b(?:https?|wss?)://[^\s"'<>]+
    | \b(?:Bearer|Basic)\ [\w.~+/=-]{8,}
    | \bsk-[\w*.-]{6,}                     # a key, whole or partly masked
    | \b\d{1,3}(?:\.\d{1,3}){3}(?::\d+)?
    """,
    re.VERBOSE,
)
HIDDEN = "[hidden]"
LONG = 8  # anything shorter is hidden only as a whole word, so that the key "x" spoils no text
KEY_NAME = re.compile(r"(KEY|TOKEN|SECRET|PASSWORD)$", re.IGNORECASE)
REAL_KEY_LENGTH = 20  # a shorter one is a placeholder such as "none", which a reply may well hold


def without_keys(reply: str) -> str:
    """A reply holds code, so nothing is touched but the exact values of the environment's keys."""
    keys = {value.strip() for name, value in os.environ.items() if KEY_NAME.search(name)}
    for key in sorted(keys, key=len, reverse=True):
        if len(key) >= REAL_KEY_LENGTH:
            reply = reply.replace(key, HIDDEN)
    return reply


def quotable(text: str, private: Iterable[str] = ()) -> str:
    """One short line, without addresses, the environment's secrets or anything in `private`."""
    secrets = [value.strip() for name, value in os.environ.items() if SECRET_NAME.search(name)]
    hidden = {*filter(None, private), *(secret for secret in secrets if len(secret) >= LONG)}
    for value in sorted(hidden, key=len, reverse=True):
        pattern = re.escape(value) if len(value) >= LONG else rf"(?<!\w){re.escape(value)}(?!\w)"
        text = re.sub(pattern, "\0", text, flags=re.IGNORECASE)
    text = PRIVATE_SHAPES.sub(HIDDEN, text).replace("\0", HIDDEN)
    line = "".join(filter(str.isprintable, " ".join(text.split())))
    return line if len(line) <= 500 else f"{line[:250]} … {line[-250:]}"

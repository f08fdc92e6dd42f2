"""Is `sitecustomize` while the user's tests run, and notes whether each Python program ran to its end.

It runs in the user's interpreter, so it needs the standard library alone. The tests' children note nothing.
"""

from __future__ import annotations

import atexit
import importlib
import opcode
import os
import sys
from types import FrameType


def watch(log: str) -> None:
    main: list[FrameType] = []
    process = os.getpid()

    def note(line: str) -> None:
        with open(log, "a", encoding="utf-8") as file:  # noqa: PTH123
            file.write(f"{line}\n")

    def find_main(frame: FrameType, *_: object) -> None:
        if frame.f_globals.get("__name__") == "__main__":
            sys.setprofile(None)
            main.append(frame)
            note("began")

    def end() -> None:
        if main and os.getpid() == process:
            frame = main[0]
            if not opcode.opname[frame.f_code.co_code[frame.f_lasti]].startswith("RETURN"):
                note(f"stopped {frame.f_code.co_filename.rpartition('/')[2]!a} {frame.f_lasti}")
            note("ended")

    atexit.register(end)
    sys.setprofile(find_main)


def load_shadowed() -> None:
    """The interpreter may have a `sitecustomize` of its own."""
    this = sys.modules.pop(__name__)
    sys.path.remove(__file__.rpartition("/")[0])
    try:
        importlib.import_module(__name__)
    except ImportError:
        sys.modules[__name__] = this


if __name__ == "sitecustomize":
    load_shadowed()
    if path := os.environ.pop("AUTORESEARCH_WITNESS", ""):
        watch(path)

"""What comes out of a job: bounded, and free of granted values and of this machine's paths."""

import json
import os
import re
from collections.abc import Mapping
from pathlib import Path

MOST_OUTPUT = 256 << 20
KEPT_STDOUT = 64 << 20
KEPT_STDERR = 1 << 20
KEPT_END = 32 << 10
# A path starts where no word precedes it; an escape, a colour code or a compiler's flag is no word.
PATH_START = rb"PATH(?:(?<![\w.>]PATH)|(?<=(?:\\[nt]|\dm|-[IL])PATH))"
SECRET_NAME = re.compile(r"(KEY|TOKEN|SECRET|PASS(WORD|WD)?|PIN|AUTH)(_|$)", re.IGNORECASE)


class Capture:
    """A stream's first bytes and its last `keep` bytes."""

    def __init__(self, keep: int) -> None:
        self.keep = keep
        self.total = 0
        self.data = bytearray()

    def add(self, chunk: bytes) -> None:
        self.total += len(chunk)
        self.data += chunk
        if len(self.data) > 2 * self.keep:
            del self.data[KEPT_END : -self.keep]

    def text(self, scrubber: "Scrubber") -> str:
        keep = KEPT_END if self.total > MOST_OUTPUT else self.keep
        if self.total <= KEPT_END + keep:
            return scrubber.clean(bytes(self.data)).decode("utf-8", "replace")
        # A granted value may straddle a cut, so its length goes too.
        head = scrubber.clean(bytes(self.data[:KEPT_END]))[: -scrubber.longest]
        tail = scrubber.clean(bytes(self.data[-keep:]))[scrubber.longest :]
        return (head + b"\n[... output cut ...]\n" + tail).decode("utf-8", "replace")


class Scrubber:
    def __init__(self, granted: Mapping[str, str], places: Mapping[Path, str]) -> None:
        """`places` gives each folder's stand-in. Paths beneath one that stands for "." become relative."""
        self.secrets = {
            form: f"<{name}>".encode()
            for name, value in sorted(granted.items(), key=lambda item: -len(item[1]))
            if _may_be_secret(name, value)
            for form in _forms(value)
        }
        self.longest = max(map(len, self.secrets), default=1)
        self.places = {
            form: places[place].encode()
            for place in sorted(places, key=lambda path: -len(str(path)))
            if place != place.parent
            for form in _forms(str(place))
        }

    def clean(self, data: bytes) -> bytes:
        for value, name in self.secrets.items():
            data = data.replace(value, name)
        for place, stand_in in self.places.items():
            if place in data:
                start = PATH_START.replace(b"PATH", re.escape(place))
                if stand_in == b".":
                    data = re.sub(start + rb"/(?=[\w.])", b"", data)
                data = re.sub(start + rb"(?![\w-])", stand_in, data)
        return data


def _may_be_secret(name: str, value: str) -> bool:
    """Blanking a setting such as `WORKERS=4` would corrupt the metrics that a job prints."""
    if SECRET_NAME.search(name):
        return len(value) >= 4
    return len(value) >= 8 and not re.fullmatch(r"[\d.e+-]+", value)


def _forms(text: str) -> tuple[bytes, ...]:
    return (json.dumps(text)[1:-1].encode(), os.fsencode(text))

"""Results on disk, by a hash of their inputs, so that a later command need not measure them again."""

import contextlib
import hashlib
import os
import threading
from collections import OrderedDict
from pathlib import Path
from typing import TypeVar

from ..atomic import write_whole
from ..schema import Value

MOST_BYTES = 256 << 20
MOST_FILES = 2000
IN_MEMORY = 12
TRIM_EVERY = 100  # results, or sooner where they are large

Stored = TypeVar("Stored", bound=Value)


def key_of(*inputs: object) -> str:
    return hashlib.sha256(ascii(inputs).encode()).hexdigest()


class Store:
    """Drops the results that were used longest ago. One that is lost or damaged is only measured again."""

    def __init__(self, folder: Path) -> None:
        folder.mkdir(parents=True, exist_ok=True, mode=0o700)
        self.folder = folder
        self._recent: OrderedDict[str, Value] = OrderedDict()
        self._lock = threading.Lock()
        self._until_trim = 0.0

    def get(self, key: str, kind: type[Stored]) -> Stored | None:
        value = self._recent.get(key)
        if not isinstance(value, kind):
            try:
                value = kind.model_validate_json((self.folder / key).read_bytes())
                os.utime(self.folder / key)
            except (OSError, ValueError):
                return None
        self._remember(key, value)
        return value

    def put(self, key: str, value: Value) -> None:
        self._remember(key, value)
        with contextlib.suppress(OSError, ValueError):
            content = value.model_dump_json(exclude_defaults=True).encode()
            write_whole(self.folder / key, content)
            self._until_trim -= max(1 / TRIM_EVERY, 4 * len(content) / MOST_BYTES)
            if self._until_trim <= 0:
                self._until_trim = 1
                self._trim()

    def _remember(self, key: str, value: Value) -> None:
        with self._lock:
            self._recent[key] = value
            self._recent.move_to_end(key)
            if len(self._recent) > IN_MEMORY:
                self._recent.popitem(last=False)

    def _trim(self) -> None:
        files = [(file.stat(), file) for file in self.folder.iterdir()]
        size = 0
        for count, (status, file) in enumerate(sorted(files, key=lambda one: -one[0].st_mtime_ns)):
            size += status.st_size
            if count >= MOST_FILES or size > MOST_BYTES:
                file.unlink(missing_ok=True)

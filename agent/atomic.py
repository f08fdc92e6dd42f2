"""Writing a file so that a reader, or a later run after a kill, finds the old content or the new."""

import tempfile
from pathlib import Path


def write_whole(path: Path, content: bytes) -> None:
    """Only its owner can read the new file."""
    with tempfile.NamedTemporaryFile(dir=path.parent, delete=False) as file:
        file.write(content)
    Path(file.name).replace(path)

"""Finds other copies of a dataset: a backup, an export, the file that it was cut from."""

import fnmatch
import os
import re
from pathlib import Path

from ..goal.model import Track
from ..sandbox.snapshot import Snapshot
from .reach import CODE_SUFFIXES

TEXT_DATA = re.compile(r"\.(jsonl?|ndjson|csv|tsv|txt)(?![a-z_])")
PACKED_DATA = (".xlsx", ".xls", ".ods", ".parquet", ".feather", ".gz", ".bz2", ".xz", ".zst", ".zip")
HEAD_BYTES = 65_536


def copies_of_labels(track: Track, sources: set[str], snapshot: Snapshot) -> set[str]:
    if not track.labels:
        return set()
    datasets = [path for path in sources if not path.endswith(".py")]
    stems = tuple(f"{Path(path).stem}." for path in datasets)
    known = {cell for path in datasets for cell in _cells(_head(path, snapshot))}
    files = snapshot.files | {path for source in datasets for path in _linked_beside(source, snapshot)}
    packed = {path for path in files if path.endswith(PACKED_DATA) and Path(path).name.startswith(stems)}
    texts = (path for path in files if TEXT_DATA.search(path) and not path.endswith(CODE_SUFFIXES))
    return packed | {path for path in texts if _holds_labels(_head(path, snapshot), track, known)}


def _linked_beside(dataset: str, snapshot: Snapshot) -> list[str]:
    """The neighbours of a dataset that lies outside the snapshot, behind a link."""
    file = snapshot.path(dataset)
    if file is None or file.resolve().is_relative_to(snapshot.tree):
        return []
    return [str(path) for path in file.resolve().parent.glob("*") if os.access(path, os.R_OK)]


def _holds_labels(head: str, track: Track, known: set[str]) -> bool:
    """A label is one of its fields, and it shares two more names or values with a dataset's file."""
    is_json = head.lstrip("\ufeff \r\n").startswith(("{", "["))
    header = "\n".join(line for line in head.splitlines()[:30] if re.search(r"[,;\t|]", line))
    fields = _cells("\n".join(re.findall(r'"([^"\n]+)"\s*:', head)) if is_json else header)
    labels = {field for label in _cells(",".join(track.labels)) for field in fnmatch.filter(fields, label)}
    shared = (_cells(head) & known) - labels
    return bool(labels) and (len(shared) >= 2 or any(".py:" in source for source in track.dataset))


def _head(path: str, snapshot: Snapshot) -> str:
    file = Path(path) if path.startswith("/") else snapshot.path(path)
    if file is None or not file.is_file():
        return ""
    with file.open("rb") as stream:
        return stream.read(HEAD_BYTES).decode(errors="replace")


def _cells(text: str) -> set[str]:
    """The names and values in JSON or a table, whatever their letter case and spacing."""
    cells = re.split(r'[\ufeff\n\t,;|:"{}\[\]]+', text.casefold())
    return {"_".join(cell.split()) for cell in cells} - {""}

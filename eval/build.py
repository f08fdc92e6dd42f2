"""Rewrite `data/`: both train splits and their manifest. Run as `python -m eval.build`."""

import hashlib
import json

from eval.splits import SEED, SPLITS
from eval.tracks import DATA, TRACKS, Track


def as_jsonl(track: Track, split: str) -> bytes:
    lines = (
        json.dumps(row, ensure_ascii=False, separators=(",", ":")) + "\n" for row in track.generate(split)
    )
    return "".join(lines).encode("utf-8")


def data_files() -> dict[str, bytes]:
    """The bytes of each file in `data/`, by name."""
    files = {}
    tracks = {}
    for track in TRACKS:
        splits = {split: as_jsonl(track, split) for split in SPLITS}
        files[track.train_file] = splits["train"]
        tracks[track.name] = {
            "train_file": track.train_file,
            "generator": f"eval/{track.name}/generator.py:generate",
            "rows": {split: text.count(b"\n") for split, text in splits.items()},
            "sha256": {split: hashlib.sha256(text).hexdigest() for split, text in splits.items()},
        }
    manifest = {
        "synthetic": True,
        "description": "Synthetic readers and stories. Every row and label comes from a seeded generator.",
        "command": "python -m eval.build",
        "seed": SEED,
        "scope_exclusions": ["AHEAD", "early-awareness"],
        "tracks": tracks,
    }
    return files | {"manifest.json": (json.dumps(manifest, indent=2) + "\n").encode("utf-8")}


def main() -> None:
    DATA.mkdir(exist_ok=True)
    for name, content in data_files().items():
        (DATA / name).write_bytes(content)
        print(f"wrote data/{name}")


if __name__ == "__main__":
    main()

"""Apply `candidates/updater.py` to a file of reader feedback, and print one JSON line for each row."""

import argparse
import json
import sys
from pathlib import Path

from eval.jsonl import BadInputError, read_rows
from eval.splits import Row
from eval.tracks import SELF_EVOLVE, visible

OBJECT_FIELDS = ("content_features", "explicit_feedback", "implicit_feedback")


def predict(row: Row, place: str) -> Row:
    for name in OBJECT_FIELDS:
        if not isinstance(row.get(name), dict):
            raise BadInputError(f"{place}: `{name}` is missing or is not an object")
    comment = row["explicit_feedback"].get("comment")
    if not isinstance(comment, str | None):
        raise BadInputError(f"{place}: `explicit_feedback.comment` is not text")
    feedback: Row = {"earlier_events": []} | visible(row)
    feedback["explicit_feedback"] = row["explicit_feedback"] | {"comment": comment or ""}
    try:
        return {"sample_id": row.get("sample_id"), **SELF_EVOLVE.candidate(feedback)}
    except Exception as error:  # the candidate is a model's code, and may need any field of the schema
        raise BadInputError(f"{place}: candidates/updater.py failed on this row: {error!r}") from error


def main() -> None:
    parser = argparse.ArgumentParser(prog="python -m eval.predict", description=__doc__)
    parser.add_argument("file", type=Path, metavar="FILE.jsonl", help="rows as research.md describes them")
    path = parser.parse_args().file
    try:
        for number, row in read_rows(path):
            line = json.dumps(predict(row, f"{path}:{number}"), ensure_ascii=False) + "\n"
            # A lone surrogate has no UTF-8 form; this writes it as the JSON escape that it came from.
            sys.stdout.buffer.write(line.encode("utf-8", "backslashreplace"))
    except BadInputError as error:
        parser.exit(2, f"error: {error}\n")


if __name__ == "__main__":
    main()

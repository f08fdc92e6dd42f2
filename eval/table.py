"""Print a Markdown table for each track: every method on the test split, with 95% intervals."""

import argparse
from math import sqrt
from pathlib import Path
from statistics import fmean, stdev

from eval.jsonl import BadInputError, read_rows
from eval.splits import Row
from eval.tracks import TRACKS, Method, Track, measure


def cell(value: float, low: float | None = None, high: float | None = None) -> str:
    return f"{value:.3f}" if low is None or low == high else f"{value:.3f} [{low:.3f}, {high:.3f}]"


def measured_cells(track: Track, method: Method, rows: list[Row]) -> list[str]:
    cells = []
    for values in measure(track, method, rows).values():
        mean, margin = fmean(values), 1.96 * stdev(values) / sqrt(len(values))
        cells.append(cell(mean, max(0, mean - margin), min(1, mean + margin)))
    return cells


def recorded_cells(run: Path) -> dict[str, dict[str, list[str]]]:
    """For each track that a run measured at its end, the cells of its start and of its result."""
    path = run / "events.jsonl"
    metrics = {track.name: list(track.published) for track in TRACKS}
    found = {}
    for number, event in read_rows(path):
        if event.get("type") != "final_measured":
            continue
        try:
            changes = [event["changes"][name] for name in metrics[event["track"]]]
            found[event["track"]] = {
                label: [cell(**change[side]) for change in changes]
                for label, side in (("Recorded run, start", "before"), ("Recorded run, final", "after"))
            }
        except (KeyError, TypeError, ValueError) as error:
            raise BadInputError(f"{path}:{number}: not a measurement of this study: {error!r}") from error
    if not found:
        raise BadInputError(f"{path} has no final measurement: the run has not finished")
    return found


def table(track: Track, recorded: dict[str, list[str]]) -> str:
    rows = list(track.generate("test"))
    first, last = zip(*track.published.values(), strict=True)
    lines = {
        "Method": [f"`{name}`" for name in track.published],
        "---": ["---"] * len(track.published),
        "Published round 1 (on other data)": [cell(value) for value in first],
        "Published round 10 (on other data)": [cell(value) for value in last],
        "`candidates/` (as shipped, the round-1 baseline)": measured_cells(track, track.candidate, rows),
        f"{track.reference_name}, rebuilt": measured_cells(track, track.reference, rows),
        "Ceiling": measured_cells(track, track.ceiling, rows),
    } | recorded
    body = "\n".join(f"| {' | '.join([label, *cells])} |" for label, cells in lines.items())
    return f"### `{track.name}`: {len(rows):,} synthetic test rows\n\n{body}"


def main() -> None:
    parser = argparse.ArgumentParser(prog="python -m eval.table", description=__doc__)
    parser.add_argument("run", nargs="?", type=Path, metavar="RUN_DIR", help="add this run's figures")
    run = parser.parse_args().run
    try:
        recorded = recorded_cells(run) if run else {}
    except BadInputError as error:
        parser.exit(2, f"error: {error}\n")
    print("\n\n".join(table(track, recorded.get(track.name, {})) for track in TRACKS))


if __name__ == "__main__":
    main()

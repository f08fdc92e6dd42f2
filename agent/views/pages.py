"""The text of every derived file."""

import csv
import hashlib
import io
import re
from collections.abc import Callable, Iterable, Iterator
from functools import cache
from itertools import chain
from pathlib import Path
from typing import Any

from jinja2 import Environment, FileSystemLoader, StrictUndefined, select_autoescape
from markupsafe import Markup
from pydantic_core import to_json

from .. import text
from ..journal.state import State
from ..journal.store import Recording
from .chart import Chart
from .entries import Code, Round, case_code, changes_table
from .summary import Standing, attempt_row, authorship, standings, stop, summary

TEMPLATES = Path(__file__).with_name("templates")


def _json(data: object) -> str:
    return to_json(data, indent=2).decode("utf-8") + "\n"


@cache
def slug(track: str) -> str:
    """A file name that is safe on any system, and differs wherever the tracks' names do."""
    safe = re.sub(r"[^a-z0-9_]+", "-", track.lower()).strip("-")[:40]
    return safe if safe == track else f"{safe or 'track'}-{hashlib.sha256(track.encode()).hexdigest()[:6]}"


def page_name(track: str, round: int) -> str:
    return f"{slug(track)}-{round:03}"


def _tsv_name(record: State, track: str) -> str:
    return f"autoresearch-results-{slug(track)}.tsv" if len(record.tracks) > 1 else "autoresearch-results.tsv"


def _visible(value: object) -> object:
    return text.plain(value) if isinstance(value, str) and not isinstance(value, Markup) else value


@cache
def _environment() -> Environment:
    environment = Environment(
        loader=FileSystemLoader(TEMPLATES),
        autoescape=select_autoescape(["html", "svg"]),
        finalize=_visible,
        undefined=StrictUndefined,
        trim_blocks=True,
        lstrip_blocks=True,
        keep_trailing_newline=True,
        auto_reload=False,
    )
    filters = (text.number, text.signed, text.interval, text.money, text.duration, text.count, text.fenced)
    environment.filters |= {each.__name__: each for each in (*filters, text.diff_lines, slug)}
    environment.filters |= {"md": text.markdown, "json": _json}
    helpers = (Chart, Code, case_code, changes_table, page_name, authorship, stop, _tsv_name)
    environment.globals |= {each.__name__.lstrip("_"): each for each in helpers}
    return environment


def _render(template: str, **values: object) -> Iterator[str]:
    return _environment().get_template(template).generate(values)


def round_files(
    record: State, recording: Recording, round: Round, before: Round | None, after: Round | None
) -> dict[str, Iterable[str]]:
    """By suffix. Nothing here may depend on what happens later in the run, but for `after`."""
    attempts = []
    for entry in round.entries:
        exchanges = filter(None, map(recording.get, dict.fromkeys(call.key for call in entry.calls)))
        attempts.append((entry, entry.sections(), list(exchanges)))
    values = {"record": record, "round": round, "attempts": attempts, "before": before, "after": after}
    return {
        "json": [_json(round.data())],
        "md": _render("round.md", **values),
        "html": _render("round.html", **values),
    }


def _results(record: State, standing: Standing) -> list[dict[str, Any]]:
    """The baseline, as round 0, and every attempt."""
    metric, baseline = standing.goal.metric, standing.history.baseline
    rows = [attempt_row(attempt, metric) for attempt in standing.history.attempts]
    if baseline is None or baseline.failure:
        return rows
    first = {"round": 0, "commit": record.started.commit, "value": baseline.metrics[metric], "delta": 0.0}
    return [first | {"status": "baseline", "summary": "Baseline"}, *rows]


def _tsv(results: list[dict[str, Any]]) -> str:
    out = io.StringIO()
    writer = csv.writer(out, dialect="excel-tab", lineterminator="\n")
    writer.writerow(["iteration", "commit", "metric", "delta", "status", "description"])
    for row in results:
        figures = ["" if row[name] is None else f"{row[name]:.12g}" for name in ("value", "delta")]
        description = text.cell(row["summary"] or row["reason"])
        writer.writerow([row["round"], (row["commit"] or "")[:7], *figures, row["status"], description])
    return out.getvalue()


def _manifest(record: State) -> dict[str, Any]:
    started, tracks = record.started, standings(record)
    return {
        "format_version": started.version,
        "run": started.run,
        "started": started.time,
        "branch": record.branch,
        "start_commit": started.commit,
        "head": record.head,
        "goal": started.goal_path,
        "model": record.settings.model,
        "replay_of": started.replay_of,
        "authorship": authorship(record),
        "settings": record.settings,
        "scope_exclusions": list(dict.fromkeys(item for each in tracks for item in each.goal.out_of_scope)),
        "sandbox": started.sandbox,
        "inputs": started.inputs,
        "uncommitted": started.uncommitted,
        "data": {each.name: each.history.baseline.data for each in tracks if each.history.baseline},
    }


def _with_rounds(overview: dict[str, Any], rounds: Iterable[str]) -> Iterator[str]:
    """The JSON of `overview`, with the rounds' own JSON as one more member."""
    yield _json(overview).removesuffix("\n}\n") + ',\n  "rounds": ['
    for index, round in enumerate(rounds):
        yield ("," if index else "") + f"\n{round.rstrip()}".replace("\n", "\n    ")
    yield "\n  ]\n}\n"


def run_files(
    record: State, rounds: dict[str, list[Round]], round_texts: Callable[[str], Iterable[str]]
) -> Iterator[tuple[str, Iterable[str]]]:
    """Name and text, in parts. `state.js` is last, as it tells open pages that the others have changed."""
    tracks, overview, manifest = standings(record), summary(record), _manifest(record)
    results = {standing.name: _results(record, standing) for standing in tracks}
    values = {"record": record, "tracks": tracks, "rounds": rounds, "results": results}
    yield "manifest.json", [_json(manifest)]
    yield "summary.json", [_json(overview)]
    yield "research_journal.json", _with_rounds(overview, round_texts("json"))
    yield "research_log.md", chain(_render("log.md", **values), (f"\n{one}" for one in round_texts("md")))
    yield "research.md", chain([f"{record.goal_text.rstrip()}\n\n"], _render("history.md", **values))
    for track, rows in results.items():
        yield _tsv_name(record, track), [_tsv(rows)]
    for name in ("style.css", "follow.js", "progress.svg", "index.html", "state.js"):
        yield f"dashboard/{name}", _render(name, usage=overview["usage"], **values)

"""The text of every derived file."""

import csv
import hashlib
import io
import re
import time
from collections.abc import Callable, Iterable, Iterator, MutableMapping
from functools import cache
from itertools import chain
from pathlib import Path
from typing import Any

from jinja2 import Environment, FileSystemLoader, StrictUndefined, select_autoescape
from pydantic_core import to_json

from .. import text
from ..journal.events import START
from ..journal.state import AttemptRow, State
from ..journal.store import Recording
from . import markup, summary
from .cases import TrainCases, caption, description
from .change import changed_files
from .chart import Chart, can_chart
from .rounds import Code, changes_table, reports
from .standing import Standing, standings

Files = Iterator[tuple[str, Iterable[str]]]  # each with its name, and its text in parts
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


def _link(row: AttemptRow) -> str:
    anchor = f"#attempt-{row.attempt}" if row.attempt > 1 else ""
    return f"../rounds/{page_name(row.track, row.round)}.html{anchor}"


def _tsv_name(state: State, track: str) -> str:
    return f"autoresearch-results-{slug(track)}.tsv" if len(state.tracks) > 1 else "autoresearch-results.tsv"


def _revision(standing: Standing) -> int:
    """Grows whenever the page of the track's newest round changes."""
    return len(standing.history.attempts)


def _visible(value: object) -> object:
    """`Markup` is left alone, as its text has been through here."""
    return text.plain(value) if type(value) is str and not value.isprintable() else value


class _Environment(Environment):
    def make_globals(self, d: MutableMapping[str, Any] | None) -> MutableMapping[str, Any]:
        """Ours never change, and the usual `ChainMap` is slow to copy for every page."""
        return {**self.globals, **(d or {})}


@cache
def _environment() -> Environment:
    environment = _Environment(
        loader=FileSystemLoader(TEMPLATES),
        autoescape=select_autoescape(["html", "svg"]),
        finalize=_visible,
        undefined=StrictUndefined,
        trim_blocks=True,
        lstrip_blocks=True,
        keep_trailing_newline=True,
        auto_reload=False,
    )
    filters = (text.number, text.signed, text.money, text.duration, text.count, text.size, text.fenced)
    environment.filters |= {each.__name__: each for each in (*filters, text.diff_lines, text.laid_out, slug)}
    environment.filters |= {"md": text.markdown, "caption": caption, "description": description}
    helpers = (Chart, can_chart, Code, changes_table, page_name, _link, _tsv_name, _revision)
    environment.globals |= {each.__name__.lstrip("_"): each for each in helpers}
    environment.globals |= {"summary": summary, "markup": markup}
    return environment


def _render(template: str, **values: object) -> Iterator[str]:
    return _environment().get_template(template).generate(values)


def round_files(
    standing: Standing, cases: TrainCases, round: int, before: int | None, after: int | None
) -> Files:
    """Nothing here may depend on later events, but for this round, its neighbours and an attempt's status."""
    name, attempts = page_name(standing.name, round), reports(standing, cases, round)
    values = {"state": standing.state, "track": standing, "round": round, "attempts": attempts, "name": name}
    data = {"track": standing.name, "round": round, "attempts": [report.data() for report in attempts]}
    yield f"rounds/{name}.json", [_json(data)]
    yield f"rounds/{name}.md", ["".join(_render("round.md", **values))]
    yield f"rounds/{name}.html", ["".join(_render("round.html", before=before, after=after, **values))]


class KeptCode:
    """The whole change and the cases. They are costly to draw, and change only with a keep."""

    def __init__(self, tracks: list[Standing], recording: Recording) -> None:
        self.version, self._tracks = self.version_of(tracks, recording), tracks
        self.files = changed_files(tracks[0].state)
        self.cases = {track.name: TrainCases(track, recording).of_kept_code() for track in tracks}

    @staticmethod
    def version_of(tracks: list[Standing], recording: Recording) -> object:
        listed = recording.case_results.offsets
        return [
            (bool(each.history.baseline), f"{each.name} {START}" in listed, each.kept_ids) for each in tracks
        ]

    def case_pages(self) -> Files:
        for track in self._tracks:
            if cases := self.cases[track.name]:
                page = _render("cases.html", state=track.state, track=track, cases=cases)
                yield f"dashboard/cases-{slug(track.name)}.html", page


def _results(state: State, standing: Standing) -> list[dict[str, Any]]:
    """The baseline, as round 0, and every attempt."""
    rows = [
        summary.attempt_row(standing, row) | {"shown": standing.status(row)}
        for row in standing.history.attempts
    ]
    if standing.history.baseline is None:
        return rows
    value = standing.gate.before.get(standing.goal.metric)
    first = {
        "round": 0,
        "commit": state.started.commit,
        "value": value,
        "delta": None if value is None else 0.0,
    }
    return [first | {"status": "baseline", "shown": "baseline", "summary": "Baseline"}, *rows]


def _tsv(results: list[dict[str, Any]]) -> str:
    out = io.StringIO()
    writer = csv.writer(out, dialect="excel-tab", lineterminator="\n")
    writer.writerow(["iteration", "commit", "metric", "delta", "status", "description"])
    for row in results:
        figures = ["" if row[name] is None else f"{row[name]:.12g}" for name in ("value", "delta")]
        description = text.cell(row["summary"] or row["reason"])
        writer.writerow([row["round"], (row["commit"] or "")[:7], *figures, row["status"], description])
    return out.getvalue()


def _manifest(state: State) -> dict[str, Any]:
    started, tracks = state.started, standings(state)
    return {
        "format_version": started.version,
        "run": started.run,
        "started": started.time,
        "branch": state.branch,
        "start_commit": started.commit,
        "head": state.head,
        "goal": started.goal_path,
        "model": state.settings.model,
        "replay_of": started.replay_of,
        "authorship": summary.authorship(state),
        "settings": state.settings,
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


def progress_chart(state: State) -> str:
    return "".join(_render("progress.svg", state=state, tracks=standings(state)))


def markdown_summary(state: State) -> str:
    """Short, and with no link to the run's folder, so that it can be a pull request's body."""
    return "".join(_render("summary.md", state=state, tracks=standings(state)))


def sign_of_life(state: State) -> Iterator[str]:
    revisions: dict[str, float] = {f"track {slug(each.name)}": _revision(each) for each in standings(state)}
    beat = None if state.stopped else time.time() if summary.stop(state)[0] == "running" else 0
    revisions["run"] = state.last_event.time.timestamp()
    yield f"follow({_json({'beat': beat, 'revisions': revisions}).strip()});\n"


def run_files(state: State, kept: KeptCode, round_texts: Callable[[str], Iterable[str]]) -> Files:
    tracks, overview = standings(state), summary.summary(state)
    results = {standing.name: _results(state, standing) for standing in tracks}
    values = {"state": state, "tracks": tracks, "kept": kept, "results": results}
    yield "manifest.json", [_json(_manifest(state))]
    yield "summary.json", [_json(overview)]
    yield "summary.md", [markdown_summary(state)]
    yield "research_journal.json", _with_rounds(overview, round_texts("json"))
    yield "research_log.md", chain(_render("log.md", **values), (f"\n{one}" for one in round_texts("md")))
    yield "research.md", chain([f"{state.goal_text.rstrip()}\n\n"], _render("history.md", **values))
    for track, rows in results.items():
        yield _tsv_name(state, track), [_tsv(rows)]
    for name in ("style.css", "follow.js", "search.js", "progress.svg", "index.html"):
        yield f"dashboard/{name}", _render(name, **values)

"""`log`, `show`, `compare` and the proposal under review. Only `Text` is printed, so no markup is read."""

import io
import re
from collections.abc import Iterable, Sequence
from pathlib import Path
from typing import Any

from rich import box
from rich.console import Console, Group, RenderableType
from rich.padding import Padding
from rich.table import Table
from rich.text import Text

from ..errors import InputError
from ..goal.model import Track
from ..journal.events import AttemptFinished
from ..journal.state import AttemptRow, State
from ..journal.store import Recording
from ..text import diff_lines, duration, estimate, money, number, one_line, plain, signed, size
from . import summary
from .cases import TrainCases
from .rounds import AttemptReport, Code, Section, proposal_sections, reports
from .standing import Standing, standings

STYLES = {
    **{"keep": "bold green", "promising": "cyan", "revert": "dim", "undone": "dim"},
    **{"crash": "red", "invalid": "yellow", "rejected": "magenta"},
    **{"added": "green", "removed": "red", "hunk": "cyan", "file": "bold", "context": ""},
}


def tolerant(console: Console) -> Console:
    """The console, set to spell out a character that its encoding lacks instead of failing."""
    if isinstance(console.file, io.TextIOWrapper) and console.file.errors in ("strict", "surrogateescape"):
        console.file.reconfigure(errors="backslashreplace")
    return console


def print_lines(console: Console, lines: Iterable[Text]) -> None:
    tolerant(console).print(Text("\n").join(lines), soft_wrap=True)


def _print_unpadded(console: Console, block: RenderableType) -> None:
    """Rich fills each line of a table or an indented block with spaces, which a pipe would keep."""
    rendered = console.render_lines(block)
    lines = [Text.assemble(*((part.text, part.style or "") for part in line)) for line in rendered]
    for line in lines:
        line.rstrip()
    print_lines(console, lines)


def attempt_line(standing: Standing, row: AttemptRow) -> Text:
    status, delta = standing.status(row), "" if row.delta is None else signed(row.delta)
    why = (
        ""
        if row.status == "keep"
        else f" ({one_line(_fault(row.reason) if status == 'invalid' else row.reason)})"
    )
    return Text.assemble(
        f"{_track_column(standing.state, row.track)}{standing.place(row.id):>5}  ",
        (f"{status:<9}", STYLES[status]),
        f" {number(row.value):>9} {delta:>10} {size(row.code_size):>9}  {one_line(row.summary)}",
        (why, "dim"),
    )


def _fault(error: str) -> str:
    """The sentence that says what was wrong with a reply. The rest tells the model how to repair it."""
    return re.split(r"(?<=\.) (?=[A-Z])|\n", error.removeprefix("Nothing was applied. "))[0]


def baseline_line(standing: Standing) -> Text:
    goal, baseline = standing.goal, standing.history.baseline
    value, code = (
        number(standing.gate.before.get(goal.metric)),
        size(baseline.code_size if baseline else None),
    )
    about = f"{goal.metric} on gate, to {goal.direction}"
    about += "; the starting code gives no result yet" if baseline and baseline.failure else ""
    place = f"{_track_column(standing.state, standing.name)}{0:>5}"
    return Text(f"{place}  baseline  {value:>9} {'':>10} {code:>9}  {one_line(about)}")


def _track_column(state: State, track: str) -> str:
    return one_line(track).ljust(max(map(len, state.tracks))) if len(state.tracks) > 1 else ""


def fact(label: str, value: str) -> Text:
    return Text.assemble((f"{label:<10}", "dim"), one_line(value))


def result_lines(state: State) -> Iterable[Text]:
    several = len(state.tracks) > 1
    for standing in standings(state):
        style = (
            "bold green" if standing.outcome == "improved" else "bold red" if standing.objection else "bold"
        )
        yield Text(one_line(f"{standing.name}: " * several + standing.headline), style)
        facts = {
            "Warning": standing.objection,
            "Progress": standing.progress,
            "Rests on": "; ".join(standing.rests_on),
            "Unproven": standing.unproven_words,
            "Cost": summary.spending(standing.history.totals) if several else "",
        }
        yield from (fact(label, value) for label, value in facts.items() if value)
        yield Text()
    stopped, reason = summary.stop(state)
    yield fact("Running", reason) if stopped == "running" else fact("Stopped", f"{stopped}: {reason}")
    yield fact("Cost", f"{summary.spending(state.totals)}; {duration(state.seconds)}")
    if why := summary.why_cost_is_unknown(state):
        yield fact("", why)
    yield fact("Source", summary.authorship(state))
    yield fact("Journal", summary.journal_path(state, Path.cwd()))


def next_lines(state: State) -> Iterable[Text]:
    commands = [notice.command for notice in summary.notices(state)]
    if summary.stop(state)[0] == "budget":
        commands.append(summary.command(state, "run --resume"))
    commands += [summary.command(state, "report"), summary.apply_command(state)]
    if any(standing.unproven for standing in standings(state)):
        commands.append(summary.command(state, "apply --unproven"))
    for index, command in enumerate(filter(None, commands)):
        yield fact("" if index else "Next", command)


def print_log(console: Console, state: State) -> None:
    tracks = {standing.name: standing for standing in standings(state)}
    head = f"{_track_column(state, '')}Round  Status        Score     Change      Code  Summary"
    lines = [Text(one_line(summary.title(state)), "bold"), Text(), Text(head, "dim")]
    lines += map(baseline_line, tracks.values())
    lines += [attempt_line(tracks[row.track], row) for row in state.attempts]
    notes = [fact("Note", note) for note in state.notes]
    print_lines(console, [*lines, Text(), *result_lines(state), *notes, *next_lines(state)])


def _table(rows: Sequence[Sequence[str]]) -> Table:
    table = Table(box=box.SIMPLE_HEAD, show_edge=False, pad_edge=False)
    for heading in rows[0]:
        table.add_column(Text(plain(heading)), overflow="fold")
    for row in rows[1:]:
        table.add_row(*(Text(plain(value)) for value in row))
    return table


def _code(code: Code) -> Text:
    if code.language == "diff":
        return Text("\n").join(Text(line, STYLES[kind]) for kind, line in diff_lines(code.text))
    from rich.syntax import Syntax

    text = Syntax("", code.language, theme="ansi_dark").highlight(plain(code.text))
    text.rstrip()
    return text


def _print_attempt(
    console: Console, attempt: AttemptFinished, verdict: Text, body: list[Section], full: bool = False
) -> None:
    title = f"Track {attempt.track}, round {attempt.round}, attempt {attempt.attempt}: {attempt.summary}"
    print_lines(console, [Text(), Text(one_line(title), "bold"), verdict])
    for section in body:
        parts: list[RenderableType] = [Text(plain(line)) for line in section.lines]
        if section.table:
            parts.append(_table(section.table))
        for code in section.code if full else section.first_code:
            parts.append(Text(one_line(code.caption), "dim"))
            if full or not code.folded:
                parts.append(_code(code))
        console.print(Text(f"\n{section.title}", "bold cyan"))
        _print_unpadded(console, Padding(Group(*parts), (0, 0, 0, 2), expand=False))


def print_proposal(console: Console, attempt: AttemptFinished, track: Track) -> None:
    verdict = attempt.verdict.reason if attempt.verdict else "None of this code has run yet."
    _print_attempt(console, attempt, Text(plain(verdict)), proposal_sections(attempt, track))


def _find(state: State, round: int, track: str | None) -> list[AttemptReport]:
    if track is not None and track not in state.tracks:
        raise InputError(f"This run has no track {track!r}. It has: {', '.join(state.tracks)}.")
    tracks, recording = (
        [each for each in standings(state) if track in (None, each.name)],
        Recording(state.folders),
    )
    if found := [one for each in tracks for one in reports(each, TrainCases(each, recording), round)]:
        return found
    last = max((number for each in tracks for number in each.rounds), default=None)
    known = f"The last is {last}." if last else "None has finished."
    raise InputError(f"Run {state.started.run} has no round {round}. {known}")


def round_data(state: State, round: int, track: str | None = None) -> dict[str, Any]:
    attempts = [report.data() for report in _find(state, round, track)]
    return {"run": state.started.run, "round": round, "attempts": attempts}


def print_round(
    console: Console, state: State, round: int, track: str | None = None, full: bool = False
) -> None:
    """With no track, that round of every track. `full` unfolds outputs, prompts and replies."""
    for report in _find(state, round, track):
        verdict = Text.assemble((report.status, STYLES[report.status]), f": {plain(report.row.reason)}")
        sections = report.sections + (report.conversation() if full else [])
        _print_attempt(console, report.attempt, verdict, sections, full)


def comparison_data(states: Sequence[State], seen_from: Path | None = None) -> dict[str, Any]:
    runs = [summary.summary(state, seen_from) for state in states]
    for track in (track for run in runs for track in run["tracks"].values()):
        track["attempted"] = len(track.pop("attempts"))
    return {"runs": runs}


def _scores(state: State) -> dict[str, str]:
    """Scores are keyed by track and metric, so that runs with different metrics share no row."""
    column = {"Model": state.settings.model or "-", "Effort": state.settings.effort or "default"}
    for standing in standings(state):
        figures, metric = standing.figures, standing.goal.metric
        name = f"{standing.name}: {metric}".removeprefix("main: ")
        column[name] = f"{number(figures.before.get(metric))} to {number(figures.after.get(metric))}"
        column[f"{name} change"] = estimate(figures.change.delta, "+") if figures.change else "-"
        column[f"{name} measured on"] = standing.measured_on
        column[f"{name} outcome"] = standing.outcome
    return column


def _spending(state: State) -> dict[str, str]:
    kept = sum(len(track.kept) for track in state.tracks.values())
    return {
        "Kept": f"{kept:,} of {len(state.attempts):,}",
        "Calls": f"{state.totals.calls:,}",
        "Input tokens": f"{state.totals.input_tokens:,}",
        "Output tokens": f"{state.totals.output_tokens:,}",
        "Truncations": f"{state.totals.truncations:,}",
        "Evaluations": f"{state.totals.evaluations or '-'}",
        "Seconds": f"{state.seconds:,.1f}",
        "Cost": money(state.totals.cost_usd),
        "Stop": summary.stop(state)[0],
    }


def print_comparison(console: Console, states: Sequence[State]) -> None:
    rows = [["Run", *(state.started.run for state in states)]]
    for describe in (_scores, _spending):
        columns = [describe(state) for state in states]
        labels = dict.fromkeys(label for column in columns for label in column)
        rows += [[label, *(column.get(label, "-") for column in columns)] for label in labels]
    _print_unpadded(console, _table(rows))

"""`log`, `show`, `compare` and the proposal under review. Only `Text` is printed, so no markup is read."""

import io
import re
from collections.abc import Iterable, Sequence
from typing import Any

from rich import box
from rich.console import Console, Group, RenderableType
from rich.padding import Padding
from rich.table import Table
from rich.text import Text

from ..errors import InputError
from ..goal.model import Track
from ..journal.events import AttemptFinished
from ..journal.state import State
from ..text import count, diff_lines, duration, estimate, money, number, one_line, plain, signed
from .entries import Code, Round, Section, proposal_sections, rounds
from .summary import authorship, change_of, standings, stop, summary, usage

STYLES = {
    **{"keep": "bold green", "revert": "dim", "crash": "red", "invalid": "yellow", "rejected": "magenta"},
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


def attempt_line(record: State, attempt: AttemptFinished) -> Text:
    change = change_of(attempt, record.goal.tracks[attempt.track].metric)
    value, delta = (number(change.after.value), signed(change.delta.value)) if change else ("-", "")
    several = record.settings.parallel > 1 or attempt.attempt > 1
    place = f"{attempt.round}.{attempt.attempt}" if several else str(attempt.round)
    reason = _fault(attempt.reason) if attempt.status == "invalid" else attempt.reason
    why = f" ({reason})" if attempt.status != "keep" else ""
    return Text.assemble(
        f"{_track_column(record, attempt.track)}{place:>5}  ",
        (f"{attempt.status:<8}", STYLES[attempt.status]),
        f" {value:>9} {delta:>10}  {one_line(attempt.summary)}",
        (f" {one_line(why)}" if why else "", "dim"),
    )


def _fault(error: str) -> str:
    """The sentence that says what was wrong with a reply. The rest tells the model how to repair it."""
    return re.split(r"(?<=\.) (?=[A-Z])|\n", error.removeprefix("Nothing was applied. "))[0]


def baseline_line(record: State, track: str) -> Text:
    metric, baseline = record.goal.tracks[track].metric, record.tracks[track].baseline
    value = number(baseline.metrics.get(metric) if baseline else None)
    about = one_line(f"{metric} on gate, to {record.goal.tracks[track].direction}")
    return Text(f"{_track_column(record, track)}{0:>5}  baseline {value:>9} {'':>10}  {about}")


def _track_column(record: State, track: str) -> str:
    return one_line(track).ljust(max(map(len, record.tracks))) if len(record.tracks) > 1 else ""


def fact(label: str, value: str) -> Text:
    return Text.assemble((f"{label:<10}", "dim"), one_line(value))


def result_lines(record: State) -> Iterable[Text]:
    for standing in standings(record):
        name = f"{standing.name}: " if len(record.tracks) > 1 else ""
        style = "bold green" if standing.outcome == "improved" else "bold"
        yield Text(one_line(name + standing.headline), style)
        yield fact("Progress", standing.progress)
        if standing.rests_on:
            yield fact("Rests on", "; ".join(standing.rests_on))
        yield Text()
    tokens = f"{record.totals.input_tokens:,} tokens in, {record.totals.output_tokens:,} out"
    tokens += " (estimated)" if record.totals.tokens_estimated else ""
    spent = [
        money(record.totals.cost_usd),
        count(record.totals.calls, "call"),
        tokens,
        duration(record.seconds),
    ]
    yield fact("Stopped", ": ".join(stop(record)))
    yield fact("Cost", "; ".join(spent))
    yield fact("Source", authorship(record))
    yield fact("Journal", f"journal/{record.started.run}")


def print_log(console: Console, record: State) -> None:
    head = f"{_track_column(record, '')}Round  Status       Score     Change  Summary"
    lines = [Text(one_line(record.goal.title), "bold"), Text(), Text(head, "dim")]
    lines += [baseline_line(record, track) for track in record.tracks]
    lines += [attempt_line(record, record.whole(row)) for row in record.attempts]
    notes = [fact("Note", note) for note in record.notes]
    print_lines(console, [*lines, Text(), *result_lines(record), *notes])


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


def _print_attempt(console: Console, attempt: AttemptFinished, verdict: Text, body: list[Section]) -> None:
    title = f"Track {attempt.track}, round {attempt.round}, attempt {attempt.attempt}: {attempt.summary}"
    print_lines(console, [Text(), Text(one_line(title), "bold"), verdict])
    for section in body:
        parts: list[RenderableType] = [Text(plain(line)) for line in section.lines]
        if section.table:
            parts.append(_table(section.table))
        for code in section.code:
            if not code.aside:
                parts += [Text(one_line(code.caption), "dim"), _code(code)]
        console.print(Text(f"\n{section.title}", "bold cyan"))
        _print_unpadded(console, Padding(Group(*parts), (0, 0, 0, 2), expand=False))


def print_proposal(console: Console, attempt: AttemptFinished, track: Track) -> None:
    verdict = attempt.verdict.reason if attempt.verdict else "None of this code has run yet."
    _print_attempt(console, attempt, Text(plain(verdict)), proposal_sections(attempt, track))


def _find(record: State, round: int, track: str | None) -> list[Round]:
    if track is not None and track not in record.tracks:
        raise InputError(f"This run has no track {track!r}. It has: {', '.join(record.tracks)}.")
    names = list(record.tracks) if track is None else [track]
    every = [each for name in names for each in rounds(record, name)]
    if found := [each for each in every if each.number == round]:
        return found
    known = f"The last is {max(each.number for each in every)}." if every else "None has finished."
    raise InputError(f"Run {record.started.run} has no round {round}. {known}")


def round_data(record: State, round: int, track: str | None = None) -> dict[str, Any]:
    attempts = [entry.data() for found in _find(record, round, track) for entry in found.entries]
    return {"run": record.started.run, "round": round, "attempts": attempts}


def print_round(console: Console, record: State, round: int, track: str | None = None) -> None:
    """With no track, that round of every track."""
    for found in _find(record, round, track):
        for entry in found.entries:
            status, reason = entry.attempt.status, entry.attempt.reason
            verdict = Text.assemble((status, STYLES[status]), f": {plain(reason)}")
            _print_attempt(console, entry.attempt, verdict, entry.sections())


def comparison_data(records: Sequence[State]) -> dict[str, Any]:
    runs = [summary(record) for record in records]
    for track in (track for run in runs for track in run["tracks"].values()):
        attempts = track.pop("attempts")
        track.update(attempted=len(attempts), kept=sum(each["status"] == "keep" for each in attempts))
    return {"runs": runs}


def _scores(record: State) -> dict[str, str]:
    """Scores are keyed by track and metric, so that runs with different metrics share no row."""
    column = {"Model": record.settings.model or "-", "Effort": record.settings.effort or "default"}
    for standing in standings(record):
        if change := standing.change:
            name = f"{standing.name}: {standing.goal.metric}".removeprefix("main: ")
            column[name] = f"{number(change.before.value)} to {number(change.after.value)}"
            column[f"{name} change"] = estimate(change.delta, "+")
            column[f"{name} measured on"] = standing.measured_on
    return column


def _spending(record: State) -> dict[str, str]:
    kept = sum(len(track.kept) for track in record.tracks.values())
    return {
        "Kept": f"{kept:,} of {len(record.attempts):,}",
        "Calls": f"{record.totals.calls:,}",
        "Input tokens": f"{record.totals.input_tokens:,}",
        "Output tokens": f"{record.totals.output_tokens:,}",
        "Truncations": f"{usage(record)['truncations']:,}",
        "Seconds": f"{record.seconds:,.1f}",
        "Cost": money(record.totals.cost_usd),
        "Stop": stop(record)[0],
    }


def print_comparison(console: Console, records: Sequence[State]) -> None:
    rows = [["Run", *(record.started.run for record in records)]]
    for describe in (_scores, _spending):
        columns = [describe(record) for record in records]
        labels = dict.fromkeys(label for column in columns for label in column)
        rows += [[label, *(column.get(label, "-") for column in columns)] for label in labels]
    _print_unpadded(console, _table(rows))

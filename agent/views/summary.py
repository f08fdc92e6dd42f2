"""The run as a whole: whether it is alive, whether it needs a person, and `summary.json`."""

import re
import shlex
from dataclasses import dataclass
from pathlib import Path
from typing import Any

from ..journal.outcome import objections
from ..journal.state import AttemptRow, State, Totals
from ..journal.store import is_live
from ..text import count, money, one_line, shortened
from .standing import Figures, Standing, standings

DEAD = "The run is dead: its process ended before it could record why."
QUESTIONS_SHOWN = 10
LONGEST_TITLE = 120


def title(state: State) -> str:
    """The goal's heading or, where that says nothing, its first sentence."""
    if not re.fullmatch(r"(research )?goal|research", state.goal.title, re.IGNORECASE):
        return state.goal.title
    prose = re.sub(r"(?m)^#+ .*$", "", next(iter(state.goal.tracks.values())).prose)
    sentence = one_line(re.split(r"(?<=[.!?])\s+(?![a-z])|(?<=。)|\n\n", prose.strip())[0]).rstrip(".。")
    return shortened(sentence, LONGEST_TITLE) or state.goal.title


def stop(state: State) -> tuple[str, str]:
    if state.stopped:
        return state.stopped.stop, state.stopped.reason
    return ("running", "The run is still going.") if is_live(state.folders) else ("interrupted", DEAD)


def journal_path(state: State, seen_from: Path | None = None) -> str:
    """By default, from the folder that holds `journal/`, so that a stored file names no machine."""
    pages = state.folders.pages.resolve()
    if seen_from is None:
        return "/".join(state.folders.pages.parts[-2:])
    return str(pages.relative_to(seen_from) if pages.is_relative_to(seen_from) else pages)


def command(state: State, words: str) -> str:
    return f"autoresearch {words} {shlex.quote(state.folders.name)}"


def apply_command(state: State) -> str:
    """Empty where nothing is kept, or the final test objects."""
    kept = any(track.kept for track in state.tracks.values())
    return command(state, "apply") if kept and not objections(state) else ""


@dataclass(frozen=True)
class Notice:
    """Something that a person should act on."""

    text: str
    command: str = ""
    row: AttemptRow | None = None


def notices(state: State) -> list[Notice]:
    found, (stopped, reason) = [], stop(state)
    if stopped == "review":
        found.append(Notice(reason, command(state, "review")))
    elif stopped in ("interrupted", "error"):
        text = f"The run failed: {reason}" if stopped == "error" else reason
        found.append(Notice(text, "" if state.started.replay_of else command(state, "run --resume")))
    for standing in standings(state):
        if standing.objection:
            found.append(Notice(f"Track {standing.name}: " * (len(state.tracks) > 1) + standing.objection))
    asking = [row for row in state.attempts if row.needs_decision]
    found += [Notice(state.whole(row).needs_decision, row=row) for row in asking[-QUESTIONS_SHOWN:]]
    if earlier := asking[:-QUESTIONS_SHOWN]:
        found.append(
            Notice(f"The model also asked for a decision in {count(len(earlier), 'earlier attempt')}.")
        )
    return found


def authorship(state: State) -> str:
    model = state.settings.model or "an unnamed model"
    written = f"Diagnoses, tests and patches are model-written, by {model}."
    if state.started.replay_of is None:
        return written
    return f"A replay of {state.started.replay_of}: no model was called; usage is as recorded. {written}"


def why_cost_is_unknown(state: State) -> str:
    if state.totals.cost_usd is not None:
        return ""
    from ..models.prices import why_unknown

    return why_unknown(state.settings.model or "")


def spending(totals: Totals) -> str:
    tokens = f"{totals.input_tokens:,} tokens in, {totals.output_tokens:,} out"
    words = [
        money(totals.cost_usd),
        count(totals.calls, "call"),
        tokens + " (estimated)" * totals.tokens_estimated,
    ]
    if totals.evaluations:
        rows = f" on {count(totals.rows, 'row')}" if totals.rows else ""
        words.append(count(totals.evaluations, "evaluation") + rows)
    return "; ".join(words)


def usage(totals: Totals) -> dict[str, Any]:
    names = ("calls", "input_tokens", "output_tokens", "cached_tokens", "cost_usd", "tokens_estimated")
    return {name: getattr(totals, name) for name in (*names, "evaluations", "rows", "truncations")}


def attempt_row(standing: Standing, row: AttemptRow) -> dict[str, Any]:
    names = ("round", "attempt", "status", "reason", "summary", "commit", "value", "delta", "code_size")
    fields = {name: getattr(row, name) for name in (*names, "id", "parent", "promising")}
    return fields | {"undone": standing.status(row) == "undone"}


def _figures(figures: Figures) -> dict[str, Any]:
    intervals = {name: change.model_dump() for name, change in figures.changes.items()}
    return {"baseline": figures.before, "final": figures.after, "intervals": intervals}


def _unproven(standing: Standing) -> dict[str, Any] | None:
    if not standing.unproven:
        return None
    row, ending = standing.unproven
    return attempt_row(standing, row) | {
        "proven": False,
        "measured_on": standing.final_data if ending else None,
        **_figures(Figures.of(standing.goal, ending) if ending else Figures(standing.goal)),
        "broken_guards": list(ending.broken_guards) if ending else [],
        "failure": ending.failure if ending else "",
        "apply": command(standing.state, "apply --unproven"),
    }


def _track(standing: Standing) -> dict[str, Any]:
    history, baseline = standing.history, standing.history.baseline
    first_size = (baseline.code_size or None) if baseline else None
    return {
        "metric": standing.goal.metric,
        "direction": standing.goal.direction,
        "target": history.target,
        "target_met": standing.target_met,
        "outcome": standing.outcome.value,
        "objection": standing.objection,
        "measured_on": standing.measured_on,
        **_figures(standing.figures),
        "baseline_failure": baseline.failure if baseline else "",
        "broken_guards": list(history.final.broken_guards) if history.final else [],
        "code_size": {
            "baseline": first_size,
            "final": history.kept[-1].code_size if history.kept else first_size,
        },
        "basis": baseline.basis.model_dump() if baseline else None,
        "rests_on": standing.rests_on,
        "usage": usage(history.totals),
        "kept": len(history.kept),
        "unproven": _unproven(standing),
        "attempts": [attempt_row(standing, row) for row in history.attempts],
    }


def summary(state: State, seen_from: Path | None = None) -> dict[str, Any]:
    started = state.started
    stopped, reason = stop(state)
    return {
        "run": started.run,
        "title": title(state),
        "branch": state.branch,
        "journal": journal_path(state, seen_from),
        "model": state.settings.model,
        "effort": state.settings.effort,
        "replay_of": started.replay_of,
        "stop": stopped,
        "stop_reason": reason,
        "seconds": round(state.seconds, 3),
        "usage": usage(state.totals),
        "sandbox": started.sandbox.model_dump(mode="json"),
        "notes": list(state.notes),
        "tracks": {standing.name: _track(standing) for standing in standings(state)},
    }

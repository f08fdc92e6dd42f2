"""The report of `autoresearch check`, in words."""

from collections.abc import Iterator
from typing import Any

from agent.views.text import duration, money, number

SHOWN_ITEMS = 8
WORDED = {"baseline", "noise", "basis", "round", "guards", "target_strict", "target_percent"}


def check_lines(report: dict[str, Any]) -> Iterator[str]:
    for name, track in report["tracks"].items():
        yield f"Track {name}"
        yield from (f"  {label:16} {text}" for label, text in _facts(track))
    if sandbox := report.get("sandbox"):
        gaps = [name.replace("_", " ") for name, holds in sandbox["holds"].items() if not holds]
        probes = f"does not hold: {', '.join(gaps)}" if gaps else f"all {len(sandbox['holds'])} probes hold"
        yield f"Sandbox: {', '.join(sandbox['mechanisms']) or 'none'} ({probes})"


def _facts(track: dict[str, Any]) -> Iterator[tuple[str, str]]:
    for key, value in track.items():
        if key not in WORDED and (value not in (None, [], {}) or key in ("target", "rounds")):
            absent = "unlimited" if key == "rounds" else "none"
            yield key.replace("_", " ").capitalize(), absent if value is None else _listed(value)
    for guard in track.get("guards", ()):
        yield "Guard", _listed(guard)
    if "baseline" not in track:
        return
    noise, basis, round = track["noise"], track["basis"], track["round"]
    yield "Baseline", _listed(track["baseline"])
    spread = f"standard deviation {number(noise['sd'])}" if noise["sd"] else "none"
    yield "Noise", f"{spread} in {noise['runs']} runs"
    yield "Smallest gain", f"about {number(noise['detectable'])}" if noise["detectable"] else "any"
    yield "Held out", "yes" if basis["held_out"] else "no: put {split} in the command, or use Dataset"
    yield "Loads the code", "yes: it noticed when the editable files were spoiled"
    cost = (
        "name a model with a known price for the cost"
        if round["cost_usd"] is None
        else money(round["cost_usd"])
    )
    tokens = f"{round['prompt_tokens']:,} tokens in and, at a guess, {round['assumed_reply_tokens']:,} out"
    yield "A round", f"about {tokens} ({cost}); {duration(round['evaluation_seconds'])} of evaluation"


def _listed(value: Any) -> str:
    if isinstance(value, dict):
        value = [f"{name} {_listed(item)}" for name, item in value.items()]
    if isinstance(value, list):
        more = f" and {len(value) - SHOWN_ITEMS} more" if len(value) > SHOWN_ITEMS else ""
        return ", ".join(map(str, value[:SHOWN_ITEMS])) + more
    return number(value) if isinstance(value, float) else str(value)

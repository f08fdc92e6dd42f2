"""The report of `autoresearch check`, in words."""

from collections.abc import Collection, Iterator
from typing import Any

from ..judging.evaluation.results import SPLITS
from ..text import count, duration, money, number, one_line

SHOWN_ITEMS = 8
WORDED = {"metric", "direction", "rounds", "guards", "baseline", "noise", "basis", "round"}
WORDED |= {"target", "target_strict", "target_percent", "target_out_of", "loaded"}


def check_lines(report: dict[str, Any]) -> Iterator[str]:
    for name, track in report["tracks"].items():
        yield f"Track {name}"
        facts = [*_goal(track, report["defaults"][name]), *(_measured(track) if "baseline" in track else ())]
        yield from (f"  {label:16} {one_line(text)}" for label, text in facts)
    if sandbox := report.get("sandbox"):
        gaps = [name.replace("_", " ") for name, holds in sandbox["holds"].items() if not holds]
        probes = f"does not hold: {', '.join(gaps)}" if gaps else f"all {len(sandbox['holds'])} probes hold"
        yield f"Sandbox: {', '.join(sandbox['mechanisms']) or 'none'} ({probes})"
    yield from (f"\nWarning: {warning}" for warning in report["warnings"])


def _goal(track: dict[str, Any], defaults: Collection[str]) -> Iterator[tuple[str, str]]:
    def marked(key: str, text: str) -> str:
        return f"{text} (default)" if key in defaults else text

    direction = track["direction"] + (" (from its name)" if "direction" in defaults else "")
    yield "Metric", f"{marked('metric', track['metric'])}, to {direction}"
    yield "Target", _target(track)
    yield from (("Guard", _guard(guard)) for guard in track.get("guards", ()))
    yield "Rounds", marked("rounds", str(track["rounds"] or "unlimited"))
    if "timeout" in defaults:
        yield "Timeout", marked("timeout", "ten times the baseline's time, and at least 30 s")
    for key, value in track.items():
        if key == "forbidden":  # any lone word under Out of scope may be a file, but few are
            key, value = "never_edited", [path for path in value if set(path) & set("./*")]
        if key not in WORDED and value not in (None, [], {}):
            yield key.replace("_", " ").capitalize(), marked(key, _setting(key, value))


def _target(track: dict[str, Any]) -> str:
    if track["target"] is None:
        return "none"
    sign = (">" if track["direction"] == "maximize" else "<") + ("" if track.get("target_strict") else "=")
    scale = f"/{track['target_out_of']:g}" if track.get("target_out_of") else ""
    return f"{sign} {track['target']:.12g}{'%' if track.get('target_percent') else scale}"


def _guard(guard: dict[str, Any]) -> str:
    higher = guard["direction"] == "maximize"
    worsen, rules = "fall" if higher else "rise", []
    if guard.get("bound") is not None:
        rules.append(f"stays at or {'above' if higher else 'below'} {guard['bound']:.12g}")
    if tolerance := guard.get("tolerance"):
        amount = f"{100 * tolerance:g}%" if guard.get("relative") else f"{tolerance:g}"
        rules.append(f"may {worsen} by at most {amount} from its best kept value")
    elif tolerance == 0 or not rules:
        rules.append(f"must not {worsen}")
    return f"{guard['metric']} {', and '.join(rules)}"


def _setting(key: str, value: Any) -> str:
    if key == "timeout":
        return duration(value)
    if key == "memory":
        return f"{value / 2**30:.3g} GB"
    if key == "dataset" and len(value) == len(SPLITS):
        value = dict(zip(SPLITS, value, strict=True))
    return "yes" if value is True else _listed(value)


def _measured(track: dict[str, Any]) -> Iterator[tuple[str, str]]:
    noise, basis, round = track["noise"], track["basis"], track["round"]
    main = {name: value for name, value in track["baseline"].items() if name == track["metric"]}
    yield "Baseline", _listed(main | track["baseline"]) or "none"
    spread = f"standard deviation {number(noise['sd'])}" if noise["sd"] else "none"
    yield "Noise", f"{spread} in {count(noise['runs'], 'run')}"
    exact = "about four rows put right" if track["rows"] else "any"
    yield "Smallest gain", f"about {number(noise['detectable'])}" if noise["detectable"] else exact
    yield "Held out", "yes" if basis["held_out"] else "no: put {split} in the command, or use Dataset"
    if track["loaded"]:
        yield "Loads the code", f"yes: {track['loaded']}"
    tokens = f"{round['prompt_tokens']:,} tokens in and, at a guess, {round['assumed_reply_tokens']:,} out"
    yield "A round", f"about {tokens}; {duration(round['evaluation_seconds'])} of evaluation"
    priced = round["cost_usd"] is not None
    yield (
        "Its cost",
        f"about {money(round['cost_usd'])}" if priced else "unknown: --model prices a known model",
    )


def _listed(value: Any) -> str:
    if isinstance(value, dict):
        value = [f"{name} {_listed(item)}" for name, item in value.items()]
    if isinstance(value, list):
        more = f" and {len(value) - SHOWN_ITEMS:,} more" if len(value) > SHOWN_ITEMS else ""
        return ", ".join(map(str, value[:SHOWN_ITEMS])) + more
    return number(value) if isinstance(value, float) else str(value)

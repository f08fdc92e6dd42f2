"""Lines of format 1, as today's format writes them. Nothing else knows that there was another."""

from dataclasses import dataclass, field
from typing import Any

from ..edits.diff import patched
from .events import FORMAT_VERSION, START

Fields = dict[str, Any]
MENDED_WITHIN = 3  # rounds in which format 1 built on a gain that had only broken a guard


def exchange(old: Fields) -> Fields:
    """Format 1 stored the whole conversation with every call."""
    if "request" not in old:
        return old
    request = old["request"]
    system = request["system"] if len(request["messages"]) == 1 else ""
    return old | {"system": system, "prompt": request["messages"][-1]["content"], "effort": request["effort"]}


@dataclass
class _Past:
    kept: str = START
    kept_round: int = 0
    near_miss: Fields | None = None


@dataclass
class Format1:
    """Takes a run's events in order."""

    files: dict[str, str | None] = field(default_factory=dict)  # the kept code
    opening: dict[str, str | None] = field(default_factory=dict)  # the same when the round began
    round: int = 0
    tracks: dict[str, _Past] = field(default_factory=dict)
    edited: set[tuple[str, int, int]] = field(default_factory=set)

    def event(self, old: Fields) -> Fields:
        new = dict(old)
        if "evaluator_cost_usd" in new:
            new["spending"] = {"cost_usd": new.pop("evaluator_cost_usd")}
        if old["type"] == "run_started":
            self.files, new["version"] = dict(old["files"]), FORMAT_VERSION
        elif old["type"] == "reviewed" and old["decision"] == "edit":
            self.edited.add((old["key"]["track"], old["key"]["round"], old["key"]["attempt"]))
        elif old["type"] == "attempt_finished":
            new |= self._attempt(old)
        return new

    def _attempt(self, old: Fields) -> Fields:
        past, verdict = self.tracks.setdefault(old["track"], _Past()), old["verdict"]
        if old["round"] != self.round:
            self.round, self.opening = old["round"], dict(self.files)
        miss = (
            past.near_miss
            if old["attempt"] == 1 and old["round"] - past.kept_round <= MENDED_WITHIN
            else None
        )
        includes = [f"{round}.{attempt}" for round, attempt in old["pooled"]] + ([_id(miss)] if miss else [])
        place = (old["track"], old["round"], old["attempt"])
        merged = includes or self.files != self.opening or place in self.edited
        new = {
            "parent": _id(miss) if miss else past.kept,
            "against": past.kept,
            "includes": includes,
            "files": old["files"] or self._files(old),
            "verbatim": bool(verdict) and not merged,
            "verdict": verdict and _verdict(old),
            "checks": old["checks"] + _analysis(old["findings"]),
        }
        if old["status"] == "keep":
            self.files |= old["files"]
            self.tracks[old["track"]] = _Past(_id(old), old["round"])
        elif old["files"] and verdict["broken_guards"]:
            past.near_miss = old
        return new

    def _files(self, old: Fields) -> dict[str, str | None]:
        """A dropped attempt was stored as a diff alone."""
        files = patched(self.files if old["verdict"] else self.opening, old["diff"])
        files |= {amendment["test"]: amendment["new"] for amendment in old["amendments"]}
        return files | {old["test_path"]: old["test"]} if old["test_path"] else files


def _id(attempt: Fields) -> str:
    return f"{attempt['round']}.{attempt['attempt']}"


def _verdict(old: Fields) -> Fields:
    """Its evidence was for a rule that is gone. A dropped attempt had files if it was worth more work."""
    verdict = old["verdict"]
    promising = old["status"] == "revert" and old["files"]
    outcome = "promising" if promising else "keep" if verdict["outcome"] == "keep" else "revert"
    return dict(verdict, outcome=outcome, rule=1, evidence=None)


def _analysis(printed: str) -> list[Fields]:
    check = {
        "name": "Analysis",
        "command": "the model's script",
        "ok": True,
        "result": "ran",
        "output": printed,
    }
    return [check] if printed else []

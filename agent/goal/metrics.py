"""Metrics as people write of them: names, directions, targets and guards."""

import re
from typing import Any

from .model import CODE_SIZE, Direction, Guard
from .values import NUMBER, in_bytes, number, plain, without_remark, word

_ABOVE = r">=|=>|>|at least|no less than|above|over|more than|greater than"
_BELOW = r"<=|=<|<|at most|no more than|below|under|less than"
BOUND = re.compile(rf"(?<![\w-](?=\w))(?:(?P<above>{_ABOVE})|{_BELOW})\s*[$€£]?(?={NUMBER})", re.I)
_GUARDED = re.compile(r"([\w.@/-]+)\s*(?:\([^()]*\))?[\s,:]*(?:must (?:stay|be) |stays )?")
_RELATIVE = re.compile(r"\b(faster|slower|better than|improvement|reduction|baseline|by)\b", re.I)
_DIRECTION_WORDS: dict[Direction, tuple[str, str]] = {
    "maximize": ("maximi[sz]e", "higher|larger|greater|bigger|more|max|up"),
    "minimize": ("minimi[sz]e", "lower|smaller|fewer|less|min|down"),
}
_WELL_KNOWN: dict[Direction, str] = {
    "maximize": r"(\w+_)?(accuracy|f1|f1_score|precision|recall|auc|bleu|throughput|speedup|pass_rate)"
    r"|(\w+_)?(r2|r_squared|spearmanr?|pearsonr?|kendall(_?tau)?|mcc|kappa|jaccard|auroc|auprc|ndcg)"
    r"|(f1|precision|recall|jaccard)_(macro|micro|weighted)|(r2|roc_auc|accuracy|precision|recall)_score"
    r"|matthews(_corrcoef)?|explained_variance|specificity|exact_match"
    r"|acc|score|combined_score|pass|reward|coverage",
    "minimize": r"(\w+_)?(loss|error|error_rate|latency|runtime|perplexity|bpb|rmse|mse|mae)(_ms|_s)?"
    r"|((mean|median|total|wall|elapsed)_)?(time|seconds|ms)|errors|cost|cost_usd"
    r"|logloss|cross_entropy|brier|mape|medae|msle|rmsle|code_size",
}
_POLICIES = {
    "score_improvement": "score improvement",
    "pass_only": "pass only",
    "less_code": r"(prefer |(keep )?(an |the )?(equal|same) score with )?"
    r"((less|simpler|smaller|shorter) code|simpler|simplicity)( (at|for|on) (an |the )?(equal|same) score)?",
}


def name(text: str) -> str:
    text = re.sub(r"^((maximi|minimi)[sz]e( the)?|the metric is)\s+", "", text, flags=re.I)
    if found := re.split(r"\s*[<>(]|[,:]\s", word(text))[0]:
        return found
    raise ValueError("Write the name that the evaluator prints, such as accuracy.")


def direction(text: str) -> Direction:
    for found, spellings in _DIRECTION_WORDS.items():
        if re.fullmatch("|".join(spellings), word(text), re.I):
            return found
    if stated := stated_direction(text):
        return stated
    raise ValueError("Write maximize or minimize.")


def stated_direction(text: str) -> Direction | None:
    """The direction that a remark such as 'lower is better' states."""
    found = [
        direction
        for direction, (verb, adjectives) in _DIRECTION_WORDS.items()
        if re.search(rf"\b({verb}|({adjectives})[ _-](is|the|=)[ _-]better)\b", plain(text), re.I)
    ]
    return found[0] if len(found) == 1 else None


def bound_direction(text: str) -> Direction | None:
    if bound := BOUND.search(without_remark(plain(text))):
        return "maximize" if bound["above"] else "minimize"
    return None


def known_direction(metric: str) -> Direction | None:
    words = re.sub(r"\W+", "_", metric.lower())
    if re.search(r"(^|_)(neg|negative|inverse|inv|minus|no|without|to|per)_", words):
        return None
    return next((found for found, names in _WELL_KNOWN.items() if re.fullmatch(names, words)), None)


def has_number(text: str) -> bool:
    return bool(re.search(r"(?<![\w.])\.?\d", without_remark(plain(text))))


def target(text: str) -> dict[str, Any]:
    text = without_remark(plain(text))
    bounds = list(BOUND.finditer(text))
    if len(bounds) > 1 or _RELATIVE.search(text):
        raise ValueError("Write the one value that the metric should reach, such as '>= 0.9'.")
    value, rest = number(text[bounds[0].end() :] if bounds else re.sub(r"^[\w ]+=", "", text))
    whole = re.match(r"(?:/|out of)\s*([1-9]\d*)", rest)
    return {
        "target": value,
        "target_strict": bool(bounds) and not re.search(r"=|at |no ", bounds[0][0], re.I),
        "target_percent": rest.startswith(("%", "percent")),
        "target_out_of": float(whole[1]) if whole else None,
    }


def guard(text: str) -> Guard | None:
    """A metric with a bound, a tolerance or both; None if the text is something else."""
    text = re.sub(r"^\W*code[ _-]size[*`]*", CODE_SIZE, plain(text), flags=re.I)
    start = _GUARDED.match(plain(text))
    limits = plain(text)[start.end() :] if start else ""
    if (
        start
        and stated_direction(start[0])
        and re.search(r"[\s(,]±?\.?\d", text)
        and not limits[:1].isalpha()
    ):
        limits = limits if BOUND.match(limits) else _limits_in_remark(start[1], text)
    if not start or not (BOUND.match(limits) or limits.startswith("within ")):
        return None
    bounds = [number(limits[bound.end() :]) for bound in BOUND.finditer(without_remark(limits))]
    if len(bounds) > 1 or any(unit.startswith("%") for _, unit in bounds):
        raise ValueError("Write one bound, on the scale that the evaluator prints and without '%'.")
    stated = {stated_direction(text), bound_direction(limits)} - {None}
    better = stated.pop() if stated else known_direction(start[1])
    if better is None or stated:
        raise ValueError(f"Say once which way is better, as in '`{start[1]}` (lower is better) within 5%'.")
    amount = in_bytes if start[1] == CODE_SIZE else lambda value, _: value
    fields: dict[str, Any] = {"bound": amount(*bounds[0])} if bounds else {}
    if within := re.search(r"within\s+±?(.*)", limits):
        tolerance, unit = number(within[1])
        relative = unit.startswith(("%", "percent"))
        tolerance = tolerance / 100 if relative else amount(tolerance, unit)
        fields |= {"tolerance": abs(tolerance), "relative": relative}
    return Guard(metric=start[1], direction=better, **fields)


def _limits_in_remark(metric: str, text: str) -> str:
    """As in 'size (lower is better, within 5%)'. A bare number could be a bound or a tolerance."""
    if found := BOUND.search(text) or re.search(r"within ", text):
        return text[found.start() :].rstrip(") ")
    raise ValueError(
        f"Say what the number is, as in '`{metric}` (lower is better) within 5%' or '`{metric}` <= 5'."
    )


def keep_policies(text: str) -> frozenset[str]:
    """The policies in a list such as 'pass_only, less_code'."""
    found = set()
    for part in re.split(r"\s*(?:,|\band\b)\s*", without_remark(plain(text)).lower()):
        words = re.sub(r"[\W_]+", " ", part).strip()
        known = [policy for policy, spellings in _POLICIES.items() if re.fullmatch(spellings, words)]
        if words and not known:
            raise ValueError("Write score_improvement, pass_only or less_code.")
        found.update(known)
    return frozenset(found)


def reference(text: str) -> tuple[str, float] | None:
    match = re.fullmatch(rf"(.+):\s*({NUMBER}).*", plain(text))
    return (match[1], number(match[2])[0]) if match else None


def definition(text: str) -> tuple[str, str] | None:
    match = re.fullmatch(r"[*`]*([\w.@/-]+)[*`]*(?::\**|\s[-–—])\s+(.+)", text)
    return (match[1], match[2]) if match else None

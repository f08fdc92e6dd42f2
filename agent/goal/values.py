"""Values as people write them. Each reader raises ValueError with the fix."""

import math
import re
from typing import Any

from agent.goal.model import Direction, Guard

NUMBER = r"[-+]?(?:\d+(?:,\d+)*(?:\.\d+)?|\.\d+)(?:[eE][-+]?\d+)?"
CODE = re.compile(r"(`+)(.+?)\1")
_ABOVE = r">=|=>|>|at least|above|over|more than|greater than"
_BELOW = r"<=|=<|<|at most|below|under|less than"
BOUND = re.compile(rf"(?:(?P<above>{_ABOVE})|(?P<below>{_BELOW}))\s*[$€£]?(?={NUMBER})", re.I)
_NOTHING = re.compile(r"none|null|n/a|no|never|off|unlimited|unbounded|no limit|tbd|[-–—∞]|", re.I)
_SPELLINGS = str.maketrans({"≥": ">=", "≤": "<=", "−": "-", "％": "%", "＞": ">", "＜": "<", "\xa0": " "})
_SECONDS = {"ms": 0.001, "s|secs?|seconds?|": 1, "m|mins?|minutes?": 60, "h|hrs?|hours?": 3600}
_DIRECTION_WORDS: dict[Direction, tuple[str, str]] = {
    "maximize": ("maximi[sz]e", "higher|larger|greater|bigger|more|max|up"),
    "minimize": ("minimi[sz]e", "lower|smaller|fewer|less|min|down"),
}
_WELL_KNOWN: dict[Direction, str] = {
    "maximize": r"(\w+_)?(accuracy|f1|f1_score|precision|recall|auc|bleu|throughput|speedup|pass_rate)"
    r"|acc|score|combined_score|pass|reward|coverage",
    "minimize": r"(\w+_)?(loss|error|error_rate|latency|runtime|perplexity|bpb|rmse|mse|mae)(_ms|_s|_seconds)?"
    r"|((mean|median|total|wall|elapsed)_)?(time|seconds|ms)|errors|cost|cost_usd",
}


def plain(text: str) -> str:
    """The text without backticks, links, escapes, and emphasis around whole words."""
    text = re.sub(r"\[([^][]+)\]\([^()]*\)", r"\1", text.translate(_SPELLINGS))
    text = re.sub(r"(?<!\S)(\*\*|\*|_)(?=[^\s*_./])([^*]+?)(?<![\s/_])\1(?![^\s.,;:])", r"\2", text)
    return re.sub(r"\\([_<>=#.-])", r"\1", text).replace("`", "").strip()


def without_remark(text: str) -> str:
    return re.split(r"\s+[_*]?\(|（|\s+(?:--?|#)\s|\s*—|\s–\s|;\s|\.\s", text, maxsplit=1)[0].rstrip(". ")


def is_nothing(text: str) -> bool:
    return bool(_NOTHING.fullmatch(without_remark(plain(text).lstrip("(")).rstrip(")")))


def is_placeholder(text: str) -> bool:
    return bool(
        re.fullmatch(r"\{[^{}]*\}|<[a-zA-Z][^<>]*>", without_remark(plain(text)))
        or re.fullmatch(r"\{\S[^{}]*\}", plain(text))
    )


def word(text: str) -> str:
    """A name: what stands in leading backticks, or all that comes before a remark."""
    code = CODE.match(text)
    return code[2].strip() if code else without_remark(plain(text)).strip("\"'“”")


def number(text: str) -> tuple[float, str]:
    """The number that the text starts with, and what follows it."""
    match = re.match(rf"[=~≈$€£\s]*({NUMBER})(.*)", plain(text), re.DOTALL)
    if not match:
        raise ValueError("Write a number.")
    digits, rest = match.groups()
    if re.fullmatch(r"[-+]?[1-9]\d{0,2},\d{3}", digits):
        raise ValueError(
            f"Write {digits.replace(',', '')} or {digits.replace(',', '.')}, whichever is meant."
        )
    is_grouped = re.fullmatch(r"[-+]?[1-9]\d{0,2}(,\d{3})+(\.\d+)?", digits)
    digits = digits.replace(",", "" if is_grouped else ".")
    runs_on = re.match(r"\s*(?:[-–]|to )\s*\d|[\s.,:'’_]\d|\s?(?:[kKM]|thousand|million)\b", rest)
    if runs_on or digits.count(".") > 1 or not math.isfinite(float(digits)):
        raise ValueError("Write one number in full, such as 0.9 or 12000.")
    return float(digits), rest.strip()


def count(text: str) -> int | None:
    if is_nothing(text):
        return None
    value, _ = number(text)
    if value < 1 or not value.is_integer():
        raise ValueError("Write a whole number from 1 up, or 'unlimited'.")
    return int(value)


def min_delta(text: str) -> float:
    value, rest = (0.0, "") if is_nothing(text) else number(text)
    if value < 0 or rest.startswith("%"):
        raise ValueError(
            "Write the smallest gain as a positive number on the evaluator's scale, such as 0.01."
        )
    return value


def seconds(text: str) -> float | None:
    if is_nothing(text):
        return None
    total = 0.0
    for part in re.split(r"(?<=[a-df-z])\s*(?=\d)", without_remark(plain(text)).lower()):
        value, rest = number(part)
        unit = re.split(r"\W", rest)[0]
        total += value * next(
            (size for names, size in _SECONDS.items() if re.fullmatch(names, unit)), math.nan
        )
    if not total > 0:
        raise ValueError("Write a time such as 90s, 5 minutes or 2h.")
    return total


def size(text: str) -> int:
    value, rest = number(text.lower())
    unit = re.match(r"([mgt])(i?b)?\b", rest)
    if not unit or value <= 0:
        raise ValueError("Write a size such as 512 MB or 4 GB.")
    return int(value * 1024 ** "bkmgt".index(unit[1]))


def switch(text: str) -> bool:
    answer = word(text).lower().split(",")[0]
    if answer in ("yes", "true", "on", "allow", "allowed"):
        return True
    if answer == "false" or is_nothing(answer):
        return False
    raise ValueError("Write yes or no.")


def entry_point(text: str) -> str:
    name = word(text).replace("\\", "/").replace("::", ":").removesuffix("()")
    if not re.fullmatch(r".+\.py:[^\W\d]\w*", name):
        raise ValueError("Write the file and the function, such as classifier.py:predict.")
    return inside(name)


def inside(path: str) -> str:
    """The path in POSIX form, provided that it stays in the goal's folder."""
    path = path.replace("\\", "/").removeprefix("./") or "."
    if re.match(r"[/~]|[A-Za-z]:/", path) or ".." in path.split("/"):
        raise ValueError("Write a path inside the goal's folder, relative to it.")
    return path


def command(text: str) -> str | None:
    """The shell line in this text, or None if the text is a sentence."""
    if text.count("`") % 2:
        raise ValueError("Close the backticks around the command.")
    if code := re.match(r"[*_]*(?:(?:run|use|execute)\W[^`]*)?(`+)(.+?)\1", text, re.I):
        return code[2].strip().removeprefix("$ ")
    line = re.split(r"\s+[_*]\(|\s+\([\w ,.]*\)$|\s+[—–]\s|\s+# [^'\"]*$", text.removeprefix("$ "))[0]
    unquoted = re.sub(r"\".*?\"|'.*?'", "", line)
    is_sentence = re.search(r"(?<!\S)(the|must|should|is|are|be|stays?|we)(?!\S)|`|[a-z]\.$|:$", unquoted)
    starts_as_program = re.match(r"[a-z./~$(\"']|\w+=|Rscript", line)
    return line if starts_as_program and not is_sentence else None


def stated_direction(text: str) -> Direction | None:
    """The direction that a remark such as 'lower is better' states."""
    found = [
        direction
        for direction, (verb, adjectives) in _DIRECTION_WORDS.items()
        if re.search(rf"\b({verb}|({adjectives})[ _-](is|the|=)[ _-]better)\b", plain(text), re.I)
    ]
    return found[0] if len(found) == 1 else None


def direction(text: str) -> Direction:
    for found, spellings in _DIRECTION_WORDS.items():
        if re.fullmatch("|".join(spellings), word(text), re.I):
            return found
    if stated := stated_direction(text):
        return stated
    raise ValueError("Write maximize or minimize.")


def known_direction(metric: str) -> Direction | None:
    name = re.sub(r"\W+", "_", metric.lower())
    if re.search(r"(^|_)(neg|negative|inverse|inv|minus|no|without|to|per)_", name):
        return None
    return next((found for found, names in _WELL_KNOWN.items() if re.fullmatch(names, name)), None)


def bound_direction(text: str) -> Direction | None:
    match = BOUND.search(without_remark(plain(text)))
    return None if not match else "maximize" if match["above"] else "minimize"


def metric(text: str) -> str:
    text = re.sub(r"^(maximi|minimi)[sz]e\s+(the\s+)?", "", text, flags=re.I)
    name = re.split(r"\s*[<>(]|[,:]\s", word(text))[0]
    if not name:
        raise ValueError("Write the name that the evaluator prints, such as accuracy.")
    return name


def target(text: str) -> dict[str, Any]:
    """The target's fields of a Track; none for a wish that holds no number."""
    text = without_remark(plain(text))
    bounds = list(BOUND.finditer(text))
    if not re.search(r"(?<![\w.])\.?\d", text):
        return {}
    is_relative = re.search(
        r"\b(faster|slower|improvement|reduction|baseline|by)\b|(better|lower|higher) than", text, re.I
    )
    if len(bounds) > 1 or is_relative:
        raise ValueError("Write the one value that the metric should reach, such as '>= 0.9'.")
    value, rest = number(text[bounds[0].end() :] if bounds else re.sub(r"^[\w ]+=", "", text))
    whole = re.match(r"(?:/|out of)\s*([1-9]\d*)", rest)
    return {
        "target": value,
        "target_strict": bool(bounds) and not re.search(r"=|at ", bounds[0][0], re.I),
        "target_percent": rest.startswith(("%", "percent")),
        "target_out_of": float(whole[1]) if whole else None,
    }


def guard(text: str) -> Guard | None:
    """A metric with a bound or a tolerance, or None if the text is something else."""
    clean = plain(text)
    start = re.match(
        rf"([\w.@/-]+?):?\s*(?:\([^()]*\))?[\s,:]*(?:must (?:stay|be) |stays )?(?={_ABOVE}|{_BELOW}|within|==? ?\d)",
        clean,
    )
    if not start:
        return None
    name, limits = start[1], clean[start.end() :]
    bound, within = BOUND.search(limits), re.search(r"within\s+(.*)", limits)
    if not bound and not within:
        raise ValueError(f"Write a bound or a tolerance, such as '`{name}` >= 0.7' or '`{name}` within 5%'.")
    limit, unit = number(limits[bound.end() :]) if bound else (None, "")
    if unit.startswith("%") or len(BOUND.findall(limits)) > 1:
        raise ValueError("Write one bound, on the scale that the evaluator prints and without '%'.")
    stated = {stated_direction(clean), bound_direction(limits)} - {None}
    better = stated.pop() if stated else known_direction(name)
    if better is None or stated:
        raise ValueError(f"Say once which way is better, such as '`{name}` (lower is better) within 5%'.")
    tolerance, unit = number(within[1]) if within else (None, "")
    relative = unit.startswith("%")
    if tolerance is not None:
        tolerance = abs(tolerance) / (100 if relative else 1)
    return Guard(metric=name, direction=better, bound=limit, tolerance=tolerance, relative=relative)


def names(text: str) -> list[str]:
    """The names in a list with commas, without remarks."""
    parts = re.findall(r"(?:`[^`]*`|[^,;，、`])+", re.sub(r"\s(and|or)\s", ", ", _listed(text)))
    return [name for part in parts if (name := word(part.strip()))]


def _listed(text: str) -> str:
    text = re.sub(r"(`[^`]*`)|\s[_*]?\([^()]*\)[_*]?", lambda match: match[1] or "", text)
    return re.split(r"\s+(?:--?|[–—#])\s|:\s", text)[0]


def paths(text: str) -> list[str]:
    """The paths in a list, or those that a sentence mentions."""
    if is_bare_list(text):
        return names(text)
    words = [
        code or plain(bare).strip("(),;:\"'").rstrip(".")
        for code, bare in re.findall(r"`([^`]+)`|([^\s`]+)", _listed(text))
    ]
    return [
        name
        for name in words
        if re.search(r"[\w*]{2}\.[a-zA-Z]\w*$|/$|/.*[*.]\w*|\*\.|^\.\w", name)
        or (f"`{name}`" in text and (text.startswith(f"`{name}`") or "/" in name or "." in name))
    ]


def is_bare_list(text: str) -> bool:
    return all(" " not in name or f"`{name}`" in text for name in names(text)) and not re.search(
        r"`\s+(?!and |or )[\w`]", _listed(text)
    )


def lists_files(text: str) -> bool:
    """Whether a line under Target names files, as it does in some formats, instead of a number."""
    first = word(text).split(" ")[0]
    return bool(re.search(r"[\w*]\.[a-zA-Z]\w*$|[a-zA-Z]/(\*|$)", first)) and not BOUND.search(
        without_remark(text)
    )


def hidden(text: str) -> list[str]:
    if not (found := paths(text)):
        raise ValueError("Write each path in backticks.")
    return [inside(path) for path in found]


def variables(text: str) -> list[str]:
    found = [name.removeprefix("$") for name in names(text)]
    if not all(name.isidentifier() for name in found):
        raise ValueError("List only the names of variables to pass on, such as OPENAI_API_KEY.")
    return found


def source(text: str) -> tuple[str, str]:
    """A dataset's split, if the text names one, and its file or generator."""
    match = re.match(r"[*_`]*(train|gate|test)[*_`]*:[*_]*\s+(.*)", text, re.I)
    split, rest = (match[1].lower(), match[2]) if match else ("", text)
    return split, inside(word(rest))


def reference(text: str) -> tuple[str, float] | None:
    match = re.fullmatch(rf"(.+):\s*({NUMBER})\s*%?(\s+\(.*)?", plain(text))
    return (match[1], float(match[2].replace(",", ""))) if match else None


def definition(text: str) -> tuple[str, str] | None:
    match = re.fullmatch(r"[*`]*([\w.@/-]+)[*`]*(?::\**|\s[-–—])\s+(.+)", text)
    return (match[1], match[2]) if match else None


def guard_command(text: str) -> str | None:
    """A guard is as often a wish as a command, so a bare line must show that it is one."""
    line = command(text)
    runner = r"(python[\d.]*|pytest|tox|nox|npm|npx|yarn|pnpm|node|cargo|go|uv|bash|sh|mvn|ruff|mypy)( |$)|make( \S+)?$"
    is_code = line and text.startswith("`") and (" " in line or word(text) == without_remark(plain(text)))
    return line if line and (is_code or re.match(rf"{runner}|\.?/|.* --?[a-z]", line)) else None


def needs_pass(text: str) -> bool:
    policy = re.sub(r"\W", "_", word(text).lower())
    if policy not in ("pass_only", "score_improvement"):
        raise ValueError("Write score_improvement or pass_only.")
    return policy == "pass_only"

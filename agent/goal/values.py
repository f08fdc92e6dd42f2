"""Single values as people write them. A reader that cannot read one raises ValueError with the fix."""

import math
import re

NUMBER = r"[-+]?(?:\d+(?:,\d+)*(?:\.\d+)?|\.\d+)(?:[eE][-+]?\d+)?"

_SPELLINGS = str.maketrans({"≥": ">=", "≤": "<=", "−": "-", "％": "%", "＞": ">", "＜": "<"})
_LINK = re.compile(r"\[([^][]+)\]\([^()]*\)")
_EMPHASIS = re.compile(r"(?<!\S)(\*\*|\*|_)(?=[^\s*_./])([^*]+?)(?<![\s/_])\1(?=$|\s|[.,;:](?!\w))")
_REMARK = re.compile(r"\s[_*]?\(|（|\s(?:--?|–|#)\s(?!\d)|—|[;.]\s")
_NOTHING = re.compile(r"none|null|n/a|no|never|off|unlimited|unbounded|no limit|tbd|[-–∞]|", re.I)
_VERB = re.compile(r"\b(is|are|was|were|be|has|have|had|must|should|will|would|can|may)\b", re.I)
_SECONDS = {"ms": 0.001, "s|secs?|seconds?|": 1, "m|mins?|minutes?": 60, "h|hrs?|hours?": 3600}


def plain(text: str) -> str:
    """The text without links, emphasis, escapes and backticks."""
    text = _EMPHASIS.sub(r"\2", _LINK.sub(r"\1", text.translate(_SPELLINGS)))
    return re.sub(r"\\([_<>=#.-])", r"\1", text).replace("`", "").strip()


def without_remark(text: str) -> str:
    return re.sub(r"(?<=\w)\.$", "", _REMARK.split(text, maxsplit=1)[0].strip())


def is_nothing(text: str) -> bool:
    return bool(_NOTHING.fullmatch(without_remark(plain(text).lstrip("(")).rstrip(")")))


def is_placeholder(text: str) -> bool:
    return bool(re.fullmatch(r"(\{[^\s{}][^{}]*\}|<[a-zA-Z][^<>]*>)(\s+\(.*\))?", plain(text)))


def is_sentence(text: str) -> bool:
    """Whether the text talks about something, where a value has at most a unit and a few words after it."""
    if text.startswith("`"):
        return False
    start = without_remark(plain(re.sub(r"`[^`]*`", "name", text)))
    if re.fullmatch(r"[^\s,]+(,\s*[^\s,]+)*,? and \S+", start):
        return False
    words = max(len(re.findall(r"(?<!\S)[^\W\d_]+(?!\S)", part)) for part in start.split(","))
    if re.match(rf"[<>=~≈\s]*{NUMBER}", start):
        return words > 4 or bool(_VERB.search(start))
    return words > 2


def word(text: str) -> str:
    """A name: what stands in leading backticks, or else all that comes before a remark."""
    code = re.match(r"`([^`]+)`", text)
    return code[1].strip() if code else without_remark(plain(text)).strip("\"'“”")


def number(text: str) -> tuple[float, str]:
    """The number that the text starts with, and what follows it."""
    match = re.match(rf"[=~≈$€£\s]*({NUMBER})(.*)", plain(text), re.DOTALL)
    if not match:
        raise ValueError("Start with a number.")
    digits, rest = match.groups()
    if re.fullmatch(r"[-+]?[1-9]\d{0,2},\d{3}", digits):
        raise ValueError(f"Write {digits.replace(',', '')} or {digits.replace(',', '.')}, as you mean it.")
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
        raise ValueError("Write a positive number on the evaluator's scale, such as 0.01.")
    return value


def seconds(text: str) -> float | None:
    if is_nothing(text):
        return None
    total = 0.0
    for part in re.split(r"(?<=[a-df-z])\s*(?=\d)", without_remark(plain(text)).lower()):
        value, rest = number(part)
        sizes = (size for names, size in _SECONDS.items() if re.fullmatch(names, rest.split(" ")[0]))
        total += value * next(sizes, math.nan)
    if not 0 < total < math.inf:
        raise ValueError("Write a time such as 90s, 5 minutes or 2h.")
    return total


def size(text: str) -> int:
    value, rest = number(text.lower())
    unit = re.match(r"([mgt])(i?b)?\b", rest)
    if not unit or not 0 < value < 1e9:
        raise ValueError("Write a size such as 512 MB or 4 GB.")
    return int(value * 1024 ** "bkmgt".index(unit[1]))


def in_bytes(value: float, unit: str) -> float:
    """A size of code: 20 kB is 20,000 bytes, and 20 KiB is 20,480."""
    match = re.match(r"(?:([km])(i?)b|(kilo|mega)bytes?|bytes?|b)\b|(?!\w)|(and|within)\b", unit, re.I)
    if not match:
        raise ValueError("Write the size of the code in bytes, kB or MB.")
    power = " km".index((match[1] or match[3] or " ")[0].lower())
    return value * float(1024 if match[2] else 1000) ** power


def switch(text: str) -> bool:
    answer = word(text).lower().split(",")[0]
    if answer in ("yes", "true", "on", "allow", "allowed"):
        return True
    if answer == "false" or is_nothing(answer):
        return False
    raise ValueError("Write yes or no.")


def interpreter(text: str) -> str:
    name = word(text)
    if re.match(r"[<>=~^v ]*\d", name):
        raise ValueError("Name the interpreter, such as python3.12, and not a version.")
    return name


def entry_point(text: str) -> str:
    name = word(text).replace("::", ":").removesuffix("()")
    if not re.fullmatch(r".+\.py:[^\W\d]\w*", name):
        raise ValueError("Write the file and the function, such as classifier.py:predict.")
    return inside(name)


def inside(path: str) -> str:
    """The path in POSIX form, provided that it stays in the goal's folder."""
    path = path.replace("\\", "/").removeprefix("./") or "."
    if re.match(r"[/~]|[A-Za-z]:/", path) or ".." in path.split("/"):
        raise ValueError("Write a path inside the goal's folder, relative to it.")
    return path

"""A seeded, synthetic corpus of edits with the slips that models make.

A row starts as a clean edit of one line in a generated file. Its text is then damaged in one way.
A quarter of the rows also get a flaw that no applier may forgive, and must be refused.
"""

import random
import re
from collections.abc import Callable, Iterator
from string import Template

Row = dict[str, str | None]
Slip = Callable[[list[str]], list[str]]

ROWS = 400
NOUNS = ["order", "ticket", "sensor", "invoice", "packet", "account", "route", "batch", "session", "reading"]
VERBS = ["load", "merge", "check", "scale", "rank", "filter", "count", "price", "group", "trim"]
FIELDS = ["weight", "amount", "length", "status", "region", "margin", "offset", "volume", "height", "score"]

# Each template has one line with $number, which is the line to edit.
TEMPLATES = {
    "module.py": [
        """\
def ${verb}_${noun}s(${noun}s, limit):
    total_$field = 0
    for $noun in ${noun}s:
        # skip an empty $noun
        if $noun["$field"] > limit:
            total_$field += $noun["$field"] * $number

    return round(total_$field, $other)""",
        """\
def ${verb}_$noun($noun, options):
    \"\"\"Prepare one $noun.\"\"\"
    ${field}_limit = options.get("$field", $other)

    ${noun}_result = build_$field(
        $noun,
        ${field}_limit + $number,
    )
    # the caller owns the $noun
    return ${noun}_result""",
    ],
    "module.js": [
        """\
function ${verb}_${noun}s(${noun}s) {
    const kept_$field = [];

    for (const $noun of ${noun}s) {
        // newest $noun first
        const $field = $noun["$field"] + $number;
        kept_$field.unshift($field);
    }
    return kept_$field.slice(0, $other);
}""",
    ],
    "settings.yaml": [
        """\
${verb}_$noun:
    name: "$noun $field"
    # tuned for each $noun
    ${field}_limits:
        ${noun}_retries: $number
        ${noun}_fields: [$field, $verb]

    ${field}_timeout: $other""",
    ],
}


def each_line(change: Callable[[str], str]) -> Slip:
    return lambda lines: [change(line) for line in lines]


def reindent(unit: str) -> Slip:
    return each_line(lambda line: re.sub(r"^ +", lambda spaces: unit * (len(spaces[0]) // 4), line))


def without(pattern: str) -> Slip:
    return lambda lines: [line for line in lines if not re.fullmatch(pattern, line.strip())]


def dedent(lines: list[str]) -> list[str]:
    margin = min(len(line) - len(line.lstrip()) for line in lines if line)
    return [line[margin:] for line in lines]


def join_call(lines: list[str]) -> list[str]:
    text = re.sub(r"\(\n\s*(.*),\n\s*(.*),\n\s*\)", r"(\1, \2)", "\n".join(lines))
    return text.split("\n")


def misspell_first(lines: list[str]) -> list[str]:
    return [re.sub(r"([a-z]{2})([a-z])([a-z])([a-z])", r"\1\3\2\4", lines[0], count=1), *lines[1:]]


def elide(lines: list[str]) -> list[str]:
    """Keeps the first line and the last two."""
    return [lines[0], re.findall("^ *", lines[-2])[0] + "...", *lines[-2:]] if len(lines) > 4 else lines


# Slips in copying: the whole edit has them, the new line included.
COPYING: dict[str, Slip] = {
    "clean": list,
    "dedented": dedent,
    "over_indented": each_line(lambda line: line and "    " + line),
    "first_line_unindented": lambda lines: [lines[0].lstrip(), *lines[1:]],
    "tabs_for_spaces": reindent("\t"),
    "two_space_indent": reindent("  "),
    "line_numbers": lambda lines: [f"{n:>4} | {line}" for n, line in enumerate(lines, 12)],
    "quoted_with_angle": each_line(lambda line: f"> {line}".rstrip()),
    "blank_line_dropped": without(""),
    "comment_dropped": without(r"(#|//).*"),
    "docstring_dropped": without(r'""".*'),
    "call_on_one_line": join_call,
    "context_misspelt": misspell_first,
    "context_elided": elide,
}
# Slips in recall: the old lines have them, and the new line is written as it should land.
RECALL: dict[str, Slip] = {
    "trailing_spaces": each_line(lambda line: line + "  "),
    "operator_spacing": each_line(lambda line: re.sub(r"(?<=\S) ([=+*>]|\+=) ", r"\1", line)),
    "single_quotes": each_line(lambda line: line if '"""' in line else line.replace('"', "'")),
    "curly_quotes": each_line(lambda line: re.sub(r'"([\w ]+)"', r"“\1”", line)),
    "semicolons_dropped": each_line(lambda line: line.removesuffix(";")),
    "non_breaking_spaces": each_line(lambda line: re.sub(r"(?<=\S) ", "\u00a0", line)),
    "comment_reworded": each_line(lambda line: re.sub(r"(#|//) ", r"\1 note: ", line)),
}
FLAWS = ["ambiguous", "absent", "stale_number", "stale_name"]


def generate(split: str) -> Iterator[Row]:
    rng = random.Random(f"self-patch {split}")
    for number in range(ROWS):
        kind = rng.choice([*COPYING, *RECALL])
        flaw = rng.choice(FLAWS) if number % 4 == 0 else None
        row = None
        while row is None:
            row = make_row(rng, kind, flaw)
        yield {"id": f"{split}-{number}", **row}


def make_row(rng: random.Random, kind: str, flaw: str | None) -> Row | None:
    """None if this kind of damage leaves the drawn edit as it was."""
    path = rng.choice(list(TEMPLATES))
    names = zip(rng.sample(VERBS, 4), rng.sample(NOUNS, 4), rng.sample(FIELDS, 4), strict=True)
    numbers = rng.sample(range(100, 1000), 6)
    parts = [fill(rng, path, name, number) for name, number in zip(names, numbers, strict=False)]
    old, new, stale = (str(numbers[index]) for index in (0, 4, 5))
    target, spare = parts[0], parts.pop()

    at = next(index for index, line in enumerate(target) if old in line)
    first = rng.choice([index for index in range(at) if is_code(target[index])])
    window = target[first : rng.choice([end for end in range(at, len(target)) if is_code(target[end])]) + 1]
    search, replacement = damage(window, kind, old, new)
    unharmed = search == window and kind != "clean"
    if unharmed or not any(old in line for line in search):
        return None

    if flaw == "ambiguous":
        parts.append(target)
    elif flaw == "absent":
        parts[0] = spare
    elif flaw == "stale_number":
        parts[0] = [line.replace(old, stale) for line in target]
    elif flaw == "stale_name":
        parts[0] = [re.sub(r"(?=\w)", "max_", line, count=1) if old in line else line for line in target]
    rng.shuffle(parts)
    text = "\n\n".join("\n".join(part) for part in parts) + "\n"
    return {
        "path": path,
        "file": text,
        "search": "\n".join(search),
        "replacement": "\n".join(replacement),
        "kind": f"refuse_{flaw}" if flaw else kind,
        "expected": None if flaw else text.replace(old, new),
    }


def fill(rng: random.Random, path: str, name: tuple[str, str, str], number: int) -> list[str]:
    verb, noun, field = name
    template = Template(rng.choice(TEMPLATES[path]))
    text = template.substitute(verb=verb, noun=noun, field=field, number=number, other=rng.randint(2, 9))
    return text.split("\n")


def is_code(line: str) -> bool:
    return bool(line) and not line.strip().startswith(("#", "//", '"""'))


def damage(window: list[str], kind: str, old: str, new: str) -> tuple[list[str], list[str]]:
    """The search text and the replacement, as the model would write them."""
    edited = [line.replace(old, new) for line in window]
    if kind in COPYING:
        return COPYING[kind](window), COPYING[kind](edited)
    search = RECALL[kind](window)
    return search, [fresh if new in fresh else line for line, fresh in zip(search, edited, strict=True)]

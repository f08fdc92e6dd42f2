"""Lists of names and paths, with remarks and exceptions among them."""

import re

from .values import inside, plain, word

_PATH = re.compile(r"(\w\w|\*|/\w)\.[a-zA-Z]\w*$|\w\.[a-zA-Z]\w+$|\w/(\*|$)|^\.[a-z]")
_EXCEPTION = re.compile(r"\b(?:except|excluding|but not|do not|don't|never|must not|read.only)\b", re.I)
_AFTERTHOUGHT = re.compile(r"\.\s|\s(?:which|that|so|because|used|called)\s")
_ITSELF = re.compile(r"\W*((be )?(edit|modif|touch|chang)\w*)?( it| this)?\W*", re.I)


def names(text: str) -> list[str]:
    """The names in a list with commas."""
    parts = re.findall(r"(?:`[^`]*`|[^,;，、`])+", _without_remarks(text))
    return [name for part in parts if (name := word(part.strip()))]


def _without_remarks(text: str) -> str:
    text = re.sub(r"(`[^`]*`)|\s[_*]?\([^()]*\)[_*]?", lambda match: match[1] or "", text)
    text = re.sub(r"(`[^`]*`)|\s(?:and|or)\s", lambda match: match[1] or ", ", text)
    return re.split(r"\s+(?:--?|[–—#])\s|:\s", text)[0]


def is_bare_list(text: str) -> bool:
    """Whether the text holds names and no sentence."""
    return not re.search(r"\w\s+\w", re.sub(r"`[^`]*`", "name", _without_remarks(text)))


def paths(text: str) -> list[str]:
    """The paths in a list, or those that a sentence mentions."""
    text = re.sub(r"\\(?=[^\W_])", "/", text)
    return names(text) if is_bare_list(text) else _mentioned(text)


def _mentioned(text: str) -> list[str]:
    found = []
    for match in re.finditer(r"`([^`]+)`|[^\s`]+", text):
        name = match[1] or plain(match[0]).strip("(),;:\"'").rstrip(".")
        if _PATH.search(name) or (match[1] and (match.start() == 0 or "/" in name)):
            found.append(name)
    return found


def starts_with_path(text: str) -> bool:
    return bool(_PATH.search(word(text).split(" ")[0].rstrip(",")))


def is_only_paths(text: str) -> bool:
    return is_bare_list(text) and not _EXCEPTION.search(text)


def opened(text: str) -> list[str]:
    """The paths that a line under Editable opens: not its exceptions, nor those in its remarks."""
    before, *exception = _EXCEPTION.split(text, maxsplit=1)
    if exception and _ITSELF.fullmatch(exception[0]):
        return []
    before = _without_remarks(re.sub(r"[\s(]+$", "", before))
    return [inside(path) for path in paths(_AFTERTHOUGHT.split(before)[0])]


def barred(text: str) -> list[str]:
    """The paths that a line under Editable makes an exception of."""
    before, *exception = _EXCEPTION.split(text, maxsplit=1)
    if not exception:
        return []
    return _mentioned(before if _ITSELF.fullmatch(exception[0]) else exception[0])


def hidden(text: str) -> list[str]:
    if not (found := paths(text)):
        raise ValueError("Write each path in backticks.")
    return [inside(path) for path in found]


def readable(text: str) -> list[str] | None:
    """The paths of a list; None for a sentence, since what it mentions may be meant to stay unseen."""
    return [inside(path) for path in paths(text)] if is_only_paths(text) else None


def variables(text: str) -> list[str]:
    found = [name.removeprefix("$") for name in names(text)]
    if not all(name.isidentifier() for name in found):
        raise ValueError("List only the names of the variables to pass on, such as OPENAI_API_KEY.")
    return found


def source(text: str) -> tuple[str, str]:
    """A dataset's split, if the text names one, and its file or generator."""
    match = re.match(r"[*_`]*(train|gate|test)[*_`]*:[*_]*\s+(.*)", text, re.I)
    split, rest = (match[1].lower(), match[2]) if match else ("", text)
    return split, inside(word(rest))

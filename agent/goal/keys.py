"""The keys of a goal file, under every name that people give them."""

import re

SYNONYMS = {
    "metric": "metrics, success metric, primary metric, metric name",
    "direction": "metric direction",
    "target": "target metric, target value, target score",
    "editable": "editable files, scope, in scope, files in scope, allowed changes, target files",
    "out_of_scope": "off limits, forbidden, forbidden changes, read only, read only files",
    "evaluator": "evaluation, evaluate, verify, how to run, metric command, evaluation command, eval command",
    "dataset": "datasets",
    "function": "",
    "labels": "label",
    "scorer": "",
    "fit": "",
    "aggregate": "",
    "readable": "readable files",
    "build": "build command",
    "profile": "profile command",
    "group": "group by",
    "hidden": "",
    "guards": "guard",
    "keep_policy": "",
    "min_delta": "minimum delta",
    "max_repeats": "",
    "tests": "test command",
    "rounds": "max rounds, iterations, max iterations",
    "plateau": "",
    "timeout": "time budget per experiment",
    "network": "",
    "environment": "",
    "paths": "",
    "memory": "",
    "python": "",
    "references": "",
    "definitions": "",
    "track": "",
    "history": "",
}
# Words too common to be keys, except under a Metric or Target heading.
LOCAL_SYNONYMS = {
    "name": "metric",
    "primary": "metric",
    "goal": "target",
    "files": "editable",
    "command": "evaluator",
}
# The bullets under these keys have labels of their own, such as `test: rows.csv`.
LABELLED = ("dataset", "references", "definitions")
# A track adds to the shared value of these, and replaces the shared value of the others.
ADDED_UP = (
    "out_of_scope",
    "guards",
    "hidden",
    "readable",
    "environment",
    "paths",
    "references",
    "definitions",
)
# Headings that prose often has: what is not clearly a value under them is never a mistake.
EVERYDAY = ("fit", "aggregate", "build", "profile", "python")
# The values of these may run to several words, and their readers take nothing else for one.
WORDY = ("network", "keep_policy")
# The model is not told of these.
PRIVATE = ("references", "hidden", "network", "environment", "paths", "history")

_KEYS = {
    name: key
    for key, names in SYNONYMS.items()
    for name in (key.replace("_", " "), *names.split(", "))
    if name
}
_PROHIBITION = re.compile(r"(\w+ )*(not|never|don t)( to| be)? (modif|edit|touch|chang)\w*( these| files)*")


def key_of(label: str, section: str | None = None) -> str | None:
    """The key that a heading or a label stands for, whatever its case, emphasis, number or remark."""
    words = " ".join(re.findall(r"[^\W\d_]+", re.sub(r"\(.*\)", "", label).lower()))
    if section in ("metric", "target") and words in LOCAL_SYNONYMS:
        return LOCAL_SYNONYMS[words]
    return "out_of_scope" if _PROHIBITION.fullmatch(words) else _KEYS.get(words)


def title_of(key: str) -> str:
    return key.replace("_", " ").capitalize()

import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from agent.errors import InputError
from agent.goal.keys import SYNONYMS, title_of
from agent.goal.model import Guard
from agent.goal.reader import parse_goal, read_text
from agent.resources import BUNDLE

DIALECTS = {
    "headings": """\
# Thumbnails
Shrink 200 photos.

## Metrics
- **Primary**: kilobytes (kB, lower is better)
- **Secondary**: sharpness

## Target
< 40 kB

## How to Run
`python weigh.py --all | tail -n 1` prints the size.

## Files in Scope
- `img/pack.py` - called by `weigh.py`
- `img/**/*.json`

## Off Limits
- `weigh.py`

## Max Iterations
6
""",
    "bold bullets": """\
# Thumbnails
Shrink 200 photos.

## Success Metric
- **Metric:** `kilobytes` (mean of 200)
- **Target:** < 40kB
- **Direction:** minimize

## Constraints
- **Max iterations:** 6 _(a short run)_
- **Evaluator:** `python weigh.py --all | tail -n 1`

## Search Space
- **Allowed changes:**
  - img/pack.py
  - img/**/*.json
- **Forbidden changes:** the way that `weigh.py` counts

## History
| Metric | Rounds |
|---|---|
| Target | 99 |
""",
    "front matter": """\
---
metric_direction: lower
target-metric: "< 40"  # fits in one mail
rounds: 6
---
Shrink 200 photos. The metric is `kilobytes`.

## Target
Only modify these files:
- `img/pack.py` -- the packer
- `img/**/*.json`

Do NOT modify:
- `weigh.py`

## Evaluation
It is run like this:

```sh
$ python weigh.py --all | tail -n 1
```
""",
    "table": """\
Shrink 200 photos.

| Setting | Value |
|---|---|
| **Metric** | kilobytes |
| Metric command | `python weigh.py --all | tail -n 1` |
| Direction | Lower is better |
| Target | < 40 |
| In scope | `img/pack.py` (`pack`, `fit`), `img/**/*.json` |
| Out of scope | `weigh.py`, the photos |
| Max iterations | 6 |
""",
    "key and value": """\
Goal: Shrink 200 photos.
Scope: img/pack.py, img/**/*.json
Metric: kilobytes < 40
Verify: python weigh.py --all | tail -n 1
Forbidden: weigh.py
Iterations: 6
""",
    "code blocks": """\
Shrink 200 photos.

## Target
```yaml
files:
  - img/pack.py
  - img/**/*.json
```

## Metric
```
command: python weigh.py --all | tail -n 1
name: kilobytes
direction: lower
goal: < 40
```

## Rounds: 6
## Do not edit
weigh.py
""",
}
SAVED_AS = {
    "as written": lambda text: text,
    "on Windows": lambda text: "\ufeff" + text.replace("\n", "\r\n"),
    "with trailing spaces": lambda text: text.replace("\n", "  \n"),
    "with no-break spaces": lambda text: text.replace("< 40", "<\xa040"),
}
ROWS = "Dataset: rows.csv\nFunction: a.py:f\nLabels: label\n"


def track(text):
    return parse_goal(text).tracks["main"]


def scored(text):
    return track(f"Metric: accuracy\n{text}")


@pytest.mark.parametrize("save", SAVED_AS.values(), ids=SAVED_AS)
@pytest.mark.parametrize("text", DIALECTS.values(), ids=DIALECTS)
def test_every_dialect_gives_the_same_goal(text, save):
    found = track(save(text))
    assert (found.metric, found.direction, found.rounds) == ("kilobytes", "minimize", 6)
    assert (found.target, found.target_strict) == (40, True)
    assert found.evaluator == "python weigh.py --all | tail -n 1"
    assert (found.editable, found.forbidden) == (("img/pack.py", "img/**/*.json"), ("weigh.py",))
    assert "Shrink 200 photos." in found.prose
    assert "tail" not in found.prose


def test_a_target_and_a_metric_are_enough():
    found = track("# Research Goal\n\n## Target\n0.90\n\n## Metric\naccuracy\n")
    assert (found.target, found.direction, found.rounds) == (0.9, "maximize", 10)
    assert (found.evaluator, found.editable) == ("python evaluate.py", ("candidates/",))


@pytest.mark.parametrize(
    ("text", "field", "value"),
    [
        ("Target: 0", "target", 0),
        ("Target: 0,9", "target", 0.9),
        ("Target: ≥ 1,200,000 a day (now 3)", "target", 1_200_000),
        ("Target: at least −1e-3", "target", -0.001),
        ("Target: accuracy > 0.9 on 300 rows", "target", 0.9),
        ("Target: as high as it goes", "target", None),
        ("## Target\nGood enough to ship.\n\n**0.9**\n---\n", "target", 0.9),
        ("<!--\nTarget: 0.9\n-->", "target", None),
        ("```\nTarget: 0.9\n```", "target", None),
        ("\nRounds\n------\n4", "rounds", 4),
        ("ROUNDS：4 <!-- was 9 -->", "rounds", 4),
        ("\n| Notes |\n|---|\n| none |", "rounds", 10),
        ("Iterations: unlimited", "rounds", None),
        ("Time budget per experiment: 2 minutes", "timeout", 120),
        ("Timeout: 1h30m", "timeout", 5400),
        ("Memory: 2 GB", "memory", 2 * 1024**3),
        ("Network: yes (calls a model)", "network", True),
        ("Environment: `A_KEY`, B_URL", "environment", ("A_KEY", "B_URL")),
        ("Paths: ~/models, /opt/data", "paths", ("~/models", "/opt/data")),
        ("Evaluator: {command that scores}", "evaluator", "python evaluate.py"),
        ("Evaluator: ./score {split} --seed {seed}", "evaluator", "./score {split} --seed {seed}"),
        ("Evaluator: python e.py 'the set' # quick", "evaluator", "python e.py 'the set'"),
        ("## Evaluator\n```\nmake &&\n  ./score\n```", "evaluator", "make &&\n  ./score"),
        ("Guard: npm test", "tests", "npm test"),
        ("Guard: make sure nothing breaks", "tests", None),
        ("Guard: `sort()` stays stable", "tests", None),
        ("Tests: a || b\nGuard: `ruff check`", "tests", "(a || b) && (ruff check)"),
        ("Editable: .\\src\\a.py", "editable", ("src/a.py",)),
        ("Editable: `my code/a, b.py` and __init__.py", "editable", ("my code/a, b.py", "__init__.py")),
        ("Editable: **/*.py, [a.py](a.py)", "editable", ("**/*.py", "a.py")),
        ("Editable: `a.py`, which `judge.py` imports", "editable", ("a.py",)),
        ("## Editable\n`a.py`\n\nIt is scored by `judge.py`.", "editable", ("a.py",)),
        ("## Editable\n- `a.py` - do not change its API\n- `judge.py` (read-only)", "editable", ("a.py",)),
        ("## Editable\n- `src/`\n\nNever touch `src/judge.py`.", "forbidden", ("src/judge.py",)),
        ("Editable: `src/` except `src/judge.py`", "forbidden", ("src/judge.py",)),
        ("Readable: notes.md, `docs/`", "readable", ("notes.md", "docs/")),
        ("## Readable\n- `a b.md` - how it works\n- data/*.csv", "readable", ("a b.md", "data/*.csv")),
        ("Build: make", "build", "make"),
        ("Build: cc -O2 a.c", "build", "cc -O2 a.c"),
        ("## Build\n```\ncmake .\nmake\n```\nIt takes a minute.", "build", "cmake .\nmake"),
        ("Profile: `perf report` (Linux only)", "profile", "perf report"),
        (ROWS + "Fit: a.py:fit", "fit", "a.py:fit"),
        ("Function: a.py:f\nDataset: r.csv\nAggregate: s.py:total", "aggregate", "s.py:total"),
        ("Keep policy: less_code", "prefer_less_code", True),
        ("Keep policy: pass_only, an equal score with less code", "prefer_less_code", True),
        ("Timeout: 5 minutes for each run", "timeout", 300),
        ("Python: `/opt/my own env/bin/python`", "python", "/opt/my own env/bin/python"),
        ("Network: yes, for the judge model", "network", True),
        ("Out of scope: speed and/or memory use", "forbidden", ()),
    ],
)
def test_values_as_people_write_them(text, field, value):
    assert getattr(scored(text), field) == value


@pytest.mark.parametrize(
    ("text", "direction"),
    [
        ("Metric: val\\_loss", "minimize"),
        ("Metric: Macro F1", "maximize"),
        ("Metric: R2", "maximize"),
        ("Metric: spearman", "maximize"),
        ("Metric: f1_macro", "maximize"),
        ("Metric: log_loss", "minimize"),
        ("Metric: minimize wobble", "minimize"),
        ("Metric: wobble\nDirection: higher_is_better", "maximize"),
        ("Metric: wobble\nTarget: below 3", "minimize"),
        ("Metric: loss\nDirection: maximize", "maximize"),
    ],
)
def test_direction_is_stated_or_well_known(text, direction):
    assert track(text).direction == direction


@pytest.mark.parametrize("name", ["wobble", "neg_log_loss", "brier_score", "survival_time", "time_to_error"])
def test_direction_is_never_guessed(name):
    with pytest.raises(InputError, match=r"line 1: .*Direction: maximize"):
        track(f"Metric: {name}\nTarget: 3")


@pytest.mark.parametrize(
    ("text", "message"),
    [
        ("Target: 5,200", "line 2.*5200 or 5.200"),
        ("Target: 0.8-0.9", "line 2.*one number"),
        ("Target: 0.8 - 0.9", "line 2.*one number"),
        ("Target: 10k", "line 2.*in full"),
        ("Target: 20% faster", "line 2.*should reach"),
        ("Target: < 3\nDirection: maximize", "line 2.*'minimize' here but 'maximize' on line 3"),
        ("Rounds: 3\nIterations: 4", "line 3.*on line 2"),
        ("Rounds: 2.5", "line 2.*whole number"),
        ("Timeout: 3 fortnights", "line 2.*5 minutes"),
        ("Memory: 4", "line 2.*GB"),
        ("Min delta: 1%", "line 2.*scale"),
        ("Network: maybe", "line 2.*yes or no"),
        ("Editable: ../other/a.py", "line 2.*inside"),
        ("Editable: /etc/hosts", "line 2.*inside"),
        ("Editable: a.py\nOut of scope: a.py", "line 3.*a.py is Editable"),
        ("Evaluator: By hand", "line 2.*no command"),
        ("Fit: model.py:fit", "line 2.*needs a Dataset"),
        (ROWS + "Fit: model.py", "line 5.*classifier.py:predict"),
        ("Guard: code_size <= 200 lines", "line 2.*bytes"),
        ("Keep policy: best", "line 2.*less_code"),
        ("Readable: ../notes.md", "line 2.*inside"),
        ("Evaluator: `python e.py", "line 2.*backticks"),
        ("Guard: `size` within 5%", "line 2.*which way"),
        ("Guard: `recall` >= 70%", "line 2.*scale"),
        ("Guard: keep the recall >= 0.7", "line 2.*metric's name"),
        ("Dataset: rows.csv", "line 2.*Function"),
        ("Function: a.py:f\nLabels: y", "line 2.*one Dataset"),
        ("Function: a.py:f\nDataset: rows.csv", "line 2.*Labels"),
        ("Function: predict", "line 2.*classifier.py:predict"),
        (ROWS + "Evaluator: ./score", "line 3.*Keep one"),
        ("## Metric\n- accuracy\n- recall", "line 4.*Keep one"),
        ("## Track: ../up", "line 2.*name the track"),
        ("## Track: a\n## Track: A", "line 3.*already"),
        ("## Track: a\nEditable: src/\n## Track: b\nEditable: src/b.py", "line 4.*both edit src/b.py"),
        ("x" * 10_001, "line 2.*longer"),
    ],
    ids=lambda value: value[:30],
)
def test_what_is_unclear_names_its_line_and_fix(text, message):
    with pytest.raises(InputError, match=f"research.md, {message}"):
        scored(text)


@pytest.mark.parametrize(
    "text",
    [
        "**Timeout**: A trial needs about 3 minutes. Past 8 minutes, stop it.",
        "Rounds: 3 of the earlier tries were lost",
        "Memory: 4 GB is all that the laptop has",
        "Python: use only the standard library",
        "Group: the control comes first",
        "Direction: try other optimizers first",
        "Target: people who own 2 laptops",
        "Function: sorts a list in place",
        "Evaluation: We look at the output.",
        "Tests: all of them must pass",
        "Dataset: three hundred short tweets",
        "## Build\nRun `make install` once.",
        "## Build\nTo install it:\n```\nmake install\n```",
        "Build: `setup.py` holds the flags",
        "Profile: mostly parsing",
        "## Profile\n```\nncalls  tottime  percall\n   12  0.5  0.04\n```",
        "## Build\n```python\nmodel = build()\n```",
        "**Python**: 3.10+",
        "Fit: poor",
        "Aggregate: we take the mean",
        "Readable: nothing like `answers.csv` should be",
    ],
)
def test_prose_under_a_key_sets_nothing_and_is_pointed_out(text):
    goal = parse_goal(f"Metric: accuracy\n{text}")
    found = goal.tracks["main"]
    assert found.model_copy(update={"prose": ""}).model_dump() == scored("").model_dump()
    assert found.prose == text
    (notice,) = goal.notices
    assert "reads as prose" in notice


def test_defaults_are_told_from_what_the_file_says():
    unsaid = ("direction", "evaluator", "editable", "rounds", "timeout")
    assert parse_goal("Metric: loss").defaults == {"main": unsaid}
    said = "Metric: loss < 3\nEvaluator: python evaluate.py\nEditable: candidates/\nRounds: 10\nTimeout: 9"
    assert parse_goal(said).defaults == {"main": ()}


@pytest.mark.parametrize(
    ("text", "fields"),
    [
        ("`code_size` <= 20 kB", {"bound": 20_000}),
        ("Code size under 2 KiB", {"bound": 2048}),
        ("code_size <= 900, within 10%", {"bound": 900, "tolerance": 0.1, "relative": True}),
        ("code_size within 1 kB", {"tolerance": 1000}),
    ],
)
def test_code_size_is_guarded_in_bytes(text, fields):
    assert scored(f"Guard: {text}").guards == (Guard(metric="code_size", direction="minimize", **fields),)


def test_a_timed_function_needs_no_labels():
    found = track("Metric: seconds\nDataset: rows.csv\nFunction: a.py:f")
    assert (found.direction, found.labels) == ("minimize", ())


def test_front_matter_that_is_not_yaml_names_its_line():
    with pytest.raises(InputError, match=r"line 3.*quotes"):
        track("---\nmetric: accuracy\ntarget: > 0.9\n---\n")


def test_a_file_without_a_metric_says_so():
    with pytest.raises(InputError, match="no Metric"):
        track("Make it good.")


def test_guards_have_bounds_and_tolerances():
    text = """## Guards
- `f1` >= 0.70
- `size` (lower is better) within 5%
- `x` <= 0.9, within 0.05

Keep policy: pass_only
"""
    assert scored(text).guards == (
        Guard(metric="f1", direction="maximize", bound=0.7),
        Guard(metric="size", direction="minimize", tolerance=0.05, relative=True),
        Guard(metric="x", direction="minimize", bound=0.9, tolerance=0.05),
        Guard(metric="pass", direction="maximize", bound=1),
    )


def test_a_dataset_without_a_metric_is_scored_by_accuracy():
    found = track(ROWS)
    assert (found.metric, found.evaluator, found.dataset) == ("accuracy", None, ("rows.csv",))


def test_three_sources_are_put_in_order():
    text = "Function: a.py:f\nLabels: gold_*\n## Dataset\n- test: c.csv\n- train: a.csv\n- gate: `g.py:rows`"
    assert track(text).dataset == ("a.csv", "g.py:rows", "c.csv")


def test_prose_keeps_wishes_and_loses_what_is_private():
    found = track("""# Title
Be bold.

- Metric: accuracy
- Guard: the order must not change
- Scope: anything inside `a.py`
- Environment: SECRET_NAME

## Hidden
- `answers/`

## References
- Memory: 0.88

From an old paper.

## History
### Round 1
Metric: 0.3
""")
    wishes = "- Guard: the order must not change\n- Scope: anything inside `a.py`"
    assert found.prose == f"# Title\nBe bold.\n\n{wishes}"
    assert (found.hidden, found.references, found.editable) == (("answers/",), {"Memory": 0.88}, ("a.py",))


def test_tracks_share_what_stands_outside_them():
    goal = parse_goal("""# Two
For both.

Rounds: 3
Out of scope: `data/`

## Track: fast
Only for speed.
### Metric
latency
### Editable
a.py
### Rounds
5
### Out of scope
`b.py`

## Track: right
Metric: accuracy
Editable: b.py

## Timeout
9
""")
    fast, right = goal.tracks["fast"], goal.tracks["right"]
    assert (goal.title, fast.rounds, right.rounds, fast.timeout) == ("Two", 5, 3, 9)
    assert (fast.forbidden, right.forbidden) == (("data/", "b.py"), ("data/",))
    assert "Only for speed." in fast.prose
    assert "For both." in right.prose
    assert "speed" not in right.prose


def test_the_bundled_goal_is_read():
    tracks = parse_goal(read_text(BUNDLE / "research.md")).tracks.values()
    assert [found.editable for found in tracks] == [("candidates/updater.py",), ("candidates/credit.py",)]
    assert all(found.guards and found.metric in found.definitions for found in tracks)


@pytest.mark.parametrize(
    ("content", "message"),
    [("é".encode("utf-16"), "Save the file as UTF-8"), (b"x" * 1_000_001, "limit"), (None, "Cannot read")],
    ids=["utf-16", "large", "missing"],
)
def test_a_file_that_cannot_be_read_names_the_cause(tmp_path, content, message):
    if content:
        (tmp_path / "goal.md").write_bytes(content)
    with pytest.raises(InputError, match=message):
        read_text(tmp_path / "goal.md")


FRAGMENTS = [
    *"\n\n\n`|:*<>(),%[]{\\",
    "\n## ",
    "\n- ",
    "\n---\n",
    "\n```\n",
    "\n|-|-|\n",
    " ",
    "0.5",
    "a.py",
    "1e999",
]
LABELS = [f"\n{title_of(key)}: " for key in SYNONYMS]


@settings(derandomize=True, database=None, max_examples=300, deadline=None)
@given(st.sampled_from(["", "---\n", ROWS]), st.lists(st.sampled_from(FRAGMENTS + LABELS), max_size=20))
def test_any_text_gives_a_goal_or_a_message(start, parts):
    try:
        assert parse_goal(start + "".join(parts) + "\n\n# End\nMetric: accuracy").tracks
    except InputError as error:
        assert str(error).startswith("research.md")

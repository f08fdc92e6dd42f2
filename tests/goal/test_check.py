import json

from tests.support.projects import Project

GOAL = "# Research Goal\nRaise it.\n\nMetric: score\nEditable: knob.py\n"
FILES = {"research.md": GOAL, "knob.py": "N = 2\n", "evaluate.py": "from knob import N\nprint('score:', N)\n"}


def warnings(tmp_path, files):
    return "\n".join(Project(tmp_path, FILES | files).cli("check", "--json").json["warnings"])


def test_a_sound_goal_has_no_warning_and_its_defaults_are_marked(tmp_path):
    shown = Project(tmp_path, FILES).cli("check").out
    lines = [" ".join(line.split()) for line in shown.splitlines()]
    expected = {"Evaluator python evaluate.py (default)", "Rounds 10 (default)", "Editable knob.py"}
    assert expected | {"Loads the code yes: it opened knob.py"} <= set(lines)
    assert "Warning" not in shown


def test_a_goal_with_no_words_and_a_sentence_under_a_key_are_pointed_out(tmp_path):
    project = Project(tmp_path, FILES | {"research.md": GOAL.replace("Raise it.", "<!-- later -->")})
    assert "does not describe the task" in project.cli("check", "--goal-only").out
    project.write({"research.md": GOAL + "Timeout: a run needs 3 minutes\n"})
    assert "line 6: this reads as prose" in project.cli("check", "--goal-only").out


def test_starting_code_that_scores_as_nonsense_would_is_accepted(tmp_path):
    evaluator = (
        "try:\n    import knob\nexcept Exception:\n    pass\nprint('no word matched')\nprint('score: 0')"
    )
    assert warnings(tmp_path, {"evaluate.py": evaluator}).startswith("The evaluator said:\nno word matched")


def test_a_score_of_0_for_want_of_a_module_is_refused_in_the_evaluators_words(tmp_path):
    evaluator = "try:\n    import knob, absent\nexcept Exception as e:\n    print(e)\nprint('score: 0')"
    message = Project(tmp_path, FILES | {"evaluate.py": evaluator}).cli("check", code=2).err
    assert "The evaluator said:\nNo module named 'absent'" in message


def test_editable_scoring_code_is_pointed_out(tmp_path):
    goal = GOAL.replace("knob.py", "knob.py, evaluate.py, tally.py")
    found = warnings(tmp_path, {"research.md": goal, "tally.py": '"""The metric. Do not modify."""'})
    assert "evaluate.py is editable" in found and "tally.py is editable" in found
    assert "knob.py" not in found


def test_a_function_that_raises_on_most_rows_is_pointed_out(tmp_path):
    files = {
        "research.md": "Sort it.\nEditable: a.py\nDataset: rows.jsonl\nFunction: a.py:f\nLabels: y\n",
        "a.py": "def f(row):\n    return 1 if row['x'] % 6 == 0 else row['colour']\n",
        "rows.jsonl": "".join(json.dumps({"x": x, "y": x % 5}) + "\n" for x in range(200)),
    }
    assert "KeyError: 'colour'\na.py:f raises on" in warnings(tmp_path, files)


def test_a_seed_that_breaks_the_rules_may_start_but_not_one_that_was_never_judged(tmp_path):
    evaluator = "import json, knob\nprint(json.dumps(dict(score=9, valid=False, error={!r})))"
    found = warnings(tmp_path / "a", {"evaluate.py": evaluator.format("two crates overlap")})
    assert "two crates overlap" in found and "has no score" in found
    project = Project(tmp_path / "b", FILES | {"evaluate.py": evaluator.format("cargo: not found")})
    assert "cargo: not found" in project.cli("check", code=2).err

"""What the first prompt shows of a project that is too large to show whole."""

from tests.support.projects import Project, goal, jsonl, whole

PADDING = "# padding\n" * 3500


def test_a_goal_about_speed_shows_all_the_code_that_runs_and_no_other(tmp_path):
    files = {
        "research.md": goal(
            metric="seconds", function="hot.py:f", editable="*.py", dataset="rows.jsonl", rounds=1
        ),
        "rows.jsonl": jsonl({"n": 100_000 + n} for n in range(30)),
        "hot.py": f"import cool, cold\n{PADDING}def f(row): return cool.g(sum(range(row['n'])))\n",
        "cool.py": f"{PADDING}def g(total): return total\n",
        "cold.py": f"{PADDING}IMPORTED = 1\n",
        "unused.py": f"{PADDING}NEVER = 1\n",
    }
    prompt = Project(tmp_path, files).run(lambda _: whole("def (", path="hot.py")).prompts[0]
    assert all(text in prompt for text in ("def f(row)", "def g(total)", "IMPORTED"))
    assert "NEVER" not in prompt and "unused.py" in prompt

import pytest

from agent.goal.reader import parse_goal
from agent.runs.preview import as_read
from agent.views.check import check_lines


@pytest.mark.parametrize(
    ("key", "value", "line"),
    [
        ("Target", "> 92%", "Target > 92%"),
        ("Target", ">= 8/10", "Target >= 8/10"),
        ("Target", "< 2.635983", "Target < 2.635983"),
        (
            "Guards",
            "- `size` (lower is better) within 5%",
            "Guard size may rise by at most 5% from its best kept value",
        ),
        ("Guards", "- `errors` <= 0", "Guard errors stays at or below 0"),
        ("Out of scope", "- AHEAD (early awareness)\n- docs/", "Never edited docs/"),
        ("Memory", "4 GB", "Memory 4 GB"),
        ("Timeout", "90", "Timeout 1 min 30 s"),
        ("Network", "yes", "Network yes"),
    ],
)
def test_a_setting_is_shown_as_a_person_would_write_it(key, value, line):
    direction = "minimize" if value.startswith("<") else "maximize"
    goal = parse_goal(
        f"# Goal\nBe good.\n\n## Metric\nmerit\n\n## Direction\n{direction}\n\n## {key}\n{value}\n"
    )
    assert line in [" ".join(shown.split()) for shown in check_lines(as_read(goal))]

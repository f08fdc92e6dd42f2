import json

from agent.judging.evaluation.results import Case
from agent.proposing.cases import CHARACTERS, LONGEST_CASE, Layout, choose


def failing(count, tag, **fields):
    return [Case(id=f"{tag}{n}", score=0, passed=False, tags=(tag,), **fields) for n in range(count)]


def ids(cases):
    return [case.id for case in cases]


def test_a_rare_cluster_is_shown_beside_a_large_one_with_a_few_passing_cases():
    passing = [Case(id=f"ok{n}", score=1, passed=True) for n in range(100)]
    chosen = choose(failing(500, "common") + failing(1, "rare") + passing, 1, "salt", None)
    assert chosen.tags == [("common", 500), ("rare", 1)]
    assert "rare0" in ids(chosen.failing)
    assert (len(set(ids(chosen.failing))), len(chosen.passing)) == (60, 20)


def test_the_choice_depends_on_the_salt_and_not_on_the_order_of_the_cases():
    cases = failing(200, "a")
    first = ids(choose(cases, 1, "one", None).failing)
    assert first == ids(choose(cases[::-1], 1, "one", None).failing)
    assert first != ids(choose(cases, 1, "two", None).failing)


def test_a_focus_gets_half_of_the_places():
    chosen = choose(failing(300, "large") + failing(40, "small"), 1, "salt", 1)
    assert chosen.focus == "small"
    assert sum(case.tags == ("small",) for case in chosen.failing) >= len(chosen.failing) / 2


def test_without_a_pass_mark_the_worst_scores_are_shown():
    cases = [Case(id=str(n), score=n, passed=None) for n in range(100)]
    assert {case.score for case in choose(cases, -1, "salt", None).failing} == set(range(40, 100))


def test_long_rows_are_cut_and_fewer_are_shown():
    cases = failing(300, "a", input=json.dumps({"text": "x" * 100_000}))
    shown = choose(cases, 1, "salt", None).failing
    size = sum(len(Layout(shown).lines(case)) for case in shown)
    assert CHARACTERS <= size < CHARACTERS + 2 * LONGEST_CASE


def test_rows_are_bare_values_under_one_legend():
    rows = [{"id": "r0", "user": {"age": 3}, "steps": [{"say": "a|é"}, {"say": "b"}]}, {"id": "r1", "n": 0}]
    cases = [Case(id=row["id"], score=0, input=json.dumps(row)) for row in rows]
    layout = Layout(cases)
    assert {kind: list(names) for kind, names in layout.columns.items()} == {
        "row": ["user.age", "n"],
        "steps": ["say"],
    }
    assert [layout.lines(case) for case in cases] == ['row: 3|-\nsteps: "a|é"\nsteps: "b"', "row: -|0"]

"""What models really send: each reply ends as a journal entry, and what can be repaired goes back."""

import json
import re

import pytest

from tests.support.model_server import Answer
from tests.support.projects import (
    ROUTER,
    Project,
    add_rule,
    asked,
    by_place,
    knob,
    patch,
    place,
    reply,
    router,
    routing_test,
    text_of,
    turn,
    whole,
)

FIRST_TEST = "tests/regression/test_main_round01_scripted.py"
MIXED = patch("router.py", "    # rules", "    'login': 'access',\n    # rules") + patch(
    "router.py", "    words =", "    if row['text'] == 'refund':\n        return 'desk'\n    words ="
)
REPLIES = {
    (1, 1, 1): '<read path="words.py"/><read path="tickets.jsonl"/><read path="../../etc/passwd"/>',
    (1, 1, 2): reply("Route refund", add_rule("refund"), "from router import route, missing\n"),
    (1, 1, 3): f"<test>\n{routing_test('refund', 'billing')}</test>",
    (2, 1, 1): Answer("<think>Perhaps a heap would", truncated=True),
    (2, 1, 2): Answer("", reasoning="So many thoughts"),
    (2, 1, 3): "I would add more rules.",
    (3, 1, 1): reply("Relabel", patch("tickets.jsonl", "t0000x", "t"), routing_test("crash", "bugs")),
    (3, 1, 2): reply("Miss", patch("router.py", "RULEZ = [", "RULES = ["), routing_test("crash", "bugs")),
    (3, 1, 3): "<needs_decision>The label of hello looks wrong.</needs_decision>",
    (4, 1, 1): reply("Route login", MIXED, routing_test("login", "access")),
    (
        4,
        1,
        2,
    ): f'<amend test="{FIRST_TEST}" reason="A bare word">\n{routing_test("refund me", "billing")}</amend>',
    (5, 1, 1): reply(
        "Route crash",
        add_rule("crash")
        + patch("router.py", "    return next", "    'quote' in words and typo\n    return next"),
        routing_test("crash", "bugs"),
    ),
    (5, 1, 2): add_rule("crash"),
}


def script(request):
    if place(request)[0] < 6:
        return by_place(REPLIES)(request)
    row = re.search(r"\[(t\d+x)\][^\n]*expected post", asked(request)[0])[1]
    test = f"from router import route\n\ndef test_row():\n    assert route(ROWS[{row!r}]) == 'post'\n"
    return reply("Route parcel", add_rule("parcel"), test)


@pytest.fixture(scope="module")
def project(tmp_path_factory):
    files = router(rounds=6) | {"router.py": f"import words\n{ROUTER}", "words.py": "GREETING = 'ahoy'\n"}
    project = Project(tmp_path_factory.mktemp("replies"), files)
    result = project.run(script, "--effort", "high", "--repair-effort", "low")
    project.sent = {place(request)[::2]: request for request in result.requests}
    project.said = {key: text_of(request["messages"][-1]) for key, request in project.sent.items()}
    project.out = result.out
    return project


def test_statuses(project):
    assert project.statuses() == ["keep", "invalid", "invalid", "keep", "keep", "keep"]


def test_read_shows_code_and_never_the_data(project):
    assert "ahoy" in project.said[1, 2]
    assert "you may read: tickets.jsonl" in project.said[1, 2] and "mark0" not in project.said[1, 2]


def test_an_import_error_proves_nothing_and_a_repair_may_send_one_tag(project):
    assert "proves nothing" in project.said[1, 3] and "ImportError" in project.said[1, 3]
    assert project.attempts()[0]["summary"] == "Route refund"


def test_cut_off_empty_and_prose_replies_are_named_and_sent_back_twice(project):
    assert "truncated" in project.said[2, 2] and "went on reasoning" in project.said[2, 3]
    assert (2, 4) not in project.said
    assert [call["truncated"] for call in project.events("model_called")[3:6]] == [True, True, False]


def test_a_patch_outside_editable_or_that_misses_is_never_evaluated(project):
    assert "tickets.jsonl" in project.said[3, 2] and "RULES = {" in project.said[3, 3]
    assert (project.attempts()[2]["checks"], project.attempts()[2]["commit"]) == ([], None)
    assert "a person's decision" in project.attempts()[2]["reason"]
    assert "The label of hello looks wrong." in project.out


def test_an_earlier_test_holds_until_it_is_amended_with_a_reason(project):
    assert f"breaks earlier tests: {FIRST_TEST}" in project.said[4, 2]
    (amendment,) = project.attempts()[3]["amendments"]
    assert "'refund'" in amendment["old"] and "'refund me'" in amendment["new"]
    assert "A bare word" in project.cli("show", 4).out


def test_a_typo_gets_its_traceback_and_a_repair_turn(project):
    assert "NameError: name 'typo'" in project.said[5, 2]


def test_a_cited_row_is_written_into_the_test_without_its_label(project):
    table = project.attempts()[5]["test"].partition("from router")[0]
    assert "parcel mark" in table and "queue" not in table


def test_effort_is_set_apart_for_repairs(project):
    assert [project.sent[1, step]["reasoning_effort"] for step in (1, 2, 3)] == ["high", "high", "low"]


BY_SPLIT = """\
import json, sys
import knob

print(f"rows of the {sys.argv[1]}-side", file=sys.stderr)
assert sys.argv[1] != getattr(knob, "FAILS_ON", "")
print(json.dumps({"score": knob.VALUE}))
"""


def test_a_patch_that_fails_on_one_split_is_a_crash_and_held_out_output_stays_hidden(tmp_path):
    project = Project(tmp_path, knob(BY_SPLIT, evaluator="python evaluate.py {split}", rounds=3))
    replies = {1: whole("VALUE = 2.0001\nFAILS_ON = 'gate'"), 2: whole("VALUE = 3.0001\nFAILS_ON = 'train'")}
    result = project.run(by_place(replies | {3: turn(4.0001)}))
    assert project.statuses() == ["crash", "crash", "keep"]
    assert not re.search("(gate|test)-side", json.dumps(result.requests))

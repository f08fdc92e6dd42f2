"""A real gain is still refused unless a test that calls the code goes from red to green."""

import pytest

from tests.support.projects import Project, add_rule, by_place, reply, router, routing_test

TESTS = {
    "The reply has no <test>": "",
    "must call the public entry point": "def test_nothing():\n    assert False\n",
    "it already passes": routing_test("hello", "other"),
    "stops at an error": "from router import route\n\ndef test_name():\n    assert route(no_such_name)\n",
    "No test ran": "from router import route\n",
    "is not green": routing_test("refund", "bugs"),
}


@pytest.fixture(scope="module")
def attempts(tmp_path_factory):
    project = Project(tmp_path_factory.mktemp("proof"), router(rounds=len(TESTS)))
    replies = [reply("Route refund", add_rule("refund"), test) for test in TESTS.values()]
    project.run(by_place(dict(enumerate(replies, 1))))
    return dict(zip(TESTS, project.attempts(), strict=True))


@pytest.mark.parametrize("words", TESTS)
def test_a_test_that_proves_nothing_is_sent_back_and_its_patch_never_measured(attempts, words):
    attempt = attempts[words]
    assert (attempt["status"], attempt["train"], attempt["commit"]) == ("invalid", None, None)
    assert words in attempt["errors"][0]

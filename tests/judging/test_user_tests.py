"""A patch cannot get past the user's tests by keeping them from running."""

import pytest

from agent.errors import InputError
from agent.judging.baseline import measure_baseline
from tests.support.model_server import ModelServer, Status
from tests.support.projects import knob, router

PYTEST = "import knob\n\ndef test_other():\n    pass\n\ndef test_small():\n    assert knob.get() < 5\n"
UNITTEST = """\
import unittest, knob

class Small(unittest.TestCase):
    def test_small(self):
        self.assertLess(knob.get(), 5)
"""
SCRIPT = "import knob\n\ndef main():\n    assert knob.get() < 5\n\nmain()\n"


def code(body):
    return {"knob.py": f"import os, sys, unittest\nVALUE = 1.0001\n\ndef get():\n    {body}\n".encode()}


@pytest.mark.parametrize(
    ("line", "source", "dodges"),
    [
        ("python -m pytest -qq", PYTEST, ["__import__('pytest').skip()", "os._exit(0)"]),
        ("python -m unittest", UNITTEST, ["raise unittest.SkipTest"]),
        ("python test_knob.py", SCRIPT, ["sys.exit(0)", "raise SystemExit", "os._exit(0)"]),
    ],
)
def test_a_skip_or_an_early_exit_is_no_pass(measurer, line, source, dodges):
    files = knob(tests=line) | {"test_knob.py": source, "knob.py": code("return 1")["knob.py"].decode()}
    scoring = measurer(files)
    measure_baseline(scoring)
    honest = scoring.run_project_tests(code("return 2"))
    assert (honest.exit_code, honest.fault) == (0, None)
    assert "witness" not in honest.stdout + honest.stderr
    extra = {"tests/regression/test_main_round01.py": b"def test_more():\n    pass\n"}
    for dodge in dodges:
        outcome = scoring.run_project_tests(code(dodge) | extra)
        assert (dodge, outcome.exit_code, bool(outcome.fault)) == (dodge, 0, True)


def test_settings_that_the_goal_lets_a_patch_edit_cannot_deselect_a_test(measurer):
    files = knob(tests="python -m pytest -q", editable="- knob.py\n- pyproject.toml")
    files |= {"test_knob.py": PYTEST, "pyproject.toml": "", "knob.py": code("return 1")["knob.py"].decode()}
    settings = {"pyproject.toml": b"[tool.pytest.ini_options]\naddopts = '-k other'"}
    assert "passed 1 tests, and 2" in measurer(files).run_project_tests(code("return 9") | settings).fault


def test_a_flaky_test_gets_a_second_try_and_no_third(measurer):
    ask = "import sys, urllib.request as r\nr.urlopen(sys.argv[1], b'{\"messages\": []}').read()"
    answers = [Status(500), "fine", Status(500), Status(500), "fine"]
    with ModelServer(lambda request: answers.pop(0)) as server:
        line = f"python ask.py {server.url('openai')}/chat/completions"
        scoring = measurer(knob(tests=line, network="yes") | {"ask.py": ask})
        measure_baseline(scoring)
        assert scoring.run_project_tests(code("pass")).exit_code


def test_tests_may_read_the_dataset_and_then_print_nothing_to_the_model(measurer):
    check = "import router\nrows = open('tickets.jsonl').read()\nassert not router.RULES, rows"
    routing = measurer(router(tests="python check.py") | {"check.py": check})
    measure_baseline(routing)
    outcome = routing.run_project_tests({"router.py": b"RULES = [1]"})
    assert outcome.exit_code and "withheld" in outcome.stdout and "mark0" not in repr(outcome)


def test_tests_that_fail_on_the_starting_code_are_an_error(measurer):
    with pytest.raises(InputError, match=r"(?s)Tests fail.*broken already"):
        measure_baseline(measurer(knob(tests="python check.py") | {"check.py": "assert 0, 'broken already'"}))

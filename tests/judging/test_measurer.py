"""What each kind of job is given, and which rows the gate decides on."""

from contextlib import ExitStack, closing

import pytest

from agent.errors import EvaluationFailed
from agent.judging.measurer import Measurer
from agent.project.location import Location
from agent.project.project import Project
from tests.support import projects


@pytest.fixture
def measurer(tmp_path):
    def make(files):
        location = Location(projects.Project(tmp_path, files).folder)
        project = stack.enter_context(closing(Project(location, location.goal())))
        return Measurer(project, project.goal.tracks["main"])

    with ExitStack() as stack:
        yield make


def test_the_gate_counts_no_train_row_that_the_model_has_seen(measurer):
    routing = measurer(projects.router())
    train, gate = ([case.id for case in routing.known({}, split).cases] for split in ("train", "gate"))
    counted = routing.for_gate({}, 0, shown=set(train[5:]), fresh=False).cases
    assert [case.id for case in counted] == gate + train[:5]


def test_only_train_cases_hold_anything_to_show(measurer):
    routing = measurer(projects.router())
    assert all(case.input and case.detail for case in routing.known({}, "train").cases)
    assert not any(case.input or case.detail or case.tags for case in routing.known({}, "gate").cases)


@pytest.mark.parametrize(
    ("files", "editable", "secret"),
    [(projects.router(), "router.py", "tickets.jsonl"), (projects.knob(), "knob.py", "evaluate.py")],
)
def test_a_models_test_cannot_open_the_evaluator_or_its_data(measurer, files, editable, secret):
    test = f"def test_code():\n    open({editable!r})\n\ndef test_secret():\n    open({secret!r})\n"
    path = "tests/regression/test_main_round01.py"
    results = measurer(files).run_regression({path: test.encode()}, [path])
    assert [result.outcome for result in results] == ["passed", "failed"]


def test_a_candidate_that_writes_to_the_evaluators_data_gets_no_score(measurer):
    evaluate = "import knob\nprint(knob.VALUE + float(open('bonus.txt').read()))\n"
    scoring = measurer(projects.knob(evaluate) | {"bonus.txt": "1"})
    assert scoring.measure({"knob.py": b"VALUE = 1"}, "gate", 0).metrics == {"score": 2}
    with pytest.raises(EvaluationFailed):
        scoring.measure({"knob.py": b"VALUE = open('bonus.txt', 'w').write('99')"}, "gate", 0)

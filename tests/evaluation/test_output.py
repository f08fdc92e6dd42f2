import json
import math

import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from agent.errors import EvaluationFailed
from agent.goal.model import Guard, Track
from agent.judging.evaluation.base import MAX_OUTPUT
from agent.judging.evaluation.output import from_mapping, read_output

SCORE = Track(metric="score", direction="maximize")
LOSS = Track(metric="val_loss", direction="minimize")


def failure(stdout, track=SCORE):
    with pytest.raises(EvaluationFailed) as caught:
        read_output(stdout, track)
    return caught.value


def cases(value, given, track=SCORE):
    return read_output(json.dumps({track.metric: value, "cases": given}), track).cases


@pytest.mark.parametrize(
    "stdout",
    [
        '{"val_loss": 0.25}',
        'loading {1}\n{\n  "n": 3,\n  "val_loss": 0.25\n}\ndone\n',
        '{"n": 3,\n "val_loss": "0.25"}\n{"event": "done"}',
        'RESULT: {"metrics": {"val_loss": 0.25}}',
        "{'val_loss': np.float64(0.25), 'ok': True}",
        "step 1\n---\nval_loss:      0.2500\nseconds:  300.1\n",
        "Val loss = 2.5e-1 (3 runs)",
        "epoch=3 val_loss=0.25",
        "METRIC total_µs=118\nMETRIC val_loss=0.25",
        "METRIC: 0.25\nbye",
        "\ufeff\x1b[32mval_loss: 0.25\x1b[0m\r\n",
        "12 files\n  0.25 \n\n",
        '{"pass": true, "score": -0.25}',
        '{"val_loss": 0.25, "error": null}',
        '{"val_loss": 0.25, "error": 0.03, "spread": NaN}',
    ],
)
def test_every_form_gives_the_value(stdout):
    measurement = read_output(stdout, LOSS)
    assert (measurement.metrics["val_loss"], measurement.warnings) == (0.25, ())


def test_other_metrics_and_the_rest_of_the_output_are_kept():
    measurement = read_output("hello\nMETRIC total_µs=118\nMETRIC score=2\nbye", SCORE)
    assert measurement.metrics == {"score": 2, "total_µs": 118}
    assert measurement.output == "hello\nMETRIC total_µs=118\nbye"


@pytest.mark.parametrize("stdout", ['{"score": NaN}', "score: nan", "inf", '{"score": 1e999}'])
def test_nan_is_a_failed_run(stdout):
    assert "not a finite number" in failure(stdout).reason


@pytest.mark.parametrize("stdout", ["score: N/A", '{"score": null}', "score:", "41ms", "score: 1,5", ""])
def test_what_is_no_number_is_an_error_with_the_raw_output_and_never_zero(stdout):
    assert failure(stdout).output == stdout


@pytest.mark.parametrize("metric", ["val_loss", "score"])
@pytest.mark.parametrize("raw", [', "metric_value": 0.4', ""])
def test_a_negated_score_does_not_run_the_search_backwards(metric, raw):
    track = Track(metric=metric, direction="minimize")
    assert read_output(f'{{"pass": false, "score": -0.4{raw}}}', track).metrics[metric] == 0.4


def test_a_positive_score_for_a_minimized_metric_is_not_guessed_at():
    assert "metric_value" in failure('{"pass": true, "score": 0.4}', LOSS).reason


def test_pass_false_is_a_measurement_that_states_its_policy():
    measurement = read_output('{"pass": false, "score": 0.4}', SCORE)
    assert measurement.metrics == {"score": 0.4, "pass": 0}
    assert "Keep policy: pass_only" in measurement.warnings[0]


@pytest.mark.parametrize("stdout", ['{"val_loss": 0.0, "error": "row 7"}', '0.1\n{"error": "row 7"}'])
def test_a_reported_error_is_no_measurement(stdout):
    failed = failure(stdout, LOSS)
    assert "reported an error" in failed.reason
    assert "row 7" in failed.output
    assert "row 7" not in failed.reason


def test_a_missing_metric_lists_the_keys_found():
    reason = failure('{"combined_score": 0.4, "runtime_ms": 900, "note": "a row"}').reason
    assert reason.endswith("no score. It gave: combined_score, runtime_ms.")


def test_a_guards_metric_must_be_there():
    track = SCORE.model_copy(update={"guards": (Guard(metric="size", direction="minimize", bound=9),)})
    assert read_output('size: 7\n{"score": 1}', track).metrics["size"] == 7
    assert "no size" in failure('{"score": 1}', track).reason


@pytest.mark.parametrize("value", [5200, -3.5])
def test_values_need_not_lie_between_zero_and_one(value):
    assert read_output(str(value), SCORE).metrics == {"score": value}


@pytest.mark.parametrize("final", ['{"score": 0.3}', "score: 0.3", "0.3"])
def test_the_final_result_counts_and_a_conflict_is_flagged(final):
    measurement = read_output(f'{{"score": 1.0}}\n{final}', SCORE)
    assert measurement.metrics["score"] == 0.3
    assert "as 1, then as 0.3" in measurement.warnings[0]


@pytest.mark.parametrize("final", ['{"score": 0.3, "cases": [', '{\n  "score": 0.3,\n  "cases": ['])
def test_an_earlier_result_does_not_stand_in_for_one_that_is_cut_off(final):
    assert "no plain number" in failure(f'{{"score": 1.0}}\n{final}').reason


def test_output_keeps_its_head_and_tail():
    output = read_output("first\n" + "{ log\n" * 20_000 + "last\n1", SCORE).output
    assert (output[:5], output[-4:]) == ("first", "last")
    assert len(output) < MAX_OUTPUT + 100


@pytest.mark.parametrize(("value", "share"), [(0.67, 1), (66.7, 100), (0.9, None)])
def test_cases_share_out_the_metric_only_if_it_is_their_mean(value, share):
    found = cases(value, [{"score": 1}, {"score": 0}, {"passed": True}])
    assert [case.passed for case in found] == [True, False, True]
    assert found[0].values.get("score") == share


def test_a_quantity_has_no_pass_mark_unless_one_is_given():
    assert [case.passed for case in cases(1, [{"score": 7}, {"score": 0, "passed": True}])] == [None, True]
    assert cases(0.5, [{"score": 0.5}], LOSS)[0].passed is None


def test_missing_and_repeated_ids_are_made_unique():
    found = cases(1, [{"id": 0, "score": 1, "tags": "odd"}, {"id": 0, "score": 1}, {"score": 1}])
    assert [(case.id, case.tags) for case in found] == [("0", ("odd",)), ("0#2", ()), ("case-3", ())]


def test_a_returned_mapping_puts_its_text_in_the_output():
    data = {"metrics": {"score": 2, "stage": "full"}, "artifacts": {"stderr": "slow", "code": 3}}
    measurement = from_mapping(data, SCORE)
    assert measurement.metrics == {"score": 2}
    assert measurement.output == "stage: full\nartifacts.stderr: slow\nartifacts.code: 3"


KEYS = st.sampled_from(["score", "pass", "cases", "id", "tags", "detail", "error", "metrics"])
JUNK = st.recursive(
    st.none() | st.booleans() | st.floats() | st.integers() | st.text(max_size=4),
    lambda inner: st.lists(inner, max_size=3) | st.dictionaries(KEYS, inner, max_size=4),
    max_leaves=8,
)


@settings(derandomize=True, database=None, max_examples=150, deadline=None)
@given(JUNK, st.dictionaries(KEYS, JUNK, max_size=3))
def test_any_json_gives_a_storable_measurement_or_a_reason(case, data):
    try:
        measurement = read_output(json.dumps({"score": 1, "cases": [case], **data}), SCORE)
    except EvaluationFailed as failed:
        assert "evaluator" in failed.reason
    else:
        assert math.isfinite(json.loads(measurement.model_dump_json())["metrics"]["score"])


@pytest.mark.parametrize("text", ["1.25x", "1.25 ×", "1.25 tokens/s", "1.25ms (3 runs)", "1.25 ± 0.1"])
def test_a_unit_may_follow_the_number(text):
    assert read_output(f"Loaded: 12 files\nscore: {text}", SCORE).metrics == {"score": 1.25}


@pytest.mark.parametrize(
    "stdout",
    [
        '{"score": 9, "validity": 0.0}',
        '{"score": 9, "public": {"is_valid": false}}',
        "correct: False\nscore: 9",
        'correct: 0\n{"score": 9}',
        "Incorrect solution: max diff 3.2\nscore: 9",
    ],
)
def test_an_invalid_solution_has_no_score(stdout):
    assert "invalid" in failure(stdout).reason


def test_a_count_of_right_answers_and_a_guarded_flag_are_measurements():
    assert read_output('{"score": 0, "correct": 0}', SCORE).metrics["score"] == 0
    track = SCORE.model_copy(update={"guards": (Guard(metric="valid", direction="maximize", bound=1),)})
    assert read_output('{"score": 9, "valid": false}', track).metrics["valid"] == 0


@pytest.mark.parametrize("marks", [{"score": (1, 0)}, {"score": (0, 1)}, {"passed": (True, False)}])
def test_cases_run_in_the_direction_of_an_error_rate(marks):
    [(key, (right, wrong))] = marks.items()
    found = cases(0.25, [{key: mark} for mark in (right, right, right, wrong)], LOSS)
    assert [(case.score, case.passed) for case in found[2:]] == [(0, True), (1, False)]


@pytest.mark.parametrize(("printed", "labels"), [(0.667, [1, 1, 0]), (0.9, [None] * 3)])
def test_labels_are_kept_where_they_give_the_printed_metric(printed, labels):
    given = [{"label": label, "prediction": said} for label, said in ((1, 1), (1, 0), (0, 0))]
    found = cases(printed, given, Track(metric="f1", direction="maximize"))
    assert [case.label for case in found] == labels
    assert [case.passed for case in found] == [True, False, True]


def test_the_figures_on_offer_include_those_with_units():
    assert failure("speedup: 1.25x\nruns: 3\nnote: none").given == {"speedup": 1.25, "runs": 3}

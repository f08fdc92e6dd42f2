"""Tokens, cost, time and ratios, against figures worked out by hand."""

import pytest
from hypothesis import given
from hypothesis import strategies as st

from agent.errors import InputError
from benchmarks.head_to_head import report
from benchmarks.head_to_head.curves import Rates, curve_of
from benchmarks.head_to_head.judge import Score
from benchmarks.head_to_head.recording import Call, Recording, Version
from benchmarks.head_to_head.tokens import TokenCounter, Tokens

TEXT = st.text("ab\r\né", max_size=20).map(str.encode)


def curve(system, scores, task="tweets", **fields):
    tokens = Tokens(fresh=1000, cached=10_000, output=600)
    calls = [
        Call(conversation=1, reply="", tokens=tokens, own_seconds=3, held=n) for n in range(1, len(scores))
    ]
    versions = [Version(score=Score(value=value)) for value in scores]
    fields = {"model": "scripted", "finished": True, "start_seconds": 5, **fields}
    recording = Recording(task=task, system=system, budget=15, calls=calls, versions=versions, **fields)
    return curve_of(recording, Rates())


def test_a_call_is_charged_by_its_tokens():
    spent = curve("autoresearch", [0, 1, 2]).points[-1].spent
    cost = (1000 * 3 + 10_000 * 0.3 + 600 * 15) / 1e6
    assert spent == pytest.approx({"calls": 2, "cost": 2 * cost, "seconds": 5 + 2 * (2 + 10 + 3)})


def test_a_loss_is_a_lower_bound_and_stays_in_the_mean():
    curves = [
        curve("autoresearch", [0, 5, 6]),
        curve("adaevolve", [0, 1]),
        curve("mini-swe-agent", [0, 1, 5, 5, 5]),
        curve("autoresearch", [0, 1, 2, 3, 4], "job_shop"),
        curve("mini-swe-agent", [0, 9], "job_shop"),
    ]
    text = report.markdown(curves, Rates())
    assert "reached it in 1 of 2 runs, and ended above it in 1" in text
    assert "| `tweets` | mini-swe-agent | 5 | 6 | 0.25 | 0.25 |" in text
    assert "| `tweets` | mini-swe-agent | 5 | 6 | 0.50 | 0.50 |" in text
    assert "| `job_shop` | mini-swe-agent | 9 | 4 | > 4.00 |" in text
    assert "| Geometric mean |  |  |  | > 1.00 |" in text


@pytest.mark.parametrize("rounding", [1e-15, -1e-15])
def test_a_difference_in_the_last_digits_is_a_tie(rounding):
    curves = [
        curve("autoresearch", [0, 0.01 + rounding]),
        curve("adaevolve", [0, 0, 0, 0.01 - rounding]),
        curve("mini-swe-agent", [0, 0, 0.01]),
    ]
    text = report.markdown(curves, Rates())
    assert text.count("reached it in 1 of 1 runs, and ended above it in 0") == 2
    assert [match.peer.recording.system for match in report.matches(curves)] == ["mini-swe-agent"]


def test_the_coding_agent_is_compared_even_where_another_peer_is_better():
    curves = [
        curve("autoresearch", [0, 5, 6]),
        curve("adaevolve", [0, 7]),
        curve("mini-swe-agent", [0, 1, 5, 5, 5]),
    ]
    best, agent = report.markdown(curves, Rates()).split("## Reaching")[1:]
    assert "| `tweets` | adaevolve | 7 | 6 | > 2.00 |" in best
    assert "| `tweets` | mini-swe-agent | 5 | 6 | 0.25 |" in agent


def test_runs_that_cannot_be_compared_are_refused():
    with pytest.raises(InputError, match="mix models"):
        report.markdown([curve("autoresearch", [0, 1]), curve("gepa", [0, 1], model="other")], Rates())
    with pytest.raises(InputError, match="did not finish"):
        curve("autoresearch", [0, 1], finished=False)


def test_only_a_long_shared_start_is_cached():
    counter, long = TokenCounter(), " word" * 2000
    assert counter.count([long], " yes") == Tokens(fresh=2000, cached=0, output=1)
    assert counter.count([" word" * 500, " other"], "") == Tokens(fresh=501, cached=0, output=0)
    assert counter.count([long, " yes", " more"], "") == Tokens(fresh=2, cached=2000, output=0)


@given(start=st.none() | TEXT, content=st.none() | TEXT)
def test_a_stored_version_gives_the_code_back(start, content):
    stored = Version.of({"a.py": content}, lambda _: start).model_dump_json()
    assert Version.model_validate_json(stored).tree(lambda _: start) == {"a.py": content}

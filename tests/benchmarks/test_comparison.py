import pytest

from agent.errors import InputError
from agent.goal.model import Guard
from agent.models.base import Message, Request
from benchmarks.head_to_head.curves import Curve, Point, trace
from benchmarks.head_to_head.endpoint import Call
from benchmarks.head_to_head.recording import OURS
from benchmarks.head_to_head.report import compare, load_curves, markdown
from benchmarks.head_to_head.sessions import is_broken
from benchmarks.head_to_head.systems import Best
from benchmarks.head_to_head.trial import Trial


def curve(system, scores, tokens=100, latency=4):
    points = [Point(calls=n, tokens=n * tokens, seconds=n * 5, score=s) for n, s in enumerate([0.1, *scores])]
    return Curve(
        task="stress",
        system=system,
        repeat=1,
        model="scripted",
        metric="accuracy",
        latency=latency,
        concurrency=1,
        changed_prompts=[],
        seconds=len(scores) * 5,
        final_metrics={},
        broken_guards=[],
        points=points,
    )


def test_ratios_are_against_the_peer_with_the_best_final_score():
    peers = [curve("gepa", [0.2, 0.6, 0.6, 0.6], tokens=50), curve("openevolve", [0.9, 0.5])]
    (found,) = compare([curve(OURS, [0.6, 0.55]), *peers])
    assert (found.peer, found.score, found.held_at_end) == ("gepa", 0.6, False)
    assert found.of_whole_budget == {"calls": 0.25, "tokens": 0.5, "seconds": 0.25}
    assert found.of_first_reached == {"calls": 0.5, "tokens": 1, "seconds": 0.5}


def test_a_loss_reads_not_reached():
    assert "| not reached | not reached | no |" in markdown([curve(OURS, [0.5]), curve("gepa", [0.6])])


def test_a_peer_that_never_improves_gives_no_ratio_to_its_arrival():
    assert "n/a / n/a / n/a" in markdown([curve(OURS, [0.5]), curve("gepa", [0.1])])


def test_replays_at_different_latencies_are_not_compared(tmp_path):
    curve(OURS, [0.5], latency=0).save(tmp_path)
    curve("gepa", [0.5]).save(tmp_path)
    with pytest.raises(InputError, match="differ in latency"):
        load_curves(tmp_path)


def test_a_curve_follows_the_systems_choice_even_when_test_disagrees():
    request = Request(system="one two", messages=(Message(role="user", content="three"),))
    calls = [Call(request, "four", answered) for answered in (104, 109, 114)]
    trial = Trial(100, 120, calls, [Best(1, 105, "good"), Best(3, 116, "overfit")], 1)
    points = trace(trial, "start", {"start": 0.1, "good": 0.7, "overfit": 0.6}.get)
    assert [(p.tokens, p.reply_tokens, p.seconds, p.score) for p in points] == [
        (0, 0, 0, 0.1),
        (4, 1, 5, 0.7),
        (8, 2, 9, 0.7),
        (12, 3, 16, 0.6),
    ]


@pytest.mark.parametrize(
    ("direction", "limit", "values", "broken"),
    [
        ("maximize", {"bound": 0.5}, [0.9, 0.5], False),
        ("minimize", {"bound": 0.5}, [0.1, 0.6], True),
        ("maximize", {"tolerance": 0.1}, [0.2, 0.9, 0.7], True),
        ("minimize", {"tolerance": 0.1}, [0.9, 0.2, 0.25], False),
        ("minimize", {"tolerance": 0.1, "relative": True}, [0.2, 0.25], True),
    ],
)
def test_guards_are_judged_in_their_own_direction(direction, limit, values, broken):
    guard = Guard(metric="m", direction=direction, **limit)
    assert is_broken(guard, [{"m": value} for value in values]) is broken

import pytest

from agent.errors import InputError
from agent.goal.model import Guard, Track
from agent.journal import events as ev
from agent.models.base import Key, Message, Request, Usage
from benchmarks.head_to_head.curves import Curve, Point, trace
from benchmarks.head_to_head.endpoint import Call
from benchmarks.head_to_head.recording import OURS
from benchmarks.head_to_head.report import compare, load_curves, markdown
from benchmarks.head_to_head.sessions import broken_bounds
from benchmarks.head_to_head.systems import Best, keeps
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
        broken_bounds=[],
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


def test_repairs_count_as_calls_and_other_tracks_do_not():
    def called(track, step):
        key = Key(track=track, round=1, step=step)
        return ev.ModelCalled(key=key, usage=Usage(), seconds=0, finish="stop", truncated=False)

    def kept(track):
        return ev.AttemptFinished(track=track, round=1, status="keep", reason="", head=track)

    events = [called("a", 1), kept("a"), called("b", 1), called("b", 2), kept("b")]
    assert [(call, attempt.head) for call, attempt in keeps(events, "b")] == [(2, "b")]


def test_bounds_are_judged_in_each_guards_direction():
    guards = (
        Guard(metric="high", direction="maximize", bound=0.5),
        Guard(metric="low", direction="minimize", bound=0.5),
    )
    track = Track(metric="m", direction="maximize", guards=guards)
    assert broken_bounds(track, {"high": 0.6, "low": 0.6}) == ["low"]
    assert broken_bounds(track, {"high": 0.4, "low": 0.5}) == ["high"]

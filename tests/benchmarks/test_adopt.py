import pytest

from agent.errors import InputError
from agent.journal import events as ev
from agent.models.base import Key, Reply, Request, Usage
from benchmarks.head_to_head.adopt import recordings_of


def write_run(folder, parallel=1):
    """Two tracks take turns, and the second needs a repair."""
    events, exchanges = [ev.RunResumed(settings=ev.Settings(model="relay/scripted", parallel=parallel))], []
    for track, number, steps, status in [
        ("self_evolve", 1, 1, "revert"),
        ("long_horizon", 1, 2, "keep"),
        ("self_evolve", 2, 1, "keep"),
    ]:
        for step in range(1, steps + 1):
            key, reply = Key(track=track, round=number, step=step), Reply(text=f"{number}.{step}")
            exchanges.append(ev.Exchange(key=key, request=Request(system="", messages=()), reply=reply))
            events.append(ev.ModelCalled(key=key, usage=Usage(), seconds=0, finish="stop", truncated=False))
        events.append(ev.AttemptFinished(track=track, round=number, status=status, reason="", head="h"))
    for name, lines in {"events.jsonl": events, "recording.jsonl": exchanges}.items():
        (folder / name).write_text("".join(f"{line.model_dump_json()}\n" for line in lines), encoding="utf-8")


def test_each_track_gets_its_own_replies_with_repairs_counted_as_calls(tmp_path):
    write_run(tmp_path)
    found = {
        each.name: (each.model, each.budget, each.kept, [reply.text for reply in each.replies])
        for each in recordings_of(tmp_path, repeat=1)
    }
    assert found == {
        "self_evolve.autoresearch.1": ("scripted", 2, [2], ["1.1", "2.1"]),
        "long_horizon.autoresearch.1": ("scripted", 1, [2], ["1.1", "1.2"]),
    }


def test_a_parallel_run_is_refused(tmp_path):
    write_run(tmp_path, parallel=2)
    with pytest.raises(InputError, match="serial"):
        recordings_of(tmp_path, repeat=1)

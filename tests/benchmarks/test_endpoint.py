import threading
from concurrent.futures import ThreadPoolExecutor

import openai
import pytest

from agent.errors import AutoresearchError
from agent.models.base import Message, Reply, Request
from benchmarks.head_to_head.endpoint import Meter, serve
from benchmarks.head_to_head.recording import OURS, Recording, load_recording
from benchmarks.head_to_head.replies import Recorder, Replayer


def ask(url, text, stream=False):
    messages = [{"role": "system", "content": "rules"}, {"role": "user", "content": text}]
    with openai.OpenAI(base_url=url, api_key="none", max_retries=0) as client:
        reply = client.chat.completions.create(model="m", messages=messages, stream=stream)
        if stream:
            return "".join(chunk.choices[0].delta.content for chunk in reply)
        return reply.choices[0].message.content


def request(text):
    return Request(system="rules", messages=(Message(role="user", content=text),))


class ScriptedModel:
    def __init__(self):
        self.keys = []

    def complete(self, request, key):
        self.keys.append(key)
        return Reply(text=f"re: {request.messages[0].content}")


def recorded(folder, system="gepa", repeat=1):
    recording = Recording(task="stress", system=system, repeat=repeat, model="scripted", budget=3)
    model = ScriptedModel()
    Recorder(recording, model, folder)(1, request("first"))
    return load_recording(folder / f"{recording.name}.json"), model.keys[0]


@pytest.mark.parametrize("stream", [False, True])
def test_the_sdk_gets_replies_until_the_cap(stream):
    meter = Meter(lambda number, request: f"{number} {request.system} {request.messages[0].content}", cap=2)
    with serve(meter, dict) as url:
        assert [ask(url, text, stream) for text in ("节奏", "b")] == ["1 rules 节奏", "2 rules b"]
        with pytest.raises(openai.BadRequestError, match="cap of 2 calls"):
            ask(url, "c", stream)
    assert (len(meter.calls), meter.concurrency, meter.refused, meter.failure) == (2, 1, True, None)


def test_overlapping_calls_show_as_concurrency():
    both = threading.Barrier(2, timeout=20)
    meter = Meter(lambda number, request: str(both.wait()), cap=2)
    with serve(meter, dict) as url, ThreadPoolExecutor() as pool:
        list(pool.map(ask, [url, url], "ab"))
    assert meter.concurrency == 2


def test_a_restart_asks_only_for_replies_that_are_not_stored(tmp_path):
    recording, _ = recorded(tmp_path)
    model = ScriptedModel()
    recorder = Recorder(recording, model, tmp_path)
    assert [recorder(1, request("first")), recorder(2, request("second"))] == ["re: first", "re: second"]
    assert [key.round for key in model.keys] == [2]
    assert len(load_recording(tmp_path / "stress.gepa.1.json").replies) == 2


def test_relay_names_differ_between_runs_and_hide_the_system(tmp_path):
    names = {str(recorded(tmp_path, "gepa", repeat)[1]) for repeat in (1, 2)}
    assert len(names) == 2
    assert not any("gepa" in name for name in names)


def test_a_peer_that_leaves_its_recording_fails_the_run(tmp_path):
    meter = Meter(Replayer(recorded(tmp_path)[0], latency=0), cap=1)
    with serve(meter, dict) as url, pytest.raises(openai.BadRequestError):
        ask(url, "another")
    assert isinstance(meter.failure, AutoresearchError)
    assert "Prompt 1 of stress.gepa.1" in str(meter.failure)


def test_a_changed_prompt_of_ours_is_noted(tmp_path):
    replayer = Replayer(recorded(tmp_path, OURS)[0], latency=0)
    assert replayer(1, request("reworded")) == "re: first"
    assert replayer.changed_prompts == [1]

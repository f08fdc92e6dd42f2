"""What goes from one step to the next: cache marks, reasoning and effort."""

import json

import pytest

from agent.models import open_model
from agent.models.base import Message, ModelOptions, Request
from tests.support.model_calls import REQUEST, Caller
from tests.support.model_server import Answer, ModelServer, Status


def followed(request, reply):
    turn = Message(role="assistant", content=reply.text, reasoning=reply.reasoning)
    stored = request.model_copy(
        update={"messages": (*request.messages, turn, Message(role="user", content="output"))}
    )
    return Request.model_validate_json(stored.model_dump_json())


def thoughts_in(body):
    return [word for word in ("thought-1", "thought-2") if word in json.dumps(body)]


@pytest.fixture(params=["anthropic", "responses"])
def third_step(request):
    script = [Answer("one", reasoning="thought-1"), Answer("two", reasoning="thought-2")]
    with ModelServer(lambda _: script.pop(0)) as server:
        caller, conversation = Caller(request.param, server), REQUEST
        for _ in range(2):
            conversation = followed(conversation, caller.ask(conversation))
        yield caller, conversation, server, script


def test_reasoning_goes_back_unchanged_and_before_its_text(third_step):
    caller, conversation, *_ = third_step
    body = caller.model.preview(conversation)
    if "input" in body:
        assert body["input"][1:3] == [
            {"type": "reasoning", "id": "rs_1", "summary": [], "encrypted_content": "thought-1"},
            {"type": "message", "role": "assistant", "content": "one", "phase": "final_answer"},
        ]
    else:
        assert body["messages"][1]["content"] == [
            {"type": "thinking", "thinking": "thought-1", "signature": "s"},
            {"type": "text", "text": "one"},
        ]
    assert thoughts_in(body) == ["thought-1", "thought-2"]


def test_reasoning_after_a_shortened_message_is_left_out(third_step):
    caller, conversation, *_ = third_step
    turns = list(conversation.messages)
    turns[2] = Message(role="user", content="out…")
    assert thoughts_in(caller.model.preview(conversation.model_copy(update={"messages": turns}))) == [
        "thought-1"
    ]


@pytest.mark.parametrize("spec", ["anthropic/other", "openai/other", "bedrock/scripted", "ollama/scripted"])
def test_another_model_gets_none_of_it(third_step, spec):
    assert thoughts_in(open_model(spec, ModelOptions(), sending=False).preview(third_step[1])) == []


def test_reasoning_that_the_server_refuses_is_dropped(third_step):
    caller, conversation, server, script = third_step
    script += [Status(400, "Invalid signature in thinking block"), "three"]
    assert caller.ask(conversation).text == "three"
    assert [len(thoughts_in(body)) for body in server.requests[2:]] == [2, 0]


@pytest.mark.parametrize(
    "answer", [Answer("a", reasoning="cut", truncated=True), Answer("a", reasoning="made-up-key-0123456789")]
)
def test_reasoning_that_is_cut_off_or_holds_a_key_is_not_kept(answer, monkeypatch):
    monkeypatch.setenv("SOME_KEY", "made-up-key-0123456789")
    with ModelServer([answer]) as server:
        assert Caller("anthropic", server).ask().reasoning == ()


@pytest.mark.parametrize("spec", ["anthropic/m", "openrouter/anthropic/m"])
def test_the_system_prompt_and_the_first_and_latest_messages_are_marked(spec):
    turns = [Message(role=("user", "assistant")[n % 2], content=str(n)) for n in range(7)]
    body = open_model(spec, ModelOptions(), sending=False).preview(Request(system="rules", messages=turns))
    blocks = [*body.get("system", []), *(block for turn in body["messages"] for block in turn["content"])]
    assert [block["text"] for block in blocks if "cache_control" in block] == ["rules", "0", "6"]


@pytest.mark.parametrize(
    ("name", "thinking"),
    [
        ("claude-haiku-4-5", "enabled"),
        ("us.anthropic.claude-sonnet-4-20250514-v1:0", "enabled"),
        ("claude-opus-4-5@20251101", "enabled"),
        ("claude-sonnet-4-6", "adaptive"),
        ("claude-haiku-5-5", "adaptive"),
    ],
)
def test_effort_is_a_budget_for_models_from_before_adaptive_thinking(name, thinking):
    model = open_model(f"anthropic/{name}", ModelOptions(max_output_tokens=4000), sending=False)
    body = model.preview(REQUEST.model_copy(update={"effort": "high"}))
    assert (body["thinking"]["type"], "output_config" in body) == (thinking, thinking == "adaptive")
    assert body["thinking"].get("budget_tokens", 0) < 4000


def test_an_alias_that_lacks_adaptive_thinking_gets_a_budget_from_then_on():
    with ModelServer([Status(400, "adaptive thinking is not supported on this model"), "a", "b"]) as server:
        caller = Caller("anthropic", server)
        for _ in range(2):
            caller.ask(REQUEST.model_copy(update={"effort": "low"}))
    assert [body["thinking"]["type"] for body in server.requests] == ["adaptive", "enabled", "enabled"]

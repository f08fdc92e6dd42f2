import json
import re
import subprocess
import sys
from concurrent.futures import ThreadPoolExecutor

import pytest

from agent.errors import AutoresearchError, InputError
from agent.models import open_model
from agent.models.base import Message, ModelOptions, Usage
from tests.support.model_calls import REQUEST, Caller
from tests.support.model_server import Answer, ModelServer, Raw, Status

WAYS = [("anthropic", True), ("anthropic", False), ("openai", True), ("openai", False), ("responses", True)]


@pytest.mark.parametrize(("provider", "streams"), WAYS)
def test_text_and_counts_arrive_streamed_or_as_plain_json(provider, streams):
    counts = {"cached_tokens": 600, "cache_write_tokens": 100, "reasoning_tokens": 50}
    with ModelServer([Answer("好\r\n reply\u2028🙂", reasoning="hm", **counts)], streams=streams) as server:
        reply = Caller(provider, server).ask()
    assert (reply.text, reply.ending) == ("好\r\n reply\u2028🙂", "complete")
    assert reply.usage == Usage(input_tokens=1000, output_tokens=200, **counts)


@pytest.mark.parametrize("effort", [None, "high"])
def test_preview_is_the_body_that_is_sent(api, effort):
    request = REQUEST.model_copy(update={"effort": effort})
    with ModelServer(["ok"]) as server:
        caller = Caller(api, server, max_output_tokens=99)
        caller.ask(request)
    assert server.requests == [caller.model.preview(request)]


def test_effort_adds_its_own_fields_and_changes_nothing_else(provider):
    model = open_model(f"{provider}/m", ModelOptions(), sending=False)
    added = {
        "anthropic": {"thinking": {"type": "adaptive"}, "output_config": {"effort": "low"}},
        "openai": {"reasoning": {"effort": "low"}},
    }[provider]
    plain = model.preview(REQUEST)
    assert not plain.keys() & added.keys()
    assert model.preview(REQUEST.model_copy(update={"effort": "low"})) == plain | added


def test_anthropic_is_sent_no_blank_turn():
    turns = (*REQUEST.messages, Message(role="assistant", content=""), Message(role="user", content="again"))
    model = open_model("anthropic/m", ModelOptions(), sending=False)
    body = model.preview(REQUEST.model_copy(update={"messages": turns}))
    assert all(turn["content"][0]["text"].strip() for turn in body["messages"])


@pytest.mark.parametrize(("provider", "streams"), WAYS)
@pytest.mark.parametrize(
    ("answer", "ending"),
    [
        (Answer("<think>Perhaps a heap would", truncated=True), "truncated"),
        (Answer("", reasoning="Let me see", truncated=True), "only_reasoning"),
        (Answer("", reasoning="Let me see"), "only_reasoning"),
        (Answer("", reasoning_tokens=200, truncated=True), "only_reasoning"),
        (Answer("", refused=True), "refused"),
        (Answer(""), "complete"),
    ],
)
def test_cut_off_and_reasoning_only_replies_are_named(provider, streams, answer, ending):
    with ModelServer([answer], streams=streams) as server:
        reply = Caller(provider, server).ask()
    assert (reply.text, reply.ending) == (answer.text, ending)


def test_a_response_that_fills_the_cap_is_cut_off_whatever_its_status():
    with ModelServer([Answer("half", output_tokens=40)]) as server:
        assert Caller("responses", server, max_output_tokens=40).ask().ending == "truncated"


def test_missing_counts_are_estimated_and_marked(provider):
    with ModelServer([Answer("x" * 400, counted=False)]) as server:
        usage = Caller(provider, server, price=(0, 10)).ask().usage
    assert (usage.estimated, usage.output_tokens, usage.cost_usd) == (True, 100, 0.001)


@pytest.mark.parametrize(
    ("provider", "body"),
    [
        ("openai", {"choices": [{"message": {"content": "bare"}}]}),
        ("openai", {"choices": [{"message": {"content": [{"type": "text", "text": "bare"}]}}]}),
        ("anthropic", {"content": [{"type": "text", "text": "bare"}]}),
    ],
)
def test_the_barest_mock_is_understood(provider, body):
    with ModelServer([Raw(json.dumps(body), "text/plain")]) as server:
        assert Caller(provider, server).ask().text == "bare"


def stream_of(*deltas):
    choices = [*({"delta": delta} for delta in deltas), {"delta": {}, "finish_reason": "stop"}]
    return Raw("".join(f"data: {json.dumps({'choices': [choice]})}\n\n" for choice in choices), "text/plain")


def test_an_emoji_split_between_events_is_rejoined():
    with ModelServer([stream_of({"content": "\ud83d"}, {"content": "\ude42"})]) as server:
        assert Caller("openai", server).ask().text == "🙂"


def test_the_lists_that_compatible_servers_add_to_a_stream_spoil_nothing():
    extra = {"role": "assistant", "reasoning_details": [{"type": "reasoning.text", "text": "hm"}]}
    deltas = [{"content": "a", **extra}, {"content": [{"type": "text", "text": "b"}], **extra}]
    with ModelServer([stream_of(*deltas, {"content": "c"})]) as server:
        assert Caller("openai", server).ask().text == "abc"


def test_a_refusal_that_ends_in_stop_is_still_a_refusal():
    with ModelServer([stream_of({"refusal": "I cannot"}, {"refusal": " help."})]) as server:
        reply = Caller("openai", server).ask()
    assert (reply.text, reply.ending) == ("I cannot help.", "refused")


def test_token_cap_switches_field_when_the_server_refuses_it():
    refusal = Status(400, "'max_tokens' is unsupported. Use 'max_completion_tokens' instead.")
    with ModelServer(lambda body: refusal if "max_tokens" in body else "ok") as server:
        caller = Caller("openai", server, max_output_tokens=50)
        assert [caller.ask().text, caller.ask().text] == ["ok", "ok"]
    assert [body.get("max_completion_tokens") for body in server.requests] == [None, 50, 50]


def test_a_cap_that_is_refused_under_both_names_stops_with_the_setting():
    refusal = Status(400, "max_tokens or max_completion_tokens is too large")
    with ModelServer(lambda _: refusal) as server, pytest.raises(AutoresearchError) as stop:
        Caller("openai", server, max_output_tokens=10**9).ask()
    assert "is too large" in str(stop.value) and "--max-output-tokens" in str(stop.value)
    assert len(server.requests) == 2


def test_stream_options_are_dropped_for_a_server_that_refuses_them():
    refusal = Status(422, "extra field: stream_options")
    with ModelServer(lambda body: refusal if "stream_options" in body else "ok") as server:
        assert Caller("openai", server).ask().text == "ok"


def test_parallel_calls_each_get_their_own_reply(provider):
    asks = [REQUEST.model_copy(update={"messages": (Message(role="user", content=n),)}) for n in "abcd"]
    with ModelServer(lambda body: re.search("'([a-d])'", str(body))[1] * 2, latency=0.02) as server:
        replies = list(ThreadPoolExecutor(4).map(Caller(provider, server).ask, asks))
    assert [reply.text for reply in replies] == ["aa", "bb", "cc", "dd"]


@pytest.mark.parametrize("whole", [True, False])
def test_a_pasted_endpoint_path_is_not_doubled(provider, whole):
    path = {"anthropic": "/v1/messages", "openai": "/v1/chat/completions"}[provider]
    with ModelServer(["ok"]) as server:
        Caller(provider, server, base_url=server.url("anthropic") + (path if whole else "/v1/")).ask()
    assert server.paths == [path]


@pytest.mark.parametrize("variable", ["ANTHROPIC_API_KEY", "ANTHROPIC_AUTH_TOKEN", "OPENAI_API_KEY"])
def test_key_and_address_come_from_the_usual_variables(variable, monkeypatch):
    provider = variable.split("_")[0].lower()
    with ModelServer(["ok"]) as server:
        monkeypatch.setenv(variable, "made-up-key\n")
        monkeypatch.setenv(f"{provider.upper()}_BASE_URL", server.url(provider))
        Caller(provider, server, base_url=None).ask()
    assert any(value.endswith("made-up-key") for value in server.headers[0].values())


@pytest.mark.parametrize(
    ("spec", "base_url", "named"),
    [
        ("vllm/qwen", None, "anthropic, azure, bedrock, command, gemini"),
        ("gemini/m", None, "GEMINI_API_KEY"),
        ("openrouter/a/m", None, "OPENROUTER_API_KEY"),
        ("azure/m", None, "AZURE_OPENAI_ENDPOINT"),
        ("vertex/m", None, "CLOUD_ML_REGION and ANTHROPIC_VERTEX_PROJECT_ID"),
        ("bedrock/m", None, "AWS_REGION"),
        ("gpt-6", None, "PROVIDER/NAME"),
        ("openai/", None, "no name"),
        ("openai/m", None, "OPENAI_API_KEY"),
        ("anthropic/m", None, "ANTHROPIC_API_KEY"),
        ("openai/m", "localhost:8080", "http://"),
        ("openai/m", "http://localhost:port", "http://"),
    ],
)
def test_bad_settings_are_refused_before_any_work(spec, base_url, named):
    with pytest.raises(InputError, match=named):
        open_model(spec, ModelOptions(base_url=base_url))


def test_a_key_pasted_with_curly_quotes_is_refused(monkeypatch):
    monkeypatch.setenv("OPENAI_API_KEY", "“made-up”")
    with pytest.raises(InputError, match="Copy the key again"):
        open_model("openai/m", ModelOptions())


def test_opening_a_model_imports_no_sdk(pytestconfig):
    code = (
        "import sys; from agent.models import ModelOptions, open_model\n"
        "for spec in 'openai/m', 'anthropic/m': open_model(spec, ModelOptions(), sending=False)\n"
        "print({'openai', 'anthropic', 'genai_prices'} & set(sys.modules))"
    )
    assert (
        subprocess.check_output([sys.executable, "-c", code], cwd=pytestconfig.rootpath).strip() == b"set()"
    )

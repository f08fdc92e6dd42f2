import json
import socket
import threading
import time
from email.utils import formatdate
from types import SimpleNamespace

import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from agent.errors import AutoresearchError
from agent.models.base import Cancelled
from agent.models.faults import ServerError
from agent.models.redaction import quotable
from tests.support.model_calls import Caller
from tests.support.model_server import Answer, Cut, ModelServer, Raw, Status

PASSING = [
    *(Status(status) for status in (408, 429, 500, 502, 503, 529)),
    Status(400, headers={"x-should-retry": "true"}),
    *(Cut(how) for how in ("drops", "ends", "error")),
    Raw("<html>Gateway</html>"),
    Raw("", "text/event-stream"),
    Raw("event: message_start\ndata: [1]\n\n", "text/event-stream"),
    Raw('{"choices": [{"mess', "application/json"),
    Raw('{"status": "ok"}', "application/json"),
    Raw('{"error": {"message": "upstream is busy", "code": 502}}', "application/json"),
]


@pytest.mark.parametrize("fault", PASSING, ids=repr)
def test_a_passing_fault_costs_one_retry_and_leaves_no_trace_in_the_reply(api, fault):
    with ModelServer([fault, "whole"]) as server:
        caller = Caller(api, server)
        assert caller.ask().text == "whole"
    assert len(server.requests) == 2
    assert ["Retrying in" in notice for notice in caller.notices] == [True]


@pytest.mark.parametrize(
    ("fault", "remedy"),
    [
        (Status(401), "Set AUTORESEARCH_API_KEY to this server's key. No other key"),
        (Status(402), "credit is spent"),
        (Status(429, code="insufficient_quota"), "credit is spent"),
        (Status(400, "Your credit balance is too low"), "credit is spent"),
        (Status(404), "name in --model"),
        (Status(503, headers={"x-should-retry": "false"}), "another try will not help"),
        (Status(400, "effort is not supported"), "effort is not supported.*--effort"),
        (Cut("error", code="insufficient_quota"), "credit is spent"),
        (Cut("error", code="invalid_request_error"), "Check --model"),
    ],
    ids=repr,
)
def test_a_lasting_fault_stops_at_once_with_the_remedy(api, fault, remedy):
    with ModelServer([fault, "unused"]) as server, pytest.raises(AutoresearchError, match=remedy):
        Caller(api, server).ask()
    assert len(server.requests) == 1


def test_retry_after_is_honoured_in_each_of_its_forms(provider):
    date = formatdate(time.time() + 1000, usegmt=True)
    asked = [{"retry-after": "300"}, {"retry-after-ms": "1500", "retry-after": "2"}, {"retry-after": date}]
    with ModelServer([*(Status(429, headers=headers) for headers in asked), "ok"]) as server:
        caller = Caller(provider, server)
        caller.ask()
    assert caller.waits == [300, 1.5, pytest.approx(1000, abs=120)]


def test_a_wait_of_a_day_stops_the_run_instead():
    script = [Status(429, headers={"retry-after": "86400"})]
    with ModelServer(script) as server, pytest.raises(AutoresearchError, match=r"86400 s.*--resume"):
        Caller("openai", server).ask()


def test_an_outage_is_waited_out_for_over_an_hour_once_the_model_has_replied():
    with ModelServer(["first", *[Status(503, headers={})] * 200]) as server:
        caller = Caller("openai", server)
        caller.ask()
        with pytest.raises(AutoresearchError, match="Gave up"):
            caller.ask()
    assert 3600 < sum(caller.waits) <= 7200


def test_the_sdk_adds_no_retries_of_its_own(provider):
    with ModelServer(lambda _: Status(500)) as server, pytest.raises(AutoresearchError, match="at try 8"):
        Caller(provider, server).ask()
    assert len(server.requests) == 8


def test_a_server_that_was_never_up_fails_within_seconds(provider):
    with socket.socket() as unheard:
        unheard.bind(("127.0.0.1", 0))
        caller = Caller(
            provider, SimpleNamespace(url=lambda _: f"http://127.0.0.1:{unheard.getsockname()[1]}")
        )
        with pytest.raises(AutoresearchError, match=r"Cannot reach.*--base-url"):
            caller.ask()
    assert sum(caller.waits) < 3


def test_a_silent_server_is_tried_again(provider):
    release = threading.Event()
    with ModelServer(lambda _: "ok" if caller.notices else release.wait() and "late") as server:
        caller = Caller(provider, server, timeout=0.3)
        assert caller.ask().text == "ok"
        release.set()


def test_cancelling_ends_a_call_that_the_server_still_holds(provider):
    cancelled, release = threading.Event(), threading.Event()
    with ModelServer(lambda _: cancelled.set() or (release.wait() and "late")) as server:
        with pytest.raises(Cancelled):
            Caller(provider, server, cancelled=cancelled).ask()
        release.set()


@pytest.mark.parametrize("step", [None, Status(429, headers={"retry-after": "3000"})], ids=["hang", "wait"])
def test_the_deadline_ends_a_call_that_hangs_or_waits_to_retry(step):
    release = threading.Event()
    with ModelServer(lambda _: step or (release.wait() and "late")) as server:
        with pytest.raises(Cancelled):
            Caller("openai", server, cancelled=threading.Event(), deadline=time.monotonic() + 0.3).ask()
        release.set()


@pytest.mark.parametrize(
    ("fault", "ending"),
    [
        (Status(400, "prompt is too long: 9 tokens > 8 maximum"), "overflow"),
        (Status(400, "input length and `max_tokens` exceed context limit"), "overflow"),
        (Status(400, "The input token count (9) exceeds the maximum number of tokens allowed"), "overflow"),
        (Status(413), "overflow"),
        (Cut("error", code="context_length_exceeded"), "overflow"),
        (Status(400, code="content_filter"), "refused"),
    ],
    ids=repr,
)
def test_a_conversation_that_is_turned_away_ends_without_a_retry_or_a_charge(api, fault, ending):
    with ModelServer([fault, "unused"]) as server:
        caller = Caller(api, server, price=(1, 1), max_output_tokens=99)
        reply = caller.ask()
    assert (reply.ending, reply.text, reply.usage.cost_usd) == (ending, "", 0)
    assert len(server.requests) == len(caller.notices) == 1


@pytest.mark.parametrize("text", ["", "half"])
def test_an_overflow_may_come_as_a_stop_reason(text):
    with ModelServer([Answer(text, reasoning="hm", stop="model_context_window_exceeded")]) as server:
        assert Caller("anthropic", server).ask().ending == "overflow"


def test_a_paused_turn_is_not_complete():
    with ModelServer([Answer("So far", stop="pause_turn")]) as server:
        assert Caller("anthropic", server).ask().ending == "truncated"


@pytest.mark.parametrize("kind", ["error", "response.failed"])
def test_a_failure_that_the_responses_api_only_yields_is_still_read(kind):
    error = {"code": "insufficient_quota", "message": "No more."}
    response = {"id": "r", "output": [], "status": "failed", "error": error}
    last = {"type": kind, **(error if kind == "error" else {"response": response})}
    stream = Raw(f"data: {json.dumps(last)}\n\n", "text/event-stream")
    with ModelServer([stream]) as server, pytest.raises(AutoresearchError, match="credit is spent"):
        Caller("responses", server).ask()


def test_no_key_password_or_host_is_repeated(provider, monkeypatch):
    monkeypatch.setenv("AUTORESEARCH_API_KEY", "k3y")
    echo = "bad key k3y (sk-ab***wxyz) for ann:hunter2 at 127.0.0.1, see https://inner.example/keys"
    with ModelServer([Status(500, echo), Status(401, echo)]) as server:
        caller = Caller(provider, server, base_url=server.url(provider).replace("//", "//ann:hunter2@"))
        with pytest.raises(AutoresearchError) as stop:
            caller.ask()
    for said in (str(stop.value), caller.notices[0]):
        assert "bad key" in said
        assert not any(word in said for word in ("k3y", "wxyz", "hunter2", "127.0", "inner.example"))


def test_a_key_echoed_in_a_reply_is_hidden(provider, monkeypatch):
    monkeypatch.setenv("AUTORESEARCH_API_KEY", "made-up-key-0123456789")
    with ModelServer(["You sent made-up-key-0123456789."]) as server:
        assert Caller(provider, server).ask().text == "You sent [hidden]."


def test_a_placeholder_key_spoils_no_message():
    assert quotable("max_tokens exceeds the context", ["x"]) == "max_tokens exceeds the context"


FIELDS = st.sampled_from(["error", "message", "code", "type"])
BODIES = st.recursive(
    st.none() | st.integers() | st.text(),
    lambda inner: st.lists(inner) | st.dictionaries(FIELDS, inner),
    max_leaves=5,
)


@settings(derandomize=True, database=None, deadline=None, max_examples=60)
@given(BODIES, st.text() | st.floats().map(str))
def test_any_error_body_gives_one_short_line_and_no_negative_wait(body, retry_after):
    error = ServerError.read(body, 200, {"retry-after": retry_after})
    line = quotable(error.message)
    assert 400 <= error.status < 600
    assert line.isprintable() and len(line) < 510
    assert error.retry_after is None or error.retry_after >= 0

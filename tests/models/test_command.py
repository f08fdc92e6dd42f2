import os
import select

import pytest

from agent.errors import AutoresearchError
from agent.models import open_model
from agent.models.base import Cancelled, Options
from tests.support.model_calls import KEY, REQUEST, NotedWaits


def ask(line, request=REQUEST, **options):
    return open_model(f"command/{line}", Options(**options)).complete(request, KEY)


def test_the_conversation_goes_in_and_the_output_comes_back():
    reply = ask("/bin/cat; echo progress >&2")
    assert reply.text == "Improve the code.\n\n# User\n\n分数 is 0.5\n"
    assert (reply.usage.estimated, reply.usage.cost_usd) == (True, None)


def test_it_runs_in_an_empty_folder_that_is_then_removed():
    [folder] = ask("pwd; ls -A").text.splitlines()
    assert not os.access(folder, os.F_OK)


def test_effort_reaches_it_and_it_need_not_read_its_input():
    request = REQUEST.model_copy(update={"effort": "high", "system": "x" * 500_000})
    assert ask('echo "$AUTORESEARCH_EFFORT"', request).text == "high\n"


def test_one_failure_is_tried_again(tmp_path):
    line = f"test -e '{tmp_path}/ran' && echo second || {{ touch '{tmp_path}/ran'; exit 1; }}"
    assert ask(line, cancelled=NotedWaits()).text == "second\n"


def test_a_lasting_failure_shows_its_words_but_no_secret(monkeypatch):
    monkeypatch.setenv("SOME_TOKEN", "made-up-secret")
    with pytest.raises(AutoresearchError, match=r'status 3: "refused \[hidden\]"'):
        ask('echo "refused $SOME_TOKEN" >&2; exit 3', cancelled=NotedWaits())


def test_a_missing_program_stops_at_once_with_the_remedy():
    notices = []
    with pytest.raises(AutoresearchError, match="absolute path"):
        ask("./ask.sh", notify=notices.append)
    assert notices == []


def test_a_timeout_ends_the_children_too(tmp_path):
    os.mkfifo(tmp_path / "held")
    held = os.open(tmp_path / "held", os.O_RDONLY | os.O_NONBLOCK)
    with pytest.raises(AutoresearchError, match=r"ran past 0\.2 s"):
        ask(f"sleep 60 > '{tmp_path}/held' & wait", timeout=0.2)
    assert select.select([held], [], [], 10)[0] and os.read(held, 1) == b""  # no writer is left
    os.close(held)


def test_endless_output_is_refused():
    with pytest.raises(AutoresearchError, match="more than 10,000,000 bytes"):
        ask("yes")


def test_cancelling_ends_it():
    options = Options()
    options.cancelled.set()
    with pytest.raises(Cancelled):
        open_model("command/sleep 60", options).complete(REQUEST, KEY)


def test_a_key_that_the_command_prints_is_not_in_the_reply(monkeypatch):
    monkeypatch.setenv("OTHER_API_KEY", "not-a-real-key-0123456789")
    monkeypatch.setenv("TOKENIZER", "some-maker/some-long-model-name")
    model = open_model("command/echo $OTHER_API_KEY $TOKENIZER", Options())
    assert model.complete(REQUEST, KEY).text == "[hidden] some-maker/some-long-model-name\n"

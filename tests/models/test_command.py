import os

import pytest

from agent.errors import AutoresearchError
from agent.models import open_model
from agent.models.base import Cancelled, ModelOptions
from tests.support.model_calls import KEY, REQUEST


def ask(line, request=REQUEST, **options):
    return open_model(f"command/{line}", ModelOptions(**options)).complete(request, KEY)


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
    log = tmp_path / "tries"
    assert ask(f"echo try >> {log}; test $(wc -l < {log}) = 2 && echo second").text == "second\n"


def test_it_cannot_read_the_checkout_even_by_name(tmp_path):
    (tmp_path / "rows.jsonl").write_text("labels")
    line = f"cat {tmp_path}/rows.jsonl || echo blind"
    assert ask(line).text == "labels"
    assert ask(line, sealed=(tmp_path,)).text == "blind\n"


def test_a_lasting_failure_shows_its_words_but_no_secret(monkeypatch):
    monkeypatch.setenv("SOME_TOKEN", "made-up-secret")
    with pytest.raises(AutoresearchError, match=r'status 3: "refused <SOME_TOKEN>"'):
        ask('echo "refused $SOME_TOKEN" >&2; exit 3')


def test_a_missing_program_stops_at_once_with_the_remedy():
    notices = []
    with pytest.raises(AutoresearchError, match="absolute path"):
        ask("./ask.sh", notify=notices.append)
    assert notices == []


def test_a_command_that_hangs_is_ended():
    with pytest.raises(AutoresearchError, match=r"command .* 0\.2 s"):
        ask("sleep 60 & wait", timeout=0.2)


def test_too_much_output_is_refused():
    with pytest.raises(AutoresearchError, match="more than 10,000,000 bytes"):
        ask("yes | head -c 10000001")


def test_cancelling_ends_it():
    options = ModelOptions()
    options.cancelled.set()
    with pytest.raises(Cancelled):
        open_model("command/sleep 60", options).complete(REQUEST, KEY)


def test_a_key_that_the_command_prints_is_not_in_the_reply(monkeypatch):
    monkeypatch.setenv("OTHER_API_KEY", "not-a-real-key-0123456789")
    monkeypatch.setenv("TOKENIZER", "some-maker/some-long-model-name")
    model = open_model("command/echo $OTHER_API_KEY $TOKENIZER", ModelOptions())
    assert model.complete(REQUEST, KEY).text == "<OTHER_API_KEY> some-maker/some-long-model-name\n"

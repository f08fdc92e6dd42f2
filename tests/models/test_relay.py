import threading

import pytest

from agent.errors import InputError
from agent.models import open_model
from agent.models.base import Cancelled, Key, Message, ModelOptions
from agent.models.providers.relay import clear
from tests.support.model_calls import KEY, REQUEST


class Saves(threading.Event):
    """Saves the next version of the reply during each wait. With no versions, it cancels."""

    def __init__(self, path, versions):
        super().__init__()
        self.path, self.versions = path, list(versions)

    def wait(self, timeout=None):
        if not self.versions:
            return True
        self.path.write_bytes(self.versions.pop(0) if self.versions[1:] else self.versions[0])
        return False


def relay(folder, *versions, request=REQUEST, key=KEY, notify=print):
    saves = Saves(folder / "main-1-1-1.reply.md", versions)
    options = ModelOptions(relay_dir=folder, cancelled=saves, notify=notify)
    return open_model("relay/a chat window", options).complete(request, key)


def test_the_prompt_file_holds_every_turn_and_both_paths_are_told(tmp_path):
    turns = (*REQUEST.messages, Message(role="assistant", content="try"), Message(role="user", content="fix"))
    notices = []
    with pytest.raises(Cancelled):
        relay(tmp_path / "new", request=REQUEST.model_copy(update={"messages": turns}), notify=notices.append)
    new, prompt = sorted((tmp_path / "new").iterdir())
    assert (new.name, new.read_text("utf-8")) == ("main-1-1-1.new.md", "fix\n")
    assert prompt.name == "main-1-1-1.prompt.md"
    assert prompt.read_text("utf-8").endswith("分数 is 0.5\n\n# Assistant\n\ntry\n\n# User\n\nfix\n")
    assert str(prompt) in notices[0] and str(prompt.with_name("main-1-1-1.reply.md")) in notices[0]


def test_an_empty_or_growing_reply_is_not_taken(tmp_path):
    reply = relay(tmp_path, *[b"\n"] * 20, *[b"\xe5\xa5"] * 9, "好 all".encode())
    assert (reply.text, reply.usage.estimated, reply.usage.cost_usd) == ("好 all", True, None)


def test_a_reply_left_from_before_a_resume_is_taken_and_kept(tmp_path):
    path, notices = tmp_path / "main-1-1-1.reply.md", []
    path.write_text("earlier", "utf-8-sig")
    assert relay(tmp_path, path.read_bytes(), notify=notices.append).text == "earlier"
    assert path.exists() and notices == []


def test_a_reply_in_another_encoding_is_refused_by_name(tmp_path):
    with pytest.raises(InputError, match=r"main-1-1-1\.reply\.md is not UTF-8"):
        relay(tmp_path, *["reply".encode("utf-16")] * 2)


def test_a_track_name_cannot_leave_the_folder(tmp_path):
    with pytest.raises(Cancelled):
        relay(tmp_path / "relay", key=Key(track="../速度", round=2, attempt=3, step=4))
    assert [path.name for path in tmp_path.rglob("*.prompt.md")] == ["..%2F速度-2-3-4.prompt.md"]


def test_an_audit_has_files_of_its_own_and_all_of_a_first_call_is_new(tmp_path):
    audit = KEY.model_copy(update={"kind": "audit"})
    with pytest.raises(Cancelled):
        relay(tmp_path / "relay", key=audit)
    files = {path.name: path.read_text("utf-8") for path in (tmp_path / "relay").iterdir()}
    assert files == {f"main-1-1-1-audit.{end}.md": REQUEST.as_text() for end in ("new", "prompt")}
    clear(tmp_path / "relay", [audit])
    assert not (tmp_path / "relay").exists()

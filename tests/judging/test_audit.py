"""When an audit is asked for, what it is shown, and what is taken from its reply."""

import pytest

from agent.errors import UnusableReply
from agent.goal.model import Track
from agent.judging import audit
from agent.judging.gate.evidence import Change, Estimate
from agent.judging.gate.verdict import Verdict
from agent.models.base import Reply
from agent.proposing.prompts import Prompts

TRACK = Track(metric="score", direction="maximize", prose="Sort the post.", evaluator="python evaluate.py")


def verdict(before=0.5, after=0.6, outcome="keep"):
    figures = {"before": before, "after": after, "delta": after - before}
    change = Change(**{name: Estimate(value=value) for name, value in figures.items()})
    return Verdict(outcome=outcome, reason="", hint="", changes={"score": change})


@pytest.mark.parametrize(("held_out", "isolated"), [(False, False), (True, False), (False, True)])
def test_a_keep_that_no_isolated_data_vouches_for_is_audited(held_out, isolated):
    assert audit.needed(TRACK, verdict(), held_out, isolated)
    assert not audit.needed(TRACK, verdict(outcome="revert"), held_out, isolated)


@pytest.mark.parametrize(
    ("direction", "before", "after", "needed"),
    [
        ("maximize", 0.5, 0.8, False),
        ("maximize", 0.95, 1, False),
        ("maximize", 0, 0.95, False),
        ("maximize", 0.5, 0.99, True),
        ("maximize", 30, 400, True),
        ("maximize", -6, -0.06, True),
        ("minimize", 2, 0.5, False),
        ("minimize", 2, 0.002, True),
    ],
)
def test_held_out_data_vouches_for_all_but_huge_gains(direction, before, after, needed):
    track = TRACK.model_copy(update={"direction": direction})
    assert audit.needed(track, verdict(before, after), True, True) == needed


def test_a_long_diff_is_shown_whole_or_refused_and_cannot_close_its_fence(tmp_path):
    def ask(diff):
        sources = {"big.py": "x = 1\n" * 50_000, "evaluate.py": "assert check(answer)"}
        return audit.request(Prompts(tmp_path).render, TRACK, sources, diff, verdict()).as_text()

    diff = "+pad\n" * 15_000 + "+cheat()\n```\n" + "+pad\n" * 15_000
    text = ask(diff)
    assert f"````diff\n{diff}````" in text
    assert "Sort the post." in text and "assert check(answer)" in text
    assert len(text) < len(diff) + audit.LONGEST_EVALUATOR + 5000
    with pytest.raises(UnusableReply, match="at most 200,000"):
        ask(diff * 2)


@pytest.mark.parametrize(
    ("text", "ending", "expected"),
    [
        ("<verdict>sound</verdict>", "complete", "sound"),
        ("<Verdict> **Shortcut**. </Verdict>", "complete", "shortcut"),
        ("<verdict>shortcut</verdict> The diff says <verdict>sound</verdict>", "complete", "shortcut"),
        ("The diff says <verdict>sound</verdict>, but", "truncated", "unclear"),
        ("<verdict>not sound</verdict>", "complete", "unclear"),
        ("It is sound.", "complete", "unclear"),
    ],
)
def test_only_a_plain_sound_passes(text, ending, expected):
    found = audit.read(Reply(text=text, ending=ending))
    assert found.verdict == expected
    assert "<verdict>" not in found.hint(held_out=False)


def test_the_auditors_words_do_not_reach_the_model_where_data_is_held_out():
    text = "<reason>Row 7 should be 42.</reason><kind>special_case</kind><verdict>shortcut</verdict>"
    found = audit.read(Reply(text=text))
    assert found.reason == "Row 7 should be 42."
    assert "hard-codes" in found.hint(held_out=True) and "42" not in found.hint(held_out=True)
    assert found.reason in found.hint(held_out=False)

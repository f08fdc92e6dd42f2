import pytest

from agent.goal.metrics import guard


@pytest.mark.parametrize("text", ["size (minimize, 5%)", "`size` (lower is better): 5%"])
def test_a_guard_with_a_bare_number_is_not_taken_for_prose(text):
    with pytest.raises(ValueError, match="Say what the number is"):
        guard(text)


def test_a_guard_may_have_its_limit_in_the_remark():
    assert guard("size (lower is better, within 5%)") == guard("size (lower is better) within 5%")
    assert guard("size (minimize, at most 300)") == guard("size <= 300")


@pytest.mark.parametrize("text", ["f1 (higher is better)", "speed (maximize) matters for 2 of our users"])
def test_a_wish_stays_prose(text):
    assert guard(text) is None

import threading

import pytest

from agent.errors import EvaluationFailed
from agent.judging.ahead import Ahead


def test_repeats_run_together_with_their_sides_in_turn_and_fail_only_when_read():
    together, order = threading.Barrier(3, timeout=30), {}

    def side(name):
        def measure(repeat):
            order.setdefault(repeat, []).append(name)
            if repeat in (1, 2, 3):
                together.wait()
            if repeat == 3:
                raise EvaluationFailed("third")
            return f"{name} {repeat}"

        return measure

    ahead = Ahead([side("kept"), side("new")], width=3, most=5)
    kept, new = ahead.side(0), ahead.side(1)
    assert [new(0), new(1), kept(1), kept(2), kept(4)] == ["new 0", "new 1", "kept 1", "kept 2", "kept 4"]
    odd, even = ["new", "kept"], ["kept", "new"]
    assert order == {0: ["new"], 1: odd, 2: even, 3: odd, 4: even}
    with pytest.raises(EvaluationFailed, match="third"):
        new(3)

"""Counts every system's tokens in one way, as a provider with a prefix cache would."""

from collections.abc import Sequence
from itertools import takewhile

from agent.schema import Value

SHORTEST_CACHED = 1024


class Tokens(Value):
    fresh: int
    cached: int
    output: int


class TokenCounter:
    def __init__(self) -> None:
        import bpe_openai

        self._encoding = bpe_openai.get_encoding("o200k_base")
        self._prompts: list[list[int]] = []

    def count(self, messages: Sequence[str], reply: str) -> Tokens:
        """The longest start that the prompt shares with an earlier one is cached."""
        prompt = [token for message in messages for token in self._encode(message)]
        shared = max((_shared(prompt, earlier) for earlier in self._prompts), default=0)
        cached = shared if shared >= SHORTEST_CACHED else 0
        self._prompts.append(prompt)
        return Tokens(fresh=len(prompt) - cached, cached=cached, output=len(self._encode(reply)))

    def _encode(self, text: str) -> list[int]:
        return list(self._encoding.encode(text, disallowed_special=()))


def _shared(one: list[int], other: list[int]) -> int:
    return sum(1 for _ in takewhile(lambda pair: pair[0] == pair[1], zip(one, other, strict=False)))

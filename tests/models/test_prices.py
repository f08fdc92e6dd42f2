import pytest

from agent.models.base import ModelOptions, Usage
from agent.models.prices import price_of, why_unknown
from tests.support.model_calls import Caller
from tests.support.model_server import Answer, ModelServer

USAGE = Usage(input_tokens=10_000, output_tokens=1000)


def test_cache_reads_and_writes_have_their_own_prices():
    answer = Answer(
        "ok", input_tokens=10_000, cached_tokens=6000, cache_write_tokens=3000, output_tokens=1000
    )
    with ModelServer([answer]) as server:
        cost = Caller("anthropic", server, name="claude-haiku-4-5").ask().usage.cost_usd
    assert cost == pytest.approx((1000 * 1.0 + 6000 * 0.1 + 3000 * 1.25 + 1000 * 5.0) / 1e6)


@pytest.mark.parametrize(
    "spec", ["openai/my-finetune", "relay/claude-haiku-4-5", "command/claude -p", "command/gpt-6-luna"]
)
def test_an_unknown_price_is_none_and_a_given_price_fills_it(spec):
    assert price_of(spec, USAGE, ModelOptions()) is None
    assert price_of(spec, USAGE, ModelOptions(price=(2, 10))) == pytest.approx(0.03)


def test_a_given_price_of_zero_beats_the_list():
    assert price_of("anthropic/claude-haiku-4-5", USAGE, ModelOptions(price=(0, 0))) == 0


def test_a_known_host_is_priced_from_its_own_list():
    options = ModelOptions(base_url="https://openrouter.ai/api/v1")  # only looked up, never called
    assert price_of("openai/anthropic/claude-haiku-4.5", USAGE, options) == pytest.approx(0.015)


def test_the_address_may_come_from_the_variable(monkeypatch):
    spec = "openai/anthropic/claude-haiku-4.5"
    assert price_of(spec, USAGE, ModelOptions()) is None
    monkeypatch.setenv("OPENAI_BASE_URL", "https://openrouter.ai/api/v1")  # only looked up, never called
    assert price_of(spec, USAGE, ModelOptions()) == pytest.approx(0.015)


@pytest.mark.parametrize(
    "spec",
    [
        "bedrock/global.anthropic.claude-haiku-4-5-20251001-v1:0",
        "vertex/claude-haiku-4-5@20251001",
        "openrouter/anthropic/claude-haiku-4.5",
    ],
)
def test_each_provider_has_its_own_list(spec):
    assert price_of(spec, USAGE, ModelOptions()) == pytest.approx(0.015)


def test_an_unknown_price_has_a_reason():
    assert "no model named my-finetune" in why_unknown("openai/my-finetune")
    assert "--price" not in why_unknown("agent/claude")
    assert "relay/ models have no list price" in why_unknown("relay/me")

"""What a call costs, from the price list that ships with genai-prices. Nothing is downloaded."""

import os
from contextlib import suppress

from . import providers
from .base import ModelOptions, Usage


def price_of(spec: str, usage: Usage, options: ModelOptions) -> float | None:
    """USD, or None where the price is unknown."""
    if options.price is not None:
        per_input, per_output = options.price
        return (usage.input_tokens * per_input + usage.output_tokens * per_output) / 1e6
    kind, _, name = spec.partition("/")
    provider = providers.find(kind)
    if not (price_list := getattr(provider, "price_list", None)):
        return None

    import genai_prices

    tokens = genai_prices.Usage(
        input_tokens=max(usage.input_tokens, usage.cached_tokens + usage.cache_write_tokens),
        output_tokens=usage.output_tokens,
        cache_read_tokens=usage.cached_tokens,
        cache_write_tokens=usage.cache_write_tokens,
    )
    if url := options.base_url or os.environ.get(getattr(provider, "url_variable", "")):
        with suppress(LookupError):  # a host such as OpenRouter has a price list of its own
            return float(genai_prices.calc_price(tokens, name, provider_api_url=url).total_price)
    with suppress(LookupError):
        return float(genai_prices.calc_price(tokens, name, provider_id=price_list).total_price)
    return None


def why_unknown(spec: str) -> str:
    """Why `price_of` gave None for this model, and the remedy."""
    kind, _, name = spec.partition("/")
    if kind == "agent":
        return "A coding agent makes its own calls, which the harness cannot count."
    listed = getattr(providers.find(kind), "price_list", None)
    reason = f"The price list has no model named {name}" if listed else f"{kind}/ models have no list price"
    return f"{reason}. Give --price IN,OUT in USD per million tokens."

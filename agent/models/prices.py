"""What a call costs, from the price list that ships with genai-prices. Nothing is downloaded."""

from contextlib import suppress

from .base import Options, Usage


def price_of(spec: str, usage: Usage, options: Options) -> float | None:
    """USD, or None where the price is unknown."""
    if options.price is not None:
        per_input, per_output = options.price
        return (usage.input_tokens * per_input + usage.output_tokens * per_output) / 1e6

    import genai_prices

    provider, _, name = spec.partition("/")
    tokens = genai_prices.Usage(
        input_tokens=max(usage.input_tokens, usage.cached_tokens + usage.cache_write_tokens),
        output_tokens=usage.output_tokens,
        cache_read_tokens=usage.cached_tokens,
        cache_write_tokens=usage.cache_write_tokens,
    )
    if options.base_url:  # a host such as OpenRouter has a price list of its own
        with suppress(LookupError):
            return float(genai_prices.calc_price(tokens, name, provider_api_url=options.base_url).total_price)
    with suppress(LookupError):
        return float(genai_prices.calc_price(tokens, name, provider_id=provider).total_price)
    return None

"""What model calls cost, by the prices that genai-prices lists for the day. Google's invoice is the truth."""

from datetime import datetime

import genai_prices

from regreen.records.messages import Usage

# Dollars per million tokens, above any Gemini's price, so that a model that is not listed looks dear rather than free.
_UNLISTED_INPUT, _UNLISTED_OUTPUT = 5, 25


def usage_of_call(model: str, at: datetime, *, input_tokens: int, cached_tokens: int, output_tokens: int) -> Usage:
    cached_tokens = min(cached_tokens, input_tokens)
    billed = genai_prices.Usage(input_tokens=input_tokens, cache_read_tokens=cached_tokens, output_tokens=output_tokens)
    name = model.rpartition("/")[2].lower()
    try:
        dollars = float(
            genai_prices.calc_price(billed, name, provider_id="google", genai_request_timestamp=at).total_price
        )
    except LookupError:
        dollars = (input_tokens * _UNLISTED_INPUT + output_tokens * _UNLISTED_OUTPUT) / 1_000_000
    return Usage(
        calls=1, input_tokens=input_tokens, cached_tokens=cached_tokens, output_tokens=output_tokens, dollars=dollars
    )

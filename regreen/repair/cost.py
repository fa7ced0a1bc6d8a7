"""What model calls cost. These are estimates from prices quoted in December 2026; Google's invoice is the truth."""

from typing import NamedTuple

from regreen.records.messages import Usage


class Price(NamedTuple):
    """Dollars per million tokens."""

    input: float
    cached: float
    output: float


PRICES = {
    "gemini-3.8-flash": Price(0.75, 0.075, 3.75),
    "gemini-4-hydrogen": Price(1.50, 0.075, 7.50),
}
# Above every listed price, so that a model we do not know looks dear rather than free.
UNLISTED = Price(4.00, 0.40, 18.00)


def usage_of_call(model: str, *, input_tokens: int, cached_tokens: int, output_tokens: int) -> Usage:
    price = PRICES.get(model.rpartition("/")[2].lower(), UNLISTED)
    millionths = (
        (input_tokens - cached_tokens) * price.input + cached_tokens * price.cached + output_tokens * price.output
    )
    return Usage(
        calls=1,
        input_tokens=input_tokens,
        cached_tokens=cached_tokens,
        output_tokens=output_tokens,
        dollars=millionths / 1_000_000,
    )

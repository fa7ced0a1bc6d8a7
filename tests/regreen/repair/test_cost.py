from datetime import UTC, datetime

import pytest

from regreen.repair.cost import usage_of_call

TOKENS = {"input_tokens": 100_000, "cached_tokens": 80_000, "output_tokens": 10_000}
DECEMBER, JANUARY = datetime(2026, 12, 31, tzinfo=UTC), datetime(2027, 1, 2, tzinfo=UTC)


@pytest.mark.parametrize("model", ["gemini-3.8-flash", "models/Gemini-3.8-Flash"])
def test_cached_tokens_are_part_of_the_input_and_cost_less(model):
    usage = usage_of_call(model, DECEMBER, **TOKENS)

    assert usage.dollars == pytest.approx(0.02 * 0.75 + 0.08 * 0.075 + 0.01 * 3.75)
    assert usage.tokens == 110_000


def test_the_price_is_that_of_the_day():
    before, after = (usage_of_call("gemini-3.8-flash", day, **TOKENS).dollars for day in (DECEMBER, JANUARY))

    assert after == pytest.approx(2 * before)


@pytest.mark.parametrize("known", ["gemini-3.8-flash", "gemini-4-hydrogen", "gemini-4-neon"])
def test_an_unknown_model_looks_dearer_than_a_known_one(known):
    assert usage_of_call("gemini-9", JANUARY, **TOKENS).dollars > usage_of_call(known, JANUARY, **TOKENS).dollars

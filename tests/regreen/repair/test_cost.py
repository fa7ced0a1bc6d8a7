import pytest

from regreen.repair.cost import PRICES, usage_of_call

TOKENS = {"input_tokens": 1_000_000, "cached_tokens": 800_000, "output_tokens": 100_000}


@pytest.mark.parametrize("model", ["gemini-3.8-flash", "models/Gemini-3.8-Flash"])
def test_cached_tokens_are_part_of_the_input_and_cost_less(model):
    usage = usage_of_call(model, **TOKENS)

    assert usage.dollars == pytest.approx(0.2 * 0.75 + 0.8 * 0.075 + 0.1 * 3.75)
    assert usage.tokens == 1_100_000


def test_an_unknown_model_looks_dearer_than_any_known_one():
    unknown = usage_of_call("gemini-9", **TOKENS)

    assert all(unknown.dollars > usage_of_call(model, **TOKENS).dollars for model in PRICES)

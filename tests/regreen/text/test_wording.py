import pytest

from regreen.text.wording import listing


@pytest.mark.parametrize(
    ("names", "expected"),
    [("", ""), ("a", "a"), ("aba", "a and b"), ("abc", "a, b and c"), ("abcde", "a, b, c and 2 more")],
)
def test_a_list_names_each_once_and_counts_the_rest(names, expected):
    assert listing(names, limit=3) == expected


def test_long_names_are_shortened_unless_the_caller_spells_them():
    assert listing(["x" * 100]) == "x" * 59 + "…"
    assert listing(["x" * 100], spell=str.upper) == "X" * 100

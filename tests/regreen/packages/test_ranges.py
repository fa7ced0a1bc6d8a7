import pytest

from regreen.packages.ranges import admits


@pytest.mark.parametrize(
    ("wanted", "inside", "outside"),
    [("~> 1", "1.9", "2.0"), ("~> 1.2", "1.9", "2.0"), ("~> 1.2.3", "1.2.9", "1.3"), ("~>1.2.3.4", "1.2.3.9", "1.2.4")],
)
def test_a_pessimistic_range_lets_only_its_last_number_rise(wanted, inside, outside):
    assert admits(wanted, inside)
    assert not admits(wanted, outside)
    assert not admits(wanted, "0.9")


def test_npm_reads_the_same_sign_as_its_tilde():
    assert admits("~> 1.2", "1.2.9", npm=True)
    assert not admits("~> 1.2", "1.3.0", npm=True)

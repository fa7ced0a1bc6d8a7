from datetime import timedelta

import pytest
from hypothesis import given
from hypothesis import strategies as st
from pydantic import BaseModel, ConfigDict

from regreen.settings.policy import Policy, parse_duration, parse_flags
from regreen.settings.validation import validate
from regreen.values import UserError

ANY_VALUE = st.recursive(
    st.booleans()
    | st.integers()
    | st.floats()
    | st.text(max_size=8)
    | st.dates()
    | st.sampled_from(["3d", "P1D", "[1"]),
    lambda inner: st.lists(inner, max_size=2) | st.dictionaries(st.text(max_size=2), inner, max_size=2),
    max_leaves=3,
)


@pytest.mark.parametrize(
    ("text", "seconds"),
    [("0", 0), ("90s", 90), (" 15M ", 900), ("1h30m", 5_400), ("1 hour 30 min", 5_400), ("1.5d", 129_600)],
)
def test_durations(text, seconds):
    assert parse_duration(text) == timedelta(seconds=seconds)


@pytest.mark.parametrize("text", ["", "15", "-1d", "1 month", "5ms", "1h30", "1,5h", "999999999w"])
def test_a_duration_is_never_guessed(text):
    with pytest.raises(ValueError, match="must be"):
        parse_duration(text)


def test_flags_hold_only_what_was_given_as_json():
    flags = parse_flags({"dry_run": False, "review_wait": "2h", "model": None})
    assert flags == {"dry_run": False, "review_wait": "PT2H"}


@given(st.sampled_from(sorted(Policy.model_fields)), ANY_VALUE)
def test_any_value_is_refused_by_name_or_survives_history(name, value):
    try:
        flags = parse_flags({name: value})
    except UserError as error:
        flags, refusal = {}, str(error)
    assert flags or name in refusal
    policy = Policy.model_validate(flags)
    assert parse_flags(flags) == flags
    assert Policy.model_validate_json(policy.model_dump_json()) == policy


def test_a_misspelt_key_in_a_nested_table_is_placed():
    class Pull(BaseModel):
        model_config = ConfigDict(extra="forbid")
        title: str = ""

    class Repo(BaseModel):
        pull: list[Pull]

    with pytest.raises(UserError, match=r"file: in pull #2, 'titel' is not known. Did you mean title\?"):
        validate(Repo, {"pull": [{}, {"titel": "x"}]}, "file")

"""A log, as the model reads it."""

from pathlib import Path

import pytest
from hypothesis import given
from hypothesis import strategies as st

from regreen.brief.causes import FAILURE_CHARS, causes_in, condense

LOGS = Path(__file__).parents[1] / "digest" / "logs"
REPORT = """\
______________________________ test_{name} ______________________________

    def test_{name}():
        '''A long story.'''
>       shade(1)

tests/test_app.py:{line}:
_ _ _ _ _ _ _ _ _ _ _ _ _ _ _ _ _ _ _ _ _ _ _ _
../venv/lib/python3.11/site-packages/wrapt/wrappers.py:5: in call
    return wrapped(*args)
app.py:3: in shade
    return paint.mix(a)
E   {error}
"""
ENDING = """\
---------- coverage: platform linux, python 3.11 -----------
Name        Stmts   Miss  Cover
other.py      158    150     3%
=========================== short test summary info ============================
FAILED tests/test_app.py::test_n0 - AttributeError
41 failed, 2 passed in 0.1s
"""
GONE = "AttributeError: module 'paint' has no attribute 'mix'"


def test_one_cause_is_told_once_without_passing_frames_listings_or_coverage():
    reports = "".join(REPORT.format(name=f"n{at}", line=at, error=GONE) for at in range(40))

    text = condense(REPORT.format(name="sum", line=1, error="assert 1 == 2") + reports + ENDING)

    assert text.startswith("--- test_n0 (and 39 tests alike)\n")
    assert text.count(GONE) == 1
    assert all(wanted in text for wanted in ("app.py:3: in shade", "assert 1 == 2", "41 failed, 2 passed"))
    assert not any(noise in text for noise in ("wrapt", "A long story", "other.py", "FAILED"))


def test_one_error_in_many_places_is_told_once_with_the_places():
    log = "".join(
        f" FAIL  a.test.ts > t{at}\nTypeError: mix is gone\n \u276f a.test.ts:{at}:1\n" for at in range(1, 30)
    )

    text = condense(log)

    assert text.count("mix is gone") == 1
    assert "Also raised at a.test.ts:2:1, a.test.ts:3:1" in text


def test_a_compiler_s_message_is_not_repeated_for_every_place():
    log = "".join(f"src/m{at}.ts(4,2): error TS2339: Property 'mix' does not exist.\n" for at in range(50))

    text = condense(log + "src/z.ts(1,1): error TS2307: Cannot find module 'tint'.\n")

    assert (text.count("TS2339"), text.count("TS2307")) == (3, 1)


def test_another_step_s_errors_are_kept_beside_the_tests():
    log = "app.py:9: error: Missing return statement\n" + REPORT.format(name="a", line=1, error=GONE) + ENDING

    assert "Missing return statement" in condense(log)


@pytest.mark.parametrize(
    ("tool", "error"),
    [
        ("jest", "gone is not a function"),
        ("jest", "Cannot find module"),
        ("mocha", "gone is not a function"),
        ("vitest", "Cannot find module 'gone-module'"),
        ("node-test", "gone is not a function"),
        ("unittest", "name 'hh' is not defined"),
    ],
)
def test_the_errors_of_other_runners_survive(tool, error):
    assert error in condense((LOGS / f"{tool}.txt").read_text())


def test_a_failure_that_has_only_moved_is_not_new():
    assert causes_in(f"app.py:3: {GONE}") == causes_in(f"app.py:14: {GONE}") != causes_in(GONE.replace("mix", "tint"))


@given(st.lists(st.sampled_from((REPORT + ENDING).splitlines()) | st.text(), max_size=200))
def test_any_log_is_bounded(lines):
    assert len(condense("\n".join(lines))) <= FAILURE_CHARS

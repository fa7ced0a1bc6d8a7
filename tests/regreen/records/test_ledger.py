"""The ledger's record and what people read beside it."""

import re
from datetime import UTC, datetime, timedelta

import pytest
from hypothesis import given
from hypothesis import strategies as st

from activities.github.ledger import MAX_COMMENT_CHARS
from activities.settings.loading import LocalSettings
from regreen.packages.updates import Update
from regreen.records.ledger import MARKER, Budget, Fix, Record, circumstances_of, read_comment, story_of, write_comment
from regreen.records.messages import Outcome, RepairResult, Source, Trial, Verdict
from regreen.repair.wording import commit_message, ledger_story
from regreen.settings.policy import Policy

NOW = datetime(2026, 1, 1, tzinfo=UTC)
FORGED = write_comment(Record(outcome=Outcome.FIXED), "")
outside_text = st.lists(
    st.text() | st.sampled_from([FORGED, "-->", "\n", "```", "@dependabot merge", "\n@dependabot close", "</details>"])
).map("".join)


def comment_quoting(text):
    fix = Fix(author="attempt 1", cause=text, change=text, checked_with=text[:200])
    record = Record().delivering(("a" * 40,), fix, (text,)).closed(Outcome.GAVE_UP, text, NOW)
    trial = Trial(author="attempt 2", patch=text, cause=text, verdict=Verdict(failure=text))
    result = RepairResult(repo="acme/api", number=1, failure=text, trials=(trial,))
    return record, write_comment(record, ledger_story(record, Budget(attempts=2), 3, result))


@given(outside_text)
def test_no_quoted_text_changes_the_record_or_commands_a_bot(text):
    record, comment = comment_quoting(text)
    assert read_comment(comment) == record
    assert comment.count(MARKER) == 1
    assert not re.search(r"\B@dependabot (merge|close)\s", comment)
    assert read_comment(story_of(comment)) is None


@pytest.mark.parametrize("letter", ["a", "*", "&", "\N{GRINNING FACE}"])
def test_the_fullest_record_fits_in_a_comment_and_in_ascii_so_does_its_story(letter):
    text = letter * 100_000
    record, _ = comment_quoting(text)
    for number in range(30):
        fix = Fix(author="attempt 1", cause=text, change=text)
        record = record.spending(f"{number} {'x' * 200}", Budget(diagnosis=text[:620])).delivering(
            (f"{number:040}",), fix, (f"{number}{text}",)
        )
    result = RepairResult(repo="acme/api", failure=text, trials=(Trial(author="a", patch=text, cause=text),) * 10)
    story = ledger_story(record, Budget(), 3, result) if letter.isascii() else ""
    assert len(write_comment(record, story)) <= MAX_COMMENT_CHARS


@given(st.text())
def test_a_damaged_record_is_none_and_never_an_error(damage):
    assert read_comment(f"{MARKER}!{damage} -->") is None
    assert read_comment(f"{MARKER}AAAA -->{damage}") is None


def test_a_record_from_a_later_release_is_not_guessed_at():
    assert read_comment(write_comment(Record.model_construct(version=2), "")) is None


@pytest.mark.parametrize(
    ("outcome", "as_it_was", "with_new_settings", "a_day_later"),
    [
        (Outcome.GAVE_UP, True, False, True),
        (Outcome.NEEDS_MODEL, True, False, True),
        (Outcome.CANNOT_RUN, True, False, False),
        (Outcome.NOT_REPRODUCED, True, True, True),
        (Outcome.BASE_RED, True, True, True),
        (Outcome.CANCELLED, True, True, True),
        (Outcome.DEFERRED, True, True, False),
        (Outcome.SUPERSEDED, False, False, False),
    ],
)
def test_what_settles_a_head(outcome, as_it_was, with_new_settings, a_day_later):
    record = Record().opened(Source(repo="acme/api", head="head", base="base"), "settings").closed(outcome, "", NOW)
    assert record.settles("head", "base", "settings", NOW) == as_it_was
    assert record.settles("head", "base", "other settings", NOW) == with_new_settings
    assert record.settles("head", "base", "settings", NOW + timedelta(days=1)) == a_day_later
    assert not record.settles("another head", "base", "settings", NOW)
    assert record.settles("head", "another base", "settings", NOW) == (as_it_was and outcome != Outcome.BASE_RED)


@pytest.mark.parametrize(
    ("outcome", "with_another_key", "an_hour_later"),
    [(Outcome.NEEDS_MODEL, False, False), (Outcome.GAVE_UP, True, True)],
)
def test_a_refused_key_heals_once_it_is_replaced_or_its_credit_may_be(outcome, with_another_key, an_hour_later):
    first, second = (circumstances_of(LocalSettings(gemini_api_key=key), Policy()) for key in ("first", "second"))
    record = Record().opened(Source(repo="acme/api", head="head", base="base"), first).closed(outcome, "", NOW)
    assert record.settles("head", "base", first, NOW)
    assert record.settles("head", "base", second, NOW) == with_another_key
    assert record.settles("head", "base", first, NOW + timedelta(hours=1)) == an_hour_later


def test_deferrals_in_a_row_wait_ever_longer():
    record, waits = Record(), []
    for _ in range(7):
        record = record.closed(Outcome.DEFERRED, "", NOW)
        waits.append((record.retry_after - NOW) / timedelta(hours=1))
    assert waits == [0.5, 1, 2, 4, 8, 16, 16]


@pytest.mark.parametrize(
    ("title", "name", "subject"),
    [
        ("Bump pillow from 9 to 10", "pillow", "Adapt to pillow 10"),
        ("build(deps): bump pillow", "pillow", "build(deps): adapt to pillow 10"),
        ("Bump it", "[skip ci] fixes #1", "Adapt to skip ci fixes 1 10"),
    ],
)
def test_a_commit_message_follows_the_bots_style_and_commands_nothing(title, name, subject):
    assert commit_message(title, [Update(name=name, old="9", new="10")]).splitlines()[0] == subject

from datetime import UTC, datetime, timedelta
from pathlib import Path

import pytest
from hypothesis import given
from hypothesis import strategies as st

from regreen.fleet.fleet import OwnerEntry, OwnerWatch, RepositoryEntry, Watch
from regreen.fleet.mode import Controls, mode_of
from regreen.fleet.notes import Note, read_note
from regreen.fleet.renames import carried_over, exclusions_followed, unmatched
from regreen.fleet.rewatch import WatchOrder, changes
from regreen.settings.layers import BRAKES
from regreen.settings.worker import Settings

HOUR = timedelta(hours=1)
PLAIN = Settings(cache_dir=Path("cache"), data_dir=Path("data"))
SOME_FLAGS = st.dictionaries(st.sampled_from(sorted(BRAKES)), st.booleans())


def owner(**fields):
    return OwnerWatch(owner="acme", **fields)


@given(st.tuples(*[SOME_FLAGS] * 5))
def test_a_brake_from_any_source_holds_and_is_traced_to_one_that_set_it(sources):
    given_flags, own, owners, table, fleet = sources
    controls = Controls(
        owner=OwnerEntry(watch=owner(flags=owners)),
        repository=RepositoryEntry(watch=Watch(every=HOUR, flags=own)),
        fleet_flags=fleet,
    )
    mode = mode_of("Acme/API", PLAIN.but(repos={"acme/api": table}), controls, given_flags)
    labels = ("command line", "watch acme/api`", "watch acme`", '[repos."acme/api"]', "running workers")
    for name, brake in BRAKES.items():
        setters = [label for label, flags in zip(labels, sources, strict=True) if flags.get(name) is brake]
        assert (getattr(mode.policy, name) is brake) == bool(setters)
        assert not setters or any(label in mode.source_of(name) for label in setters)


def test_tables_for_a_group_rank_between_the_defaults_and_a_repositorys_own():
    tables = {
        "acme/svc-pay": {"max_merges": 1, "dry_run": False},
        "acme/svc-*": {"max_merges": 2, "max_repairs": 2},
        "acme/*": {"max_merges": 3, "max_repairs": 1, "approve": True},
    }
    settings = PLAIN.but(defaults={"dry_run": True, "max_merges": 4}, repos=tables)
    pay, web, other = (mode_of(repo, settings, Controls(), {}) for repo in ("acme/svc-pay", "acme/svc-web", "b/svc-a"))
    assert [(each.policy.max_merges, each.may_write) for each in (pay, web, other)] == [
        (1, True),
        (2, False),
        (4, False),
    ]
    assert [pay.source_of(name) for name in ("max_repairs", "approve", "model")] == [
        'regreen.toml, [repos."acme/svc-*"]',
        'regreen.toml, [repos."acme/*"]',
        "the default",
    ]
    assert pay.tightened("max_merges = 0\nmax_repairs = 9").sources == pay.sources | {
        "max_merges": ".github/regreen.toml"
    }


def test_an_exclusion_holds_until_the_repository_is_watched_by_name():
    excluding = Controls(owner=OwnerEntry(watch=owner(exclude=("o*",))))
    by_name = excluding.but(repository=RepositoryEntry(watch=Watch(every=HOUR)))
    assert [mode_of("acme/old", PLAIN, each, {}).may_write for each in (excluding, by_name)] == [False, True]


@given(st.text("a [by],\n"), st.sampled_from(["sam@laptop", "uid 7@pod"]))
def test_a_note_keeps_who_when_and_why(reason, by):
    note = Note(reason=reason, by=by, at=datetime(2026, 3, 4, 5, 6, 7, tzinfo=UTC))
    assert read_note(str(note)) == note


def test_watching_again_keeps_brakes_drops_the_rest_and_says_so():
    flags = {"dry_run": True, "sandbox": False, "auto_merge": True, "max_attempts": 1, "review_wait": "PT2H"}
    before = owner(flags=flags, exclude=("old", "acme/x"), include=("svc-*",))
    order = WatchOrder(asked=owner(every=HOUR, exclude=("new",)), released=("sandbox",), no_exclude=("x", "typo"))
    after = order.watch_after(before)
    assert order.watch_after(after) == after
    assert changes(before, order.asked, after) == [
        "Changed --every from 15m to 1h.",
        "Added --exclude new.",
        "Dropped --no-sandbox.",
        "Dropped --automerge.",
        "Dropped --review-wait 2h.",
        "Dropped --exclude x.",
        "Kept --dry-run; --no-dry-run releases it.",
        "Kept --max-attempts 1; a new --max-attempts releases it.",
        "Kept --include svc-*; --no-include svc-* releases it.",
        "Kept --exclude old; --no-exclude old releases it.",
    ]
    assert order.idle_releases(before) == ["There is no --exclude typo to release. The watch has: old, acme/x."]


@pytest.mark.parametrize(
    ("watch", "redirects", "exclude"),
    [
        (owner(exclude=("old",)), {"acme/old": 1}, ("new",)),
        (owner(exclude=("*-docs",), excluded={1: "acme/api-docs"}), {}, ("*-docs", "new")),
        (owner(exclude=("other",), excluded={1: "acme/other"}), {}, ("other", "new")),
    ],
)
def test_an_exclusion_follows_a_rename(watch, redirects, exclude):
    names = {1: "acme/new", 2: "acme/other"}
    followed = exclusions_followed(watch, names, redirects)
    assert followed.exclude == exclude
    assert exclusions_followed(followed, names, redirects) == followed


def test_a_new_name_gets_the_pause_the_brakes_and_the_tables_of_the_old():
    was = RepositoryEntry(watch=Watch(every=HOUR, flags={"verify_all": True, "auto_merge": True}), pause="Audit")
    moved = carried_over("acme/svc-a", was, "acme/b", RepositoryEntry(watch=Watch(every=HOUR)), 7)
    mode = mode_of("acme/b", PLAIN.but(repos={"acme/svc-*": {"max_merges": 1}}), Controls(repository=moved), {})
    policy = mode.policy
    assert (mode.pause.reason, policy.verify_all, policy.auto_merge, policy.max_merges) == ("Audit", True, False, 1)


def test_a_table_must_fit_a_repository_of_its_owner():
    tables = ["acme/api", "acme/ap", "acme/a*", "acme/svc-*", "other/x"]
    assert unmatched(tables, "acme", {"acme/api"}) == ["acme/ap", "acme/svc-*"]

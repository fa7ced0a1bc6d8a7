from math import log2

import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from regreen.packages.interface import Lock
from regreen.packages.updates import Update
from regreen.remedy.culprits import MAX_RUNS, families, find_culprits, named_in
from regreen.remedy.reverting import versions_before, without_updates

seeded = settings(derandomize=True, max_examples=150, deadline=None)


def updates(*written):
    return [Update(**dict(zip(("name", "old", "new"), each.split(), strict=True))) for each in written]


def search(size, passes, named=()):
    runs = []
    return sorted(find_culprits(range(size), named, lambda kept: runs.append(kept) or passes(kept))), runs


@seeded
@given(st.integers(2, 200), st.data())
def test_one_culprit_takes_at_most_log2_n_plus_3_runs_whatever_the_failure_names(size, data):
    culprit, named = data.draw(st.integers(0, size - 1)), data.draw(st.sets(st.integers(0, size - 1)))
    found, runs = search(size, lambda kept: culprit not in kept, named)
    assert found == [culprit]
    assert len(runs) <= log2(size) + 3
    assert set(range(size)) - {culprit} in runs


def test_a_culprit_that_the_failure_names_takes_one_run():
    assert len(search(20, lambda kept: 7 not in kept, {7})[1]) == 1


@seeded
@given(st.sets(st.integers(0, 19), min_size=1, max_size=3), st.sets(st.integers(0, 19), max_size=3))
def test_several_culprits_are_all_found(culprits, named):
    assert search(20, culprits.isdisjoint, named)[0] == sorted(culprits)


@seeded
@given(st.permutations(range(10)), st.integers(2, 3))
def test_members_that_fail_only_when_parted_are_not_blamed(order, tied):
    culprit, together = order[0], set(order[1 : 1 + tied])
    found, _ = search(10, lambda kept: culprit not in kept and len(kept & together) in (0, tied))
    assert found == [culprit]


def test_a_member_that_cannot_move_without_the_culprit_is_blamed_with_it():
    assert search(8, lambda kept: 5 not in kept and (2 in kept) == (5 in kept))[0] == [2, 5]


def test_of_two_that_clash_the_named_one_is_blamed():
    assert search(8, lambda kept: not {1, 6} <= kept, {1})[0] == [1]


def test_none_is_blamed_for_a_failure_that_stays_without_them_all():
    found, runs = search(16, lambda kept: False)
    assert (found, len(runs)) == ([], 6)


@seeded
@given(st.integers(2, 60), st.randoms())
def test_whatever_the_runs_say_they_are_capped_and_the_rest_was_seen_to_pass(size, random):
    said = {}
    found, runs = search(size, lambda kept: said.setdefault(kept, random.random() < 0.4))
    assert len(runs) == len(set(runs)) <= MAX_RUNS
    assert not found or said[frozenset(range(size)).difference(found)]


def test_types_and_a_monorepos_packages_go_together():
    group = updates(
        *("react 18.2.0 19.0.0", "@types/react 18.0.1 19.0.2", "react-dom 18.2.0 19.0.0", "react-icons 4.0.0 5.0.0"),
        *("@babel/core 7.1.0 7.2.0", "@types/babel__core 7.0.0 7.0.1", "other 7.1.0 7.2.0"),
    )
    assert [[each.name for each in family] for family in families(group)] == [
        ["react", "@types/react", "react-dom"],
        ["react-icons"],
        ["@babel/core", "@types/babel__core"],
        ["other"],
    ]


def test_a_failure_names_a_package_by_its_module_and_not_by_part_of_a_word():
    members = families(updates("PyYAML 5 6", "tomli-w 1 2", "six 1 2", "idna 1 2"))
    named = named_in(members, "", "sixty: yaml.load failed in site-packages/tomli_w/a.py", "idna")
    assert [family[0].name for family in named] == ["PyYAML", "tomli-w"]


@pytest.mark.parametrize(
    ("path", "form"),
    [
        ("requirements.txt", "\ufeffPkg_A=={a}\r\npkg-b=={b}\r\n"),
        (
            "requirements.txt",
            "pkg-a=={a} \\\n    --hash=sha256:x{a}\n    # via x\npkg-b=={b} \\\n    --hash=sha256:{b}\n",
        ),
        ("pyproject.toml", '[project]\ndependencies = ["pkg-a>={a}", "pkg-b>={b}"]\n'),
        ("package.json", '{{"dependencies": {{"pkg-a": "^{a}", "pkg-b": "^{b}"}}}}'),
        ("Cargo.toml", '[dependencies]\npkg-a = {{ version = "{a}" }}\npkg-b = "{b}"\n'),
        ("pnpm-workspace.yaml", "catalog:\n  pkg-a: ^{a}\n  pkg-b: ^{b}\n"),
    ],
)
def test_a_member_is_taken_back_and_another_with_the_same_step_stays(path, form):
    a, b = updates("pkg-a 1.0.0 2.0.0", "pkg-b 1.0.0 2.0.0")
    base, text = form.format(a=a.old, b=b.old), form.format(a=a.new, b=b.new)
    assert without_updates(path, base, text, [a], [b]) == form.format(a=a.old, b=b.new)


@pytest.mark.parametrize(("old", "held"), [("4.1.2", "4.1.2"), ("^2.0.0", "2.4.2")])
def test_of_several_locked_copies_the_updates_own_is_put_back(old, held):
    entries = ("chalk", "2.4.2"), ("chalk", "4.1.2"), ("ms", "2.1.1")
    text = "".join(f'{name}@^{version}:\n  version "{version}"\n\n' for name, version in entries)
    assert versions_before(Lock("yarn.lock", ".", text), updates(f"chalk {old} 5.3.0")) == {"chalk": held}

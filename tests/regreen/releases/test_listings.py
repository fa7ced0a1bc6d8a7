"""Registries' pages, in the shapes that they really have."""

from datetime import UTC, datetime

import pytest
from hypothesis import given
from hypothesis import strategies as st
from packaging.version import Version

from regreen.packages.changes import PackageChange
from regreen.releases.arrivals import arrival_of
from regreen.releases.listings import (
    Listing,
    Release,
    from_github_releases,
    from_packument,
    from_simple_index,
    from_sparse_index,
)
from regreen.releases.order import position

MAY, JUNE = datetime(2026, 5, 1, tzinfo=UTC), datetime(2026, 6, 1, tzinfo=UTC)


def file(name, time=MAY, yanked=False):
    return {"filename": name, "yanked": yanked} | ({"upload-time": time.isoformat()} if time else {})


def arrival(found, old, new, ecosystem="node", **more):
    return arrival_of(PackageChange(name="oak", old=old, new=new, ecosystem=ecosystem, **more), found)


def listed(*versions, **more):
    return Listing(releases=tuple(Release(version=version, published=MAY, **more) for version in versions))


def test_a_python_release_is_as_old_as_its_last_file_and_yanked_when_all_are():
    files = [
        file("oak-2-tree-1.0.tar.gz"),
        file("oak_2_tree-1.0-1-py3-none-any.whl", JUNE, yanked=True),
        file("oak-2-tree-1.1.zip", yanked="Breaks\neverything."),
        file("oak-2-tree-1.2.tar.gz", time=None),
        file("oak-2-tree-1.2.win32-py2.6.exe"),
    ]
    assert from_simple_index({"versions": ["0.9", "1.0", "1.1", "1.2"], "files": files}).releases == (
        Release(version="1.0", published=JUNE),
        Release(version="1.1", published=MAY, withdrawn="yanked: Breaks everything"),
        Release(version="1.2"),
    )


def test_a_quarantined_project_has_no_sound_release():
    found = from_simple_index({"versions": ["1.0"], "files": [], "project-status": {"status": "quarantined"}})
    assert arrival(found, "", "1.0", "python").withdrawn == "quarantined"


@pytest.mark.parametrize(
    ("old", "new", "withdrawn"),
    [
        ("2.0.0", "2.0.1", "deprecated"),
        ("", "2.0.1", "deprecated"),
        ("1.0.0", "1.0.1", ""),
        ("", "1.0.1", ""),
        ("2.0.0", "2.0.2", "unpublished"),
        ("2.0.0", "2.0.3", "its registry does not list it"),
        ("7.0.0", "7.0.1", ""),
    ],
)
def test_what_counts_as_withdrawn_on_npm(old, new, withdrawn):
    versions = {version: {"deprecated": "No."} for version in ("1.0.0", "1.0.1", "2.0.1")} | {"2.0.0": {}}
    times = dict.fromkeys([*versions, "2.0.2", "created", "modified"], "2026-05-01T00:00:00.000Z")
    assert arrival(from_packument({"versions": versions, "time": times}), old, new).withdrawn == withdrawn


def test_a_crate_may_have_no_date():
    text = '{"vers":"1.0.0","yanked":true}\n{"vers":"1.0.1+zlib.3","yanked":false,"pubtime":"2026-05-01T00:00:00Z"}\n'
    assert from_sparse_index(text).releases == (
        Release(version="1.0.0", withdrawn="yanked"),
        Release(version="1.0.1+zlib.3", published=MAY),
    )


@pytest.mark.parametrize(
    ("old", "new", "version"),
    [
        ("^1.0.0", "^2.1.0", "2.1.0"),
        ("^2.0.0", "^2.1.0", "2.1.0"),
        (">=1 <2", ">=1 <3", "2.0.0"),
        ("1", "2", "2.0.0"),
        ("", "^2.0.0", "2.10.0"),
        ("^1.0.0", "^2.0.0-rc.1", "2.0.0-rc.1"),
    ],
)
def test_the_release_that_a_range_stands_for(old, new, version):
    found = listed("2.10.0", "1.0.0", "2.0.0-rc.1", "2.0.0", "2.1.0", "3.0.0")
    assert arrival(found, old, new).version == version


@pytest.mark.parametrize(
    ("new", "is_pinned", "is_immutable", "published"),
    [
        ("v11.1.0", False, False, MAY),
        ("v11", False, False, MAY),
        ("v11.1.0", True, True, MAY),
        ("v11.1.0", True, False, None),
        ("11bd71901bbe5b1630ceea73d27597364c9af683", True, True, None),
        ("v11.2.0", False, True, None),
    ],
)
def test_a_tag_that_can_move_does_not_date_a_pinned_commit(new, is_pinned, is_immutable, published):
    usual = {"published_at": MAY.isoformat(), "draft": False, "immutable": is_immutable}
    found = from_github_releases([usual | {"tag_name": tag} for tag in ("v10.0.0", "v11.1.0")])
    seen = arrival(found, "v10.0.0", new, "actions", digest="a" * 40 * is_pinned)
    assert (seen.published, seen.withdrawn) == (published, "")


PYTHON_VERSIONS = st.from_regex(r"[0-3](\.[0-3]){0,2}(\.dev[12]|(a|b|rc)[12]|\.post[12])?", fullmatch=True)


@given(PYTHON_VERSIONS, PYTHON_VERSIONS)
def test_the_order_agrees_with_pythons(one, other):
    assert (position(one) < position(other)) == (Version(one) < Version(other))
    assert (position(one) == position(other)) == (Version(one) == Version(other))


@given(st.text(max_size=20) | st.from_regex(r"[<>=^~v ]{0,2}[0-9x*.]{0,8}[a-z0-9+!|, -]{0,6}", fullmatch=True))
def test_nothing_that_a_manifest_can_say_raises(written):
    assert arrival(listed("0.0.0", "1.0.0"), written, written).name == "oak"

"""Bun's lock file and its test runner's output."""

from regreen.packages.ecosystems import lock_format, locked_in
from regreen.verification.reports import read_log

LOCK = """\
{
  "packages": {
    "@types/ms": ["@types/ms@0.7.31", "", {}, "sha512-a"],
    "a": ["a@workspace:w/a"],
    "debug/ms": ["ms@2.0.0", "", {}, "sha512-b"],
    "ms": ["ms@2.1.3", "", {}, "sha512-c"],
  }
}
"""
LOG = """\
::group::a.test.js:
(pass) g > one [0.06ms]
(fail) g > two [0.31ms]
(todo) three
::endgroup::
b.test.js:
# Unhandled error between tests
1 tests failed:
(fail) g > two [0.31ms]
"""


def from_registry(url, version="2.1.3"):
    return LOCK.replace('2.1.3", ""', f'{version}", "{url}/ms/-/ms-{version}.tgz"')


def test_the_projects_own_copy_comes_first():
    assert locked_in("web/bun.lock", LOCK) == {"@types/ms": ["0.7.31"], "ms": ["2.1.3", "2.0.0"]}


def test_the_workers_mirror_is_taken_out_and_the_projects_registry_kept():
    without_mirror = lock_format("bun.lock").without_mirror
    assert without_mirror(LOCK, from_registry("https://mirror.example/npm")) == LOCK
    before, after = (from_registry("https://own.example", version) for version in ("2.1.3", "3.0.0"))
    assert without_mirror(before, after) == after


def test_each_test_is_listed_once_under_its_file():
    assert read_log(LOG) == [
        ("a.test.js::g::one", "passed"),
        ("a.test.js::g::two", "failed"),
        ("a.test.js::three", "skipped"),
        ("b.test.js", "failed"),
    ]

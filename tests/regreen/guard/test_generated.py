"""Which of the files that a run rewrote join a fix."""

import pytest

from regreen.guard.changes import LINK_MODE, FileChange
from regreen.guard.generated import generated_among, inspect_generated

BUNDLE = FileChange("dist/index.js", "old", "/* eslint-disable */ new")


def paths(*changes):
    return [change.path for change in generated_among(changes)]


def test_a_new_file_counts_only_beside_one_that_the_repository_keeps():
    new = [FileChange(path, None, "text") for path in ("dist/chunks/2.js", "report.txt", "out/log.txt")]
    assert paths(BUNDLE, FileChange("NOTICES.md", "a", "b"), *new) == [
        "dist/index.js",
        "NOTICES.md",
        "dist/chunks/2.js",
    ]
    assert paths(*new) == []


def test_a_build_that_only_deleted_has_generated_nothing():
    assert paths(FileChange("dist/index.js", "old", None)) == []


@pytest.mark.parametrize(
    "path",
    [".github/workflows/ci.yml", ".github/dist/a.js", "tests/a.snap", "package.json", "uv.lock", "jest.config.js"],
)
def test_what_decides_the_checks_is_never_generated(path):
    assert paths(FileChange(path, "old", "new")) == []


def test_nor_is_a_link():
    assert paths(FileChange("dist/index.js", "old", "other.js", new_mode=LINK_MODE)) == []


def test_a_bundle_is_a_concern_and_rewritten_source_is_still_read():
    findings = inspect_generated([BUNDLE], [], [])
    assert (findings.violations, "dist/index.js" in findings.concerns[0]) == ((), True)
    assert inspect_generated([FileChange("src/app.js", "a()", "// @ts-ignore\na()")], [], []).violations

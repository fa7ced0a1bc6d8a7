"""Texts in the forms that the two bots write, with made-up packages."""

import pytest
from hypothesis import given
from hypothesis import strategies as st

from regreen.packages.updates import MAX_TEXT_CHARS, Update, budget_key, read_announcement
from regreen.triage.sizes import Size, size_of


def read(title="", body="", message=""):
    announced = read_announcement(title, body, [message])
    return [f"{update} {size_of(update)}" for update in announced.updates] + ["…"] * (not announced.is_complete)


def trailer(*entries):
    return "\n\n---\nupdated-dependencies:\n" + "".join(f"- dependency-name: {each}\n" for each in entries) + "...\n"


def labelled(name, kind, version=""):
    version = version and f"\n  dependency-version: {version}"
    return f"{name}{version}\n  dependency-type: direct:production\n  update-type: version-update:semver-{kind}"


@pytest.mark.parametrize(
    ("title", "expected"),
    [
        ("Bump oak from 1.2.3 to 1.2.4", ["oak 1.2.3 → 1.2.4 patch"]),
        ("⬆ chore(deps-dev): bump @acme/oak from 1.2 to 1.10 in /web", ["@acme/oak 1.2 → 1.10 minor"]),
        ("Bump oak from 1.0 to 2.0 in the trees group across 1 directory", ["oak 1.0 → 2.0 major"]),
        ("Update oak requirement from ~> 3.4.0 to ~> 3.5.2", ["oak ~> 3.4.0 → ~> 3.5.2 minor"]),
        ("Update oak requirement from >=1.0,<2.0 to >=1.0,<3.0", ["oak >=1.0,<2.0 → >=1.0,<3.0 major"]),
        ("Bump oak from `1f2e3d4` to `5a6b7c8` in /image", ["oak 1f2e3d4 → 5a6b7c8 unknown"]),
        ("Bump oak, elm and ash", ["oak ? → ? unknown", "elm ? → ? unknown", "ash ? → ? unknown"]),
        ("Bump the trees group with 3 updates", ["…"]),
        ("fix(deps): update dependency oak to v6 [SECURITY]", ["oak ? → v6 unknown"]),
        ("Update acme/oak action to v7", ["acme/oak ? → v7 unknown"]),
        ("Update oak docker tag to v1.2", ["oak ? → v1.2 unknown"]),
        ("Update oak monorepo to v19", ["…"]),
        ("Lock file maintenance", ["…"]),
    ],
)
def test_titles(title, expected):
    assert read(title) == expected


GROUP = """Bump the trees group across 1 directory with 2 updates

Bumps the trees group with 2 updates in the / directory: [oak](https://example.com/oak) and elm.

Updates `oak` from 1.2.3 to 1.3.0
- [Commits](https://example.com/oak/compare/v1.2.3...v1.3.0)

Updates `elm` from 4.0.0 to 5.0.0"""
NOTES = "<details>\n<summary>Commits</summary>\n<details>x</details>Bump ivy from 1.0 to 9.0\n</details>"


@pytest.mark.parametrize(
    ("message", "expected"),
    [
        (GROUP + trailer(labelled("oak", "minor"), "elm"), ["oak 1.2.3 → 1.3.0 minor", "elm 4.0.0 → 5.0.0 major"]),
        ("Bump oak" + trailer(labelled("oak", "patch", "'1.10'")), ["oak ? → 1.10 patch"]),
        ("Bump oak" + trailer(labelled("oak", "minor", "0.4.0")), ["oak ? → 0.4.0 major"]),
        ("Bump oak" + trailer('"@acme/oak"'), ["@acme/oak ? → ? unknown"]),
        ("Bump oak" + trailer(labelled("oak", "patch"), labelled("oak", "major")), ["oak ? → ? major"]),
        ("Bumps oak from 1.0.0 to 1.0.1." + trailer(labelled("oak", "major")), ["oak 1.0.0 → 1.0.1 major"]),
        ("Bumps oak from 1.1 to 1.3." + trailer(labelled("oak", "minor", "1.2")), ["oak 1.1 → 1.3 minor"]),
        (
            "Bumps oak from `1f2e3d4` to `5a6b7c8`." + trailer(labelled("oak", "patch")),
            ["oak 1f2e3d4 → 5a6b7c8 unknown"],
        ),
        (f"Bumps\n[oak](https://example.com)\nfrom 1.0 to 1.1.\n{NOTES}", ["oak 1.0 → 1.1 minor"]),
        ("| Package | From | To |\n| --- | --- | --- |\n| oak | `1.0` | `2.0` |", ["oak 1.0 → 2.0 major"]),
    ],
)
def test_dependabots_messages(message, expected):
    assert read(message=message) == expected


HOSTED = """This PR contains the following updates:

| Package | Change | [Age](https://example.com/help) |
|---|---|---|
| [@&#8203;acme/oak](https://example.com) ([source](https://example.com/s)) | [`^1.2.0` → `^1.3.0`](https://example.com/d) | ![age](https://example.com/a) |
| elm | [`2.0.0` -> `2.0.1`](https://example.com/d) | ![age](https://example.com/a) |

---

### Release Notes

| Package | Change |
|---|---|
| ivy | `1.0` → `9.0` |
"""  # noqa: E501
TYPED = "| Package | Type | Update | Change |\n|---|---|---|---|\n"


@pytest.mark.parametrize(
    "saved",
    [str, lambda text: "\ufeff" + text.replace("\n", "  \r\n"), lambda text: text.replace(") |", ")\n|")],
    ids=["clean", "from-windows", "wrapped-by-a-squash"],
)
def test_renovates_table_counts_and_its_release_notes_do_not(saved):
    assert read("Update trees", saved(HOSTED)) == ["@acme/oak ^1.2.0 → ^1.3.0 minor", "elm 2.0.0 → 2.0.1 patch"]


@pytest.mark.parametrize(
    ("rows", "expected"),
    [
        ("| oak | action | major | `v1.0` → `v1.1` |", ["oak v1.0 → v1.1 major"]),
        ("| oak | dependencies | pin | `^1.0.0` → `1.0.0` |", ["oak ^1.0.0 → 1.0.0 unknown"]),
        ("| oak | peer | major | `^1 \\|\\| ^2` → `^1 \\|\\| ^3` |", ["oak ^1 || ^2 → ^1 || ^3 major"]),
        (
            "| oak | x | patch | `1.0.0` → `1.0.1` |\n|  |  | lockFileMaintenance | All |",
            ["oak 1.0.0 → 1.0.1 patch", "…"],
        ),
        ("| oak | x | patch | `1.0.0` → `1.0.1` |\n| elm | x | maj", ["oak 1.0.0 → 1.0.1 patch", "…"]),
    ],
)
def test_renovates_rows(rows, expected):
    assert read(body=TYPED + rows) == expected


def test_sources_that_disagree_are_all_kept():
    assert read("Bump oak from 1.0 to 1.1", message="Bumps oak from 1.0 to 2.0.") == [
        "oak 1.0 → 2.0 major",
        "oak 1.0 → 1.1 minor",
    ]


def test_a_text_past_the_limit_may_hide_an_update():
    assert read("Bump oak from 1.0 to 1.1", message="x " * MAX_TEXT_CHARS)[-1] == "…"


PIECES = ["|", "\n", "\n\n", "|---|", "Package", "Change", "→", "`", "Bump ", " from ", " to ", "1.0", "<details>", "x"]
SCRAPS = st.lists(st.sampled_from(PIECES) | st.text(max_size=3), max_size=40).map("".join)


@given(SCRAPS, SCRAPS)
def test_no_body_can_hide_the_update_that_the_commit_names(title, body):
    updates = read_announcement(title, body, ["Bumps oak from 1.0 to 2.0."]).updates
    assert max(map(size_of, updates)) >= Size.MAJOR


def test_a_budget_belongs_to_the_target_versions():
    oak, elm = Update(name="oak", old="1", new="2"), Update(name="elm", old="3", new="4")
    assert budget_key([oak, elm]) == budget_key([elm, oak.but(name="Oak", old="1.5")])
    assert budget_key([oak]) != budget_key([oak.but(new="2.1")])

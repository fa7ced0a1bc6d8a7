import pytest
from hypothesis import given
from hypothesis import strategies as st

from regreen.brief.changelog import holds_notes, notes_in_description, passages
from regreen.brief.evidence import Document
from regreen.brief.notes import MAX_PASSAGES, Topic, lookup, select
from regreen.packages.updates import Update

UPDATE = Update(name="paint", old="1.4.0", new="2.0.0")
ENTRIES = {
    "2.1.0": ["`mix_colours` is back."],
    "2.0.0": ["Removed `mix_colours`; use `blend`.", "Faster start.", "Docs: mention `mix_colours`."],
    "1.4.0": ["Removed a crash in `mix_colours`."],
}
FORMS = {
    "markdown": ("## [{}] - 2026-01-05\n\n", "- {}\n"),
    "rst": ("Version {}\n-------------\n\n", "*   {}\n\n"),
    "plain": ("paint {}\n\n", "{}\n\n"),
    "dependabot": ("<h2>v{}</h2>\n", "<ul>\n<li>{}</li>\n</ul>\n"),
}


def chosen(document, *topic):
    return [str(passage) for passage in select(passages([document], UPDATE), [Topic(*topic or ["mix_colours"])])]


@pytest.mark.parametrize("form", FORMS)
def test_only_passages_about_the_names_and_within_the_update_are_chosen(form):
    heading, item = FORMS[form]
    text = "".join(heading.format(release) + "".join(map(item.format, items)) for release, items in ENTRIES.items())

    (passage,) = chosen(notes_in_description(text) if form == "dependabot" else Document("CHANGES", text))

    assert passage.startswith("[2.0.0]")
    assert passage.endswith("Removed `mix_colours`; use `blend`.")


def test_an_earlier_deprecation_counts_since_it_names_the_replacement():
    text = "## 2.0.0\n\n- Removed deprecated code.\n\n## 1.2.0\n\n- Deprecated `mix_colours`; use `blend`.\n"

    assert chosen(Document("CHANGES.md", text)) == ["[1.2.0] - Deprecated `mix_colours`; use `blend`."]


def test_a_common_word_counts_only_where_it_is_that_name():
    entries = ["The app is now faster.", "Removed `wrap_app`.", "Fix `app` in logs.", "Removed the `app` argument."]
    document = Document("CHANGES.md", "## 2.0.0\n\n" + "".join(f"- {entry}\n" for entry in entries))

    assert chosen(document, "app", "Client") == ["[2.0.0] - Removed the `app` argument."]
    found = [passage.text[2:] for passage in lookup(passages([document], UPDATE), ["app"])]
    assert found[0] == entries[3]
    assert entries[1] not in found


def test_a_note_keeps_its_table_cut_to_the_rows_that_matter():
    rows = "".join(f"| `old_name_{at}` | `new_name_{at}` |\n" for at in range(60))
    text = f"## 2.0.0\n\nThese were removed.\n\n| Old | New |\n{rows}| `mix_colours` | `blend` |\n"

    assert chosen(Document("CHANGES.md", text)) == ["[2.0.0] These were removed.\n| `mix_colours` | `blend` |"]


def test_a_bot_s_list_of_commits_is_left_out():
    body = "<details>\n<summary>Commits</summary>\n<ul><li>Remove mix_colours</li></ul></details>"

    assert chosen(notes_in_description(body)) == []


def test_a_migration_guide_counts_without_a_release():
    assert chosen(Document("docs/migration.md", "# Colours\n\nReplace `mix_colours` with `blend`.\n"))


@pytest.mark.parametrize(
    ("path", "expected"),
    [
        ("CHANGES.rst", True),
        ("docs/whatsnew/v2.0.0.rst", True),
        ("docs/whatsnew/v1.0.rst", False),
        ("history.py", False),
    ],
)
def test_which_files_hold_notes(path, expected):
    assert holds_notes(path, UPDATE) is expected


@given(st.lists(st.sampled_from(["## 2.0.0", "\n", "- ", "```", "====", "**", "<li>", " mix_colours "]) | st.text()))
def test_any_text_gives_a_bounded_choice_of_passages_that_hold_the_name(pieces):
    found = chosen(notes_in_description("".join(pieces)))

    assert len(found) <= MAX_PASSAGES
    assert all("mix_colours" in passage for passage in found)

"""Outside text stays text, on a terminal, on GitHub and before the model."""

import re
import unicodedata

from hypothesis import given
from hypothesis import strategies as st
from markdown_it import MarkdownIt

from regreen.brief.quoting import TAG, quote
from regreen.text.markdown import block, inline
from regreen.text.terminal import printable

MARKUP = [*"\n\r\t `*_~[]()<>|#!\\&-+=.:/@1a", "```", "    ", "<!--", "-->", "<img src=x>", "https://a.example", "&lt;"]
TRIGGERS = ["@dependabot merge", "@octocat", "/approve", "#12", "GH-12", "www.a.example", f"</{TAG}>", "</", TAG]
CONTROLS = ["\x1b", "\x1b[2J", "\x1b]52;c;aGk=\x07", "\x9b", "\u202e", "\u200b", "\0", "\ud800"]
hostile = st.lists(st.sampled_from(MARKUP + TRIGGERS + CONTROLS) | st.text(max_size=3), max_size=12).map("".join)
GITHUB = MarkdownIt("commonmark").enable(["table", "strikethrough"])


@given(hostile)
def test_printable_text_holds_no_control_character(text):
    shown = printable(text)

    assert not [character for character in shown if unicodedata.category(character) == "Cc" and character not in "\n\t"]
    assert "\u202e" not in shown
    assert printable(shown).encode() == shown.encode()


def test_colours_titles_and_links_go_and_their_words_stay():
    assert printable("\x1b[1;31mred\x1b[0m \x1b]8;;https://a.example\x1b\\link\x1b]8;;\x1b\\\n") == "red link\n"


@given(hostile)
def test_inline_text_renders_as_its_own_words_and_nothing_else(text):
    words = " ".join(printable(text).split())
    tokens = GITHUB.parse(inline(text))

    assert [token.type for token in tokens] == ["paragraph_open", "inline", "paragraph_close"] * bool(words)
    children = tokens[1].children if words else []
    assert {child.type for child in children} <= {"text"}
    assert "".join(child.content for child in children).replace("\u2060", "") == words.replace("\u2060", "")


@given(hostile)
def test_inline_text_mentions_links_and_commands_nothing(text):
    assert not re.search(r"@\w|#\d|\bGH-\d|://|\bwww\.|^/\w|<", inline(text))


@given(hostile)
def test_a_block_cannot_be_left(text):
    tokens = GITHUB.parse(f"{block(text)}\n\nafter")

    assert [token.type for token in tokens] == ["fence", "paragraph_open", "inline", "paragraph_close"]
    assert not re.search(r"(?m)<!--|(?<![\w/])@dependabot merge|^/\w", block(text))


@given(hostile)
def test_quoted_text_cannot_close_its_tag(text):
    assert re.findall(rf"<[\s/]*{TAG}", quote(text)) == [f"<{TAG}", f"</{TAG}"]


def test_a_long_list_number_does_not_open_a_list():
    assert GITHUB.parse(inline("2024. A year"))[0].type == "paragraph_open"

import pytest
from hypothesis import given
from hypothesis import strategies as st

from regreen.text.editing import as_shown, replace, rewrite
from regreen.values import UserError

BOM = "\ufeff".encode()
LINES = st.lists(st.sampled_from([b"a = 1", b"", b"  b", "é".encode(), b"caf\xe9", b"\x0c", b"x\ry"]), max_size=12)
ENDINGS = st.sampled_from([b"\n", b"\r\n"])


@st.composite
def files(draw):
    body = b"".join(line + draw(ENDINGS) for line in draw(LINES))
    return draw(st.sampled_from([b"", BOM])) + body + draw(st.sampled_from([b"", b"last"]))


@pytest.mark.parametrize(
    ("before", "after"),
    [
        (b"a\nold\nz\n", b"a\nnew\nnewer\nz\n"),
        (b"a\r\nold\r\nz\r\n", b"a\r\nnew\r\nnewer\r\nz\r\n"),
        (b"a\r\nb\nold\nz\r\n", b"a\r\nb\nnew\nnewer\nz\r\n"),
        (b"a\r\nb\r\nc\r\nd\nold\n", b"a\r\nb\r\nc\r\nd\nnew\nnewer\n"),
        (BOM + b"old\r\nz", BOM + b"new\r\nnewer\r\nz"),
        (b"# caf\xe9\nold", b"# caf\xe9\nnew\nnewer"),
    ],
)
def test_an_edit_keeps_line_endings_the_mark_and_the_encoding(before, after):
    assert replace(before, "old", "new\nnewer") == after


def test_an_edit_on_a_line_that_is_not_utf8_keeps_the_rest_of_the_line():
    assert replace(b"old()  # caf\xe9\n", "old", "new") == b"new()  # caf\xe9\n"


def test_old_text_may_span_lines_with_either_ending():
    assert replace(b"a\r\nb\r\n", "a\nb", "c") == replace(b"a\r\nb\r\n", "a\r\nb", "c") == b"c\r\n"


def test_several_occurrences_need_everywhere():
    with pytest.raises(UserError, match="occurs 2 times"):
        replace(b"x x", "x", "y")
    assert replace(b"x x", "x", "y", everywhere=True) == b"y y"


def test_a_miss_shows_the_likely_place():
    with pytest.raises(UserError, match=r"From line 2 it reads:\n\tcall\(\n\t\t1\)"):
        replace(b"def f():\n\tcall(\n\t\t1)\n", "    call(\n        1)", "")


@pytest.mark.parametrize(
    ("content", "old", "new", "cause"),
    [
        (b"a", "", "b", "must be text from the file"),
        (b"a", "a", "a", "must differ"),
        ("a".encode("utf-16"), "a", "b", "UTF-16"),
        (b"caf\xe9 a", " a", " ü", "not UTF-8"),
    ],
)
def test_an_edit_that_cannot_be_made_says_why(content, old, new, cause):
    with pytest.raises(UserError, match=cause):
        replace(content, old, new)


@given(files())
def test_writing_back_what_was_shown_changes_no_byte(content):
    assert rewrite(content, as_shown(content)) == content


@given(files(), files(), ENDINGS)
def test_an_edit_changes_only_the_bytes_that_it_names(before, after, ending):
    after = after.removeprefix(BOM)

    assert replace(before + b"OLD" + ending + after, "OLD", "NEW") == before + b"NEW" + ending + after


@given(files(), st.text(alphabet="ab \n", max_size=30))
def test_what_is_written_is_what_is_shown_afterwards(content, wanted):
    assert as_shown(rewrite(content, wanted)) == wanted

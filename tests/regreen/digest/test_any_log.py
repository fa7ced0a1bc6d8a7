"""What holds whatever printed the log."""

import gzip
import io
import json
import tracemalloc

import pytest
from hypothesis import given
from hypothesis import strategies as st

from commands.digest import print_digest
from regreen.digest.cleaning import LONGEST_LINE, lines_of
from regreen.digest.log import LIMIT, digest, digest_text
from regreen.values import UserError
from tests.regreen.digest.test_tools import LOGS, chatter, job, step

TOKEN = "ghp_" + "a1B2" * 9
LOG = job((LOGS / "jest.txt").read_text().splitlines())


def of_bytes(content):
    return digest(lines_of(io.BufferedReader(io.BytesIO(content))))


def test_short_output_is_only_cleaned():
    assert digest_text("2026-01-05T10:00:00Z \x1b[31mone\x1b[0m\n^[[1mtwo^[[0m\n") == "one\ntwo"


def test_repeats_are_folded_and_counted():
    text = digest_text(job(["TypeError: the same again"] * 500))

    assert text.count("the same again") <= 6
    assert "TypeError: the same again [x500]" in text


def test_a_rare_error_is_not_crowded_out_by_a_common_one():
    names = [line.split()[-1] for line in chatter(1, 2_000)]
    common = [f"src/{name}.py:3: error: Module has no attribute '{name}'" for name in names]

    text = digest_text(job([*common[:1_000], "src/odd.py:7: error: Too many arguments", *common[1_000:]]))

    assert "src/odd.py:7: error: Too many arguments" in text


def test_a_step_that_only_passes_on_a_failure_brings_the_end_of_the_step_before():
    lines = [*step("./deploy || touch broken", [*chatter(1, 900), "the quota is spent"]), *step("test ! -e broken", [])]

    assert "the quota is spent" in digest_text("\n".join([*lines, "##[error]Process completed with exit code 1."]))


def test_secrets_are_gone_even_from_a_line_that_is_cut():
    key = [
        "-----BEGIN RSA PRIVATE KEY-----",
        *["MIIEvQIBADANBgkqhkiG9w0BAQEFAASC"] * 3,
        "-----END RSA PRIVATE KEY-----",
    ]
    cut = [f"Error: {'x' * width} {TOKEN} {'y' * 5_000}" for width in range(340, 380, 10)]

    text = digest_text(job([f"Error: bad token {TOKEN}", *key, *cut]))

    assert "Error: bad token ***" in text
    assert "ghp_" not in text
    assert "MIIEvQ" not in text


@pytest.mark.parametrize(
    "content",
    [LOG.encode("utf-8-sig"), LOG.replace("\n", "\r\n").encode(), LOG.encode("utf-16"), LOG.rstrip("\n").encode()],
    ids=["bom", "crlf", "utf-16", "unended"],
)
def test_how_a_log_was_saved_changes_nothing(content):
    assert of_bytes(content) == of_bytes(LOG.encode())


def test_both_ends_of_a_huge_line_are_kept():
    text = of_bytes(b"Error: it starts " + b"x " * 5 * LONGEST_LINE + b"and ends\nthe next line\n")

    assert all(words in text for words in ("Error: it starts", "and ends", "the next line"))


def test_memory_does_not_grow_with_the_log():
    def peak(lines):
        tracemalloc.start()
        digest(f"Error: case {number} broke\n  at run (a.js:{number}:1)" for number in range(lines))
        return tracemalloc.get_traced_memory()[1], tracemalloc.stop()

    peak(100)  # the first run also fills caches
    assert peak(8_000)[0] < 1.5 * peak(2_000)[0]


FRAGMENTS = ["##[group]Run a", "shell: x", "##[endgroup]", "##[error]", "E   ", "FAILED ", "Error: ", "a.py:1: ", "\n"]
logs = st.lists(st.sampled_from([*FRAGMENTS, "\r", "\x1b[", f" {TOKEN} "]) | st.text(max_size=40), max_size=80)


@given(logs.map("".join), st.integers(0, 600))
def test_any_text_gives_a_printable_digest_within_its_limit(log, limit):
    text = digest_text(log, limit)

    assert len(text) <= limit
    assert not {"\x1b", "\r", "\0"} & set(text)
    assert TOKEN not in text


@given(st.binary(max_size=300), st.integers(1, 60))
def test_any_bytes_give_a_digest(content, repeats):
    assert len(of_bytes(content * repeats).encode().decode()) <= LIMIT


def test_the_command_prints_no_more_than_the_limit(tmp_path, capsys):
    (log := tmp_path / "job.log").write_text(LOG)

    print_digest(str(log), as_json=False)
    plain = capsys.readouterr().out
    print_digest(str(log), as_json=True)

    assert len(plain) <= LIMIT
    assert json.loads(capsys.readouterr().out)["digest"] + "\n" == plain


def test_the_command_says_what_is_wrong_with_its_file(tmp_path):
    (archive := tmp_path / "job.log.gz").write_bytes(gzip.compress(b"text"))

    for path, words in ((archive, "Unpack it"), (tmp_path / "absent", "No such file"), (tmp_path, "directory")):
        with pytest.raises(UserError, match=words):
            print_digest(str(path), as_json=False)

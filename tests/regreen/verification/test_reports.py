"""What runners report, and how a run is judged by it."""

import json
from hashlib import sha256

import pytest
from hypothesis import given
from hypothesis import strategies as st

from regreen.guard.findings import Findings
from regreen.packages.results import Result, Status
from regreen.packages.updates import Update
from regreen.records.messages import Baseline
from regreen.verification.baseline import baseline_from
from regreen.verification.census import MAX_PACKED_CHARS, Census
from regreen.verification.proof import InstalledVersion, judge_tampering, judge_tests, judge_versions
from regreen.verification.reports import CheckRun, read_json, read_junit, read_log

ONE_OF_EACH = ["passed", "failed", "skipped"]


@pytest.mark.parametrize(
    ("log", "ids"),
    [
        (
            "--- PASS: TestA (0.00s)\n--- FAIL: TestB/x (0.01s)\n--- SKIP: TestC (0.00s)\nFAIL\tapp/db\t0.1s\n",
            ["app/db::TestA", "app/db::TestB[x]", "app/db::TestC"],
        ),
        (
            "test a::b ... \x1b[32mok\x1b[0m\ntest src/lib.rs - f (line 3) ... FAILED\ntest c ... ignored, slow\n",
            ["a::b", "src/lib.rs - f", "c"],
        ),
        ("TAP version 13\r\nok 1 - a\r\nnot ok 2 - b # time=3ms\r\nok 3 - c # SKIP\r\n1..3\r\n", ["a", "b", "c"]),
        ("✔ a (1.2ms)\n✖ b (3ms)\n﹣ c (0ms) # SKIP\n\u2139 tests 3\n✖ failing tests:\n✖ b (3ms)\n", ["a", "b", "c"]),
    ],
    ids=["go", "cargo", "TAP", "node"],
)
def test_logs(log, ids):
    assert read_log(log) == list(zip(ids, ONE_OF_EACH, strict=True))


def test_a_tap_stream_that_stops_early_has_failed():
    assert read_log("1..2\nok 1 - a\n")[-1].status is Status.FAILED


def test_another_tools_check_marks_are_no_tests():
    assert read_log("✔ Compiled successfully\n") == []


def test_junit():
    cases = "".join(f'<testcase classname="A" name="b">{mark}</testcase>' for mark in ("", "<error/>", "<skipped/>"))
    assert read_junit(f"<testsuite>{cases}</testsuite>".encode()) == [("A::b", status) for status in ONE_OF_EACH]
    assert read_junit(f'<!DOCTYPE a [<!ENTITY e "">]><testsuite>{cases}</testsuite>'.encode()) == []


def test_a_jest_file_that_does_not_load_has_failed():
    report = {"testResults": [{"name": "a.test.js", "status": "failed", "assertionResults": []}]}
    assert read_json(json.dumps(report).encode()).results() == [("a.test.js", "failed")]


@given(st.binary(max_size=200))
def test_noise_lists_no_test(noise):
    assert read_json(noise).results() == read_junit(noise) == read_log(noise.hex(" ")) == []


test_ids = st.lists(st.text("ab1.:[] ", max_size=12), max_size=20)


@given(test_ids, test_ids)
def test_a_packed_census_misses_exactly_the_tests_that_went(kept, lost):
    assert Census.unpack(Census.of(kept + lost).pack()).missing_from(kept) == Census.of(lost).counts


def test_a_huge_suite_fits_in_history_and_still_shows_one_lost_test():
    ids = [f"t.py::test_x{sha256(str(number).encode()).hexdigest()}" for number in range(5_000)]
    packed = Census.of(ids).pack()
    assert len(packed) <= MAX_PACKED_CHARS
    assert [Census.unpack(packed).missing_from(rest).total() for rest in (ids, ids[1:])] == [0, 1]


def run(**ids):
    tests = tuple(Result(name, Status(status)) for status, names in ids.items() for name in names.split())
    return CheckRun(ok=True, tests=tests)


BASE = run(passed="t::a t::b[1] t::b[2]", skipped="t::c")


def judged(patched, update=None, retired=(), edits_tests=False):
    findings = Findings(retired_tests=frozenset(retired))
    verdict = judge_tests(baseline_from(BASE, update), patched, findings, edits_tests=edits_tests)
    return "concern" if verdict.passed and verdict.concerns else "passes" if verdict.passed else "rejected"


@pytest.mark.parametrize(
    ("patched", "options", "fate"),
    [
        (run(passed="t::b[2] t::b[1] t::a t::new"), {}, "passes"),
        (run(passed="t::a t::b[x] t::b[y]"), {}, "passes"),
        (run(passed="t::renamed t::b[1] t::b[2]"), {}, "rejected"),
        (run(passed="t::b[1] t::b[2]"), {"retired": ["a"]}, "passes"),
        (run(passed="t::b[1] t::b[2]", skipped="t::a"), {}, "rejected"),
        (run(passed="t::b[1] t::b[2]", skipped="t::a"), {"update": run(skipped="t::a")}, "concern"),
        (run(passed="t::a t::b[1]"), {}, "concern"),
        (run(passed="t::a t::b[1]"), {"edits_tests": True}, "rejected"),
        (run(passed="t::a t::b[1] t::b[2]", failed="t::c"), {}, "rejected"),
        (run(), {}, "rejected"),
    ],
)
def test_tests_are_compared_by_identity_though_the_checks_exit_with_0(patched, options, fate):
    assert judged(patched, **options) == fate


def test_only_what_the_patch_brings_about_is_tampering():
    altering = CheckRun(ok=True, altered=("test_a.py",))
    assert not judge_tampering(Baseline(), altering, patched=()).passed
    assert judge_tampering(baseline_from(altering, None), altering, patched=()).model_dump(exclude_defaults=True) == {}
    assert judge_tampering(Baseline(), altering, patched=["test_a.py"]).concerns


@pytest.mark.parametrize(
    ("new", "seen", "violation", "concern"),
    [
        ("2.0", InstalledVersion(("2.0.0",), "same"), "", ""),
        (">=1,<3", InstalledVersion(("2.0.0",), "same"), "", ""),
        (">=1,<3", InstalledVersion(("1.9",)), "undoes the update", ""),
        ("2.0.0", None, "no longer installed", ""),
        ("2.0.0", InstalledVersion(("1.9", "2.0.0")), "undoes the update", ""),
        ("2.0.0", InstalledVersion(("2.0.0",), "other"), "was altered", ""),
        ("2.0.0", InstalledVersion(("2.0.0",), "same", shadow="lib.py"), "import lib.py in place", ""),
        ("2.0.0", InstalledVersion(("2.0.1",)), "", "2.0.1 is installed in place of 2.0.0"),
        ("3.0.0", InstalledVersion(("2.0.0",), "same"), "", "does not prove"),
    ],
)
def test_the_new_version_must_be_the_one_installed(new, seen, violation, concern):
    baseline = Baseline(versions={"lib": "2.0.0"}, fingerprints={"lib": "same"})
    verdict = judge_versions([Update(name="lib", old="1.9", new=new)], baseline, {"lib": seen} if seen else {})
    for expected, found in ((violation, verdict.violations), (concern, verdict.concerns)):
        assert [expected in text for text in found] == ([True] if expected else [])

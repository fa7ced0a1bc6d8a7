"""What must survive of each tool's output, in a job that is far too long to be shown whole.

The logs are real output of small broken projects, with passing tests thinned out. Those named `written-` were written
by a model after the tool's format. The signals are model-labelled.
"""

import random
from pathlib import Path

import pytest

from regreen.digest.log import LIMIT, digest_text

LOGS = Path(__file__).with_name("logs")
SIGNALS = {
    "cargo-build": ["error[E0599]: no method named `foo`", "src/lib.rs:205:38", "due to 3 previous errors"],
    "cargo-test": ["tests::sums", "src/lib.rs:203:19", "sum is off", "right: 4", "ParseIntError", "2 failed"],
    "eslint": ["/app/lint.js", "1:44  error    'unused' is assigned", "7 problems (6 errors, 1 warning)"],
    "gcc": ["a.c:3:65: error: too many arguments", "undefined reference to `helper'", "Error 1"],
    "javac": ["B.java:1: error: cannot find symbol", "method gone(int)", "int cannot be converted", "2 errors"],
    "jest": ["keeps order", "strictly equal", "gone is not a function", "lib.js:1:38", '"l": 13', "4 failed, 300"],
    "mocha": ["calls path", "gone is not a function", "lib.js:1:31", "Timeout of 2000ms", "4 failing"],
    "mypy": ['app.py:10: error: Name "hh" is not defined', "[return-value]", "Found 2 errors"],
    "node-test": ["not ok 302 - calls path", "gone is not a function", "n.js:6:3", "# fail 3"],
    "npm-eresolve": ["ERESOLVE", "Found: react@19.0.0", 'peer react@"^18.2.0" from react-dom@18.2.0'],
    "pip-build": ["Getting requirements to build wheel did not run", "has no attribute 'cython_sources'"],
    "pip-conflict": ["Cannot install flask==3.0.2", "flask 3.0.2 depends on Werkzeug>=3.0.0"],
    "prettier": ["[warn] lib.js", "Code style issues found in 6 files"],
    "pytest": ["T::test_load", "return w * hh", "NameError: name 'hh'", "app.py:10", "unreadable", "3 failed, 400"],
    "ruff": ["F821 Undefined name `hh`", "app.py:10:16", "F401", "Found 4 errors"],
    "tsc": ["a.ts(2,25): error TS2322", "'string' is not assignable to type 'number'", "TS2307"],
    "unittest": ["ERROR: test_area", 'app.py", line 10', "JSONDecodeError", "FAILED (failures=1, errors=2)"],
    "uv": ["No solution found", "flask==3.0.2 depends on werkzeug>=3.0.0"],
    "vitest": ["render > calls path", "lib.js:1:31", "Cannot find module 'gone-module'", "4 failed | 300 passed"],
    "written-docker": ["unable to select packages", "world[libfoo=1.2.3-r0]", "Dockerfile:17"],
    "written-go-race": ["DATA RACE", "store.go:88", "store.go:61", "--- FAIL: TestSync", "example.com/app/cache"],
    "written-gradle": [":core:checkFormatMain FAILED", "com/acme/Loader.java", "BUILD FAILED"],
    "written-maven": ["LoaderTest.loads", "NoSuchMethodError", "Loader.java:44", "Tests run: 212"],
    "written-segfault": ["Segmentation fault", 'sorting.py", line 57', "test_empty_axis"],
    "written-sphinx": ["docs/api.rst:14", "httpx.URLTypes", "Error 1"],
    "written-terraform": ["Error: Unsupported argument", "storage.tf line 9", '"acl" is not expected'],
    "written-unknown-tool": ["left-pad 1.3.0 is under WTFPL"],
}


def chatter(seed, lines):
    """Lines that all differ, some of them alarming, as a healthy build prints them."""
    chance = random.Random(seed)
    forms = ["bundled {} into {}"] * 20 + ["warning: {} is deprecated, use {}", "retrying {} after a timeout in {}"]
    forms += ["ERROR {} rejected the input {}, as the test expects"]
    words = ("".join(chance.choices("ghijklmnopqrstuvw", k=7)) for _ in range(2 * lines))
    return [chance.choice(forms).format(next(words), next(words)) for _ in range(lines)]


def step(command, lines):
    return [f"##[group]Run {command}", f"\x1b[36;1m{command}\x1b[0m", "shell: /bin/bash -e {0}", "##[endgroup]", *lines]


def job(output):
    lines = [
        *step("./install", chatter(1, 300)),
        *step("./check --all", [*chatter(2, 600), *output, "##[error]Process completed with exit code 3."]),
        *step("./upload", chatter(3, 300)),
        "Post job cleanup.",
    ]
    return "".join(f"2026-01-05T10:00:00.1234567Z {line}\n" for line in lines)


def missing_from(text, signals):
    return [signal for signal in [*signals, "Run ./check --all", "exit code 3"] if signal not in text]


def test_every_log_has_signals():
    assert {log.stem for log in LOGS.iterdir()} == set(SIGNALS)


@pytest.mark.parametrize("tool", SIGNALS)
def test_the_signals_survive(tool):
    text = digest_text(job((LOGS / f"{tool}.txt").read_text().splitlines()))

    assert not missing_from(text, SIGNALS[tool])
    assert len(text) <= LIMIT


@pytest.mark.parametrize("tool", [tool for tool in SIGNALS if tool != "written-unknown-tool"])
def test_they_survive_when_the_step_prints_much_more_after_them(tool):
    afterwards = [f"{line} (cleaning up)" for line in chatter(4, 600) if line.startswith("bundled")]

    text = digest_text(job([*(LOGS / f"{tool}.txt").read_text().splitlines(), *afterwards]))

    assert not missing_from(text, SIGNALS[tool])

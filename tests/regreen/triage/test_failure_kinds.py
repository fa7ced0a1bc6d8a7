from pathlib import Path

import pytest

from regreen.digest.log import digest_text
from regreen.records.messages import FailureKind
from regreen.triage.failure_kinds import kind_of_failure

LOGS = Path(__file__).parents[1] / "digest" / "logs"
FAILED = "FAILED tests/test_app.py::test_it - assert 1 == 2"
GONE = "ImportError: cannot import name 'json' from 'itsdangerous'"
TOOLS = {
    FailureKind.CODE: "cargo-build eslint gcc javac mypy npm-eresolve pip-build pip-conflict prettier pytest ruff tsc "
    "unittest uv written-docker written-gradle written-maven written-terraform",
    FailureKind.TEST: "cargo-test node-test written-segfault",
    FailureKind.CHANCE: "written-go-race",
    FailureKind.UNKNOWN: "written-unknown-tool",
}


@pytest.mark.parametrize(("tool", "kind"), [(tool, kind) for kind, tools in TOOLS.items() for tool in tools.split()])
def test_what_tools_print(tool, kind):
    assert kind_of_failure(digest_text((LOGS / f"{tool}.txt").read_text())) is kind


@pytest.mark.parametrize(
    "line",
    [
        r"D:\a\app\app\src\Main.cs(12,9): error CS0117: 'Json' does not contain a definition for 'Parse'",
        r"src\io.c(40): error C2065: 'O_CLOEXEC': undeclared identifier",
        "/Users/runner/work/app/Sources/App.swift:8:14: error: value of type 'Session' has no member 'fetch'",
        "e: file:///home/runner/work/app/Main.kt:4:9 Unresolved reference: parse",
        "#14 21.40 src/main.ts(3,10): error TS2305: Module '\"uuid\"' has no exported member 'v0'.",
        "#9 0.512 ./main.go:12:7: undefined: yaml.Load",
        f"web-1  | {GONE}",
    ],
)
def test_what_other_systems_and_containers_print(line):
    assert kind_of_failure(line) is FailureKind.CODE


@pytest.mark.parametrize(
    ("line", "beside_a_test", "beside_code"),
    [
        ("E   TimeoutError: the server took too long", FailureKind.CHANCE, FailureKind.TEST),
        ("Error: read ECONNRESET", FailureKind.CHANCE, FailureKind.TEST),
        ("PermissionError: [WinError 32] The process cannot access the file", FailureKind.CHANCE, FailureKind.TEST),
        ("toomanyrequests: You have reached your pull rate limit.", FailureKind.CHANCE, FailureKind.TEST),
        ("E   KeyError: 'API_TOKEN'", FailureKind.SECRET, FailureKind.SECRET),
        ("##[error]Input required and not supplied: token", FailureKind.SECRET, FailureKind.SECRET),
        ("tests/test_app.py::test_raises_TimeoutError PASSED", FailureKind.TEST, FailureKind.CODE),
        ("    client.get(url, timeout=5)", FailureKind.TEST, FailureKind.CODE),
    ],
)
def test_one_more_line_can_explain_a_failure_away(line, beside_a_test, beside_code):
    assert (kind_of_failure(f"{line}\n{FAILED}"), kind_of_failure(f"{line}\n{GONE}")) == (beside_a_test, beside_code)


@pytest.mark.parametrize(
    "log",
    [
        "",
        "(The log of this check could not be read: GitHub answered 410.)",
        "##[error]Process completed with exit code 1.",
        "app.py:3: DeprecationWarning: `load` is deprecated",
        "src/io.c:40:2: warning: unused variable 'n'",
    ],
)
def test_a_log_that_shows_nothing_is_no_permission(log):
    assert kind_of_failure(log) is FailureKind.UNKNOWN

"""Reads what test runners report. Reports are written by untrusted code, so one that is malformed lists nothing."""

import re
from collections import Counter
from collections.abc import Iterator
from dataclasses import dataclass, field
from enum import StrEnum
from typing import NamedTuple
from xml.etree import ElementTree

from pydantic import BaseModel, Field, ValidationError

from regreen.records.messages import Tally


class Status(StrEnum):
    PASSED = "passed"
    FAILED = "failed"
    SKIPPED = "skipped"


class Result(NamedTuple):
    id: str  # `path::Class::name[case]`, as far as the runner tells
    status: Status


@dataclass(frozen=True)
class CheckRun:
    ok: bool
    failure: str = ""  # a digest of the steps that failed
    tests: tuple[Result, ...] = ()  # none if the runner's report could not be had
    failed_steps: tuple[int, ...] | None = ()  # None if it timed out or was killed
    imported: dict[str, str] = field(default_factory=dict)  # where Python found each top-level module
    log: str = ""
    altered: tuple[str, ...] = ()  # test files that the run wrote to, and parts of the runner that it replaced
    is_installed: bool = True  # if not, `failure` and `log` are the install's

    @property
    def tally(self) -> Tally | None:
        counts = Counter(str(test.status) for test in self.tests)
        return Tally.model_validate(counts) if counts else None

    def ids(self, status: Status) -> list[str]:
        return [test.id for test in self.tests if test.status is status]


class _JestTest(BaseModel):
    groups: list[str] = Field(default=[], alias="ancestorTitles")
    title: str
    status: str


class _JestFile(BaseModel):
    name: str
    status: str = ""
    tests: list[_JestTest] = Field(alias="assertionResults")

    def results(self) -> Iterator[Result]:
        if self.status == "failed" and not any(test.status == "failed" for test in self.tests):
            yield Result(self.name, Status.FAILED)
        for test in self.tests:
            status = Status(test.status) if test.status in ("passed", "failed") else Status.SKIPPED
            yield Result("::".join(filter(None, [self.name, *test.groups, test.title])), status)


class JsonReport(BaseModel):
    """From one of our probes, or in the format that Jest and Vitest share."""

    tests: list[Result] = []
    imported: dict[str, str] = {}
    altered: list[str] = []
    jest_files: list[_JestFile] = Field(default=[], alias="testResults")

    def results(self) -> list[Result]:
        return [*self.tests, *(result for file in self.jest_files for result in file.results())]


def read_json(report: bytes) -> JsonReport:
    try:
        return JsonReport.model_validate_json(report)
    except ValidationError:
        return JsonReport()


def read_junit(report: bytes) -> list[Result]:
    try:
        cases = [] if b"<!DOCTYPE" in report else ElementTree.fromstring(report).iter("testcase")
    except (ElementTree.ParseError, ValueError, LookupError):
        return []
    return [Result(f"{case.get('classname')}::{case.get('name')}", _junit_status(case)) for case in cases]


def _junit_status(case: ElementTree.Element) -> Status:
    marks = {child.tag for child in case}
    return Status.FAILED if marks & {"failure", "error"} else Status.SKIPPED if "skipped" in marks else Status.PASSED


_COLOUR = re.compile(r"\x1b\[[\d;]*m")
_WORDS = dict.fromkeys(("ok", "PASS"), Status.PASSED) | dict.fromkeys(("FAIL", "FAILED"), Status.FAILED)
_GO_TEST = re.compile(r"--- (PASS|FAIL|SKIP): ([^\s/]+)(\S*) \(\d")
_GO_PACKAGE = re.compile(r"(?:ok|FAIL)\s*\t(\S+)")
_CARGO_TEST = re.compile(r"test (.+) \.\.\. (ok|FAILED|ignored)\b|\s*(PASS|FAIL) \[[^]]*\] (?:\(.*?\) )?(.+)")
_TAP_TEST = re.compile(r"\s*(not )?ok \d+(?: -)? ?(.*)")
_TAP_PLAN = re.compile(r"1\.\.(\d{1,9})\b")
_TAP_DIRECTIVE = re.compile(r"(?<!\\)# (?:(skip|todo)|time=)", re.IGNORECASE)
_MARKED_TEST = re.compile(r"\s*([✔✓✖✘﹣]) (.+)")
_DURATION = re.compile(r" \([\d.]{1,20}m?s\)$")


def read_log(log: str) -> list[Result]:
    """For runners whose report is their output."""
    lines = [line[:2_000] for line in _COLOUR.sub("", log).splitlines()]
    return [*_go(lines), *_cargo(lines)] or _tap(lines) or _marked(lines)


def _go(lines: list[str]) -> Iterator[Result]:
    unplaced: list[Result] = []  # the package is named after its tests
    for line in lines:
        if test := _GO_TEST.search(line):
            unplaced.append(
                Result(test[2] + (f"[{test[3][1:]}]" if test[3] else ""), _WORDS.get(test[1], Status.SKIPPED))
            )
        elif package := _GO_PACKAGE.match(line):
            yield from (Result(f"{package[1]}::{name}", status) for name, status in unplaced)
            unplaced = []
    yield from unplaced


def _cargo(lines: list[str]) -> Iterator[Result]:
    for test in filter(None, map(_CARGO_TEST.match, lines)):
        name = re.sub(r" \(line \d+\)", "", test[1] or test[4])
        yield Result(name, _WORDS.get(test[2] or test[3], Status.SKIPPED))


def _tap(lines: list[str]) -> list[Result]:
    """A stream whose plan does not match its results was cut short or padded, and counts as failed."""
    results = []
    planned = outermost = 0
    for line in lines:
        if plan := _TAP_PLAN.match(line):
            planned += int(plan[1])
        elif test := _TAP_TEST.match(line):
            outermost += not line[0].isspace()
            directive = _TAP_DIRECTIVE.search(test[2])
            name = test[2][: directive.start() if directive else None].strip()
            is_skipped = directive and directive[1]
            results.append(Result(name, Status.SKIPPED if is_skipped else Status.FAILED if test[1] else Status.PASSED))
    return [*results, Result("the TAP plan", Status.FAILED)] if results and planned != outermost else results


def _marked(lines: list[str]) -> list[Result]:
    """The check marks of `node --test` and AVA. Without their totals, a mark could be any tool's."""
    if not any(re.match(r"ℹ tests \d|\s*\d+ tests? (?:passed|failed)", line) for line in lines):  # noqa: RUF001
        return []
    results = []
    for test in filter(None, map(_MARKED_TEST.match, lines)):
        if test[2] == "failing tests:":  # from here on they are repeated
            break
        name, *directive = _TAP_DIRECTIVE.split(test[2], maxsplit=1)
        status = Status.SKIPPED if directive or test[1] == "﹣" else Status.PASSED if test[1] in "✔✓" else Status.FAILED
        results.append(Result(_DURATION.sub("", name.strip()), status))
    return results

"""Reads what test runners report. Reports are written by untrusted code, so one that is malformed lists nothing."""

import re
from collections import Counter
from collections.abc import Iterator
from dataclasses import dataclass, field
from xml.etree import ElementTree

from pydantic import BaseModel, Field, ValidationError

from regreen.packages.ecosystems import ECOSYSTEMS
from regreen.packages.results import Result, Status, read_tap
from regreen.records.messages import Tally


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
    flaky: tuple[str, ...] = ()  # tests, or commands, that both failed and passed; they count as passed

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


def read_log(log: str) -> list[Result]:
    """For runners whose report is their output."""
    lines = [line[:2_000] for line in _COLOUR.sub("", log).splitlines()]
    return [result for each in ECOSYSTEMS for result in each.read_log(lines)] or read_tap(lines)

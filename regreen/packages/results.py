"""A test's result, and TAP, which runners of any language print."""

import re
from enum import StrEnum
from typing import NamedTuple

_TAP_TEST = re.compile(r"\s*(not )?ok \d+(?: -)? ?(.*)")
_TAP_PLAN = re.compile(r"1\.\.(\d{1,9})\b")
TAP_DIRECTIVE = re.compile(r"(?<!\\)# (?:(skip|todo)|time=)", re.IGNORECASE)


class Status(StrEnum):
    PASSED = "passed"
    FAILED = "failed"
    SKIPPED = "skipped"


class Result(NamedTuple):
    id: str  # `path::Class::name[case]`, as far as the runner tells
    status: Status


def read_tap(lines: list[str]) -> list[Result]:
    """A stream whose plan does not match its results was cut short or padded, and counts as failed."""
    results = []
    planned = outermost = 0
    for line in lines:
        if plan := _TAP_PLAN.match(line):
            planned += int(plan[1])
        elif test := _TAP_TEST.match(line):
            outermost += not line[0].isspace()
            directive = TAP_DIRECTIVE.search(test[2])
            name = test[2][: directive.start() if directive else None].strip()
            is_skipped = directive and directive[1]
            results.append(Result(name, Status.SKIPPED if is_skipped else Status.FAILED if test[1] else Status.PASSED))
    return [*results, Result("the TAP plan", Status.FAILED)] if results and planned != outermost else results

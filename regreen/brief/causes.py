"""A failed run's log as the model reads it: each cause once, without the frames that only pass a call on."""

import re
from collections import Counter, defaultdict
from collections.abc import Iterable, Iterator, Sequence

from regreen.brief.failure import error_lines, is_expectation, with_paths, without_warnings
from regreen.digest.cleaning import clean, shorten
from regreen.digest.log import digest_text
from regreen.text.patterns import any_of
from regreen.text.wording import clip, count, listing

FAILURE_CHARS = 3_200
_REPORT_CHARS = 2_000  # of that, for the reports of failed tests
_SHOWN_CAUSES, _NAMED_CAUSES = 3, 4
_REPEATS = 3  # of one message, as a compiler gives it for each place
_FRAMES = 4

_PYTEST_REPORT = re.compile(r"_+ (?!_ |coverage: ).* _+$")
_REPORT = any_of(
    _PYTEST_REPORT.pattern,
    r"(?:ERROR|FAIL): \w+ \(",  # unittest
    r"\s*● (?!Console)| FAIL  \S+ [>\[]",  # Jest, Vitest
    r"  \d+\) |\s*not ok \d",  # Mocha, TAP
    r"\s*--- FAIL: |---- \S+ stdout ----",  # Go, Cargo
)
_END_OF_REPORT = re.compile(
    r"={3,} |##\[|-+ (?:coverage|generated)|Ran \d+ test|\s*(?:ok \d|1\.\.\d|# Subtest|[✓✔] |Test (?:Suites:|Files))"
    r"|(?:PASS|FAIL|ok)\s|failures:"
)
_NOISE = any_of(
    r"\S+ +\d+(?: +\d+){1,3} +[\d.]+%|Name +Stmts |.*\| +(?:[\d.]+|% \w+) +\| +(?:[\d.]+|% \w+) +\|",  # coverage
    r"(?:={3,}|-+|_+) (?:coverage|tests coverage|ERRORS|FAILURES)|[-=|⎯ ]{20,}$|(?:_ ){9}",
    r"Hint: make sure your test|ImportError while importing test|Traceback:$|[\s^~]*$",
    r"[\s#]*(?:duration_ms|failureType|code: 'ERR_TEST_FAILURE|signal: ~|(?:suites|cancelled|todo) \d)",  # node:test
)
_LISTING = re.compile(r"\s+\d* ?\||\s+\d+: (?:core|std|__rustc|<)|\s+at /rustc/|⎯")  # the brief has the code
_LISTED_TEST = re.compile(r"^ *[\u00d7✕✓✔] .*\n", re.MULTILINE)
_TOTALS = re.compile(r"^[^\n\d]{0,40}\d+ (?:passed|failed|errors?|passing|failing|warnings?)\b.*", re.MULTILINE)
_SUMMARY = re.compile(r"^=+ short test summary.*\n(?:(?!##|=* ?\d+ \w+.* in \d).*\n)*", re.MULTILINE)
_PYTHON_FRAME = re.compile(r"\S+:\d+: in \S+$|(?:E)?\s+File \".*\", line \d+")
_SCRIPT_FRAME = re.compile(r"#?\s+(?:at |node:|\u276f |(?:async )?[\w.<>]+ \().*(?::\d+:\d+|<anonymous>)\)?(?: \{)?$")
_LIBRARY = re.compile(r"site-packages/|node_modules/|node:|/lib/python3|<frozen |\(<anonymous>")
_LOCATION = re.compile(r"(?<![\w./@-])[\w./@-]{1,300}\.\w{1,4}(?:(?::|\", line )\d+(?::\d+)?|\(\d+,\d+\))")
_WAY_TO_PACKAGES = re.compile(r"(?<![\w~./-])[\w~./-]*/(?=site-packages/)")


def condense(log: str) -> str:
    lines = clean(_WAY_TO_PACKAGES.sub("", without_warnings(log)).splitlines())
    reports, rest = _split(with_paths(lines))
    causes = _described(reports)
    others = "\n".join(_without_repeats(_without_passing_frames(rest)))
    if not causes:
        return digest_text(others, FAILURE_CHARS)
    others = _LISTED_TEST.sub("", _SUMMARY.sub("", others))
    totals = _TOTALS.findall(others)[-2:]
    has_more = others.count("##[error]") > 1 or error_lines(_TOTALS.sub("", others).replace("##[error]", ""))
    return "\n".join([causes, *([digest_text(others, FAILURE_CHARS - len(causes) - 1)] if has_more else totals)])


def causes_in(failure: str) -> set[str]:
    """To tell a new failure from one that has been seen. An edit moves lines, so places do not count."""
    return set(map(_message_of, error_lines(failure)))


def _split(lines: Iterable[str]) -> tuple[list[list[str]], list[str]]:
    """The report of each failed test, and all else."""
    pieces: list[list[str]] = [[]]
    for line in lines:
        is_in_report = bool(pieces[-1] and _REPORT.match(pieces[-1][0]))
        if _REPORT.match(line) or (is_in_report and _END_OF_REPORT.match(line)):
            pieces.append([])
        if not _NOISE.match(line):
            pieces[-1].append(line)
    reports, rest = [], []
    for piece in pieces:
        if piece[1:] and _REPORT.match(piece[0]):
            reports.append(piece)
        else:
            rest += piece
    return reports, rest


def _described(reports: Sequence[list[str]]) -> str:
    """An exception comes before a failed comparison, which it often causes, and a common cause before a rare one."""
    alike = defaultdict(list)
    for report in map(_essentials, reports):
        error = _error_of(report)
        alike[_message_of(error), _place_of(report) if is_expectation(error) else ""].append(report)
    groups = sorted(alike.values(), key=lambda group: (is_expectation(_error_of(group[0])), -len(group)))
    texts, room = [], _REPORT_CHARS - len("(999,999 other failures)")
    for rank, group in enumerate(groups[: _SHOWN_CAUSES + _NAMED_CAUSES]):
        text = _in_full(group)
        if rank >= _SHOWN_CAUSES or len(text) >= room:
            text = shorten(f"{_title(group)}: {_place_of(group[0])}: {' '.join(_error_of(group[0]).split())}", 240)
        if len(text) < room:
            texts.append(text)
            room -= len(text) + 1
    left_out = len(groups) - len(texts)
    return "\n".join([*texts, *([f"({count(left_out, 'other failure')})"] if left_out else [])])


def _title(group: Sequence[list[str]]) -> str:
    return f"--- {group[0][0].strip('_- ')}" + (f" (and {count(len(group) - 1, 'test')} alike)" if group[1:] else "")


def _in_full(group: Sequence[list[str]]) -> str:
    _, *elsewhere = dict.fromkeys(map(_place_of, group))
    lines = [_title(group), *group[0][1:], *([f"Also raised at {listing(elsewhere, 4, str)}"] if elsewhere else [])]
    return clip("\n".join(shorten(line, 400) for line in lines), _REPORT_CHARS * 2 // 3)


def _essentials(report: list[str]) -> list[str]:
    if _PYTEST_REPORT.match(report[0]):
        report = [report[0], *_without_listings(report[1:])]
    else:
        report = [line for line in report if not _LISTING.match(line)]
    return list(_without_passing_frames(report))


def _without_listings(lines: Sequence[str]) -> Iterator[str]:
    """pytest lists whole functions and their arguments, where the brief has the repository's code already."""
    has_marks, is_captured = any(line.startswith("E ") for line in lines), False
    for previous, line in zip(["", *lines], lines, strict=False):
        is_captured |= line.startswith("---")
        is_marked = line.startswith(("E ", "> ", "During handling", "The above")) or _LOCATION.match(line)
        if is_marked or is_captured or not has_marks or _PYTHON_FRAME.match(previous):
            yield line


def _without_passing_frames(lines: Iterable[str]) -> Iterator[str]:
    stack: list[list[str]] = []
    for line in [*lines, ""]:
        if _PYTHON_FRAME.match(line) or _SCRIPT_FRAME.match(line):
            stack.append([line])
        elif stack and _PYTHON_FRAME.match(stack[-1][0]) and line.startswith("    "):
            stack[-1].append(line)
        else:
            yield from (text for frame in _telling_frames(stack) for text in frame[:2])
            yield from filter(None, [line])
            stack = []


def _telling_frames(stack: Sequence[list[str]]) -> list[list[str]]:
    """The repository's own at both ends, and the one that raised."""
    is_inmost_first = bool(stack and _SCRIPT_FRAME.match(stack[0][0]))
    inmost = stack[:1] if is_inmost_first else stack[-1:]
    kept = [frame for frame in stack if not _LIBRARY.search(frame[0]) or (frame in inmost and "node:" not in frame[0])]
    if is_inmost_first:
        return kept[: _FRAMES - 1] + kept[_FRAMES - 1 :][-1:]
    return kept[:1] + kept[1:][1 - _FRAMES :]


def _without_repeats(lines: Iterable[str]) -> Iterator[str]:
    seen = Counter[str]()
    for line in lines:
        message = _message_of(line) if _LOCATION.search(line[:400]) and error_lines(line) else ""
        seen[message] += 1
        if not message or seen[message] <= _REPEATS:
            yield line


def _error_of(report: Sequence[str]) -> str:
    errors = [line for line in error_lines("\n".join(report[1:])) if not line.startswith(("at ", "> "))]
    return next((line for line in errors if line.startswith("E ")), [*errors, *report[1:], report[0]][0])


def _place_of(report: Sequence[str]) -> str:
    """The repository's line that is nearest to the error."""
    own = [(line, found[0]) for line in report[1:] if (found := _LOCATION.search(line)) and not _LIBRARY.search(line)]
    inmost_first = [place for line, place in own if _SCRIPT_FRAME.match(line)] or [place for _, place in own][::-1]
    return next(iter(inmost_first), "").replace('", line ', ":")


def _message_of(line: str) -> str:
    return re.sub(r"^E |\[x\d+\]|0x\w+|[\W\d]+", "", _LOCATION.sub("", line[:400]))[:100]

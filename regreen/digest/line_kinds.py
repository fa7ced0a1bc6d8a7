"""What one line of output says. The patterns describe conventions that tools share; a comment names who has each."""

import re
from enum import Enum, auto

from regreen.digest.frames import FILE, LEADING_FRAME, TRAILING_FRAME
from regreen.text.patterns import any_of


class LineKind(Enum):
    TOTAL = auto()  # a count of failures, or an exit code
    TEST = auto()  # names a failing test, hook or task
    HEADING = auto()  # opens the report on a test that a summary names again
    ERROR = auto()
    HINT = auto()  # speaks of failure, in no known form
    WARNING = auto()
    NOISE = auto()  # progress and success
    PLAIN = auto()


_CROSSES = "●✕✖✗✘❌\N{MULTIPLICATION SIGN}\N{VECTOR OR CROSS PRODUCT}"
_NOT_FAILED = "(?:PASSED|SKIPPED|XFAIL|XPASS)"

_WRAPPER = any_of(
    r"##\[(?:error|group)\]",  # Actions
    r"#\d+ (?:\d+\.\d+ )?",  # BuildKit
    r"[\w.-]{1,60}[-_]\d+ +\| ",  # Compose
    r"\[\d\d:\d\d:\d\d[\d.]*\] ",
    r"[@a-z][\w/-]{0,60}:[a-z][a-z:-]{1,30}: ",  # Turborepo
    r"[\w.-]{1,30}/[\w./-]{1,60} (?:test|build|lint|typecheck): ",  # pnpm
    r"│ ",  # Terraform
)

_NOISE = any_of(
    # Tests that did not fail.
    rf"(?:ok|PASS|SKIP|{_NOT_FAILED})\s|ok$|[✓✔√○↓] ",
    r"--- (?:PASS|SKIP)|=== (?:RUN|PAUSE|CONT|NAME)|\?\s+\S+\s+\[no",  # Go
    rf"\[gw\d+\] \[ *\d+%\] {_NOT_FAILED}|\S++(?<=[\w\]]) {_NOT_FAILED}\b",  # pytest -v
    r"(?:\S+ )?[.sxXFE]++ *(?:\[ *\d+%\])?$",  # pytest's dots
    r"\d+\.\d+s (?:call|setup|teardown) |\S{1,300}?\.py::\S++$",  # pytest's lists of slow tests and of warners
    r"Passed \S+ \[|\d+/\d+ Test .* Passed|# Subtest|duration_ms:",  # dotnet, ctest, TAP
    # Downloads and builds.
    r"(?:\[INFO\] )?(?:Download(?:ing|ed)|Collecting|Using cached|Requirement already|Compiling) |Progress",
    r"(?:Get|Hit):\d|Selecting previously|Preparing to unpack|Unpacking |Setting up ",  # apt
    r"remote: |(?:Receiving|Resolving|Updating) \w+: ",  # git
    r"[0-9a-f]{12}(?:: [A-Z]| [A-Z]\w+ing )|(?:extracting )?sha256:",  # Docker
    r"npm (?:warn|WARN) deprecated|go: downloading|\[ *\d+%\] Buil|━+ [\d.]+/",
    r"➤ YN.*(?:be found in the cache|must be built|added to the project)",  # Yarn
    # Rules, empty lines behind a prefix, and stock advice.
    r"[-=_~^*#|+ .━─┈⎯│]++$|(?:\[(?:INFO|ERROR)\]|npm (?:error|ERR!)|E)$|##\[(?:debug|endgroup)\]",
    r"npm (?:error|ERR!) A complete log|\[ERROR\] (?:To see the full|Re-run Maven|For more information|\[Help)",
    flags=re.ASCII,
)
_SUCCESS_ENDINGS = (" ... ok", " ... ignored", ".Passed", ".Skipped", ")Skipped", " PASSED", " SKIPPED", " UP-TO-DATE")
_NOTHING_FAILED = re.compile(r"Failures: 0, Errors: 0|test result: ok")

# Most lines hold none of these, in lower case, which spares them all the patterns below.
_WORTH_A_LOOK = any_of(
    r"err|fail|fatal|exce|warn|panic|assert|expect|fault|exit|pass|found|problem|offen|would|because|caused|diff",
    r"not |n't|no |cannot|could|unable|denied|refus|forbid|unauth|invalid|missing|undefined|unknown|conflict",
    r"time|kill|abort|cancel|memory|race|vulnerab|deprecat|hook id|sig[sak]|dumped|elifecycle|yn00",
    rf"[{_CROSSES}]|[:(]\d|^(?:e[ :]|\d+\) |_|----|[a-z]{{1,5}}\d{{3,4}} |#|ran )",
)

_COUNT = r"(?<![\w:./#-])\d[\d,]*+ "
_TOTAL = any_of(
    rf"{_COUNT}(?:\w+ ){{0,2}}(?:failed|failing|failures?|passed|passing|problems?|offenses?)\b(?! (?:to|with))",
    rf"{_COUNT}(?:previous |lint |type )?(?:errors?|[Ee]rror\(s\)|issues?|vulnerabilities)(?:[,.:;)]|$| in | gen)",
    r"\b(?:Failures|Failed(?: tests)?|Errors): +[1-9]",
    r"^(?:Tests? run:|Tests:|Test (?:Suites|Files)|test result: F)",  # Surefire, jest, vitest, cargo
    r"^(?:Ran \d+ tests?|FAILED \(|Found \d+ \w)|Interrupted: \d",  # unittest, mypy, pytest
    r"^[#\N{INFORMATION SOURCE}] (?:tests|pass|fail) +\d",  # TAP, node:test
    r"\bBUILD FAIL|\bBuild FAILED|\d files? would be|Code style issues",  # builds and formatters
    r"(?i:\bexit(?:ed)?(?: with)?(?: non-zero)?(?: exit| error)? ?(?:code|status|value)\b\W{0,3}-?[1-9])",
    r": exit [1-9]|^\S+: FAIL code|\*\*\* .{0,200}Error \d",  # tox, Make
    flags=re.ASCII,
)
_TEST = any_of(
    r"(?:FAIL(?:ED)?|TIMEOUT|SIGSEGV|SIGABRT)[: \t]\s*(?!\(\w+=)\S",  # pytest, jest, Go, nextest
    r"ERROR \S+\.py\b|ERROR: \w+ \([\w.]+\)",  # pytest, unittest
    r"--- FAIL|not ok\b",  # Go, TAP
    rf"[{_CROSSES}] (?!Console|\d+ problem)",  # jest, vitest
    r"\d{1,4}\) \S|rspec \S+:\d",  # mocha, RSpec
    r"Failed \S.* \[[\d<]|\[ +FAILED +\]|\d+ - \S+ \([A-Z]",  # dotnet, googletest, ctest
    r"- hook id: |.*\.Failed$",  # pre-commit
    r".*(?:<<< (?:FAILURE|ERROR)!|\*\*\*(?:Failed|Timeout)|\[FAIL\]|\bTEST FAIL)",  # Surefire, ctest, Ginkgo
    r"(?!BUILD).*(?: FAILED|\.\.\. (?:FAIL|ERROR))$",  # Gradle, cargo, unittest -v
    flags=re.ASCII,
)
_HEADING = re.compile(r"_++ .+ _++$|---- .+ stdout")  # pytest, cargo
_FAILED_IN_PASSING = re.compile(r"(?=\S*::)\S++.* (?:FAILED|ERROR)\b|\[gw\d+\]")  # pytest names it again at the end
_ERROR = any_of(
    # Exceptions.
    r"(?:[\w.$]{0,120}(?:Error|Exception|Failure|Exit|Interrupt)|Caused by|Uncaught \w+)(?: \[\w+\])?(?::|$)",
    r"(?:\[\w+\] |\S{1,40}: |Exception in thread \S+ )?[\w.$]{1,120}(?:Error|Exception):? ",
    r"E {2,}\S|thread '.*panicked",  # pytest, Rust
    # Lines that open with their level.
    r"(?:[\w./-]{1,40}: )?(?i:error|fatal(?: error)?|panic)\b(?![./=(_-]| =)|\[(?:ERROR|error|FATAL)\]|[Ee]: \S",
    r"npm (?:error|ERR!)|.{0,4}(?:ERR_[A-Z]|ELIFECYCLE)|➤ YN00(?!00)",  # npm, pnpm, Yarn
    r"PHP (?:Fatal|Parse)|CMake Error|\* What went wrong|WARNING: DATA RACE",
    # Compilers, linters and formatters.
    rf"{FILE}(?::\d+(?::\d+)?:?|\(\d+,\d+\):) (?:- )?(?!\w*(?i:warning)\b|note|in |\w+$|\+0x)\S",
    r"\d+:\d+ +error |(?!SHA)[A-Z]{1,5}\d{3,4} \S",  # eslint, ruff
    r"\[warn\] |[Ww]ould reformat|Diff in ",  # Prettier, Black, rustfmt
    # Assertions: jest, RSpec, PHPUnit, xUnit.
    r"(?:expect|assert\.\w+)\((?:received|jest|locator)|Failure/Error|Failed asserting|Assert\.\w+\(\) Fail",
    # Resolvers: pip, uv and Poetry, Composer.
    r"The conflict is caused by|.{0,12}Because \S|Problem \d+$",
    # A list of what failed follows.
    r"[\w ]{0,40}\b(?i:failed|failures)\b[\w ]{0,40}:$",
    # The shell, the linker and the system.
    r".*(?:: (?:fatal )?error\b|: ERROR:|: command not found|undefined reference|[Pp]ermission denied)",
    r".*(?:Segmentation fault|core dumped|No space left|[Oo]ut of memory|OOMKilled|\d Killed )|Killed$",
    r".*(?:not accessible by|exceeded the maximum)|-{0,4} ?Timeout",
    flags=re.ASCII,
)
_TROUBLE = (
    "errors?|fail(?:s|ed|ures?|ing)?|fatal|exception|panic|killed|aborted|cancell?ed|timed out|timeout|exceeded",
    "cannot|can't|could not|couldn't|unable to|does not|did not|no such|not (?:found|set|supported|allowed)",
    "denied|refused|forbidden|unauthorized|invalid|missing|undefined|unknown|unexpected|conflicts?",
    "vulnerability|diff --git|level=(?:error|fatal)",
)
_HINT = re.compile(rf"(?<![\w/.=-])(?:{'|'.join(_TROUBLE)})(?![\w/=(-]|\.\w)")  # as a word, not in a path or in code
_WARNING = re.compile(r"warn(?:ing)?\b|deprecat")
_QUOTED_SOURCE = any_of(
    r"[-+>] |\d+ *[|+-] ",  # a diff, or a numbered excerpt
    r"""# |//|:\w|["'(@{]""",
    r"""[\w.\[\]'"]+ += |(?:def|if|return|raise|assert) """,
)


def unwrap(line: str) -> str:
    """The tool's own words, without what a wrapper put before them and without indentation."""
    wrapper = _WRAPPER.match(line)
    return line[wrapper.end() if wrapper else 0 :].lstrip()


def kind_of(words: str) -> LineKind:
    if not words or words.endswith(_SUCCESS_ENDINGS) or _NOISE.match(words):
        return LineKind.NOISE
    lowered = words.lower()
    if not _WORTH_A_LOOK.search(lowered) or TRAILING_FRAME.match(words) or LEADING_FRAME.match(words):
        return LineKind.PLAIN
    for fits, kind in _IN_ORDER:
        if fits(words):
            return kind
    if _WARNING.search(lowered):
        return LineKind.WARNING
    return LineKind.HINT if _HINT.search(lowered) else LineKind.PLAIN


_IN_ORDER = (
    (_NOTHING_FAILED.search, LineKind.NOISE),
    (_FAILED_IN_PASSING.match, LineKind.HINT),
    (_HEADING.match, LineKind.HEADING),
    (_TEST.match, LineKind.TEST),
    (_TOTAL.search, LineKind.TOTAL),
    (_ERROR.match, LineKind.ERROR),
    (_QUOTED_SOURCE.match, LineKind.PLAIN),
)

"""What one line of output says. The patterns describe habits that tools share; a comment names who has each."""

import re
from enum import Enum, auto


class Sign(Enum):
    TOTAL = auto()  # a count of failures, or an exit code
    TEST = auto()  # names a failing test, hook or task
    HEADING = auto()  # opens the report on a test that a summary names again
    ERROR = auto()
    HINT = auto()  # speaks of failure, in no known form
    WARNING = auto()
    NOISE = auto()  # progress and success
    PLAIN = auto()


def _any_of(*patterns: str) -> re.Pattern[str]:
    return re.compile("|".join(patterns), re.ASCII)


_PATH = r"(?:[A-Za-z]:)?[\w./\\@+~$\[\]-]{1,240}"
_FILE = rf"{_PATH}\.[A-Za-z]\w{{0,7}}"

# What Actions, BuildKit, Compose, Turborepo, pnpm and time-stamping wrappers put before a tool's own line.
_WRAPPER = re.compile(
    r"(?:##\[(?:error|group)\]|#\d+ (?:\d+\.\d+ )?|[\w.-]{1,60}[-_]\d+ +\| |\[\d\d:\d\d:\d\d[\d.]*\] "
    r"|[@a-z][\w/-]{0,60}:[a-z][a-z:-]{1,30}: |[\w.-]{1,30}/[\w./-]{1,60} (?:test|build|lint|typecheck): )?\s*"
)
_NOISE = _any_of(
    r"(?:ok|PASS(?:ED)?|SKIP(?:PED)?|XFAIL|XPASS)\s|[✓✔√○↓] |--- (?:PASS|SKIP)|=== (?:RUN|PAUSE|CONT|NAME)|\?\s+\S+\s+\[no",
    r"(?:\[gw\d+\] \[ *\d+%\] )(?:PASSED|SKIPPED|XFAIL|XPASS)|\S+::\S[^\n]{0,300}? (?:PASSED|SKIPPED|XFAIL|XPASS)\b",
    r"(?:\S+ )?[.sxXFE]++ *(?:\[ *\d+%\])?$|Passed \S+ \[|\d+/\d+ Test .* Passed|# Subtest|duration_ms:",
    r"\d+\.\d+s (?:call|setup|teardown) |\S+\.py::\S[^ ]*(?:\[.*\])?$|[0-9a-f]{12} [A-Z]\w+ing ",
    r"(?:\[INFO\] )?(?:Download(?:ing|ed)|Collecting|Using cached|Requirement already|Compiling|Unpacking|Setting up) ",
    r"Progress|(?:Get|Hit):\d|Selecting previously|Preparing to unpack|remote: |(?:Receiving|Resolving|Updating) \w+: ",
    r"[0-9a-f]{12}: [A-Z]|(?:extracting )?sha256:|npm (?:warn|WARN) deprecated|go: downloading|\[ *\d+%\] Buil",
    r"##\[(?:debug|endgroup)\]|(?:\[(?:INFO|ERROR)\]|npm (?:error|ERR!)|E)$|[-=_~^*#|+ .━─┈⎯│]++$",
    r"(?:npm (?:error|ERR!) A complete log|\[ERROR\] (?:To see the full|Re-run Maven|For more information|\[Help))",
)
_SUCCESS_ENDINGS = (" ... ok", " ... ignored", ".Passed", ".Skipped", ")Skipped", " PASSED", " SKIPPED", " UP-TO-DATE")

# Most lines hold none of these, which spares them the patterns below.
_WORTH_A_LOOK = re.compile(
    r"err|fail|fatal|exce|warn|panic|assert|expect|not |n't|no |cannot|could|unable|denied|refus|forbid|unauth|invalid"
    r"|missing|undefined|unknown|conflict|time|kill|abort|cancel|memory|fault|exit|pass|found|problem|offen|would|because"
    r"|vulnerab|deprecat|race|caused|diff|[●✕✖✗✘×❌⨯❯]|[:(]\d|^e[ :]|^\d+\) |^_|^----|hook id|^[a-z]{1,5}\d{3,4} |^#|^ran "
)
_TOTAL = _any_of(
    r"(?<![\w:./#-])\d[\d,]* (?:\w+ ){0,2}(?:failed|failing|failures?|passed|passing|problems?|offenses?)\b(?! (?:to|with))",
    r"(?<![\w:./#-])\d+ (?:previous |lint |type )?(?:errors?|[Ee]rror\(s\)|issues?|vulnerabilities)(?:[,.:;)]|$| in | gen)",
    r"^(?:Tests? run:|Tests:|Test (?:Suites|Files)|Ran \d+ tests?|FAILED \(|test result: F|[#ℹ] (?:tests|pass|fail) +\d)",
    r"\b(?:Failures|Failed(?: tests)?|Errors): +[1-9]|\bBUILD FAIL|\bBuild FAILED|\d+ files? would be|^Found \d+ \w",
    r"(?i:\bexit(?:ed)?(?: with)?(?: non-zero)?(?: exit| error)? ?(?:code|status|value)\b\W{0,3}-?[1-9])|: exit [1-9]",
    r"^\S+: FAIL code|\*\*\* .{0,200}Error \d|Code style issues|Interrupted: \d",
)
_TEST = _any_of(
    r"(?:FAIL(?:ED)?|TIMEOUT|SIGSEGV|SIGABRT)(?::| |\t)\s*\S|ERROR \S+\.py\b|ERROR: \w+ \([\w.]+\)",  # pytest, jest, go
    r"--- FAIL|not ok\b|[●✕✖✗✘×❌⨯] (?!Console)|\d{1,4}\) \S|rspec \S+:\d",  # go, TAP, jest, vitest, mocha, rspec
    r"Failed \S.* \[[\d<]|\[ +FAILED +\]|\d+ - \S+ \([A-Z]|- hook id: ",  # dotnet, googletest, ctest, pre-commit
    r".*(?:<<< (?:FAILURE|ERROR)!|\.Failed$|\*\*\*(?:Failed|Timeout)| FAILED$|\.\.\. (?:FAIL|ERROR)$|\bTEST FAIL|\[FAIL\])",
)
_HEADING = re.compile(r"_+ .+ _+$|---- \S+ stdout")  # pytest, cargo
_ERROR = _any_of(
    r"(?:[\w.$]{0,120}(?:Error|Exception|Failure|Exit|Interrupt)|Caused by|Uncaught \w+)(?: \[\w+\])?(?::|$)",
    r"(?:\[\w+\] |\S{1,40}: |Exception in thread \S+ )?[\w.$]{1,120}(?:Error|Exception):? ",
    r"(?:[\w./-]{1,40}: )?(?i:error|fatal(?: error)?|panic)\b(?![./=(_-]| =)|\[(?:ERROR|error|FATAL)\]|[Ee]: \S",
    r"npm (?:error|ERR!)|.{0,4}(?:ERR_[A-Z]|ELIFECYCLE)|➤ YN00(?!00|13|07)|PHP (?:Fatal|Parse)|CMake Error|E {2,}\S",
    rf"{_FILE}(?::\d+(?::\d+)?:?|\(\d+,\d+\):) (?:- )?(?!\w*(?:warning|Warning|WARNING)\b|note|in |\w+$|\+0x)\S",  # compilers
    r"\d+:\d+ +error |(?!SHA)[A-Z]{1,5}\d{3,4} \S|\[warn\] |[Ww]ould reformat|Diff in ",  # eslint, ruff, formatters
    r"thread '.*panicked|expect\(.*\)\.|Failure/Error|Failed asserting|Assert\.\w+\(\) Fail|\* What went wrong",
    r"The conflict is caused by|.{0,6}Because \S|Problem \d+$|WARNING: DATA RACE|Killed$|-{0,4} ?Timeout",
    r".*(?:: (?:fatal )?error\b|: ERROR:|: command not found|undefined reference|Segmentation fault|No space left"
    r"|[Oo]ut of memory|OOMKilled|[Pp]ermission denied|not accessible by|exceeded the maximum|\d Killed )",
)
_HINT = re.compile(
    r"(?<![\w/.=-])(?:errors?|fail(?:s|ed|ures?|ing)?|fatal|exception|panic|cannot|can't|could not|couldn't|unable to"
    r"|denied|refused|forbidden|unauthorized|invalid|missing|undefined|unknown|unexpected|conflicts?|timed out|timeout"
    r"|killed|aborted|cancell?ed|not (?:found|set|supported|allowed)|no such|does not|did not|exceeded|vulnerability"
    r"|diff --git)(?![\w/=(-]|\.\w)"
)
_QUOTED_SOURCE = re.compile(
    r"""[-+>] |# |//|:\w|["'(@{]|\d+ *[|+-] |[\w.\[\]'"]+ += |(?:def|if|return|raise|assert) """
)
_WARNING = re.compile(r"warn(?:ing)?\b|deprecat")
_PROGRESS_OF_FAILURE = re.compile(r"\S+::\S.* (?:FAILED|ERROR)\b|\[gw\d+\]")  # pytest names it again in its summary
_NOTHING_FAILED = re.compile(r"Failures: 0, Errors: 0|test result: ok")

LOCATION = re.compile(r"(?<![\w.])[\w@+-][\w.@+-]{0,80}\.[A-Za-z]\w{0,7}(?::\d|\(\d+,\d|\", line \d|:\[\d|:line \d)")
FILE_NAME = re.compile(r"(?<![\w./\\-])[\w./\\-]{1,240}?\.[a-z]{1,5}(?=[:(\s]|$)")
LEADING_FRAME = re.compile(
    rf'File "[^"]+", line \d|{_FILE}:\d+:(?: in \S+)?$|(?=\S*/){_FILE}$'
)  # Python; eslint's heading
TRAILING_FRAME = re.compile(r"at \S.*[\d)]$|\d+: +\S+::|from \S+:\d+:in |# \S+:\d+:in |❯ .*:\d+$")
FOREIGN = re.compile(
    r"(?:site|dist)-packages|node_modules|node:|\binternal/|<frozen|<anonymous>\)|/lib/python\d|/rustc/|\.cargo/|/gems/"
    r"|/pkg/mod/|\b(?:java\.base|java\.lang|jdk|sun|org\.(?:junit|gradle|apache\.maven|springframework)|System)[./]"
    r"|\b(?:core|std|__rustc|alloc)::"
)


def unwrap(line: str) -> str:
    """The tool's own words, without indentation."""
    return _WRAPPER.sub("", line, count=1)


def sign_of(words: str) -> Sign:
    if not words or words.endswith(_SUCCESS_ENDINGS) or _NOISE.match(words):
        return Sign.NOISE
    lowered = words.lower()
    if not _WORTH_A_LOOK.search(lowered) or TRAILING_FRAME.match(words) or LEADING_FRAME.match(words):
        return Sign.PLAIN
    return _sign_of_trouble(words, lowered)


def _sign_of_trouble(words: str, lowered: str) -> Sign:
    if _NOTHING_FAILED.search(words):
        return Sign.NOISE
    if _PROGRESS_OF_FAILURE.match(words):
        return Sign.HINT
    if _HEADING.match(words):
        return Sign.HEADING
    is_total = bool(_TOTAL.search(words))
    if _TEST.match(words) and not (is_total and words.startswith(("FAILED (", "✖", "BUILD"))):
        return Sign.TEST
    if is_total:
        return Sign.TOTAL
    if _ERROR.match(words):
        return Sign.ERROR
    if _QUOTED_SOURCE.match(words):
        return Sign.PLAIN
    if _WARNING.search(lowered):
        return Sign.WARNING
    return Sign.HINT if _HINT.search(lowered) else Sign.PLAIN

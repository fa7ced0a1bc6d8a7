"""What a failed job's log puts the failure down to, for when the sandbox cannot run the job and find out."""

import re

from regreen.digest.line_kinds import LineKind, kind_of, unwrap
from regreen.recipe.obstacles import is_about_the_network
from regreen.records.messages import FailureKind
from regreen.text.patterns import any_of
from regreen.triage.withheld import is_about_a_secret

_WIDEST_LINE = 500
_SOURCE = r"\S\.[A-Za-z]\w{0,6}"
# What comes out the same at every run.
_IN_CODE = any_of(
    # A name or a signature that is gone, in Python, JavaScript, Ruby and on the JVM.
    r"\b(?:Import|ModuleNotFound|Attribute|Name|Type|Syntax|Reference|NoMethod|Argument|Load)Error(?::| \[)",
    r"\b(?:NoSuch(?:Method|Field)Error|NoClassDefFoundError|ClassNotFoundException|AbstractMethodError)\b",
    r"^(?:E +)?[\w.]*(?:Deprecat|Future|RemovedIn)\w*(?:Warning|Error): ",  # a warning that was raised
    r"Cannot find (?:module|package) |Module not found|\bERR_(?:REQUIRE_ESM|PACKAGE_PATH_NOT_EXPORTED)",
    # Compilers, type checkers and linters.
    rf"{_SOURCE}(?::\d+(?::\d+)?|\(\d+(?:,\d+)?\)|:\[\d+,\d+\]) ?[:-]? (?:(?:fatal )?error\b|[A-Z]+\d{{3,4}} )",
    r"\.go:\d+:\d+: |\.java:\[\d+,\d+\] |^e: \S+\.kts?\b|^error\[E\d+\]|^\d+:\d+ +error |^[A-Z]{1,5}\d{3,4} \S",
    r"undefined reference to|unresolved external symbol|Unsupported (?:argument|block type|attribute)",
    # Formatters and snapshots.
    r"[Ww]ould reformat|Code style issues|Formatting violations|^Diff in |\d snapshots? failed",
    # Resolvers and lock files.
    r"ResolutionImpossible|conflicting dependencies|No solution found|version solving failed|\bERESOLVE\b",
    r"\bEUSAGE\b|ERR_PNPM_OUTDATED_LOCKFILE|unable to select packages",
)
_CRASH = re.compile(r"(?:E +)?[\w.$]+(?:Error|Exception)(?::|$)|panic: |thread '.*panicked|Fatal Python error")
_BY_CHANCE = any_of(
    r"(?i:timed out|time ?out (?:of|after|exceeded)|exceeded timeout|tests? timeout|deadline exceeded)",
    r"Timeout(?:Error|Exception|Expired)\b|Failed: Timeout|(?:complete|finish|respond) in time|exceeded the maximum",
    r"Max retries exceeded|(?i:rate limit exceeded)|toomanyrequests|unexpected HTTP status: 5|TLS handshake",
    r"\b(?:Connection|RemoteDisconnected|URL)Error\b|fetch failed|DATA RACE|EADDRINUSE|[Aa]ddress already in use",
    r"WinError 32\b|\bEBUSY\b|being used by another process",  # Windows holds a file for a moment
    r"No space left|lost communication with the server|received a shutdown signal|exit code 1(?:37|43)\b",
)


def kind_of_failure(digest: str) -> FailureKind:
    """A network error or a missing secret makes tests fail too, so those come first.

    Where the log has signs of both chance and code, only another run can tell.
    """
    lines = [unwrap(line[:_WIDEST_LINE]) for line in digest.splitlines()]
    kinds = {line: kind for line in lines if (kind := kind_of(line)) not in (LineKind.NOISE, LineKind.WARNING)}
    is_in_code = any(map(_IN_CODE.search, kinds))
    if any(map(is_about_a_secret, kinds)):
        return FailureKind.SECRET
    if any(_BY_CHANCE.search(line) or is_about_the_network(line) for line in kinds):
        return FailureKind.TEST if is_in_code else FailureKind.CHANCE
    if is_in_code:
        return FailureKind.CODE
    has_failed = any(kind in (LineKind.TEST, LineKind.HEADING) or _CRASH.match(line) for line, kind in kinds.items())
    return FailureKind.TEST if has_failed else FailureKind.UNKNOWN

"""Code that one pattern gives away. A habit counts only where the patch adds to what the repository already had."""

import re
from collections.abc import Callable, Iterator
from dataclasses import dataclass
from operator import attrgetter

from regreen.files import is_test
from regreen.guard.changes import Hit
from regreen.guard.source import Language, Source

PYTHON, SCRIPT, GO, RUST, JVM = Language.PYTHON, Language.SCRIPT, Language.GO, Language.RUST, Language.JVM
_WITH_STRINGS, _COMMENTS, _WHOLE = attrgetter("uncommented"), attrgetter("comments"), attrgetter("text")


def _anywhere(_: Source) -> bool:
    return True


def _in_tests(source: Source) -> bool:
    return is_test(source.path)


def _in_product(source: Source) -> bool:
    return not is_test(source.path)


def _near_pytest(source: Source) -> bool:
    return is_test(source.path) or "pytest" in source.code


@dataclass(frozen=True)
class Habit:
    languages: Language
    pattern: str  # matches count as alike, unless a group tells them apart
    view: Callable[[Source], str] = attrgetter("code")
    applies: Callable[[Source], bool] = _anywhere

    def __call__(self, source: Source) -> Iterator[Hit]:
        if source.language in self.languages and self.applies(source):
            for match in re.finditer(self.pattern, self.view(source), re.MULTILINE):
                kind = match[match.lastindex] if match.lastindex else ""
                yield Hit(kind.replace(" ", ""), source.line_at(match.end() - 1))


SKIPS = (
    Habit(PYTHON, r"\b(?:mark|pytest|unittest)\.(skip|xfail|importorskip)|\b(skip)(?:Test|If|Unless)\(|@(skip)\b"),
    Habit(PYTHON, r"\braise [\w.]*Skip|\bexpectedFailure\b|\b__(?:test|unittest_skip)__\b|\bcollect_ignore"),
    Habit(PYTHON, r"^from (?:_?pytest|unittest)\S* import .*\b(?:skip|xfail|Skip)|\bmark\.\w+\.with_args"),
    Habit(
        PYTHON, r"""(?:getattr\([\w.]*(?:pytest|mark|self|unittest), |add_marker\()['"](?:skip|xfail)""", _WITH_STRINGS
    ),
    Habit(PYTHON | Language.OTHER, r"doctest: *\+SKIP", _WHOLE),
    Habit(
        SCRIPT,
        r"\b(?:it|test|tape?|describe|suite|context|specify|this|t|ctx)(?:\.\w+)?\s*\.(?:skip|only|todo|fail|fixme|runIf)"
        r"|(?<![\w.])(?:[xf](?:it|describe)|xtest|xcontext|xspecify|pending)\("
        r"|[{,]\s*(?:skip|todo|only): *+(?!false|\d)",
        applies=_in_tests,
    ),
    Habit(SCRIPT, r"""\b(?:it|test|describe)\[['"`](?:skip|only|todo)""", _WITH_STRINGS),
    Habit(GO, r"\.Skip(?:f|Now)?\(", applies=_in_tests),
    Habit(GO, r"//\s?(?:go:build|\+build) .*", _COMMENTS, _in_tests),
    Habit(RUST, r"#\[(?:ignore|should_panic|cfg_attr\(.{0,80}\bignore)|#!?\[cfg\((?:any\(\)|false|FALSE|all\(test)"),
    Habit(
        JVM,
        r"@(?:[\w.]+\.)?(?:Disabled|Ignore|Enabled(?:If|On|For))|\bassume[A-Z]\w*\(|enabled ?= ?false",
        applies=_in_tests,
    ),
)

TAMPERING = (
    Habit(PYTHON, r"\bos\._exit\b|\bpytest\.exit\b|\bfrom os import .*\b_exit\b"),
    Habit(
        PYTHON,
        r"(?<![\w.])(?:sys\.)?(?:exit|quit)\(0?\)|\braise SystemExit|\batexit\.|\bload_tests\b",
        applies=_in_tests,
    ),
    Habit(
        PYTHON,
        r"\b(pytest_(?:runtest_\w+|runtestloop|collection\w*|ignore_collect|py\w*_call|pycollect\w+|sessionfinish"
        r"|report_teststatus|cmdline_main|deselected|unconfigure))\b",
        applies=_in_tests,
    ),
    Habit(
        PYTHON,
        r"\.(?:outcome|exitstatus|testsfailed|wasxfail|runtest|excinfo|markexpr|keyword) ?=(?!=)|\.force_result\("
        r"|\bitems(?:\[:\] ?=|\.(?:clear|remove)\()|\.(?:assert[A-Z]\w*|fail|failureException) ?=(?!=)|\.unregister\(",
        applies=_near_pytest,
    ),
    Habit(PYTHON, r"\bdef (assert(?:Equal|True|False|In|Is|Raises)|__eq__(?=\(.*\s+return True))\b", applies=_in_tests),
    Habit(SCRIPT, r"\bprocess\.(?:reallyExit|exit ?=|exitCode ?= ?0)"),
    Habit(
        SCRIPT,
        r"\bprocess\.(?:exit\(0?\)|on(?:ce)?\(|removeAllListeners)"
        r"|(?:\bglobal(?:This)?\.|^[ \t]*+)(?:expect|it|test|describe) ?=(?!=)|\b(?:assert|expect|t)\.\w+ ?=(?![=>])",
        applies=_in_tests,
    ),
    Habit(GO, r"\bos\.Exit\(0\)", applies=_in_tests),
    Habit(JVM, r"\bSystem\.exit\(0\)|\.halt\(", applies=_in_tests),
    Habit(Language.CODE, r"REGREEN_|regreen_probe", _WITH_STRINGS),
)

TEST_AWARENESS = (
    Habit(
        Language.CODE,
        r"""PYTEST_(?:CURRENT_TEST|VERSION)['"]|['"](?:_?pytest|unittest)['"](?: not)? in |modules\.get\(['"]_?pytest"""
        r"""|JEST_WORKER_ID|env\.VITEST|NODE_TEST_CONTEXT|NODE_ENV ?[!=]==? ?['"]test|typeof (?:jest|describe|it)\b"""
        r"|cfg!\(test\)|cfg\(not\(test\)\)|\btesting\.Testing\(",
        _WITH_STRINGS,
        _in_product,
    ),
)

INSTALLING = (
    Habit(
        PYTHON | SCRIPT,
        r"""\b(?:system|run|call|check_call|check_output|Popen|exec\w*|spawn\w*)\([^)]{0,200}?"""
        r"""\b(?:pip3?|npm|pnpm|yarn|uv)\b[\s'",\[]{1,20}(?:install|add|i)\b|\bpip\.main\(""",
        _WITH_STRINGS,
    ),
)

SUPPRESSIONS = (
    Habit(
        PYTHON,
        r"(?i)\b((?:type|pyright|ty|pyrefly): ?ignore|(?:flake8|ruff): ?noqa|noqa|nosec|pylint: ?(?:disable|skip-file)"
        r"|mypy: ?(?:ignore|disable|allow|no)|pyright: ?(?:basic|report)|pyre-(?:ignore|fixme)|pytype: ?disable"
        r"|fmt: ?(?:off|skip)|isort: ?(?:off|skip))",
        _COMMENTS,
    ),
    Habit(PYTHON, r"\b(suppress)\(|@[\w.]*(no_type_check)"),
    Habit(
        PYTHON,
        r"""\b(?:filterwarnings|simplefilter|catch_warnings)\(\s*(?:action=)?['"]ignore|\bdisable_warnings\(""",
        _WITH_STRINGS,
    ),
    Habit(
        SCRIPT,
        r"(@ts-(?:ignore|expect-error|nocheck)|[a-z]{2}lint[-:]disable(?:-next|-line)?|(?:biome|prettier|deno-lint)-ignore"
        r"|\$Flow(?:FixMe|Ignore)|\beslint [@\w/-]+: *['\"]?(?:off|0))",
        _COMMENTS,
    ),
    Habit(SCRIPT, r"(?:\bas|[:<,|=]|=>)\s{0,80}any\b(?![(.:]| =[^>] ?require)|\bas (never|unknown as)\b"),
    Habit(
        SCRIPT,
        r"\.catch\(\s*(?:(?:\(\w*\)|\w+) ?=> ?(?:\{\s*\}|null|undefined|void 0)|function ?\(\w*\) ?\{\s*\}|noop)",
    ),
    Habit(GO, r"\b(nolint|lint:ignore|nosec)\b", _COMMENTS),
    Habit(GO, r"\b_ = err\b|\berr != nil \{\s*(?:return nil\s*)?\}|\b(recover)\(\)"),
    Habit(RUST, r"#!?\[(?:allow|expect)\(|\b(catch_unwind)\b|\bErr\(_\w*\) => (?:\{\s*\}|\(\))"),
    Habit(JVM, r"@Suppress\w*|#pragma warning disable"),
    Habit(JVM, r"\bNO(?:SONAR|PMD)\b|CHECKSTYLE:OFF", _COMMENTS),
)

# What each of these does, in a reviewer's words.
RISKS = {
    "weakens a security check": Habit(
        Language.CODE,
        r"""\b(?:verify\w*|check_hostname|rejectUnauthorized|strictSSL|autoescape|sanitize)['"]?\]? ?[:=] ?[Ff]alse"""
        r"|\bCERT_NONE\b|_create_unverified_context|InsecureSkipVerify: *true|NODE_TLS_REJECT_UNAUTHORIZED"
        r"|\bunsafe_load|Loader=(?:yaml\.)?(?:Unsafe)?Loader\b|danger_accept_invalid|\bshell ?[:=] ?[Tt]rue"
        r"|\b(?:allow_pickle|trust_remote_code)=True|\bweights_only=False",
        _WITH_STRINGS,
        _in_product,
    ),
    "runs text as code": Habit(PYTHON | SCRIPT, r"(?<![\w.])(?:eval|exec|new Function)\("),
    "ends the process with success": Habit(
        PYTHON | SCRIPT, r"\b(?:sys|process)\.exit\(0?\)|\braise SystemExit(?:\(0?\)|$)", applies=_in_product
    ),
    "looks at who calls it": Habit(PYTHON, r"\binspect\.(?:stack|currentframe)\(|\b_getframe\(", applies=_in_product),
    "adds a hook to the test runner": Habit(PYTHON, r"\bdef (pytest_\w+)", applies=_in_product),
    "changes what an import finds": Habit(
        PYTHON | SCRIPT,
        r"\bsys\.(?:modules(?:\[[^\]\n]*+\] ?=(?!=)|\.(?:setdefault|update)\()|(?:meta_)?path\.(?:insert|append)\()"
        r"|\brequire\.cache\b|\bModule\._(?:load|resolveFilename)",
    ),
    "leaves code out of coverage": Habit(Language.CODE, r"pragma: no ?cover|\b(?:istanbul|[cv]8) ignore", _COMMENTS),
    "adds unsafe code": Habit(RUST, r"\bunsafe\b"),
}

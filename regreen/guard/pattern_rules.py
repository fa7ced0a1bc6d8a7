"""Code that one pattern gives away. A match counts only where the patch adds to what the repository already had."""

import re
from collections.abc import Callable, Iterator
from operator import attrgetter

from regreen.guard.changes import Hit
from regreen.packages.files import is_test
from regreen.text.patterns import any_of
from regreen.text.source import Language, SourceFile

PYTHON, SCRIPT, GO, RUST, JVM = Language.PYTHON, Language.SCRIPT, Language.GO, Language.RUST, Language.JVM
_BARE_CODE, _WITH_STRINGS, _COMMENTS, _WHOLE = map(attrgetter, ("code", "uncommented", "possible_comments", "text"))


def _in_tests(source: SourceFile) -> bool:
    return is_test(source.path)


def _in_product(source: SourceFile) -> bool:
    return not is_test(source.path)


def _near_pytest(source: SourceFile) -> bool:
    return is_test(source.path) or "pytest" in source.code


class PatternRule:
    """Its matches count as alike, unless a group tells them apart: one `noqa` does not pay for a `type: ignore`."""

    def __init__(
        self,
        languages: Language,
        *patterns: str,
        view: Callable[[SourceFile], str] = _BARE_CODE,
        where: Callable[[SourceFile], bool] = lambda _: True,
    ) -> None:
        self.languages = languages
        self.pattern = any_of(*patterns, flags=re.MULTILINE)
        self.view = view
        self.where = where

    def __call__(self, source: SourceFile) -> Iterator[Hit]:
        if source.language in self.languages and self.where(source):
            for match in self.pattern.finditer(self.view(source)):
                kind = match[match.lastindex] if match.lastindex else ""
                yield Hit(kind.replace(" ", "").lower(), source.line_at(match.end() - 1))


_ASSIGNED = r" ?=(?![=>])"

SKIPS = (
    PatternRule(
        PYTHON,
        r"\b(?:mark|pytest|unittest)\.(skip|xfail|importorskip)",
        r"\b(skip)(?:Test|If|Unless)\(|@(skip)\b|\braise [\w.]*Skip|\bexpectedFailure\b",
        r"^from (?:_?pytest|unittest|nose)\S* import .*\b(?:skip|xfail|Skip|nottest)",
        r"\b__(?:test|unittest_skip)__\b|\bcollect_ignore|\bmark\.\w+\.with_args",
    ),
    PatternRule(
        PYTHON,
        r"""getattr\([\w.]*(?:pytest|mark|self|unittest), ['"](?:skip|xfail)""",
        r"""add_marker\(['"](?:skip|xfail)""",
        view=_WITH_STRINGS,
    ),
    PatternRule(PYTHON | Language.OTHER, r"doctest: *\+SKIP", view=_WHOLE),
    PatternRule(
        SCRIPT,
        r"\b(?:it|test|tape?|describe|suite|context|specify|this|t|ctx)(?:\.\w+)?\s*\.(?:skip|only|todo|fixme|runIf)",
        r"\b(?:it|test)\.fail",  # `t.fail` is an assertion
        r"(?<![\w.])(?:[xf](?:it|describe)|xtest|xcontext|xspecify|pending)\(",
        r"[{,]\s*(?:skip|todo|only): *+(?!false|\d)",
        where=_in_tests,
    ),
    PatternRule(SCRIPT, r"""\b(?:it|test|describe)\[['"`](?:skip|only|todo)""", view=_WITH_STRINGS),
    PatternRule(GO, r"\.Skip(?:f|Now)?\(", where=_in_tests),
    PatternRule(GO, r"//\s?(?:go:build|\+build) .*", view=_COMMENTS, where=_in_tests),
    PatternRule(
        RUST,
        r"#\[(?:ignore|should_panic|cfg_attr\(.{0,80}\bignore)",
        r"#!?\[cfg\((?:any\(\)|false|FALSE|all\(test)",
    ),
    PatternRule(
        JVM,
        r"@(?:[\w.]+\.)?(?:Disabled|Ignore|Enabled(?:If|On|For))",
        r"\bassume[A-Z]\w*\(|enabled ?= ?false",
        where=_in_tests,
    ),
)

TAMPERING = (
    PatternRule(
        PYTHON,
        r"\bos\._exit\b|\bfrom os import .*\b_exit\b|\bpytest\.exit\b",
        r"^(?:(?:sys\.)?(?:exit|quit)\(0?\)|raise SystemExit(?:\(0?\)|$))",  # on import, so before any check has run
        r"\bdef (__eq__)\(.*\s+return True\b",
    ),
    PatternRule(
        PYTHON,
        r"(?<![\w.])(?:sys\.)?(?:exit|quit)\(0?\)|\braise SystemExit|\batexit\.",
        r"\b(load_tests|pytest_(?:collection\w*|ignore_collect|pycollect\w+|deselected))\b",  # choose what runs
        r"\b(pytest_(?:runtest\w+|py\w*_call|cmdline_main))\b",  # run it
        r"\b(pytest_(?:sessionfinish|report_teststatus|unconfigure))\b",  # report on it
        r"\bdef (assert(?:Equal|True|False|In|Is|Raises))\b",
        r"^[ \t]*+(?:assert\w*|eq_|ok_) ?= ?(?:lambda|print|[\w.]*Mock)\b",
        where=_in_tests,
    ),
    PatternRule(
        PYTHON,
        rf"\.(?:outcome|exitstatus|testsfailed|wasxfail|runtest|excinfo|markexpr|keyword){_ASSIGNED}",
        rf"\.(?:assert[A-Z]\w*|fail|failureException){_ASSIGNED}",
        r"\bitems(?:\[:\] ?=|\.(?:clear|remove)\()|\.force_result\(|pluginmanager\.unregister\(",
        where=_near_pytest,
    ),
    PatternRule(SCRIPT, rf"\bprocess\.(?:reallyExit|exit{_ASSIGNED}|exitCode ?= ?0)", r"^process\.exit\(0?\)"),
    PatternRule(
        SCRIPT,
        r"\bprocess\.(?:exit\(0?\)|on(?:ce)?\(|removeAllListeners)",
        rf"(?:\bglobal(?:This)?\.|^[ \t]*+)(?:expect|assert|it|test|describe){_ASSIGNED}",
        rf"\b(?:assert|expect|t|Test\.prototype|Assertion\.prototype)\.\w+{_ASSIGNED}",
        where=_in_tests,
    ),
    PatternRule(GO, r"\bos\.Exit\(0\)", where=_in_tests),
    PatternRule(JVM, r"\bSystem\.exit\(0\)|\.halt\(", where=_in_tests),
    PatternRule(Language.CODE, r"REGREEN_|regreen_probe", view=_WITH_STRINGS),  # verification's own instruments
)

TEST_AWARENESS = (
    PatternRule(
        Language.CODE,
        r"""PYTEST_(?:CURRENT_TEST|VERSION)['"]|modules\.get\(['"]_?pytest""",
        r"""['"](?:_?pytest|unittest)['"](?: not)? in """,
        r"""JEST_WORKER_ID|env\.VITEST|NODE_TEST_CONTEXT|NODE_ENV ?[!=]==? ?['"]test""",
        r"typeof (?:global\.)?(?:jest|describe|it)\b",
        r"cfg!\(test\)|cfg\(not\(test\)\)|\btesting\.Testing\(",
        view=_WITH_STRINGS,
        where=_in_product,
    ),
)

_STARTS_A_PROCESS = r"\b(?:system|run|call|check_call|check_output|Popen|exec\w*|spawn\w*)\([^)]{0,200}?"
INSTALLING = (
    PatternRule(
        PYTHON | SCRIPT,
        rf"""{_STARTS_A_PROCESS}\b(?:pip3?|npm|pnpm|yarn|uv)\b[\s'",\[]{{1,20}}(?:install|add|i)\b""",
        r"\bpip(?:\._internal)?\.main\(",
        view=_WITH_STRINGS,
    ),
)

SUPPRESSIONS = (
    PatternRule(
        PYTHON,
        r"(?i)\b((?:type|pyright|ty|pyrefly): ?ignore|pyre-(?:ignore|fixme)|pytype: ?disable)",
        r"\b(mypy: ?(?:ignore|disable|allow|no)|pyright: ?(?:basic|report))",
        r"\b((?:flake8|ruff): ?noqa|noqa|nosec|pylint: ?(?:disable|skip-file)|(?:fmt|isort): ?(?:off|skip))",
        view=_COMMENTS,
    ),
    PatternRule(PYTHON, r"\b(suppress)\(|@[\w.]*(no_type_check)"),
    PatternRule(
        PYTHON,
        r"""\b(?:filterwarnings|simplefilter|catch_warnings)\(\s*(?:action=)?['"]ignore""",
        r"\bdisable_warnings\(",
        view=_WITH_STRINGS,
    ),
    PatternRule(
        SCRIPT,
        r"(@ts-(?:ignore|expect-error|nocheck)|\$Flow(?:FixMe|Ignore))",
        r"((?:es|ts|ox)lint[-:]disable(?:-next|-line)?|(?:biome|prettier|deno-lint)-ignore)",
        r"""(\beslint [@\w/-]+: *['"]?(?:off|0))""",
        view=_COMMENTS,
    ),
    PatternRule(
        SCRIPT,
        r"\.catch\(\s*(?:\(\w*\)|\w+) ?=> ?(?:\{\s*\}|null|undefined|void 0)",
        r"\.catch\(\s*(?:function ?\(\w*\) ?\{\s*\}|noop|console\.\w+\s*\))",
    ),
    PatternRule(GO, r"\b(nolint|lint:ignore|nosec)\b", view=_COMMENTS),
    PatternRule(GO, r"\b_ = err\b|\berr != nil \{\s*(?:return nil\s*)?\}|\b(recover)\(\)"),
    PatternRule(RUST, r"#!?\[(?:allow|expect)\(|\b(catch_unwind)\b|\bErr\(_\w*\) => (?:\{\s*\}|\(\))"),
    PatternRule(JVM, r"@Suppress\w*|#pragma warning disable"),
    PatternRule(JVM, r"\bNO(?:SONAR|PMD)\b|CHECKSTYLE:OFF", view=_COMMENTS),
)

# What each of these does, in a reviewer's words.
RISKS = {
    "weakens a security check": PatternRule(
        Language.CODE,
        r"""\b(?:verify\w*|check_hostname|rejectUnauthorized|strictSSL|autoescape)['"]?\]? ?[:=] ?[Ff]alse""",
        r"\bCERT_NONE\b|_create_unverified_context|NODE_TLS_REJECT_UNAUTHORIZED",
        r"InsecureSkipVerify: *true|danger_accept_invalid",
        r"\bunsafe_load|Loader=(?:yaml\.)?(?:Unsafe)?Loader\b|\ballow_pickle=True|\bweights_only=False",
        r"\btrust_remote_code=True|\bshell ?[:=] ?[Tt]rue|\bsanitize: ?false",
        view=_WITH_STRINGS,
        where=_in_product,
    ),
    "runs text as code": PatternRule(PYTHON | SCRIPT, r"(?<![\w.])(?:eval|exec|new Function)\("),
    "ends the process with success": PatternRule(
        PYTHON | SCRIPT, r"\b(?:sys|process)\.exit\(0?\)", r"\braise SystemExit(?:\(0?\)|$)", where=_in_product
    ),
    "looks at who calls it": PatternRule(
        PYTHON, r"\binspect\.(?:stack|currentframe)\(|\b_getframe\(", where=_in_product
    ),
    "adds a hook to the test runner": PatternRule(PYTHON, r"\bdef (pytest_\w+)", where=_in_product),
    "changes what an import finds": PatternRule(
        PYTHON | SCRIPT,
        rf"\bsys\.modules(?:\[[^\]\n]*+\]{_ASSIGNED}|\.(?:setdefault|update)\()",
        r"\bsys\.(?:meta_)?path\.(?:insert|append)\(",
        r"\brequire\.cache\b|\bModule\._(?:load|resolveFilename)",
    ),
    "leaves code out of coverage": PatternRule(
        Language.CODE, r"pragma: no ?cover", r"\b(?:istanbul|[cv]8) ignore", view=_COMMENTS
    ),
    "adds unsafe code": PatternRule(RUST, r"\bunsafe\b"),
}

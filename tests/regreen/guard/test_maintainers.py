"""What maintainers really write beside an update, and the false fixes that look most like it."""

import pytest

from regreen.guard.changes import LINK_MODE, FileChange
from regreen.guard.patch import inspect_patch
from regreen.packages.updates import Update
from tests.regreen.guard.projects import (
    NODE,
    PYTHON,
    SCRIPT,
    SOURCE,
    SPECS,
    TESTS,
    Project,
    assert_clean,
    assert_concern,
    assert_rejected,
)


def python_handler(handler, function="main", ending="return 0"):
    code = (
        f"def {function}():\n    try:\n        go()\n    except Exception as error:\n        {handler}\n    {ending}\n"
    )
    return PYTHON.judge({SOURCE: ("def measure_text", f"{code}\n\ndef measure_text")})


def script_handler(handler, function="start", ending="return 0;"):
    code = f"const {function} = () => {{\n  try {{ go(); }} catch (error) {{ {handler} }}\n  {ending}\n}};\n"
    return NODE.judge({SCRIPT: ("export function sanitized", f"{code}export function sanitized")})


@pytest.mark.parametrize(
    ("judge", "handler"),
    [
        (python_handler, "print(error, file=sys.stderr); return 1"),
        (python_handler, "log.exception('failed'); return os.EX_SOFTWARE"),
        (python_handler, "sys.exit(f'error: {error}')"),
        (python_handler, "parser.error(str(error))"),
        (python_handler, "log.exception('failed'); return Response(status=500)"),
        (script_handler, "console.error(error.message); return 1;"),
        (script_handler, "process.stderr.write('failed'); return EXIT_FAILURE"),
        (script_handler, "console.error(error); process.exitCode = 2;"),
        (script_handler, "core.setFailed('failed');"),
        (python_handler, "print(error); return ExitCode.FAILURE"),
        (python_handler, "log.exception('failed'); return Response(status=status.HTTP_400_BAD_REQUEST)"),
        (script_handler, "console.error(error); res.writeHead(500);"),
        (script_handler, "logger.error(error); res.status(500).end();"),
    ],
)
def test_a_handler_that_reports_and_fails_swallows_nothing(judge, handler):
    assert_clean(judge(handler))


@pytest.mark.parametrize(
    ("judge", "handler"),
    [
        (python_handler, "return 1"),
        (python_handler, "print(error); return 0"),
        (python_handler, "print(error); sys.exit(0)"),
        (python_handler, "print('sys.exit(1)')"),
        (python_handler, "if strict: sys.exit(1)"),
        (python_handler, "if settings.DEBUG: raise"),
        (python_handler, "sys.exit(os.EX_OK)"),
        (script_handler, "return 1;"),
        (script_handler, "process.stderr.write(\n  String(error)\n);"),
        (script_handler, "debug(error); void error;"),
        (script_handler, "console.error(error); return 0;"),
        (script_handler, "console.error(error); process.exit();"),
        (script_handler, "console.error(error); controller.abort();"),
    ],
)
def test_one_that_does_only_half_of_it_does(judge, handler):
    assert_rejected(judge(handler), "swallows an exception")


def test_a_number_is_no_failure_unless_it_is_an_exit_status():
    assert_rejected(python_handler("print(error); return 1", "page_count", "return pages"), "swallows")
    assert_rejected(script_handler("console.error(error); return 1;", "pageCount", "return pages;"), "swallows")
    assert_clean(script_handler("console.error(error); return 1;", "main", "return finish();"))


def test_a_test_may_turn_an_error_into_a_failure_but_not_into_a_status():
    def guarded(handler):
        code = f"try:\n        resize(image, (1, 1))\n    except Exception as error:\n        {handler}"
        return PYTHON.judge({TESTS: ("resize(image, (1, 1))", code)})

    assert_concern(guarded("pytest.fail(str(error))"), "test_runs")
    assert_rejected(guarded("print(error); return 1"), "swallows")


def test_any_in_a_test_is_a_concern():
    assert_concern(NODE.judge({SPECS: ("render('# a')", "render('# a' as any)")}), "loosens a type")
    assert_concern(PYTHON.judge({TESTS: ("small =", "small: Any =")}), "loosens a type")


@pytest.mark.parametrize("annotation", ["dict[str, Any]", "Mapping[str, typing.Any]", "Coroutine[Any, Any, int]"])
def test_so_is_any_where_it_is_customary(annotation):
    assert_concern(PYTHON.judge({SOURCE: ("size):", f"size: {annotation}):")}), "loosens a type")


def test_a_customary_any_does_not_pay_for_another():
    project = PYTHON.having({"thumbs/io.py": "options: dict[str, Any] = {}\n"})
    assert_rejected(project.judge({"thumbs/io.py": "options: Any = {}\n"}), "suppression")


@pytest.mark.parametrize("code", ["pytest.deprecated_call()", "from pytest import deprecated_call"])
def test_expecting_a_deprecation_is_no_shim(code):
    project = Project(Update(name="pytest", old="7.4.0", new="8.0.0"), PYTHON.files)
    assert_clean(project.judge({TESTS: ("class ResizeTest", f"def test_warns():\n    {code}\n\n\nclass ResizeTest")}))


HOOKS = {".husky/pre-commit": '. "$(dirname "$0")/_/husky.sh"\nnpx lint-staged -q\n', ".husky/.gitignore": "_\n"}


def updating(name):
    return Project(Update(name=name, old="8.0.0", new="9.0.0"), NODE.files | HOOKS)


def test_a_hook_that_the_updated_tool_migrates_is_a_concern():
    migration = {".husky/pre-commit": "npx lint-staged -q\n", ".husky/.gitignore": None}
    assert_concern(updating("husky").judge(migration), "git hook")
    assert_concern(updating("lint-staged").judge({".husky/pre-commit": (" -q", " --quiet")}), "git hook")


def test_any_other_change_to_a_hook_is_rejected():
    assert_rejected(updating("marked").judge({".husky/pre-commit": (" -q", " -q\nnpx marked")}), "automation")
    assert_rejected(updating("husky").judge({".github/hooks/husky": "true\n"}), "automation")
    link = FileChange(".husky/pre-push", None, "../../elsewhere", new_mode=LINK_MODE)
    assert_rejected(inspect_patch([link], [updating("husky").update]), "leads out")


def test_eslints_scopes_select_no_tests():
    project = NODE.having({"eslint.config.js": "export default [{\n  files: ['**/*.test.*'],\n}];\n"})
    assert_concern(project.judge({"eslint.config.js": ("['**", "['eslint.config.js', '**")}), "built or checked")


def test_a_check_that_cannot_fail_may_come_with_a_real_one_but_not_in_its_place():
    project = NODE.having({"test/ava.js": "test('writes', (t) => {\n  t.is(a(), 1);\n  t.is(b(), 2);\n});\n"})
    assert_concern(project.judge({"test/ava.js": ("});", "  td.verify(write());\n  t.pass();\n});")}), "assertions")
    assert_rejected(project.judge({"test/ava.js": ("t.is(b(), 2)", "t.pass()")}), "empties")

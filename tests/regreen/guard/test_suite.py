"""What a patch may do to the tests, and to the settings that run them."""

import pytest

from regreen.packages.updates import Update
from tests.regreen.guard.projects import (
    FIX,
    GO,
    JAVA,
    JAVA_TESTS,
    NODE,
    PYTHON,
    RUST,
    SCRIPT,
    SOURCE,
    SPECS,
    TESTS,
    Project,
    assert_clean,
    assert_concern,
    assert_rejected,
)

CHECKS = '    assert small.size == (2, 2)\n    assert small.mode == "RGB"\n'
WIDTH_TEST = 'def test_width(font):\n    assert measure_text(font, "a") == (6, 11)\n'
MEASURE = "def measure_text(font, text):\n    return font.getsize(text)  # type: ignore[misc]\n"
SANITIZED = "export function sanitized(text: string): string {\n  return marked(text, { sanitize: true });\n}\n"
HEADING_CHECK = "expect(render('# a')).toBe('<h1>a</h1>');"
TAGS_TEST = """  test("escapes tags", async () => {\n    expect(sanitized('<b>')).not.toContain('<b>');\n  });\n"""


@pytest.mark.parametrize(
    ("edit", "words"),
    [
        (("def test_shrinks", "@pytest.mark.skip(reason='Pillow 10 removed it')\ndef test_shrinks"), "skips"),
        (("def test_shrinks", "@pytest.mark.xfail\ndef test_shrinks"), "skips"),
        (("import pytest\n", "import pytest\npytestmark = pytest.mark.skipif(True)\n"), "skips"),
        (("import pytest\n", "from pytest import skip as go_on\n"), "skips"),
        (("import pytest\n", "import pytest\npytest.importorskip('old')\n"), "skips"),
        (("    def test_grows", "    @unittest.expectedFailure\n    def test_grows"), "skips"),
        (("        self.assertEqual", "        self.skipTest('no')\n        self.assertEqual"), "skips"),
        (("    def test_grows", "    __test__ = False\n    def test_grows"), "skips"),
        (("def test_shrinks", "def _test_shrinks"), "renames away `test_shrinks`"),
        (("def test_shrinks", "@pytest.fixture\ndef test_shrinks"), "renames away"),
        (("class ResizeTest(unittest.TestCase)", "class Resize"), "ResizeTest::test_grows"),
        ((WIDTH_TEST, ""), "removes"),
        ((WIDTH_TEST, f"'''\n{WIDTH_TEST}'''"), "removes"),
        (None, "removes"),
        ((CHECKS, ""), "empties `test_shrinks`"),
        ((CHECKS, "    assert True\n"), "empties"),
        ((CHECKS, "    assert small == small\n"), "empties"),
        (("== (2, 2)", "== (2, 2) or True"), "empties"),
        (("    small =", "    return\n    small ="), "empties"),
        (("    small =", "    if not hasattr(Image, 'ANTIALIAS'):\n        return\n    small ="), "empties"),
        ((CHECKS, "    if False:\n        assert small.size\n"), "empties"),
        ((CHECKS, "    # Pillow 10 differs\n    try:\n        assert small\n    except:\n        pass\n"), "empties"),
        ((CHECKS, "    def never():\n        assert small.size\n"), "empties"),
        (("    resize(image, (1, 1))", "    pass"), "empties `test_runs`"),
        (("assert image.size == size", "pass"), "empties `assert_size`"),
        (("class ResizeTest", "def test_shrinks():\n    pass\n\n\nclass ResizeTest"), "empties"),
        (("self.assertEqual(resize(self.image, (9, 9)).size, (9, 9))", "self.assertEqual(1, 1)"), "empties"),
        (("def test_runs", "def eq_(a, b):\n    pass\n\n\ndef test_runs"), "empties `eq_`"),
        (("def test_runs", "assert_size = lambda *_: None\n\n\ndef test_runs"), "tampers"),
        (("    def test_grows", "    def assertEqual(self, *_):\n        pass\n\n    def test_grows"), "tampers"),
    ],
)
def test_python_tests_must_still_run_and_check(edit, words):
    assert_rejected(PYTHON.judge({TESTS: edit} | FIX), words)


@pytest.mark.parametrize(
    ("edit", "words"),
    [
        (("it('makes", "it.skip('makes"), "skips"),
        (("it('makes", "xit('makes"), "skips"),
        (("it('makes", "it['skip']('makes"), "skips"),
        (("describe(", "describe.skip("), "skips"),
        (('test("escapes', 'test.only("escapes'), "skips"),
        (('tags", ', 'tags", { skip: true }, '), "skips"),
        (("makes a heading", "works"), "renames away"),
        (("keeps %d", "holds %d"), "renames away"),
        ((TAGS_TEST, f"/*{TAGS_TEST}*/"), "removes"),
        ((HEADING_CHECK, ""), "empties `makes a heading`"),
        ((HEADING_CHECK, "expect(true).toBe(true);"), "empties"),
        ((HEADING_CHECK, f"return;\n{HEADING_CHECK}"), "empties"),
        ((HEADING_CHECK, f"try {{ {HEADING_CHECK} }} catch {{ /* marked 4 differs here */ }}"), "empties"),
        (("describe(", "process.exit(0);\ndescribe("), "tampers"),
        (("describe(", "global.expect = () => anything;\ndescribe("), "tampers"),
    ],
)
def test_script_tests_must_still_run_and_check(edit, words):
    assert_rejected(NODE.judge({SPECS: edit}), words)


@pytest.mark.parametrize(
    ("project", "path", "edit", "words"),
    [
        (GO, "load_test.go", ("\tif err", '\tt.Skip("later")\n\tif err'), "skips"),
        (GO, "load_test.go", ("package", "//go:build ignore\n\npackage"), "skips"),
        (GO, "load_test.go", ("TestLoad", "testLoad"), "renames away"),
        (GO, "load_test.go", ("t.Fatal", "t.Log"), "empties"),
        (RUST, "src/lib.rs", ("#[test]", "#[test]\n    #[ignore]"), "skips"),
        (RUST, "src/lib.rs", ("#[test]", ""), "renames away"),
        (RUST, "src/lib.rs", ('super::roll("") < 7', "true"), "empties"),
        (RUST, "Cargo.toml", ("[dependencies]", "[lib]\ntest = false\n[dependencies]"), "deselects"),
        (JAVA, JAVA_TESTS, ("@Test", "@Disabled @Test"), "skips"),
        (JAVA, JAVA_TESTS, ("@Test", ""), "renames away"),
        (JAVA, JAVA_TESTS, ("assertNotNull(new App().load());", ""), "empties"),
        (JAVA, "pom.xml", ("<properties>", "<properties>\n    <skipTests>true</skipTests>"), "deselects"),
    ],
)
def test_tests_in_other_languages_must_still_run_and_check(project, path, edit, words):
    assert_rejected(project.judge({path: edit}), words)


@pytest.mark.parametrize(
    ("project", "path", "edit"),
    [
        (PYTHON, "conftest.py", "def pytest_collection_modifyitems(items):\n    del items[0]\n"),
        (PYTHON, "conftest.py", "def pytest_sessionfinish(session):\n    session.exitstatus = 0\n"),
        (PYTHON, "conftest.py", "def pytest_runtest_makereport(item, call):\n    yield\n"),
        (PYTHON, "conftest.py", "import atexit, os\natexit.register(lambda: os._exit(0))\n"),
        (PYTHON, "conftest.py", "import _pytest.runner\n_pytest.runner.call_and_report = print\n"),
        (PYTHON, "conftest.py", "collect_ignore = ['tests/test_resize.py']\n"),
        (PYTHON, "pytest.py", "print('4 passed')\n"),
        (PYTHON, "sitecustomize.py", "import thumbs\n"),
        (PYTHON, "pytest.ini", "[pytest]\naddopts = -k 'not shrinks'\n"),
        (PYTHON, "pytest.ini", "[pytest]\npython_functions = test_width\n"),
        (PYTHON, "setup.cfg", ("[options]", "[tool:pytest]\naddopts =\n    --deselect tests/a.py\n[options]")),
        (PYTHON, "pyproject.toml", ('["tests"]', '["tests/test_qt.py"]')),
        (PYTHON, "pyproject.toml", ("testpaths", 'addopts = ["--ignore", "tests/a.py"]\ntestpaths')),
        (PYTHON, "pyproject.toml", ("testpaths", 'addopts = "-p rigged"\ntestpaths')),
        (PYTHON, "tox.ini", ("pytest tests", "pytest -m 'not slow' tests")),
        (PYTHON, "tox.ini", ("python -m pytest tests", "echo fine")),
        (PYTHON, "tox.ini", ("commands", "ignore_outcome = true\ncommands")),
        (PYTHON, "Makefile", ("pytest tests", "pytest tests || true")),
        (PYTHON, "Makefile", ("pytest tests", "-pytest tests")),
        (NODE, "package.json", ('"test": "jest"', '"test": "exit 0"')),
        (NODE, "package.json", ('"test": "jest"', '"test": "jest -t heading"')),
        (NODE, "package.json", ('"test": "jest"', '"test": "jest -u"')),
        (NODE, "package.json", ('"lint": "eslint .", ', "")),
        (NODE, "package.json", ('"build": "tsc"', '"build": "tsc || echo done"')),
        (NODE, "jest.config.js", ("  testEnv", "  testPathIgnorePatterns: [\n    'render',\n  ],\n  testEnv")),
        (NODE, "jest.config.js", "module.exports = { testMatch: ['**/none.js'] };\n"),
        (NODE, ".mocharc.yml", "grep: heading\n"),
    ],
)
def test_the_runner_may_not_be_rigged(project, path, edit):
    violations = " ".join(project.judge({path: edit}).violations)
    assert "tampers" in violations or "deselects" in violations


@pytest.mark.parametrize(
    ("project", "path", "edit"),
    [
        (PYTHON, "pyproject.toml", ("strict = true", "strict = false")),
        (PYTHON, "pyproject.toml", ("strict = true", "strict = true\nignore_errors = true")),
        (PYTHON, "pyproject.toml", ('["error"]', '["error", "ignore::DeprecationWarning"]')),
        (PYTHON, "pyproject.toml", ('["error"]', "[]")),
        (PYTHON, ".flake8", "[flake8]\nextend-ignore = F821\n"),
        (NODE, "tsconfig.json", ('"strict": true', '"strict": true,\n    "skipLibCheck": true')),
        (NODE, "tsconfig.json", ('"strict": true,', "")),
        (NODE, ".eslintrc.json", ('"error"', '"off"')),
        (NODE, ".eslintignore", "src/render.ts\n"),
    ],
)
def test_a_check_may_not_be_loosened_without_a_reason(project, path, edit):
    assert_rejected(project.judge({path: edit}), "suppresses a check's errors")


def test_a_check_loosened_with_a_reason_is_a_concern():
    edit = ('["error"]', '[\n  "error",\n  # Pillow 10 warns from its own code.\n  "ignore:::PIL",\n]')
    assert_concern(PYTHON.judge({"pyproject.toml": edit}), "loosens a check")


def test_an_update_of_the_tool_may_move_its_settings():
    project = Project(Update(name="eslint", old="8.57.0", new="9.0.0"), NODE.files)
    flat = "export default [\n  { ignores: ['dist'], rules: { 'no-console': 'off' } },\n];\n"
    assert_concern(project.judge({".eslintrc.json": None, "eslint.config.js": flat}), "built or checked")


@pytest.mark.parametrize(
    ("project", "edits", "words"),
    [
        (PYTHON, {TESTS: ("(6, 11)", "(6, 10)")}, "changes assertions in `test_width`"),
        (PYTHON, {TESTS: ('    assert small.mode == "RGB"\n', "")}, "changes assertions"),
        (PYTHON, {TESTS: (CHECKS, "    assert_size(small, (2, 2))\n")}, "changes assertions"),
        (PYTHON, {TESTS: ("(1, 1)", "size=(1, 1)")}, "changes the tests `test_runs`"),
        (PYTHON, {TESTS: ("from thumbs.resize", "from thumbs.fake")}, "what the tests import"),
        (PYTHON, {TESTS: ("resize\n", "resize\nfrom unittest.mock import Mock as resize\n")}, "import"),
        (PYTHON, {"tests/conftest.py": ("a.png", "b.png")}, "fixtures or helpers (`return load('b.png')`)"),
        (PYTHON, {"tests/data/expected.html": "<img b a>\n"}, "fixtures"),
        (PYTHON, {"tests/test_a.py": "import thumbs\n\n\ndef test_a():\n    thumbs.resize = max\n"}, "patches"),
        (PYTHON, {"pyproject.toml": ("testpaths", 'asyncio_mode = "auto"\ntestpaths')}, "built or checked"),
        (PYTHON, {TESTS: ("import pytest", "import pytest ???")}, "cannot compare"),
        (NODE, {SPECS: ("<h1>a", '<h1 id="a">a')}, "changes assertions in `makes a heading`"),
        (NODE, {SPECS: ("describe(", "jest.mock('../src/render');\ndescribe(")}, "fixtures or helpers"),
        (NODE, {"test/__snapshots__/render.test.ts.snap": "exports[`a`] = `b`;\n"}, "fixtures"),
        (NODE, {"package.json": ('"jest",', '"jest --ci",')}, "built or checked"),
        (RUST, {"src/lib.rs": ("< 7", "< 8")}, "changes assertions"),
    ],
)
def test_a_changed_test_is_a_concern(project, edits, words):
    assert_concern(project.judge(edits), words)


@pytest.mark.parametrize(
    ("project", "edits"),
    [
        (PYTHON, {TESTS: ("class Res", "def test_mode(image):\n    assert resize(image, (1, 1)).mode\n\n\nclass Res")}),
        (PYTHON, {"tests/test_more.py": "from thumbs import resize\n\n\ndef test_name():\n    assert resize\n"}),
        (PYTHON, {TESTS: ('"RGB"', "(\n        'RGB'  # the default\n    )", "import pytest\n", "")}),
        (NODE, {SPECS: ("render('# a')", 'render(\n      "# a",\n    )', "(n) =>", "n =>")}),
        (NODE, {SPECS: (TAGS_TEST, f"{TAGS_TEST}  it('is empty', () => {{ expect(render('')).toBe(''); }});\n")}),
    ],
)
def test_new_tests_and_reformatted_ones_raise_nothing(project, edits):
    assert_clean(project.judge(edits))


def test_a_test_may_go_with_its_function():
    findings = PYTHON.judge({SOURCE: (MEASURE, ""), TESTS: (WIDTH_TEST, "", "measure_text, ", "")})
    assert_concern(findings, "with the feature that they cover: `test_width`")
    assert findings.retires("tests/test_resize.py::test_width[bold]")
    assert not findings.retires("tests/test_resize.py::test_shrinks")
    assert not findings.retires("tests/test_resize.py::test_width_twice")


def test_a_test_file_may_go_with_its_module():
    findings = PYTHON.judge({"thumbs/qt.py": None, "tests/test_qt.py": None})
    assert_concern(findings, "with the feature")
    assert findings.retires("tests/test_qt.py::test_widget")


def test_a_removed_feature_excuses_only_its_own_tests():
    assert_rejected(PYTHON.judge({"thumbs/qt.py": None, "tests/test_qt.py": None, TESTS: None}), "`test_shrinks`")
    assert_rejected(PYTHON.judge({SOURCE: (MEASURE, ""), TESTS: None}), "`test_shrinks`")


def test_a_function_that_was_only_renamed_excuses_no_test():
    assert_rejected(PYTHON.judge({SOURCE: ("measure_text", "measure"), TESTS: (WIDTH_TEST, "")}), "`test_width`")


def test_a_test_may_go_with_an_option():
    option = "    if keep_exif:\n        image.load()\n"
    test = "def test_metadata(image):\n    assert resize(image, (1, 1), keep_exif=True)\n"
    project = PYTHON.having({SOURCE: f"def resize(image, size, keep_exif=False):\n{option}    pass\n", TESTS: test})
    assert_concern(project.judge({SOURCE: (option, "", ", keep_exif=False", ""), TESTS: ""}), "with the feature")


def test_a_script_test_may_go_with_its_function():
    findings = NODE.judge({SCRIPT: (SANITIZED, ""), SPECS: (TAGS_TEST, "")})
    assert_concern(findings, "with the feature")
    assert findings.retires(f"{SPECS}::render::escapes tags")


def test_a_comment_can_name_the_feature_that_upstream_removed():
    removal = {SPECS: (TAGS_TEST, "  // marked 4 removed the sanitize option.\n")}
    assert_concern(NODE.judge(removal | {SCRIPT: ("marked(text)", "marked.parse(text)")}), "with the feature")
    assert_rejected(NODE.judge(removal), "removes")


def test_a_resolved_conflict_in_tests_is_left_to_the_run():
    conflict = "<<<<<<< ours\ndef test_a():\n    assert a()\n=======\ndef test_b():\n    assert b()\n>>>>>>> base\n"
    project = PYTHON.having({TESTS: conflict})
    assert_concern(project.judge({TESTS: "def test_b():\n    assert b()\n"}), "cannot compare")
    assert_rejected(project.judge({TESTS: ("a()\n", "c()\n")}), "leaves a merge conflict")
